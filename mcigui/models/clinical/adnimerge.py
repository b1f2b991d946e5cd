"""ADNIMERGE has a row a visit. Keep each person's baseline, and derive who converts."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date

from mcigui.core.errors import InputError
from mcigui.datasets.cohort_rules import (
    HORIZON_SLACK,
    SAME_VISIT,
    History,
    LeftOut,
    baseline_diagnosis,
    course_label,
    outcome_of,
)
from mcigui.datasets.diagnoses import COLUMNS, Timeline, dates_of_death, planned_months
from mcigui.datasets.manifest_headings import EVENT_HEADINGS
from mcigui.io.tables import Row, Table, read_dates, rows_by_role

DIAGNOSIS, CONVERSION = "baseline_diagnosis", "conversion"


def is_adni(table: Table) -> bool:
    return table.find("PTID", "RID") is not None


def is_adnimerge(table: Table) -> bool:
    return is_adni(table) and bool(table.find(*COLUMNS["visit"]) and table.find("DX", "DX_bl"))


def baselines(
    table: Table, keys: Sequence[str], horizon_years: float, scan_months: Sequence[float]
) -> tuple[Table, list[str]]:
    """The baseline rows, with columns for the diagnosis, conversion and its time; and notes.

    `scan_months` has, for each row, the months until its person's follow-up scan: 0 if there is
    none, and infinity if its time is unknown.
    """
    if not is_adnimerge(table):
        raise InputError(
            f"{table.name}: the ADNIMERGE preset needs PTID or RID, VISCODE, and DX or DX_bl."
        )
    rows = rows_by_role(table, COLUMNS)
    visits: dict[str, list[tuple[Row, date | None]]] = defaultdict(list)
    for key, row, day in zip(keys, rows, read_dates(rows, "date"), strict=True):
        if not key:
            raise row.refusal("it has no PTID or RID")
        visits[key].append((row, day))

    scan_months_of = dict(zip(keys, scan_months, strict=True))
    try:
        deaths, unread = dates_of_death(rows), []
    except InputError as error:  # only a survival model has a use for them
        deaths, unread = {}, [f"No date of death is used. {error}"]
    labels: dict[int, tuple[str, ...]] = {}
    reasons: Counter[str] = Counter()
    for key, dated_rows in visits.items():
        timeline = Timeline.of(dated_rows)
        if planned_months(timeline.first["visit"]) != 0:
            reasons["no baseline visit"] += 1
            continue
        history, diagnosis, course = timeline.history(deaths), "", ""
        event, months = "", ""
        try:
            if (diagnosis := baseline_diagnosis(history)) == "MCI":
                outcome = outcome_of(history)
                event, months = outcome.word, f"{outcome.months:.1f}"
                _check_scan_precedes_outcome(history, scan_months_of[key], horizon_years)
                course = course_label(history.assessments, horizon_years, None)
        except LeftOut as reason:
            reasons[str(reason)] += 1
        labels[timeline.first.line] = diagnosis, course, event, months

    kept = table.take([n for n, line in enumerate(table.lines) if line in labels])
    if not kept.rows:
        raise InputError(f"{table.name}: no row is a baseline visit (VISCODE bl).")
    derived = {
        name: [labels[line][n] for line in kept.lines]
        for n, name in enumerate((DIAGNOSIS, CONVERSION, *EVENT_HEADINGS))
        if not kept.find(name)
    }
    notes = [
        f"ADNIMERGE: {len(kept.rows)} baseline rows are used. The {len(rows) - len(kept.rows)} "
        "other rows are used only to find which people with MCI converted (pMCI) or did not (sMCI) "
        f"in {horizon_years:g} years.",
        *(f"Without a derived label ({count}): {reason}." for reason, count in reasons.items()),
        *unread,
    ]
    return kept.with_columns(derived), notes


def _check_scan_precedes_outcome(
    history: History, scan_months: float, horizon_years: float
) -> None:
    """A scan from after the conversion shows it, and does not predict it."""
    if not scan_months:
        return
    if math.isinf(scan_months):
        raise LeftOut("the MRI results give no interval_months, so the scan may follow conversion")
    dementia = [min(a.months, a.nominal) for a in history.assessments if a.diagnosis == "AD"]
    if dementia and min(dementia) <= scan_months + SAME_VISIT:
        raise LeftOut("converted before the follow-up scan")
    if scan_months > 12 * horizon_years + HORIZON_SLACK:
        raise LeftOut("the follow-up scan is after the horizon")
