"""Train the paper's SVM on a table."""

import time
from collections.abc import Hashable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from mcigui.core.files import PathLike
from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.io.tables import TableSource, cell_text
from mcigui.models.clinical.card import ClinicalTest
from mcigui.models.clinical.fit import fit_model
from mcigui.models.clinical.label_types import labels_in_frame, numeric_labels
from mcigui.models.clinical.model import ClinicalModel, model_files, model_folder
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
from mcigui.models.clinical.source import ClinicalTable, read_clinical_table
from mcigui.models.clinical.training_set import column_names, read_training_set
from mcigui.stats.predictions import Predictions, Scored
from mcigui.workflows.clinical_evaluate import on_unseen
from mcigui.workflows.table_validation import (
    HELD_OUT,
    NESTED,
    people_of,
    sites_left_out,
    svm_methods,
)
from mcigui.workflows.validation import Tested, report_folder, save_validation

MIN_FRACTION_TO_FORECAST = 0.03  # before this, the start-up dominates the time so far
MIN_MINUTES_SHOWN = 2


def train_clinical(
    table: TableSource | ClinicalTable,
    label: Hashable,
    positive: object,
    negative: object,
    out: PathLike | None = None,
    *,
    features: Iterable[Hashable] | None = None,
    exclude: Iterable[Hashable] = (),
    validation: Validation = "folds",
    eliminate: bool = False,
    harmonise: Hashable | None = None,
    configurations: int = PAPER_CONFIGURATIONS,
    folds: int = PAPER_FOLDS,
    seed: int = 0,
    test_share: float = 0,
    report: PathLike | None = None,
    subject: Hashable | None = None,
    preset: TablePreset | None = None,
    horizon_years: float = DEFAULT_HORIZON_YEARS,
    codes: Codes | None = None,
    missing_codes: Sequence[str | float] = (),
    visits: VisitRule = "first",
    order_by: Hashable | None = None,
    mri: TableSource | None = None,
    network: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> ClinicalModel:
    """Tune the SVM of Grassi and others (2019), estimate its AUC, and refit it on everyone.

    Parameters
    ----------
    table : path, DataFrame or ClinicalTable
        A row for each person or visit. A path is a CSV, TSV or xlsx file.
    label : column name
        The column that holds the classes.
    positive, negative : label or list of labels
        The class that should score high, and the one that should score low. A label may be of any
        type: 1, 1.0, "1" and True are the same. Rows with other labels are left out.
    out : path, optional
        A folder to save the model in.
    features : column names, optional
        The predictors. By default they are all columns but identifiers, personal details, outcomes
        and later visits. The card's notes list those that are left out.
    exclude : column names
        Columns that are not to be predictors.
    validation : {"folds", "pairs"}
        Stratified folds, or leave-pair-out.
    eliminate : bool
        Recursive feature elimination inside each fold.
    harmonise : column name, optional
        The sites, over which the predictors that are volumes are harmonised by ComBat. It is
        fitted inside each fold, and the model can then score only people from those sites.
    configurations : int
        How many random settings of C and gamma are tried.
    folds : int
        The most folds that are used. There are never more than the smaller class has people.
    seed : int
        For the configurations, the folds and the test set.
    test_share : float
        Of the people, to set aside before training and to test the model on.
    report : path, optional
        A folder outside `out`, for the validation report and each person's prediction. With a
        column of sites, each is left out in turn, which takes a search for each.
    subject, preset, horizon_years, codes, missing_codes, visits, order_by, mri, network
        How to read the table; see `open_clinical_table`. They are ignored if it is already open.
    overwrite : bool
        Replace another model in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    ClinicalModel
        The AUC to report is its `card.nested_auc`.

    Raises
    ------
    InputError
        For a table, an option or an output folder that cannot be used.
    LeakageError
        If `mri_score` is a predictor, and the network was trained on some of these people.

    Examples
    --------
    >>> frame = pandas.read_csv("example.csv")
    >>> model = mcigui.train_clinical(frame, "diagnosis", "AD", "CN", "model")
    >>> model.card.people
    (75, 197)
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
    training_set, test = read_training_set(source, label, positive, negative, search, test_share)
    chosen = training_set.chosen
    reports = report_folder(report, out, overwrite, source.identity, chosen.label, chosen.names)
    labels = labels_in_frame(chosen.source, chosen.label, chosen.names) or (positive, negative)
    progress, tested = _with_time_left(progress), None
    with nullcontext() if out is None else claimed(Path(out)):
        folder = None if out is None else model_folder(Path(out), overwrite)
        fitting = span(progress, 0, 0.5 if reports else 1)
        model, nested = fit_model(training_set, search, numeric_labels(*labels), fitting)
        if test:
            found, tested = on_unseen(model, test, HELD_OUT)
            held_out = ClinicalTest(people=found.people, auc=found.auc, scored=found.scored)
            model = replace(model, card=model.card.model_copy(update={"test": held_out}))
        if folder:
            folder.write(model_files(model))
    if reports:
        card = model.card
        predictions = Predictions(people_of(chosen), {"SVM": Scored(nested, card.threshold)})
        tested = tested or Tested(svm_methods(card, chosen, NESTED, card.notes), predictions)
        elsewhere = sites_left_out(
            predictions, training_set.problem, search, span(progress, 0.5, 1)
        )
        save_validation(replace(tested, sites_left_out=elsewhere), reports)
    return model


def _with_time_left(progress: Progress) -> Progress:
    """Adds the time that is left to each stage, since thousands of rows can take many minutes."""
    start = time.monotonic()

    def report(stage: str, fraction: float) -> None:
        if fraction > MIN_FRACTION_TO_FORECAST:
            minutes_left = (time.monotonic() - start) * (1 - fraction) / fraction / 60
            if minutes_left >= MIN_MINUTES_SHOWN:
                stage = f"{stage}; about {minutes_left:.0f} min left"
        progress(stage, fraction)

    return report
