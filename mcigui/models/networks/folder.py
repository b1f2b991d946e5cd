"""Which files a model's folder has, and when a new model may be written there."""

from contextlib import suppress
from pathlib import Path

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.outputs import KEPT, OutputFolder
from mcigui.models.card import CARD_FILE, read_card, weight_names
from mcigui.models.leakage import refuse_beside_report

METRICS, ROC_PLOT = "metrics.json", "roc_calibration.png"
CALIBRATION_PLOT = "calibration_fit.png"
TRAINING_FILES = (
    *(METRICS, ROC_PLOT, "curves.csv", "curves.png"),
    *("predictions.csv", "left_out_lines.csv"),
)


def model_folder(
    path: Path, members: int, overwrite: bool, *, may_replace_model: bool = False
) -> OutputFolder:
    """Raises `WouldOverwrite` if another model or someone's file is in the new model's way."""
    refuse_beside_report(path)
    unlisted: list[str] = []
    with suppress(InputError):
        unlisted = [CARD_FILE, *read_card(path).weight_files, *TRAINING_FILES]
    if unlisted and not (overwrite or may_replace_model):
        raise WouldOverwrite(f"{path}: it already holds a model, which {KEPT}.")
    folder = OutputFolder(path, "model", overwrite, unlisted)
    folder.check([CARD_FILE, *weight_names(members), *TRAINING_FILES])
    return folder
