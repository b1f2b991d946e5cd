"""Clinical, MRI and combined models, on the same people and the same folds."""

import logging
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.progress import Progress, silent, span
from mcigui.image.volume import Array
from mcigui.io.tables import TableSource, cell_text
from mcigui.models.clinical import estimates
from mcigui.models.clinical.at_scan import with_values_at_scan
from mcigui.models.clinical.card import ScoredPeople
from mcigui.models.clinical.folds import people_per_class
from mcigui.models.clinical.mri import COLUMNS as MRI_COLUMNS
from mcigui.models.clinical.mri import OF_FOLLOWUP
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
from mcigui.models.clinical.search import Problem
from mcigui.models.clinical.source import ClinicalTable, read_clinical_table
from mcigui.models.clinical.training_set import (
    TrainingSet,
    column_names,
    make_training_set,
    read_training_set,
)
from mcigui.results.clinical import (
    ClinicalComparison,
    ComparedModel,
)
from mcigui.results.validation import Methods
from mcigui.stats.predictions import Predictions, Scored
from mcigui.workflows import table_validation
from mcigui.workflows.validation import Tested, report_folder, save_validation

SAME_TIME = (
    "All three models predict from the time of the follow-up scan: each clinical predictor that "
    "was measured again by then counts with its latest value too."
)
HEAD_START = (
    "MRI has a head start: it predicts from the follow-up scan, and no clinical value is known to "
    "be from then. Add those visits' rows, or columns such as MMSE_m12, and the scans' "
    "interval_months. Or compare the baseline's volumes, such as mri_hippocampus_ml (--features)."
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
    report: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> ClinicalComparison:
    """Estimate what MRI adds to the clinical predictors, by nested cross-validation.

    Where MRI predicts from a follow-up scan, the clinical model gets the values known by then too.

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
    report : path, optional
        A folder for the validation report and each person's prediction.
    overwrite : bool
        Replace another report, or a file of yours that is in the way.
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
    source = read_clinical_table(table, reading, [cell_text(label), *(search.features or ())])
    training_set, _ = read_training_set(source, label, positive, negative, search)
    training_set, later = _at_the_same_time(training_set, source, search)
    problem, chosen = training_set.problem, training_set.chosen
    folder = report_folder(report, None, overwrite, "compare", source.identity, chosen.label)
    names = np.array([predictor.name for predictor in training_set.predictors])
    from_mri = np.isin(names, MRI_COLUMNS)
    if from_mri.all() or not from_mri.any():
        raise InputError(
            "A comparison needs clinical predictors, and MRI ones such as mri_score from a "
            "batch's results.csv (--mri)."
        )
    compared = {"clinical": ~from_mri, "MRI": from_mri, "combined": np.ones_like(from_mri)}
    sets, from_first_visit = dict(compared), ~np.isin(names, later)
    if folder and later and not np.array_equal(from_first_visit, ~from_mri):
        sets["first visit alone"] = from_first_visit
    scores, share = {}, (0.5 if folder else 1) / len(sets)
    for number, (name, is_used) in enumerate(sets.items()):
        logger.info("Estimating the %s model, of %d predictors.", name, is_used.sum())
        part = span(progress, number * share, (number + 1) * share, f"{name}: ")
        scores[name] = estimates.nested_scores(problem.among(is_used), search, part)
    if folder:
        save_validation(_tested(training_set, search, scores, span(progress, 0.5, 1)), folder)
    return ClinicalComparison(
        classes=chosen.names,
        people=people_per_class(problem.positive, problem.people),
        models={
            name: _compared(problem, names[used], scores, name) for name, used in compared.items()
        },
        simulated=chosen.source.simulated,
        notes=training_set.notes,
    )


def _at_the_same_time(
    training_set: TrainingSet, whole: ClinicalTable, search: SearchOptions
) -> tuple[TrainingSet, list[str]]:
    """With the clinical values at the follow-up scan, and the predictors that come from then."""
    names = [predictor.name for predictor in training_set.predictors]
    if not (scans := whole.months_to_later_scans(names)):
        return training_set, []
    clinical = [p for p in training_set.predictors if p.name not in MRI_COLUMNS]
    chosen, added = training_set.chosen, list[str]()
    if whole.visits == "first":
        chosen, added = with_values_at_scan(chosen, whole, clinical, scans)
    later = [*added, *(name for name in names if name in OF_FOLLOWUP)]
    if not added:
        return replace(training_set, notes=[*training_set.notes, HEAD_START]), later
    notes = [*training_set.notes, SAME_TIME]
    return replace(
        make_training_set(chosen, names + added, (), search.harmonise), notes=notes
    ), later


def _compared(
    problem: Problem, predictors: Array, scores: dict[str, Array], name: str
) -> ComparedModel:
    positive, people, gain = problem.positive, problem.people, None
    if name != "clinical":
        gain = estimates.auc_gain(positive, scores[name], scores["clinical"], people)
    auc = estimates.auc_estimate(positive, scores[name], people)
    return ComparedModel(predictors.tolist(), auc, gain, ScoredPeople.of(positive, scores[name]))


def _tested(
    training_set: TrainingSet, search: SearchOptions, scores: dict[str, Array], progress: Progress
) -> Tested:
    chosen = training_set.chosen
    models = {name: Scored(scores[name]) for name in ("combined", *scores)}
    predictions = Predictions(table_validation.people_of(chosen), models, [("MRI", "clinical")])
    methods = Methods(
        title="Clinical, MRI and combined models",
        source=f"{chosen.source.table.name}.",
        outcome=table_validation.outcome_text(chosen),
        predictors=table_validation.predictors_text(training_set.predictors),
        missing_values=table_validation.MISSING_VALUES,
        partition=table_validation.NESTED,
        building=table_validation.SVM,
        output="The probability of the positive class. Its threshold is that class's share.",
        specification="A comparison keeps no model.",
        training_people="The other folds' people.",
        notes=training_set.notes,
        simulated=chosen.source.simulated,
    )
    elsewhere = table_validation.sites_left_out(predictions, training_set.problem, search, progress)
    return Tested(methods, predictions, elsewhere)
