"""Read and encode a table in the way that a trained model expects."""

from dataclasses import replace

import numpy as np

from mcigui.core.errors import InputError, LeakageError
from mcigui.image.volume import Array
from mcigui.io.tables import TableSource
from mcigui.models.clinical import mri, presets
from mcigui.models.clinical.card import TableCard
from mcigui.models.clinical.classes import LabelledRows
from mcigui.models.clinical.options import TableOptions
from mcigui.models.clinical.predictors import Encoded, encode
from mcigui.models.clinical.source import ClinicalTable, read_clinical_table
from mcigui.models.clinical.training_set import refuse_few, summary, with_mri_values
from mcigui.models.leakage import listed


def read_for(
    card: TableCard,
    table: TableSource | ClinicalTable,
    reading: TableOptions,
    label: str = "",
) -> ClinicalTable:
    expected = [name for p in card.predictors for name in presets.spellings(p.name)]
    source = read_clinical_table(table, reading, [*expected, label], card.subject)
    # Under the first rules, a batch of lone scans gave its scores as mri_score.
    present = source.table.headings
    has_lone_scans_only = mri.SINGLE_SCAN_SCORE in present and mri.SCORE not in present
    if card.reading_rules == 1 and source.joined and has_lone_scans_only:
        scores = source.table.column(mri.SINGLE_SCAN_SCORE)
        return replace(source, table=source.table.with_columns({mri.SCORE: scores}))
    return source


def encode_for(card: TableCard, source: ClinicalTable) -> Encoded:
    names = [predictor.name for predictor in card.predictors]
    if not source.joined and any(n in mri.COLUMNS and not source.table.find(n) for n in names):
        raise InputError("The model has MRI predictors, so join a batch's results.csv (--mri).")
    if source.joined and card.mri_score_kind not in ("", source.joined.score_kind):
        raise InputError(
            f"The model learnt from MRI scores of the kind {card.mri_score_kind}, and these are "
            f"{source.joined.score_kind or 'absent'}."
        )
    is_rescaled = source.joined and source.joined.starter_version != card.mri_starter_version
    if source.joined and is_rescaled and source.joined.starter_scores() & set(names):
        raise InputError(
            "The model learnt from the scores of another release's starter, which are on another "
            "scale. Score its training people with this starter, and train it again."
        )
    if source.joined and card.mri_features_of not in ("", source.joined.features_of):
        raise InputError(
            "The model learnt from a network's features, and these results lack that network's. "
            "Add them with `mcigui features`."
        )
    source.refuse_networks_people(names)
    return encode(source, card.predictors, refused=[])


def encode_unseen(
    card: TableCard, chosen: LabelledRows, other_study: bool, is_held_out: bool
) -> tuple[LabelledRows, Array, list[str]]:
    """For a test: the rows that can be scored, their values, and notes on all that was decided.

    Rows that the program itself held out are unseen, however like a training person's they are.
    """
    chosen = with_mri_values(chosen, [predictor.name for predictor in card.predictors])
    refuse_few(chosen, 1)
    encoded = encode_for(card, chosen.source)
    notes = summary(chosen, encoded.remarks)
    if not is_held_out:
        notes += _check_leakage(card, chosen.source, encoded.values, other_study)
    has_values = ~np.isnan(encoded.values).all(1)
    chosen = chosen.keep(has_values, "with no value for any predictor")
    refuse_few(chosen, 1)
    return chosen, encoded.values[has_values], [*chosen.source.notes, *notes]


def _check_leakage(
    card: TableCard, source: ClinicalTable, values: Array, other_study: bool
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
