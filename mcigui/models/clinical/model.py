"""A clinical model, and its folder: a card in JSON and arrays of numbers, so no code is loaded."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.files import encode_json
from mcigui.core.outputs import KEPT, OutputFolder, claimed
from mcigui.image.volume import Array
from mcigui.models import card as network
from mcigui.models.clinical.card import FORMAT_VERSION, ClinicalCard
from mcigui.models.clinical.options import Location
from mcigui.models.clinical.predictors import owners
from mcigui.models.clinical.svm import Machine, Scaling

CARD_FILE, ARRAYS_FILE = "clinical.json", "svm.npz"


@dataclass(frozen=True, eq=False)
class ClinicalModel:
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
    if (out / network.CARD_FILE).exists():
        raise InputError(f"{out}: it holds a network. A clinical model needs a folder of its own.")
    if not overwrite and (out / CARD_FILE).exists():
        raise WouldOverwrite(f"{out}: it already holds a model, which {KEPT}.")
    folder = OutputFolder(out, "clinical model", overwrite)
    folder.check([CARD_FILE, ARRAYS_FILE])
    return folder


def model_files(model: ClinicalModel) -> dict[str, bytes]:
    machine, arrays = model.machine, io.BytesIO()
    np.savez(arrays, vectors=machine.vectors, weights=machine.weights, **vars(machine.scaling))
    return {
        CARD_FILE: encode_json(model.card.model_dump(mode="json")),
        ARRAYS_FILE: arrays.getvalue(),
    }


def save_clinical_model(model: ClinicalModel, out: Location, overwrite: bool = False) -> Path:
    with claimed(out := Path(out)):
        model_folder(out, overwrite).write(model_files(model))
    return out


def load_clinical_model(folder: Location | ClinicalModel) -> ClinicalModel:
    if isinstance(folder, ClinicalModel):
        return folder
    if not (path := Path(folder, CARD_FILE)).is_file():
        raise InputError(f"{folder}: it is not a clinical model, since it has no {CARD_FILE}.")
    try:
        content = json.loads(path.read_bytes())
        if (found := content["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{folder}: its format, version {found}, needs a newer mcigui.")
        card = ClinicalCard.model_validate(content)
        with path.with_name(ARRAYS_FILE).open("rb") as file:
            arrays = np.load(file, allow_pickle=False)
            *scaling, vectors, weights = parts = [
                arrays[name] for name in ("median", "mean", "sd", "vectors", "weights")
            ]
        columns, count = len(owners(card.predictors)), len(weights)
        shapes = [(columns,)] * 3 + [(count, columns), (count,)]
        if [p.shape for p in parts] != shapes or not all(np.isfinite(p).all() for p in parts):
            raise ValueError(f"{ARRAYS_FILE} does not match its card")
    except ValidationError as error:
        fields = ", ".join(sorted({str(problem["loc"][0]) for problem in error.errors()}))
        raise InputError(f"{path}: it is not a valid model card (see {fields}).") from error
    except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder}: the model is damaged ({error}).") from error
    machine = Machine(Scaling(*scaling), vectors, weights, card.bias, card.tuning.gamma)
    return ClinicalModel(card, machine)
