"""Train a model on a cohort's measured volumes and rates, with age and sex."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from mcigui.core.files import PathLike
from mcigui.core.options import DEFAULT_BACKEND, Backend, TrainingOptions
from mcigui.core.outputs import Content, claimed, digest_of
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import (
    HORIZON_COLUMN,
    Member,
    Refused,
    has_followups,
    read_cohort,
)
from mcigui.image.volume import Array
from mcigui.io.tables import TableSource, cell_text
from mcigui.models.card import Architecture, Card, Classes
from mcigui.models.networks.folder import model_folder
from mcigui.models.networks.model import model_files
from mcigui.models.networks.training import presets, splits
from mcigui.models.networks.training.prepare import prepare_for
from mcigui.models.networks.training.samples import Sample, labels_of
from mcigui.models.networks.training.splits import Split
from mcigui.models.volumes.cohort import known_of_most, measure_cohort, with_known
from mcigui.models.volumes.fit import fit_formula
from mcigui.models.volumes.measures import Measures
from mcigui.results.training import Report
from mcigui.stats.performance import Performance, Scores
from mcigui.stats.predictions import Predictions, Scored, site_parts
from mcigui.workflows.calibrate import NotCalibrated, check_horizon, with_calibration
from mcigui.workflows.cohort_validation import by_line, methods_of, people_of, predictions_of
from mcigui.workflows.cross_validate import trained_card
from mcigui.workflows.evaluation_files import held_out_predictions, training_files
from mcigui.workflows.forecast import OnForecast, forecast
from mcigui.workflows.table_validation import HELD_OUT, MAX_SITE_PARTS
from mcigui.workflows.validation import Tested, report_folder, save_validation

BOTH_VISITS = Architecture(visits="change", reads_measures=True)
BASELINE_ALONE = Architecture(visits="baseline", reads_measures=True)


@dataclass(frozen=True, eq=False)
class FittedVolumes:
    card: Card
    split: Split
    measures: Mapping[Sample, Measures]

    def logits(self, samples: Sequence[Sample]) -> Array:
        """A row for each fold's fit, and a column for each person."""
        assert self.card.formula
        return np.transpose([self.card.formula.logits(self.measures[s]) for s in samples])

    @property
    def validation_logits(self) -> list[Array]:
        """Each fold's people, by the fit that had not seen them."""
        return [self.logits(fold.validation)[n] for n, fold in enumerate(self.split.folds)]

    def scores(self) -> tuple[list[Scores], Scores]:
        """Of each fold's validation people, and of the test set."""

        def of(samples: Sequence[Sample], logits: Array) -> Scores:
            scores = self.card.scores
            return Scores(labels_of(samples), scores(logits), scores(logits.mean(0)))

        folds = zip(self.split.folds, self.validation_logits, strict=True)
        validation = [of(fold.validation, logits[None]) for fold, logits in folds]
        return validation, of(self.split.test, self.logits(self.split.test))

    def calibrated(self, horizon_years: float) -> FittedVolumes:
        split, logits = self.split, np.concatenate(self.validation_logits)
        card = with_calibration(self.card, logits, split.development, split.classes, horizon_years)
        return replace(self, card=card.model_copy(update={"tested_on": self.card.tested_on}))

    def report(self, out: Path, refused: Sequence[Refused]) -> tuple[Report, dict[str, Content]]:
        """With the model's files."""
        validation, test = self.scores()
        performance = Performance.of(validation, test, self.card.threshold or 0.5)
        card = self.card.model_copy(update={"metrics": performance.as_dict()})
        files = training_files(card, performance, self.split, validation, test, refused)
        predictions = held_out_predictions(card, self.split, test)
        return Report(out, card, performance, refused, predictions), model_files(card, []) | files


def train_volumes(
    cohort: TableSource,
    positive: object,
    negative: object,
    out: PathLike,
    *,
    baseline_only: bool = False,
    horizon_years: float | None = None,
    test_share: float = splits.PREDICTION_TEST_SHARE,
    folds: int = 4,
    seed: int = 0,
    report: PathLike | None = None,
    backend: Backend | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    on_forecast: OnForecast | None = None,
) -> Report:
    """Fit a logistic regression on volumes, rates, age and sex. It scores like any other model.

    Parameters
    ----------
    cohort : path or DataFrame
        A table with `subject`, `baseline`, `label`, and optionally `followup`, `months`, `age` and
        `sex`.
    positive, negative : any
        The labels of the class that scores high, and of the one that scores low.
    out : path
        A folder for the model.
    baseline_only : bool
        Leave out the rates, as is done for a cohort without follow-ups.
    horizon_years : float, optional
        The time from baseline by which the positive class converted. The score is then a
        `conversion_probability`. For the pMCI of `build_cohorts`, it is the cohort's own.
    test_share, folds, seed, backend, scheduler, on_forecast : optional
        As for `train`.
    report : path, optional
        A folder outside `out`, for the validation report and each person's prediction.
    overwrite : bool
        Replace a model in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    Report

    Raises
    ------
    InputError
        For an option or a folder that cannot be used, or with every problem of the cohort.

    Examples
    --------
    >>> print(mcigui.train_volumes("cohorts/mci.csv", "pMCI", "sMCI", "risk"))
    """
    out, backend = Path(out), backend or DEFAULT_BACKEND
    presets.resolve(TrainingOptions("quick", folds=folds, seed=seed, backend=backend))
    architecture = BASELINE_ALONE if baseline_only or not has_followups(cohort) else BOTH_VISITS
    least = splits.min_per_class(folds, test_share)
    members = read_cohort(cohort, positive, negative, architecture.inputs, least)
    classes = Classes(positive=cell_text(positive), negative=cell_text(negative))
    if horizon_years is None:
        horizon_years = _own_horizon(members, classes)
    if horizon_years is not None:
        check_horizon(cohort, members, horizon_years)
    reports = report_folder(report, out, overwrite, str(out.resolve()))
    with claimed(out):
        folder = model_folder(out, 0, overwrite)
        forecast(on_forecast, members, architecture, backend, scheduler)
        samples, refused = prepare_for(
            architecture, members, backend, span(progress, 0, 0.9), scheduler
        )
        samples, unknown = with_known(known_of_most(samples), samples)
        refused += unknown
        split = splits.split(samples, classes, folds, test_share, seed, refused)
        fitted, notes = fit_volumes(architecture, split, backend, span(progress, 0.9, 1)), []
        try:
            fitted = fitted.calibrated(horizon_years) if horizon_years else fitted
        except NotCalibrated as reason:
            notes.append(f"It is not calibrated. {reason}")
        found, files = fitted.report(out, refused)
        folder.write(files, replace_all=True)
    if reports:
        save_validation(_tested(fitted, backend, refused, notes), reports)
    return replace(found, notes=notes)


def fit_volumes(
    architecture: Architecture, split: Split, backend: Backend, progress: Progress
) -> FittedVolumes:
    people, everyone = split.development, split.everyone
    measures = dict(zip(everyone, measure_cohort(architecture, everyone, progress), strict=True))
    rows = {sample: row for row, sample in enumerate(people)}
    formula = fit_formula(
        [measures[sample] for sample in people],
        labels_of(people),
        [np.array([rows[sample] for sample in fold.training]) for fold in split.folds],
    )
    run = digest_of(split.identity(), formula.model_dump_json(), split.classes)
    card = trained_card(architecture, split, backend, {"run": run}, formula=formula)
    return FittedVolumes(card, split, measures)


def _own_horizon(members: Sequence[Member], classes: Classes) -> float | None:
    horizon = members[0].subject.covariates.get(HORIZON_COLUMN)
    return horizon if isinstance(horizon, float) and classes.positive.casefold() == "pmci" else None


def _tested(
    fitted: FittedVolumes, backend: Backend, refused: Sequence[Refused], notes: Sequence[str]
) -> Tested:
    """Beside the same model without the rates."""
    card, split, compared = fitted.card, fitted.split, [fitted]
    if card.architecture.sees_change:
        alone = fit_volumes(BASELINE_ALONE, split, backend, silent)
        with suppress(NotCalibrated):
            alone = alone.calibrated(card.calibration.horizon_years) if card.calibration else alone
        compared.append(alone)
    models = {
        one.card.architecture.kind: (one.card, by_line(split.test, one.scores()[1].ensemble))
        for one in compared
    }
    methods = methods_of(card, split.classes, split.test, HELD_OUT, refused, notes)
    return Tested(methods, predictions_of(split.test, models), _leave_sites_out(fitted))


def _leave_sites_out(fitted: FittedVolumes) -> Predictions | None:
    """Each site's scores, from one fit to everyone else."""
    people, measures = people_of(list(fitted.measures)), list(fitted.measures.values())
    if not (parts := site_parts(people, MAX_SITE_PARTS)):
        return None
    logits = np.full(len(measures), np.nan)
    for rows in parts:
        others = people.take(np.delete(people.numbers, rows))
        theirs = [measures[row] for row in others.numbers]
        formula = fit_formula(theirs, others.positive, [np.arange(len(theirs))])
        # The fit is unweighted, so its odds are moved to those that allow for dropout.
        shift = logit(others.rate) - logit(others.positive.mean())
        logits[rows] = [formula.logits(measures[row])[0] + shift for row in rows]
    return Predictions(people, {fitted.card.architecture.kind: Scored(expit(logits))}).complete()
