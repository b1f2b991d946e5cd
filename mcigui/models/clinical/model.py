"""A clinical model, and its folder: a card in JSON and arrays of numbers, so no code is loaded."""

import io
import logging
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.files import PathLike
from mcigui.core.outputs import KEPT, OutputFolder, claimed
from mcigui.image.volume import Array
from mcigui.models import card as network
from mcigui.models.clinical.card import ClinicalCard
from mcigui.models.clinical.options import SURVIVAL_FILE
from mcigui.models.clinical.predictors import predictor_numbers
from mcigui.models.clinical.svm import Machine, Scaling
from mcigui.models.leakage import refuse_beside_report

CARD_FILE, ARRAYS_FILE = "clinical.json", "svm.npz"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ClinicalModel:
    """A trained SVM. Printing it gives the report of its training.

    Attributes
    ----------
    card : ClinicalCard
        Its predictors, threshold, AUCs and notes.
    machine : Machine
        Its scaling and support vectors.
    """

    card: ClinicalCard
    machine: Machine

    def scores(self, values: Array) -> Array:
        """NaN for a row that has no value at all: its score would be the median person's."""
        scores = self.card.sigmoid.scores(self.machine.decide(values))
        return np.where(np.isnan(values).all(1), np.nan, scores)

    def __str__(self) -> str:
        return str(self.card)


def model_folder(out: Path, overwrite: bool) -> OutputFolder:
    """Raises `WouldOverwrite` if another model or someone's file is in the new model's way."""
    refuse_beside_report(out)
    if (out / network.CARD_FILE).exists():
        raise InputError(f"{out}: it holds a network. A clinical model needs a folder of its own.")
    if (out / SURVIVAL_FILE).exists():
        raise InputError(f"{out}: it holds a survival model, so choose a folder of its own.")
    if not overwrite and (out / CARD_FILE).exists():
        raise WouldOverwrite(f"{out}: it already holds a model, which {KEPT}.")
    folder = OutputFolder(out, "clinical model", overwrite)
    folder.check([CARD_FILE, ARRAYS_FILE])
    return folder


def model_files(model: ClinicalModel) -> dict[str, bytes]:
    machine, arrays = model.machine, io.BytesIO()
    np.savez(arrays, vectors=machine.vectors, weights=machine.weights, **vars(machine.scaling))
    return {CARD_FILE: model.card.encode(), ARRAYS_FILE: arrays.getvalue()}


def save_clinical_model(model: ClinicalModel, out: PathLike, overwrite: bool = False) -> Path:
    """Save a model as a folder. It holds training people's values, so share it as you would them.

    Parameters
    ----------
    model : ClinicalModel
        From `train_clinical` or `load_clinical_model`.
    out : path
        The folder.
    overwrite : bool
        Replace another model in `out`, or a file of yours that is in the way.

    Returns
    -------
    Path
        The folder.

    Raises
    ------
    WouldOverwrite
        If something is in the way, and `overwrite` is not set.
    InputError
        If the folder holds a network, or cannot be written.

    Examples
    --------
    >>> model = mcigui.train_clinical("example.csv", "diagnosis", "AD", "CN")
    >>> folder = mcigui.save_clinical_model(model, "model")
    """
    out = Path(out)
    with claimed(out):
        model_folder(out, overwrite).write(model_files(model))
    logger.info("Saved a clinical model of %d predictors.", len(model.card.predictors))
    return out


def load_clinical_model(folder: PathLike | ClinicalModel) -> ClinicalModel:
    """Load a saved model. No code in the folder is run.

    Parameters
    ----------
    folder : path or ClinicalModel
        The model's folder. A model that is already loaded is returned as it is.

    Returns
    -------
    ClinicalModel

    Raises
    ------
    InputError
        If the folder holds no clinical model, a damaged one, or one from a newer release.

    Examples
    --------
    >>> mcigui.load_clinical_model("model").card.classes.positive
    'AD'
    """
    if isinstance(folder, ClinicalModel):
        return folder
    if Path(folder, SURVIVAL_FILE).is_file():
        raise InputError(f"{folder}: it is a survival model, and an SVM is needed here.")
    if not (path := Path(folder, CARD_FILE)).is_file():
        raise InputError(f"{folder}: it is not a clinical model, since it has no {CARD_FILE}.")
    card = ClinicalCard.read(path)
    try:
        machine = _read_machine(path.with_name(ARRAYS_FILE), card)
    except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder}: the model is damaged ({error}).") from error
    logger.info("Loaded a clinical model of %d predictors.", len(card.predictors))
    return ClinicalModel(card, machine)


def _read_machine(path: Path, card: ClinicalCard) -> Machine:
    with path.open("rb") as file:
        stored = np.load(file, allow_pickle=False)
        arrays = [stored[name] for name in ("median", "mean", "sd", "vectors", "weights")]
    median, mean, sd, vectors, weights = arrays
    columns, count = len(predictor_numbers(card.predictors)), len(weights)
    shapes = [(columns,), (columns,), (columns,), (count, columns), (count,)]
    if [a.shape for a in arrays] != shapes or not all(np.isfinite(a).all() for a in arrays):
        raise ValueError(f"{ARRAYS_FILE} does not match its card")
    return Machine(Scaling(median, mean, sd), vectors, weights, card.bias, card.tuning.gamma)
