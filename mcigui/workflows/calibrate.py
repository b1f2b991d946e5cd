"""Turn a model's score into a probability of conversion, on people with MCI and known outcomes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import HORIZON_COLUMN, Member, Refused, read_cohort, weights_of
from mcigui.image.volume import Array
from mcigui.io.tables import TableSource, cell_text
from mcigui.models.card import Calibration, Card, Classes, read_card
from mcigui.models.leakage import record
from mcigui.models.networks.folder import CALIBRATION_PLOT, model_folder
from mcigui.models.networks.model import Model, load_model
from mcigui.models.networks.training.samples import Sample, identities, labels_of
from mcigui.models.networks.training.scoring import logits_of, prepare_unseen
from mcigui.report.figures import calibration_fit
from mcigui.results.cohorts import MCI_FILE, SETTINGS_FILE, CohortsFile
from mcigui.runtime.backend import on_gpu_or_cpu
from mcigui.stats.calibration import platt

MIN_PER_CLASS = 2


class NotCalibrated(InputError):
    """The model's scores do not rise with conversion, so no probability can be made of them."""


def calibrate(
    cohort: TableSource,
    model: PathLike,
    positive: object,
    negative: object,
    out: PathLike,
    *,
    horizon_years: float,
    other_study: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> tuple[Card, list[Refused]]:
    """Write a copy of a model whose score is a `conversion_probability`.

    Parameters
    ----------
    cohort : path or DataFrame
        A table with `subject`, `baseline`, `label`, and optionally `followup` and `months`.
        They are people with MCI whom the model has not learnt from. A column `outcome_weight`, as
        `build_cohorts` writes it, allows for dropout.
    model : path
        A model's folder.
    positive, negative : any
        The labels of those who converted, and of those who did not.
    out : path
        A folder for the new model.
    horizon_years : float
        The time from baseline at which the labels hold. It must be the cohort's own.
    other_study : bool
        These people are of another study than the model's, though they may have the same
        identifiers. Only their scans are then compared with those that the model learnt from.
    overwrite : bool
        Replace a model in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    card : Card
        The new model's.
    refused : list of Refused
        Those who were left out, with the reasons.

    Raises
    ------
    LeakageError
        If the model has learnt from anyone in the cohort.
    InputError
        For a cohort or a folder that cannot be used, or a model that ranks the classes backwards.

    Examples
    --------
    >>> card, _ = mcigui.calibrate("mci.csv", "ad_cn", "pMCI", "sMCI", "risk", horizon_years=3)
    """
    card, out = read_card(Path(model)), Path(out)
    if card.score_kind == "atrophy_pattern":
        raise InputError("The starter has seen no patient, so train or fine-tune a model first.")
    classes = Classes(positive=cell_text(positive), negative=cell_text(negative))
    inputs = card.architecture.inputs
    members = read_cohort(cohort, positive, negative, inputs, MIN_PER_CLASS, other_study)
    check_horizon(cohort, members, horizon_years)
    with claimed(out):
        folder = model_folder(out, card.members, overwrite)
        folder.check([CALIBRATION_PLOT])
        samples, refused = prepare_unseen(
            members, card, classes, MIN_PER_CLASS, span(progress, 0, 0.7)
        )

        def scored() -> tuple[Model, Array]:
            loaded = load_model(Path(model))
            return loaded, logits_of(loaded, samples, span(progress, 0.7, 1)).mean(axis=0)

        loaded, logits = on_gpu_or_cpu(scored)
        card = with_calibration(loaded.card, logits, samples, classes, horizon_years)
        scores = {"before": loaded.card.scores(logits), "after": card.scores(logits)}
        weights = np.array(weights_of([s.member for s in samples]) or [1.0] * len(samples))
        plot = calibration_fit(labels_of(samples), scores, weights)
        folder.write(
            replace(loaded, card=card).files() | {CALIBRATION_PLOT: plot}, replace_all=True
        )
    return card, refused


def check_horizon(cohort: TableSource, members: Sequence[Member], horizon_years: float) -> None:
    """Earlier releases kept the horizon only in cohorts.json, beside mci.csv."""
    if not 0 < horizon_years <= 20:
        raise InputError(f"The horizon must be from 0 to 20 years, not {horizon_years:g}.")
    stated = {member.subject.covariates.get(HORIZON_COLUMN) for member in members} - {None}
    if not stated and isinstance(cohort, str | os.PathLike) and Path(cohort).name == MCI_FILE:
        settings = CohortsFile.read_if_valid(Path(cohort).with_name(SETTINGS_FILE))
        stated = {settings.horizon_years} if settings else set()
    if others := stated - {horizon_years}:
        raise InputError(
            f"The cohort's labels hold at {cell_text(others.pop())} years, not {horizon_years:g}. "
            "Give that horizon, or build the cohorts again with yours."
        )


def with_calibration(
    card: Card, logits: Array, samples: Sequence[Sample], classes: Classes, horizon_years: float
) -> Card:
    """Each of the `logits` must be from a fit that had not seen its person."""
    positive, given = labels_of(samples), weights_of([sample.member for sample in samples])
    weights = None if given is None else np.array(given)
    slope, intercept = platt(logits, positive, weights=weights)
    if slope <= 0:
        raise NotCalibrated(
            f"The model does not score {classes.positive} above {classes.negative}."
        )
    rate = float(np.average(positive, weights=weights))
    changes = {
        "name": f"{card.name}, calibrated on MCI",
        "score_kind": "conversion_probability",
        "classes": classes,
        "calibration": Calibration(
            slope=slope,
            intercept=intercept,
            horizon_years=horizon_years,
            conversion_rate=rate,
            people=len(samples),
            allows_for_dropout=weights is not None,
            from_baseline=all(len(sample.member.subject.visits) == 1 for sample in samples),
        ),
        "threshold": rate,  # for a calibrated score, this maximises balanced accuracy
        "people": [*card.people, record(identities(samples))],
        "metrics": {},
        "tested_on": [],
    }
    return card.model_copy(update=changes)
