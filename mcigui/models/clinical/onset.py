"""Find the rows that cannot predict a diagnosis, because it had already been made by then."""

import numpy as np

from mcigui.core.errors import InputError
from mcigui.datasets.cohort_rules import SAME_VISIT
from mcigui.datasets.manifest_headings import EVENT_HEADINGS
from mcigui.image.volume import Array
from mcigui.io.tables import Table
from mcigui.models.clinical import cells, headings, onset_columns
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.clinical.visits import OrderedVisits

# Times this close are equal. A judgement: it is under a day, so it only absorbs rounding.
MAX_ROUNDING_MONTHS = 0.01


def rows_after_diagnosis(
    ordered: OrderedVisits, label: str, positive: Array, negative: Array, diagnosed: Array | None
) -> dict[str, Array]:
    """For each column that dates the diagnosis, mark the rows at or after that date.

    With MRI results, a row's time is that of its follow-up scan. If most of the positive class has
    the diagnosis at the first visit, the task is to tell diagnoses apart, and no row is marked.

    `positive` and `negative` mark the rows of each class. `diagnosed` marks the rows where the
    label itself says that the diagnosis has been made.
    """
    source, people = ordered.source, ordered.people
    is_first_visit = np.isin(np.arange(len(positive)), [rows[0] for rows in people])
    scan_months = _months_to_followup_scan(source)
    months_by_column = onset_columns.months_to_diagnosis(ordered, label, positive)
    late_by_column = {}
    if diagnosed is not None:
        months = onset_columns.months_to_first_diagnosed_row(source.table, people, diagnosed)
        months_by_column[label] = months
        late_by_column[label] = np.isfinite(months) & (months <= scan_months)
    if source.preset != "adnimerge":  # that preset has checked the scans by each visit's diagnosis
        scanned = positive & is_first_visit & (scan_months > 0)
        _refuse_undated_scans(source.table, months_by_column, scanned)
    else:  # and its own times are of those with MCI alone, whatever the label
        months_by_column.pop(EVENT_HEADINGS[1], None)

    for heading, months in months_by_column.items():
        if heading == label or not _is_ahead_for_most(months[positive & is_first_visit]):
            continue
        applies_to = positive
        # For the negative class the column may give the last contact, or only a filler such as 0.
        if _is_ahead_for_most(months[negative & is_first_visit]):
            applies_to = positive | negative
        late = applies_to & (months <= scan_months + MAX_ROUNDING_MONTHS) & (months < np.inf)
        if late.any():
            late_by_column[heading] = late
    return late_by_column


def _months_to_followup_scan(source: ClinicalTable) -> Array:
    """Return the months from each row to its follow-up scan, or 0 if it has none.

    A margin is added, since a diagnosis made just after the scan belongs to the same visit.
    """
    months = np.zeros(len(source.table.rows))
    if source.joined:
        for row, line in enumerate(source.table.lines):
            interval_months = source.joined.interval_months.get(line, 0)
            if interval_months != 0:
                months[row] = interval_months + SAME_VISIT
    return months


def _is_ahead_for_most(months_to_diagnosis: Array) -> bool:
    """Return whether over half of the known times lie in the future."""
    known = months_to_diagnosis[~np.isnan(months_to_diagnosis)]
    return bool(np.count_nonzero(known > MAX_ROUNDING_MONTHS) > len(known) / 2)


def _refuse_undated_scans(table: Table, months_by_column: dict[str, Array], scanned: Array) -> None:
    """Refuse the table if it dates the diagnosis, but it is unknown if the scans came first.

    `scanned` marks the first rows of the positive class that have a follow-up scan.
    """
    unusable_columns = []
    for heading, months in months_by_column.items():
        if onset_columns.SURVIVAL_TIME.fullmatch(headings.words(heading)):
            continue
        if np.isfinite(months[scanned]).any():
            return  # one usable column is enough
        is_filled = np.array([not cells.is_missing(text) for text in table.column(heading)])
        is_diagnosis_at_each_visit = np.isinf(months).any()
        should_be_known = scanned if is_diagnosis_at_each_visit else scanned & is_filled
        if np.isnan(months[should_be_known]).any():
            unusable_columns.append(heading)
    if unusable_columns:
        raise InputError(
            f"{table.name}: {unusable_columns[0]} dates the diagnosis, but the time from the first "
            "visit until then is unknown, so a follow-up scan may be later. Add that time as "
            "months_to_conversion, or each visit's age or visit_date, or leave out --mri."
        )
