"""Turn a model's score into a probability of conversion, on people with MCI and known outcomes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from mcigui.core.errors import InputError
from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.image.volume import Array
from mcigui.io.scans.read import PathLike
from mcigui.models.card import Calibration, Card, Classes, read_card
from mcigui.models.leakage import record, refuse_known
from mcigui.models.networks.folder import model_folder
from mcigui.models.networks.model import Model, load_model, model_files
from mcigui.models.networks.training.samples import Sample, labels_of
from mcigui.results.training import Refused
from mcigui.workflows.evaluate import logits_of, new_people

MIN_PER_CLASS = 2


class NotCalibrated(InputError):
    """The model's scores do not rise with conversion, so no probability can be made of them."""


def calibrate(
    cohort: PathLike,
    model: PathLike,
    positive: str,
    negative: str,
    out: PathLike,
    *,
    horizon_years: float,
    overwrite: bool = False,
    progress: Progress = silent,
) -> tuple[Card, list[Refused]]:
    """Write a copy of `model` whose score is a `conversion_probability`."""
    card = read_card(Path(model))
    if card.score_kind == "atrophy_pattern":
        raise InputError("The starter has seen no patient, so train or fine-tune a model first.")
    if not 0 < horizon_years <= 20:
        raise InputError(f"The horizon must be from 0 to 20 years, not {horizon_years:g}.")
    with claimed(Path(out)):
        folder, part = model_folder(Path(out), card.members, overwrite), span(progress, 0, 0.7)
        samples, refused = new_people(Path(cohort), card, positive, negative, MIN_PER_CLASS, part)
        loaded, classes = load_model(Path(model)), Classes(positive=positive, negative=negative)
        card = calibrated_card(loaded, samples, classes, horizon_years, span(progress, 0.7, 1))
        folder.write(model_files(card, map(loaded.weights, range(card.members))), replace_all=True)
    return card, refused


def calibrated_card(
    model: Model,
    samples: Sequence[Sample],
    classes: Classes,
    horizon_years: float,
    progress: Progress = silent,
) -> Card:
    refuse_known(model.card.people, samples)
    positive = labels_of(samples)
    slope, intercept = platt(logits_of(model, samples, progress).mean(axis=0), positive)
    if slope <= 0:
        raise NotCalibrated(
            f"The model does not score {classes.positive} above {classes.negative}."
        )
    rate = float(positive.mean())
    changes = {
        "name": f"{model.card.name}, calibrated on MCI",
        "score_kind": "conversion_probability",
        "classes": classes,
        "calibration": Calibration(
            slope=slope,
            intercept=intercept,
            horizon_years=horizon_years,
            conversion_rate=rate,
            people=len(samples),
        ),
        "threshold": rate,  # for a calibrated score, this maximises balanced accuracy
        "people": [*model.card.people, record(samples)],
        "metrics": {},
        "tested_on": [],
    }
    return model.card.model_copy(update=changes)


def platt(logits: Array, positive: Array) -> tuple[float, float]:
    """Slope and intercept, with Platt's softened targets so that a clean split stays finite."""
    counts = positive.sum(), (~positive).sum()
    target = np.where(positive, (counts[0] + 1) / (counts[0] + 2), 1 / (counts[1] + 2))
    centre, scale = logits.mean(), logits.std() or 1
    x = np.tile((logits - centre) / scale, 2)[:, None]
    line = LogisticRegression(C=1e6).fit(
        x, np.repeat([1, 0], len(logits)), np.r_[target, 1 - target]
    )
    slope = line.coef_.item() / scale
    return float(slope), float(line.intercept_.item() - slope * centre)
