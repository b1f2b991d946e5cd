"""Train the paper's SVM on a table."""

import time
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

from mcigui.core.files import PathLike
from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent
from mcigui.io.tables import TableSource, cell_text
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
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.clinical.training_set import column_names, read_training_set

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
        For the configurations and the folds.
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
    training_set = read_training_set(table, label, positive, negative, reading, search)
    chosen = training_set.chosen
    labels = labels_in_frame(chosen.source, chosen.label, chosen.names) or (positive, negative)
    class_values = numeric_labels(*labels)
    if out is None:
        return fit_model(training_set, search, class_values, _with_time_left(progress))
    with claimed(Path(out)):
        folder = model_folder(Path(out), overwrite)
        model = fit_model(training_set, search, class_values, _with_time_left(progress))
        folder.write(model_files(model))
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
