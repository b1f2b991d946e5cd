"""Test a model on other people: in the paper, MCI converters against non-converters."""

import logging
from collections.abc import Hashable, Sequence

from mcigui.core.files import PathLike
from mcigui.io.tables import TableSource, cell_text
from mcigui.models.clinical import estimates
from mcigui.models.clinical.applying import encode_unseen, read_for
from mcigui.models.clinical.card import ScoredPeople
from mcigui.models.clinical.classes import LabelledRows, select
from mcigui.models.clinical.folds import people_per_class
from mcigui.models.clinical.model import (
    ClinicalModel,
    load_clinical_model,
)
from mcigui.models.clinical.options import (
    DEFAULT_HORIZON_YEARS,
    Codes,
    TableOptions,
    TablePreset,
    VisitRule,
)
from mcigui.models.clinical.source import ClinicalTable
from mcigui.results.clinical import (
    ClinicalEvaluation,
)
from mcigui.stats.predictions import Predictions, Scored
from mcigui.workflows.table_validation import EXTERNAL, HELD_OUT, people_of, svm_methods
from mcigui.workflows.validation import Tested, report_folder, save_validation

SENSITIVITIES = (0.95, 0.90, 0.85, 0.80, 0.75)  # the paper's Table 2

logger = logging.getLogger(__name__)


def evaluate_clinical(
    table: TableSource | ClinicalTable,
    model: PathLike | ClinicalModel,
    label: Hashable,
    positive: object,
    negative: object,
    *,
    other_study: bool = False,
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
) -> ClinicalEvaluation:
    """Test a clinical model on people whom it has not learnt from.

    Parameters
    ----------
    table : path, DataFrame or ClinicalTable
        A row for each person or visit. A path is a CSV, TSV or xlsx file.
    model : path or ClinicalModel
        A model, or its folder.
    label : column name
        The column that holds the classes.
    positive, negative : label or list of labels
        The class that should score high, and the one that should score low. A label may be of any
        type: 1, 1.0, "1" and True are the same. Rows with other labels are left out.
    other_study : bool
        These people are of another study than the model's, though they may have the same
        identifiers. Only their values are then compared with those that the model learnt from.
    subject, preset, horizon_years, codes, missing_codes, visits, order_by, mri, network
        How to read the table; see `open_clinical_table`. They are ignored if it is already open.
    report : path, optional
        A folder for the validation report and each person's prediction.
    overwrite : bool
        Replace another report, or a file of yours that is in the way.

    Returns
    -------
    ClinicalEvaluation
        The AUC, the figures at the model's threshold, and the paper's Table 2.

    Raises
    ------
    LeakageError
        If the model was trained on any of these people.
    InputError
        For a table, a model or an option that cannot be used.

    Examples
    --------
    >>> test = mcigui.evaluate_clinical("example.csv", "model", "conversion", "pMCI", "sMCI")
    >>> test.people
    (27, 34)
    """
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
    model = load_clinical_model(model)
    card = model.card
    chosen = select(read_for(card, table, reading, cell_text(label)), label, positive, negative)
    owner = card.encode(), chosen.source.identity, chosen.label, chosen.names
    folder = report_folder(report, None, overwrite, *owner)
    evaluation, tested = on_unseen(model, chosen, EXTERNAL, other_study)
    if folder:
        save_validation(tested, folder)
    return evaluation


def on_unseen(
    model: ClinicalModel, chosen: LabelledRows, partition: str, other_study: bool = False
) -> tuple[ClinicalEvaluation, Tested]:
    card = model.card
    if partition == HELD_OUT and card.harmonisation:
        is_known = card.harmonisation.knows(chosen.source.table)
        chosen = chosen.keep(is_known, "of the test, as nobody of their site is in training")
    chosen, values, notes = encode_unseen(card, chosen, other_study, partition == HELD_OUT)
    scores, people = model.scores(card.harmonised(chosen.source.table, values)), chosen.people()
    logger.info("Testing on %d rows.", len(scores))
    scored = ScoredPeople.of(chosen.positive, scores)
    roc = scored.roc()
    evaluation = ClinicalEvaluation(
        classes=chosen.names,
        people=people_per_class(chosen.positive, people),
        auc=estimates.auc_estimate(chosen.positive, scores, people),
        scored=scored,
        at_threshold=roc.at(card.threshold),
        at_sensitivities={wanted: roc.at_sensitivity(wanted) for wanted in SENSITIVITIES},
        best=roc.best(),
        simulated=card.simulated or chosen.source.simulated,
        notes=notes,
    )
    predictions = Predictions(people_of(chosen), {"SVM": Scored(scores, card.threshold)})
    return evaluation, Tested(svm_methods(card, chosen, partition, notes), predictions)
