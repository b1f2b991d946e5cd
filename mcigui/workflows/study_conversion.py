"""The study's model of conversion: choose it, calibrate it, and report it beside the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcigui.core.errors import WouldOverwrite
from mcigui.core.outputs import OutputFolder, claimed
from mcigui.core.progress import Progress
from mcigui.datasets.cohort_file import Refused
from mcigui.models.card import CARD_FILE, Card, read_card
from mcigui.models.leakage import refuse_known
from mcigui.models.networks.folder import model_folder
from mcigui.models.networks.model import Model, load_model
from mcigui.models.networks.training.samples import identities
from mcigui.models.networks.training.scoring import logits_of, score_unseen
from mcigui.models.networks.training.splits import Split
from mcigui.results.validation import FOLDER
from mcigui.runtime.backend import on_gpu_or_cpu
from mcigui.stats.performance import Performance, Scores
from mcigui.workflows import cohort_validation
from mcigui.workflows.calibrate import NotCalibrated, with_calibration
from mcigui.workflows.evaluation_files import figure_files
from mcigui.workflows.train_volumes import FittedVolumes
from mcigui.workflows.validation import Tested, report_files

CONVERSION = "conversion_model"
PARTITION = (
    "These are the MCI test people. Nothing was trained, chosen or calibrated on them, and the "
    "networks saw only AD and CN."
)
# Each model of two visits, with those of one that it is compared with.
ONE_VISIT = {"twin": ("baseline", "followup"), "change": ("baseline",)}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model whose AUC on the MCI training people is from fits that had not seen them."""

    folder: Path
    card: Card
    split: Split
    """The people whom it can score."""
    validation_auc: float
    test: Scores
    volumes: FittedVolumes | None = None


def calibrate_best(
    candidates: Sequence[Candidate], study: OutputFolder, horizon: float, progress: Progress
) -> tuple[Candidate | None, str]:
    """The best on the MCI training people, calibrated on them too, and what to say of it."""
    if not candidates:
        return None, "No model could be applied to MCI."
    best, out = max(candidates, key=lambda c: c.validation_auc), study.path / CONVERSION
    is_same = (out / CARD_FILE).exists() and read_card(out).settings == best.card.settings
    try:
        model, test = on_gpu_or_cpu(lambda: _calibrated(best, horizon, progress))
        card = model.card
        performance = Performance.of([], test, card.threshold or 0.5)
        with claimed(out):
            folder = model_folder(out, card.members, study.overwrite, may_replace_model=is_same)
            folder.write(model.files() | figure_files(card, performance, test), replace_all=True)
    except NotCalibrated as reason:
        return None, f"No model was calibrated. {reason}"
    except WouldOverwrite:
        return (
            None,
            f"{best.folder.name} is now the best; {CONVERSION}/ is kept unless you overwrite.",
        )
    return replace(best, folder=out, card=card, test=test), (
        f"{CONVERSION}/ is {best.folder.name}, chosen and calibrated on the MCI training people. "
        f"{card.meaning} Its balanced accuracy (BA) is given at its threshold of "
        f"{card.threshold:.2f}.\n\n{performance}"
    )


def _calibrated(best: Candidate, horizon: float, progress: Progress) -> tuple[Model, Scores]:
    model, split = load_model(best.folder), best.split
    if best.volumes:
        card = best.volumes.calibrated(horizon).card
    else:
        refuse_known(model.card.people, identities(split.development))
        logits = logits_of(model, split.development, progress).mean(axis=0)
        card = with_calibration(model.card, logits, split.development, split.classes, horizon)
    model = replace(model, card=card)
    return model, score_unseen(model, split.test, progress)


def validation_files(
    chosen: Candidate | None, candidates: Sequence[Candidate], refused: Sequence[Refused]
) -> dict[str, bytes]:
    """Of the test people whom every model scores, if both classes are among them."""
    ranked = sorted(candidates, key=lambda c: -c.validation_auc)
    if not ranked:
        return {}
    first = chosen or ranked[0]  # the chosen model is the best one, calibrated
    models = {
        c.card.architecture.kind: (c.card, cohort_validation.by_line(c.split.test, c.test.ensemble))
        for c in (first, *ranked[1:])
    }
    architectures = [c.card.architecture for c in ranked]
    pairs = [
        (both.kind, one.kind)
        for both in architectures
        for one in architectures
        if one.visits in ONE_VISIT.get(both.visits, ())
        and (one.blocks, one.reads_measures) == (both.blocks, both.reads_measures)
    ]
    split = first.split
    predictions = cohort_validation.predictions_of(split.test, models, pairs)
    if not 0 < predictions.people.rate < 1:
        return {}
    methods = cohort_validation.methods_of(
        first.card, split.classes, split.test, PARTITION, refused
    )
    files = report_files(Tested(methods, predictions))
    return {f"{FOLDER}/{name}": content for name, content in files.items()}
