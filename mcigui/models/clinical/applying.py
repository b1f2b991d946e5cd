"""Read and encode a table in the way that a trained model expects."""

from dataclasses import replace

from mcigui.core.errors import InputError
from mcigui.io.tables import TableSource
from mcigui.models.clinical import mri, presets
from mcigui.models.clinical.card import TableCard
from mcigui.models.clinical.options import TableOptions
from mcigui.models.clinical.predictors import Encoded, encode
from mcigui.models.clinical.source import ClinicalTable, read_clinical_table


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
    source.refuse_networks_people(names)
    return encode(source, card.predictors, refused=[])
