"""Read the columns that say when the diagnosis was made, as the months from each row until then.

Such a column may hold an age, a date, a time, a visit's name, or the diagnosis at each visit.
Throughout, `people` lists each person's rows, the earliest first.
"""

import re

import numpy as np

from mcigui.core.units import DAYS_PER_MONTH
from mcigui.image.volume import Array
from mcigui.io.tables import Table
from mcigui.models.clinical import cells, headings, personal, timepoints, visits
from mcigui.models.clinical.codes import is_usual_code
from mcigui.models.clinical.visits import OrderedVisits

# The patterns match `headings.words`.
DEMENTIA_EVENT = re.compile(
    r"dem(entia|enz)?\b|diag|\bdx\b|conver|\bconv\b|onset|progress|\bevent\b|\bad\b"
)
# The onset of another illness, or of someone else's dementia.
OTHER_EVENT = re.compile(
    r"diabet|stroke|cancer|depress|hypert|mci(?! to)|symptom|complaint|parent|mother|father|famil"
    r"|sibling|relative"
)
# A time that is counted from the diagnosis, and not up to it.
SINCE_EVENT = re.compile(r"\b(since|after|from|post) (\w+ )?(dem|diag|dx|conv|onset)|duration")
SURVIVAL_TIME = re.compile(
    r"(surv\w*|follow ?up|fu|censor\w*) ?(time|months?|years?|days?)( \w+)?"
    r"|(months?|years?|days?)( of)? follow ?up|(time|ttc)( (months?|years?|days?))?"
)
# A label that says what will happen to the person.
LOOKS_AHEAD = re.compile(r"[ck]onver|progress|incident|\b(later|future|ever|pmci|outcome)\b")
MONTHS_PER_UNIT = {
    r"\b(months?|mo)\b": 1.0,
    r"\b(years?|yrs?)\b": 12.0,
    r"\bdays?\b": 1 / DAYS_PER_MONTH,
}
AGE_AT_EVENT = re.compile(r"\bage|(?<!st)(?<!im)age\b")  # but not "stage" or "image"
DIAGNOSIS = re.compile(r"((current|visit|clinical) )?(dx|diagnos\w+|status)( at visit| current)?")
VISIT_DATE = re.compile(
    r"((visit|exam|examination|assessment|baseline|test) ?)?dat(e|um)"
    r"|date( of)? (visit|exam|examination|assessment|baseline)"
)
HAS_DEMENTIA = re.compile(r"(has )?(dem|dementia|demented|demenz)( (at visit|now|current))?")
VISIT_WORD = re.compile(r"\b(visit|vis|viscode\d?|wave|session|time ?point|tp|when|at)\b")
DEMENTIA_LABELS = ("ad", "dementia", "demented")
# These choose the unit of a time that has none. A judgement: few studies run for over 15 years,
# and hardly any for over 30.
MAX_FOLLOWUP_YEARS = 15
MAX_FOLLOWUP_MONTHS = 360


def months_to_diagnosis(ordered: OrderedVisits, label: str, positive: Array) -> dict[str, Array]:
    """For each column that dates the diagnosis, return the months from every row until then.

    The time is NaN where the table does not say, and infinite for someone who is never diagnosed.
    """
    table, people = ordered.source.table, ordered.people
    months_by_column = {}
    for heading in filter(None, table.headings):
        words = headings.words(heading)
        if heading == label or OTHER_EVENT.search(words):
            continue
        months = None
        if DIAGNOSIS.fullmatch(words) or HAS_DEMENTIA.fullmatch(words):
            diagnosed = _has_dementia(table, heading)
            if _label_predicts_dementia(label, positive, diagnosed, people):
                months = months_to_first_diagnosed_row(table, people, diagnosed)
        elif SURVIVAL_TIME.fullmatch(words):
            has_one_row_each = len(people) == len(table.rows)
            if ordered.source.joined and has_one_row_each:
                months = _as_months(visits.numbers(table, heading), words)
        elif DEMENTIA_EVENT.search(words):
            months = _months_to_event(table, people, heading)
        if months is not None:
            months_by_column[heading] = months
    return months_by_column


def months_to_first_diagnosed_row(table: Table, people: list[list[int]], diagnosed: Array) -> Array:
    """Return the months from each row to its person's first `diagnosed` row, and 0 from then on."""
    elapsed = months_since_first_visit(table, people)
    months = np.full(len(diagnosed), np.inf)
    for rows in people:
        for index, row in enumerate(rows):
            if diagnosed[row]:
                months[rows] = elapsed[row] - elapsed[rows]
                months[rows[index:]] = 0
                break
    return months


def _has_dementia(table: Table, heading: str) -> Array:
    labels = set(DEMENTIA_LABELS)
    if HAS_DEMENTIA.fullmatch(headings.words(heading)):
        labels.add("1")  # which is also how `cells.label` spells yes
    return np.array([cells.label(text) in labels for text in table.column(heading)])


def _label_predicts_dementia(
    label: str, positive: Array, diagnosed: Array, people: list[list[int]]
) -> bool:
    """Return whether the label's heading looks ahead, or most positive people get dementia.

    A label such as amyloid status does neither, so the date of a dementia is irrelevant to it.
    """
    if LOOKS_AHEAD.search(headings.words(label)):
        return True
    positive_people = [rows for rows in people if positive[rows[0]]]
    with_dementia = [rows for rows in positive_people if diagnosed[rows].any()]
    return len(with_dementia) > len(positive_people) / 2


def _months_to_event(table: Table, people: list[list[int]], heading: str) -> Array | None:
    """Read a column whose heading mentions the diagnosis. Return `None` if it holds no time."""
    words = headings.words(heading)
    unknown = np.full(len(table.rows), np.nan)
    if AGE_AT_EVENT.search(words):
        onset_ages = _fill_each_person(visits.numbers(table, heading), people)
        onset_ages = np.where(onset_ages > 0, onset_ages, np.nan)
        return 12 * (onset_ages - _age_at_each_row(table, people))
    if visits.holds_dates(table, heading):
        visit_date = _visit_date_column(table)
        if not visit_date:
            return unknown
        onset_days = _fill_each_person(visits.days(table, heading), people)
        return (onset_days - visits.days(table, visit_date)) / DAYS_PER_MONTH
    if (onset_months := _months_in_visit_names(table, heading)) is not None:
        return _fill_each_person(onset_months, people) - _months_since_baseline(table, people)
    if _holds_calendar_years(table, heading) or _holds_visits_without_times(table, heading):
        return unknown
    if _months_per_unit(words) or re.search(r"\btime\b", words):
        months = _as_months(visits.numbers(table, heading), words)
        if SINCE_EVENT.search(words):
            months = -months
        if _is_constant_for_each_person(months, people):  # so it counts from the first visit
            elapsed = np.nan_to_num(months_since_first_visit(table, people))
            months = _fill_each_person(months, people) - elapsed
        return months
    return None


def _age_at_each_row(table: Table, people: list[list[int]]) -> Array:
    """Return each row's age in years, or NaN if the table has no ages."""
    ages = visits.numbers(table, _age_column(table))
    if _is_constant_for_each_person(ages, people):  # so it is the age at baseline
        elapsed = np.nan_to_num(months_since_first_visit(table, people))
        return _fill_each_person(ages, people) + elapsed / 12
    return ages


def _age_column(table: Table) -> str | None:
    """Return the column of the age at each visit, or else that of the age at baseline."""
    for heading in filter(None, table.headings):
        if visits.AGE.fullmatch(headings.words(heading)):
            return heading
    return next(filter(_is_baseline_age, filter(None, table.headings)), None)


def _is_baseline_age(heading: str) -> bool:
    """Recognise headings such as age_bl, baseline_age, age_at_entry and age_V1."""
    marker = timepoints.read_marker(heading)
    if marker.kind in ("baseline", "months", "visit", "t", "number"):
        is_first_visit = marker.number == 0 or (marker.kind == "visit" and marker.number == 1)
        return is_first_visit and bool(visits.AGE.fullmatch(marker.measure))
    words = headings.words(heading)
    if not timepoints.BEFORE_BASELINE.search(words):
        return False
    measure = " ".join(timepoints.BEFORE_BASELINE.sub("", words).split())
    return bool(visits.AGE.fullmatch(measure))


def _distinct_values(table: Table, heading: str) -> set[str]:
    return {text for text in set(table.column(heading)) if not cells.is_missing(text)}


def _months_in_visit_names(table: Table, heading: str) -> Array | None:
    """Return the months in names such as m12, or `None` if under half of the names give a time."""
    months_by_name = {name: visits.visit_months(name) for name in _distinct_values(table, heading)}
    timed_names = [name for name, months in months_by_name.items() if months >= 0]
    if not months_by_name or len(timed_names) < len(months_by_name) / 2:
        return None
    return np.array([months_by_name.get(name, np.nan) for name in table.column(heading)])


def _months_since_baseline(table: Table, people: list[list[int]]) -> Array:
    """Return each row's months since the study's baseline.

    The visit's name is preferred, since someone's first row need not be that baseline.
    """
    elapsed = np.nan_to_num(months_since_first_visit(table, people))
    visit_column = visits.visit_column(table, people)
    months = _months_in_visit_names(table, visit_column) if visit_column else None
    if months is None:
        return elapsed
    return np.where(np.isnan(months), elapsed, months)


def months_since_first_visit(table: Table, people: list[list[int]]) -> Array:
    """Return each row's months since its person's first visit, or NaN if the table does not say."""
    months = np.full(len(table.rows), np.nan)
    if len(people) == len(table.rows):
        return months
    for heading in filter(None, table.headings):
        words = headings.words(heading)
        if visits.ELAPSED.fullmatch(words) and (months_per_unit := _months_per_unit(words)):
            months = visits.numbers(table, heading) * months_per_unit
            break
        if visits.names_visits(table, heading, people):
            months = np.array([visits.visit_months(name) for name in table.column(heading)])
    if np.isnan(months).all() and (visit_date := _visit_date_column(table)):
        months = visits.days(table, visit_date) / DAYS_PER_MONTH
    for rows in people:
        months[rows] -= months[rows[0]]
    return months


def _visit_date_column(table: Table) -> str | None:
    for heading in table.headings:
        if VISIT_DATE.fullmatch(headings.words(heading)) and visits.holds_dates(table, heading):
            return heading
    return None


def _holds_calendar_years(table: Table, heading: str) -> bool:
    if "day" in headings.words(heading):  # 2,000 days is a plausible follow-up
        return False
    values = visits.numbers(table, heading)
    positive_values = [int(value) for value in values[np.isfinite(values)] if value > 0]
    years = [value for value in positive_values if value in personal.YEARS]
    return len(years) > len(positive_values) / 2


def _holds_visits_without_times(table: Table, heading: str) -> bool:
    """Return whether the column names or numbers the visit of the diagnosis, as V3 does."""
    for text in _distinct_values(table, heading):
        if timepoints.read_marker(text).kind in ("visit", "t", "followup"):
            return True
    words = headings.words(heading)
    last_word = words.rpartition(" ")[2]
    names_a_visit = words.startswith(("visit of", "wave of")) or VISIT_WORD.fullmatch(last_word)
    # In dx_at_visit and dementia_last_visit, the numbers are diagnoses.
    names_a_diagnosis = re.search(r"\b(at|last|first|this|current|final|baseline) ", words)
    if not names_a_visit or names_a_diagnosis or _months_per_unit(words):
        return False
    return bool((visits.numbers(table, heading) > 1).any())  # 0 and 1 alone are no and yes


def _as_months(times: Array, heading_words: str) -> Array:
    """Convert times to months. Without a unit in the heading, the longest time decides it."""
    if months_per_unit := _months_per_unit(heading_words):
        return times * months_per_unit
    real_times = [abs(time) for time in times if not np.isnan(time) and not is_usual_code(time)]
    longest = max(real_times, default=0)
    if longest <= MAX_FOLLOWUP_YEARS:
        return times * 12
    if longest <= MAX_FOLLOWUP_MONTHS:
        return times
    return times / DAYS_PER_MONTH


def _months_per_unit(heading_words: str) -> float | None:
    """Return the length of the heading's unit of time in months, or `None` if it has no unit."""
    for unit, months in MONTHS_PER_UNIT.items():
        if re.search(unit, heading_words):
            return months
    return None


def _is_constant_for_each_person(values: Array, people: list[list[int]]) -> bool:
    return all(len(set(values[rows][~np.isnan(values[rows])])) <= 1 for rows in people)


def _fill_each_person(values: Array, people: list[list[int]]) -> Array:
    """Give all of a person's rows the lowest value that is written on any of them."""
    filled = values.copy()
    for rows in people:
        filled[rows] = np.fmin.reduce(values[rows])
    return filled
