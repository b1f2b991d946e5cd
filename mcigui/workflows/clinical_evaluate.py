"""Test a model on other people: in the paper, MCI converters against non-converters."""

import logging
from collections.abc import Hashable, Sequence

import numpy as np

from mcigui.core.errors import LeakageError
from mcigui.core.files import PathLike
from mcigui.image.volume import Array
from mcigui.io.tables import TableSource, cell_text
from mcigui.models.clinical import estimates
from mcigui.models.clinical.applying import encode_for, read_for
from mcigui.models.clinical.card import ClinicalCard, ScoredPeople
from mcigui.models.clinical.classes import select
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
from mcigui.models.clinical.training_set import (
    refuse_few,
    summary,
    with_mri_values,
)
from mcigui.models.leakage import listed
from mcigui.results.clinical import (
    ClinicalEvaluation,
)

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
    chosen = with_mri_values(chosen, [predictor.name for predictor in card.predictors])
    refuse_few(chosen, 1)
    encoded = encode_for(card, chosen.source)
    notes = summary(chosen, encoded.remarks)
    notes += _check_leakage(card, chosen.source, encoded.values, other_study)
    scores = model.scores(model.card.harmonised(chosen.source.table, encoded.values))
    has_score = ~np.isnan(scores)
    chosen = chosen.keep(has_score, "with no value for any predictor")
    refuse_few(chosen, 1)
    scores, people = scores[has_score], chosen.people()
    logger.info("Testing on %d rows.", len(scores))
    scored = ScoredPeople.of(chosen.positive, scores)
    roc = scored.roc()
    return ClinicalEvaluation(
        classes=chosen.names,
        people=people_per_class(chosen.positive, people),
        auc=estimates.auc_estimate(chosen.positive, scores, people),
        scored=scored,
        at_threshold=roc.at(card.threshold),
        at_sensitivities={wanted: roc.at_sensitivity(wanted) for wanted in SENSITIVITIES},
        best=roc.best(),
        simulated=card.simulated or chosen.source.simulated,
        notes=[*chosen.source.notes, *notes],
    )


def _check_leakage(
    card: ClinicalCard, source: ClinicalTable, values: Array, other_study: bool
) -> list[str]:
    """Raise `LeakageError` for training people. Otherwise, give notes on the check's limits."""
    in_training = card.trained.among(source, values, other_study)
    if names := source.names(np.flatnonzero(in_training == "yes")):
        evidence = "an ADNI identifier" if other_study else "their identifier"
        message = (
            f"The model was trained on {len(names)} of these people, going by {evidence} or "
            f"their values, so it cannot be tested on them: {listed(names)}."
        )
        if "yes" not in card.trained.among(source, values, other_study=True):
            message += (
                " If they are another study's people with the same identifiers, say so with "
                "--other-study (other_study=True in Python; Another study, in the window), and "
                "only their values are compared."
            )
        raise LeakageError(message)
    notes = []
    if other_study:
        notes.append("You said that this is another study, so identifiers were not compared.")
    compares_identifiers = card.subject and source.subject and not other_study
    if "possibly" in in_training or not (card.trained.rows_are_telling or compares_identifiers):
        notes.append(
            "By values alone, a few training people could go unnoticed."
            if other_study
            else "Without identifiers in both tables, a few training people could go unnoticed."
        )
    return notes
