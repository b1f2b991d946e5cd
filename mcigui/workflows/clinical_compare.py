"""Clinical, MRI and combined models, on the same people and the same folds."""

import logging
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.progress import Progress, silent, span
from mcigui.io.tables import TableSource, cell_text
from mcigui.models.clinical import estimates
from mcigui.models.clinical.card import ScoredPeople
from mcigui.models.clinical.folds import people_per_class
from mcigui.models.clinical.mri import COLUMNS as MRI_COLUMNS
from mcigui.models.clinical.options import (
    DEFAULT_HORIZON_YEARS,
    PAPER_CONFIGURATIONS,
    PAPER_FOLDS,
    Codes,
    SearchOptions,
    TableOptions,
    TablePreset,
    Validation,
    VisitRule,
)
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.clinical.training_set import (
    TrainingSet,
    column_names,
    read_training_set,
)
from mcigui.results.clinical import (
    ClinicalComparison,
    ComparedModel,
)

logger = logging.getLogger(__name__)


def compare_clinical(
    table: TableSource | ClinicalTable,
    label: Hashable,
    positive: object,
    negative: object,
    *,
    features: Iterable[Hashable] | None = None,
    exclude: Iterable[Hashable] = (),
    validation: Validation = "folds",
    eliminate: bool = False,
    harmonise: Hashable | None = None,
    configurations: int = PAPER_CONFIGURATIONS,
    folds: int = PAPER_FOLDS,
    seed: int = 0,
    subject: Hashable | None = None,
    preset: TablePreset | None = None,
    horizon_years: float = DEFAULT_HORIZON_YEARS,
    codes: Codes | None = None,
    missing_codes: Sequence[str | float] = (),
    visits: VisitRule = "first",
    order_by: Hashable | None = None,
    mri: TableSource | None = None,
    network: PathLike | None = None,
    progress: Progress = silent,
) -> ClinicalComparison:
    """Estimate what MRI adds to the clinical predictors, by nested cross-validation.

    Parameters
    ----------
    table : path, DataFrame or ClinicalTable
        A row for each person or visit. A path is a CSV, TSV or xlsx file.
    label : column name
        The column that holds the classes.
    positive, negative : label or list of labels
        The class that should score high, and the one that should score low. A label may be of any
        type: 1, 1.0, "1" and True are the same. Rows with other labels are left out.
    features, exclude, validation, eliminate, harmonise, configurations, folds, seed
        As in `train_clinical`. The nested estimate uses folds, whatever `validation` is.
    subject, preset, horizon_years, codes, missing_codes, visits, order_by, mri, network
        How to read the table; see `open_clinical_table`. They are ignored if it is already open.
        `mri` is needed unless the table has MRI predictors already.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    ClinicalComparison

    Raises
    ------
    InputError
        For a table or an option that cannot be used, or if either kind of predictor is absent.
    LeakageError
        If `mri_score` is a predictor, and the network was trained on some of these people.

    Examples
    --------
    >>> comparison = mcigui.compare_clinical(
    ...     "example.csv", "conversion", "pMCI", "sMCI", mri="results.csv"
    ... )
    >>> comparison.to_frame()["model"].tolist()
    ['clinical', 'MRI', 'combined']
    """
    progress("Reading the table", 0)
    reading = TableOptions(
        subject=subject,
        preset=preset,
        horizon_years=horizon_years,
        codes=codes,
        missing_codes=missing_codes,
        visits=visits,
        order_by=order_by,
        mri=mri,
        network=network,
    )
    search = SearchOptions(
        features=None if features is None else column_names(features),
        exclude=column_names(exclude),
        validation=validation,
        eliminate=eliminate,
        harmonise=None if harmonise is None else cell_text(harmonise),
        configurations=configurations,
        folds=folds,
        seed=seed,
    )
    training_set = read_training_set(table, label, positive, negative, reading, search)
    problem, chosen = training_set.problem, training_set.chosen
    return ClinicalComparison(
        classes=chosen.names,
        people=people_per_class(problem.positive, problem.people),
        models=_compare(training_set, search, progress),
        simulated=chosen.source.simulated,
        notes=training_set.notes,
    )


def _compare(
    training_set: TrainingSet, search: SearchOptions, progress: Progress
) -> dict[str, ComparedModel]:
    problem = training_set.problem
    positive, people = problem.positive, problem.people
    names = np.array([predictor.name for predictor in training_set.predictors])
    from_mri = np.isin(names, MRI_COLUMNS)
    if from_mri.all() or not from_mri.any():
        raise InputError(
            "A comparison needs clinical predictors, and MRI ones such as mri_score from a "
            "batch's results.csv (--mri)."
        )
    sets = {"clinical": ~from_mri, "MRI": from_mri, "combined": np.ones_like(from_mri)}
    models, scores = {}, {}
    for number, (name, is_used) in enumerate(sets.items()):
        logger.info("Estimating the %s model, of %d predictors.", name, is_used.sum())
        columns = is_used[problem.predictor_of_column]
        restricted = replace(
            problem,
            values=problem.values[:, columns],
            predictor_of_column=problem.predictor_of_column[columns],
            sites=problem.sites.among(columns) if problem.sites else None,
        )
        part = span(progress, number / len(sets), (number + 1) / len(sets), f"{name}: ")
        scores[name] = estimates.nested_scores(restricted, search, part)
        gain = None
        if name != "clinical":
            gain = estimates.auc_gain(positive, scores[name], scores["clinical"], people)
        auc = estimates.auc_estimate(positive, scores[name], people)
        scored = ScoredPeople.of(positive, scores[name])
        models[name] = ComparedModel(names[is_used].tolist(), auc, gain, scored)
    return models
