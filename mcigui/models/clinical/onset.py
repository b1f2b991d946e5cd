"""Find the rows that are too late to predict a diagnosis, since it had been made by then."""

import re
from collections.abc import Iterator

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.units import DAYS_PER_MONTH
from mcigui.datasets.cohort_rules import SAME_VISIT
from mcigui.image.volume import Array
from mcigui.io.tables import Table
from mcigui.models.clinical import cells, headings, personal, timepoints, visits
from mcigui.models.clinical.codes import is_usual_code
from mcigui.models.clinical.visits import OrderedVisits

EVENT = re.compile(r"dem(entia|enz)?\b|diag|\bdx\b|conver|\bconv\b|onset|progress|\bevent\b|\bad\b")
OTHER_EVENT = re.compile(
    r"diabet|stroke|cancer|depress|hypert|mci(?! to)|symptom|complaint|parent|mother|father|famil"
    r"|sibling|relative"
)
SINCE_EVENT = re.compile(r"\b(since|after|from|post) (\w+ )?(dem|diag|dx|conv|onset)|duration")
SURVIVAL_TIME = re.compile(
    r"(surv\w*|follow ?up|fu|censor\w*) ?(time|months?|years?|days?)( \w+)?"
    r"|(months?|years?|days?)( of)? follow ?up|(time|ttc)( (months?|years?|days?))?"
)
LOOKS_AHEAD = re.compile(r"[ck]onver|progress|incident|\b(later|future|ever|pmci|outcome)\b")
MONTHS_PER_UNIT = {
    r"\b(months?|mo)\b": 1.0,
    r"\b(years?|yrs?)\b": 12.0,
    r"\bdays?\b": 1 / DAYS_PER_MONTH,
}
DIAGNOSIS = re.compile(r"((current|visit|clinical) )?(dx|diagnos\w+|status)( at visit| current)?")
VISIT_DATE = re.compile(
    r"((visit|exam|examination|assessment|baseline|test) ?)?dat(e|um)"
    r"|date( of)? (visit|exam|examination|assessment|baseline)"
)
HAS_DEMENTIA = re.compile(r"(has )?(dem|dementia|demented|demenz)( (at visit|now|current))?")
NAMES_A_VISIT = re.compile(r"\b(visit|vis|viscode\d?|wave|session|time ?point|tp|when|at)\b")
DEMENTIA = ("ad", "dementia", "demented")
ROUNDING_MONTHS = 0.01
MAX_FOLLOWUP_YEARS, MAX_FOLLOWUP_MONTHS = 15, 360


def too_late(
    ordered: OrderedVisits, label: str, positive: Array, negative: Array, reached: Array | None
) -> dict[str, Array]:
    """For each column that dates the diagnosis, the rows at or after it.

    With MRI results, a row is as late as its follow-up scan. Where most of the positive class has
    the diagnosis from the first visit, the task is to tell diagnoses apart, and no row is too late.
    `reached` marks the rows where the label itself says that the diagnosis has been made.
    """
    source = ordered.source
    is_first = np.isin(np.arange(len(positive)), [rows[0] for rows in ordered.people])
    scan_months = np.zeros(len(positive))
    if source.joined:
        intervals = source.joined.interval_months
        for row, line in enumerate(source.table.lines):
            if intervals.get(line, 0) != 0:
                scan_months[row] = intervals[line] + SAME_VISIT
    columns = dict(_months_left(ordered, label, positive))
    late = {}
    if reached is not None:
        elapsed = _elapsed_months(source.table, ordered.people)
        columns[label] = _until_dementia(reached, elapsed, ordered.people)
        late[label] = np.isfinite(columns[label]) & (columns[label] <= scan_months)
    if source.preset != "adnimerge":  # which has checked the scans by each visit's diagnosis
        _refuse_undated_scans(source.table, columns, positive & is_first & (scan_months > 0))
    for heading, months_left in columns.items():
        if heading == label:
            continue
        rows = np.zeros(len(positive), bool)
        # For the negative class the column may give the last contact, or only a filler such as 0.
        for members in (positive, negative):
            at_first = months_left[members & is_first & ~np.isnan(months_left)]
            if not len(at_first) or np.mean(at_first > ROUNDING_MONTHS) <= 0.5:
                break
            rows |= (
                members & (months_left <= scan_months + ROUNDING_MONTHS) & (months_left < np.inf)
            )
        if rows.any():
            late[heading] = rows
    return late


def _refuse_undated_scans(table: Table, columns: dict[str, Array], scanned: Array) -> None:
    """Refuse where a column dates the diagnosis, but none says whether the scans came before it.

    `scanned` marks the first rows of the positive class that have a follow-up scan.
    """
    unrelated, is_dated = [], False
    for heading, months_left in columns.items():
        if SURVIVAL_TIME.fullmatch(headings.words(heading)):
            continue
        is_dated |= bool(np.isfinite(months_left[scanned]).any())
        is_filled = np.array([not cells.is_missing(text) for text in table.column(heading)])
        is_per_visit = np.isinf(months_left).any()
        if (np.isnan(months_left) & scanned & (is_filled | is_per_visit)).any():
            unrelated.append(heading)
    if unrelated and not is_dated:
        raise InputError(
            f"{table.name}: {unrelated[0]} dates the diagnosis, but the time from the first visit "
            "until then is unknown, so a follow-up scan may be later. Add that time as "
            "months_to_conversion, or each visit's age or visit_date, or leave out --mri."
        )


def _months_left(
    ordered: OrderedVisits, label: str, positive: Array
) -> Iterator[tuple[str, Array]]:
    """Columns that date the diagnosis, each with the months from every row until then.

    That is NaN where the table does not say, and infinity for someone who is never diagnosed.
    """
    source, people = ordered.source, ordered.people
    table = source.table
    said = {heading: headings.words(heading) for heading in table.headings if heading}
    age = next((heading for heading in said if visits.AGE.fullmatch(said[heading])), None)
    age = age or next((heading for heading in said if _is_baseline_age(heading)), None)
    unknown = np.full(len(table.rows), np.nan)
    for heading, words in said.items():
        if heading == label or OTHER_EVENT.search(words):
            continue
        if DIAGNOSIS.fullmatch(words) or HAS_DEMENTIA.fullmatch(words):
            is_demented, elapsed = _has_dementia(table, heading), _elapsed_months(table, people)
            ever = [is_demented[rows].any() for rows in people if positive[rows[0]]]
            # A label such as amyloid status is no forecast of this diagnosis.
            if LOOKS_AHEAD.search(said[label]) or 2 * sum(ever) > len(ever):
                yield heading, _until_dementia(is_demented, elapsed, people)
        elif SURVIVAL_TIME.fullmatch(words):
            if source.joined and len(people) == len(table.rows):
                yield heading, _as_months(visits.numbers(table, heading), words)
        elif not EVENT.search(words):
            continue
        elif re.search(r"\bage|(?<!st)(?<!im)age\b", words):
            onset = _for_each_person(visits.numbers(table, heading), people)
            ages = visits.numbers(table, age)
            if _is_fixed(ages, people):  # the age at baseline
                elapsed = np.nan_to_num(_elapsed_months(table, people))
                ages = _for_each_person(ages, people) + elapsed / 12
            yield heading, 12 * (np.where(onset > 0, onset, np.nan) - ages)
        elif visits.holds_dates(table, heading):
            if visit_date := _visit_date(table):
                onset = _for_each_person(visits.days(table, heading), people)
                yield heading, (onset - visits.days(table, visit_date)) / DAYS_PER_MONTH
            else:
                yield heading, unknown
        elif (named := _months_in_names(table, heading)) is not None:
            yield heading, _for_each_person(named, people) - _months_since_baseline(table, people)
        elif _holds_calendar_years(table, heading) or _holds_visits(table, heading):
            yield heading, unknown
        elif _unit(words) or re.search(r"\btime\b", words):
            months = _as_months(visits.numbers(table, heading), words)
            if SINCE_EVENT.search(words):
                months = -months
            if _is_fixed(months, people):  # counted from the first visit
                elapsed = np.nan_to_num(_elapsed_months(table, people))
                months = _for_each_person(months, people) - elapsed
            yield heading, months


def _is_baseline_age(heading: str) -> bool:
    """Such as age_bl, baseline_age, age_at_entry and age_V1."""
    found = timepoints.mark(heading)
    if found.kind in ("baseline", "months", "visit", "t", "number"):
        is_first = found.number == 0 or (found.kind == "visit" and found.number == 1)
        return is_first and bool(visits.AGE.fullmatch(found.stem))
    rest, count = timepoints.BEFORE_BASELINE.subn("", headings.words(heading))
    return bool(count and visits.AGE.fullmatch(" ".join(rest.split())))


def _given(table: Table, heading: str) -> set[str]:
    return {text for text in set(table.column(heading)) if not cells.is_missing(text)}


def _months_in_names(table: Table, heading: str) -> Array | None:
    """Of a column of visits' names that state their time, such as m12. Otherwise `None`."""
    months = {text: visits.visit_months(text) for text in _given(table, heading)}
    if not months or 2 * sum(value >= 0 for value in months.values()) < len(months):
        return None
    return np.array([months.get(text, np.nan) for text in table.column(heading)])


def _months_since_baseline(table: Table, people: list[list[int]]) -> Array:
    """By each row's visit name, since someone's first row need not be the study's baseline."""
    elapsed = np.nan_to_num(_elapsed_months(table, people))
    named = (h for h in table.headings if visits.VISIT.fullmatch(headings.words(h)))
    heading = next(named, None)
    months = _months_in_names(table, heading) if heading else None
    return elapsed if months is None else np.where(np.isnan(months), elapsed, months)


def _holds_calendar_years(table: Table, heading: str) -> bool:
    values = visits.numbers(table, heading)
    years = [int(value) for value in values[np.isfinite(values)] if value > 0]
    is_in_days = "day" in headings.words(heading)
    return not is_in_days and 2 * sum(year in personal.YEARS for year in years) > len(years)


def _holds_visits(table: Table, heading: str) -> bool:
    """Whether the column names or numbers the diagnosis's visit, without saying when that was."""
    words, given = headings.words(heading), _given(table, heading)
    if any(timepoints.mark(text).kind in ("visit", "t", "followup") for text in given):
        return True
    last_word = words.rpartition(" ")[2]
    says_which = words.startswith(("visit of", "wave of")) or NAMES_A_VISIT.fullmatch(last_word)
    # In dx_at_visit and dementia_last_visit, the numbers are diagnoses.
    is_a_state = re.search(r"\b(at|last|first|this|current|final|baseline) ", words)
    has_numbers = bool((visits.numbers(table, heading) > 1).any())
    return bool(says_which and has_numbers and not is_a_state and not _unit(words))


def _as_months(times: Array, words: str) -> Array:
    """A heading without a unit is read in the one that makes the longest time plausible."""
    if unit := _unit(words):
        return times * unit
    longest = max((abs(t) for t in times if not np.isnan(t) and not is_usual_code(t)), default=0)
    if longest <= MAX_FOLLOWUP_YEARS:
        return times * 12
    return times if longest <= MAX_FOLLOWUP_MONTHS else times / DAYS_PER_MONTH


def _has_dementia(table: Table, heading: str) -> Array:
    levels = ("1", *DEMENTIA) if HAS_DEMENTIA.fullmatch(headings.words(heading)) else DEMENTIA
    return np.array([cells.label(text) in levels for text in table.column(heading)])


def _until_dementia(is_demented: Array, elapsed: Array, people: list[list[int]]) -> Array:
    """From a diagnosis that is given at each visit."""
    months_left = np.full(len(is_demented), np.inf)
    for rows in people:
        for place, row in enumerate(rows):
            if is_demented[row]:
                months_left[rows] = elapsed[row] - elapsed[rows]
                months_left[rows[place:]] = 0
                break
    return months_left


def _elapsed_months(table: Table, people: list[list[int]]) -> Array:
    """Since each person's first visit, or NaN where the table does not say."""
    times = np.full(len(table.rows), np.nan)
    if len(people) == len(table.rows):
        return times
    for heading in filter(None, table.headings):
        words = headings.words(heading)
        if visits.ELAPSED.fullmatch(words) and (unit := _unit(words)):
            times = visits.numbers(table, heading) * unit
            break
        if visits.VISIT.fullmatch(words):
            times = np.array([visits.visit_months(name) for name in table.column(heading)])
    if np.isnan(times).all() and (visit_date := _visit_date(table)):
        times = visits.days(table, visit_date) / DAYS_PER_MONTH
    for rows in people:
        times[rows] -= times[rows[0]]
    return times


def _visit_date(table: Table) -> str | None:
    named = (h for h in table.headings if VISIT_DATE.fullmatch(headings.words(h)))
    return next((heading for heading in named if visits.holds_dates(table, heading)), None)


def _unit(words: str) -> float | None:
    return next((n for unit, n in MONTHS_PER_UNIT.items() if re.search(unit, words)), None)


def _is_fixed(values: Array, people: list[list[int]]) -> bool:
    return all(len(set(values[rows][~np.isnan(values[rows])])) <= 1 for rows in people)


def _for_each_person(values: Array, people: list[list[int]]) -> Array:
    """A value that is written on one of a person's rows holds for them all."""
    filled = values.copy()
    for rows in people:
        filled[rows] = np.fmin.reduce(values[rows])
    return filled
