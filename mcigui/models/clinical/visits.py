"""Put each person's rows in order, and gather the rows that make up their first visit."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcigui.core.errors import InputError
from mcigui.datasets.covariates import DEATH_WORDS
from mcigui.image.volume import Array
from mcigui.io.tables import Table, read_dates, rows_by_role
from mcigui.models.clinical import cells, headings, personal, timepoints
from mcigui.models.clinical.codes import value_of
from mcigui.models.clinical.source import ClinicalTable

VISIT = re.compile(
    r"(redcap )?event( name| id)?|viscode ?\d?|naccvnum|(visit[ae]?|vis|besuch|session|ses|wave"
    r"|welle|time ?point|tp|mzp|round|occasion|assessment|follow ?up|fu|instance)"
    r" ?(name|code|label|id|no|nr|num|number)?"
)
ELAPSED = re.compile(
    r"((visit|study|fu|follow ?up) )?(m|months?|years?|weeks?|days?|monate?|jahre?|mr delay)"
    r"( (bl|(since|from|after) \w+( \w+)?))?"
)
AGE = re.compile(r"((visit|current) )?(age|naccage|alter|edad|âge)( at)?( visit| exam\w*)?( y\w*)?")
EVENT_VALUES = {"", "0", "1", "2", "y", "n", *DEATH_WORDS}
INSTANCE = ("redcap_repeat_instance", "repeat_instance")
SCREENING, BASELINE, SOME_FOLLOWUP, LAST = -1.0, 0.0, 1000.0, 10_000.0


@dataclass(frozen=True, eq=False)
class OrderedVisits:
    source: ClinicalTable
    """The table, with each row of a first visit filled in from that visit's other rows."""
    people: list[list[int]]
    """Each person's rows, the earliest first."""
    ordered_by: str | None
    """`None` is the order of the table."""
    elsewhere: dict[str, str]
    """Columns that are filled only at a visit whose name gives no time, with that name."""
    doubtful: tuple[list[int], ...] = ()
    """The rows of each person whose first visit is not certain, since a row has no time."""


def order_visits(source: ClinicalTable, *, decimal_years: bool = True) -> OrderedVisits:
    """`decimal_years` reads visits' names such as 1.5y."""
    rows_of: dict[object, list[int]] = defaultdict(list)
    for row, keys in enumerate(source.keys):
        rows_of[keys[0] if keys else row].append(row)
    people, table = list(rows_of.values()), source.table
    if len(people) == len(table.rows):
        return OrderedVisits(source, people, None, {})

    heading, timed = visit_column(table, people), table
    if decimal_years and (named := source.order_by or heading):
        respelt = [timepoints.decimal_years_as_months(name) for name in table.column(named)]
        timed = table.with_cells({named: respelt})
    ordered_by, times = _time_column(timed, people, source.order_by)
    instances = np.nan_to_num(numbers(table, table.find(*INSTANCE)), nan=1)
    # Rows without a time come last. Sorting is stable, so ties keep the table's order.
    places = np.where(np.isnan(times), np.inf, times)
    people = [sorted(rows, key=lambda row: (places[row], instances[row])) for rows in people]

    names = timed.column(heading) if heading else [""] * len(table.rows)
    if not (heading or table.find(*INSTANCE)):
        doubtful = _doubtful(people, names, times if ordered_by else None, instances > 1)
        return OrderedVisits(source, people, ordered_by, {}, doubtful)
    starts = _starting_names(set(names))
    joined = list(table.rows)
    is_placed = instances > 1
    for first, *later in people:
        together = [first]
        for row in later:
            same_name = names[row] == names[first] and (names[row] or not heading)
            if instances[row] <= 1 and (same_name or {names[first], names[row]} <= starts):
                together.append(row)
        columns = list(zip(*(table.rows[row] for row in together), strict=True))
        known = [next((c for c in column if not cells.is_missing(c)), "") for column in columns]
        is_placed[together] = True
        for row in together:
            joined[row] = [
                other if other and cells.is_missing(cell) else cell
                for cell, other in zip(table.rows[row], known, strict=True)
            ]
    table = replace(table, rows=joined)
    elsewhere = _only_at_untimed_visits(table, [rows[0] for rows in people], names)
    doubtful = _doubtful(people, names, times if ordered_by else None, is_placed)
    return OrderedVisits(replace(source, table=table), people, ordered_by, elsewhere, doubtful)


def _doubtful(
    people: list[list[int]], names: list[str], times: Array | None, is_placed: Array
) -> tuple[list[int], ...]:
    """The people with a row that may be earlier than the one that was put first.

    `times` is `None` where the table's order was used. `is_placed` marks the rows that need no
    time: those joined to a first visit, and the repeats of a form.
    """
    name_times = {name: visit_time(name) for name in set(names)}
    starts = _starting_names(set(names))
    first_then_later = {(names[rows[0]], names[row]) for rows in people for row in rows[1:]}

    def may_precede(row: int, first: int) -> bool:
        name, first_name = names[row], names[first]
        if is_placed[row] or name_times[first_name] <= BASELINE:
            return False
        if times is not None and (times[first] <= BASELINE or not np.isnan(times[row])):
            return False
        if name_times[name] > name_times[first_name]:
            return False
        if first_name in starts:  # Visit 1 may follow a baseline of another name
            return row < first or name_times[name] <= BASELINE
        if times is None and np.isnan(name_times[first_name]):
            is_also_first = name != first_name and (name, first_name) in first_then_later
            return name in starts or is_also_first
        return True

    return tuple(rows for rows in people if any(may_precede(row, rows[0]) for row in rows[1:]))


def join_first_visits(source: ClinicalTable) -> ClinicalTable:
    """For scoring, which needs no order unless a visit may be spread over several rows."""
    table = source.table
    if not (visit_column(table) or table.find(*INSTANCE)):
        return source
    return order_visits(source, decimal_years=False).source  # stored models must score the same


def visit_column(table: Table, people: Sequence[list[int]] = ()) -> str | None:
    """Given each person's rows, a column `event` that holds their outcome is passed over."""
    return next(
        (heading for heading in table.headings if names_visits(table, heading, people)), None
    )


def names_visits(table: Table, heading: str, people: Sequence[list[int]]) -> bool:
    if headings.words(heading) != "event":
        return bool(VISIT.fullmatch(headings.words(heading)))
    labels = [cells.label(text) for text in table.column(heading)]
    repeated = [[labels[row] for row in rows] for rows in people if len(rows) > 1]
    told_apart = sum(len(set(own) - {""}) == len(own) for own in repeated)
    return not set(labels) <= EVENT_VALUES or 2 * told_apart >= len(repeated)


def numbers(table: Table, heading: str | None) -> Array:
    """NaN for a cell that is no number."""
    texts = table.column(heading) if heading else [""] * len(table.rows)
    values = {text: value_of(text) for text in set(texts)}
    return np.array([values[text] for text in texts], float)


def days(table: Table, heading: str) -> Array:
    """A column of dates as day numbers. NaN for an empty cell."""
    dates = read_dates(rows_by_role(table, {heading: [heading]}), heading)
    return np.array([day.toordinal() if day else np.nan for day in dates])


def holds_dates(table: Table, heading: str) -> bool:
    given = {text for text in set(table.column(heading)) if not cells.is_missing(text)}
    return 2 * sum(bool(personal.DATE.fullmatch(text)) for text in given) > len(given)


def visit_time(name: str) -> float:
    """A number that sorts visits' names, such as sc, bl, m06 and "Visit 3"; or NaN."""
    if (value := value_of(name)) is not None:
        return value
    said = re.sub(r" arm \d+\w*.*$", "", headings.words(name))
    marker = timepoints.read_marker(said)
    if marker.kind == "baseline":
        return BASELINE
    if marker.kind == "followup":
        return SOME_FOLLOWUP + marker.number
    if marker.kind == "late":
        return LAST
    if timepoints.BEFORE_BASELINE.search(said):
        return SCREENING
    return np.nan if marker.kind == "none" else marker.number


def visit_months(name: str) -> float:
    """The months since baseline that a visit's name states, or NaN."""
    marker = timepoints.read_marker(name)
    return marker.number if marker.kind in ("months", "baseline") else np.nan


def _starting_names(names: set[str]) -> set[str]:
    """Screening, enrolment and baseline. Visit 1 is the baseline where no other is."""
    times = {name: visit_time(name) for name in names}
    starts = {name for name, time in times.items() if time <= BASELINE}
    if BASELINE not in times.values():
        starts |= {n for n in names if times[n] == 1 and timepoints.read_marker(n).kind != "months"}
    return starts


def _time_column(
    table: Table, people: list[list[int]], chosen: str | None
) -> tuple[str | None, Array]:
    """The column that best orders people's rows, and each row's time by it."""
    repeated = [rows for rows in people if len(rows) > 1]
    best: tuple[str | None, Array] = None, np.zeros(len(table.rows))
    most_ordered, refusal = 0, None
    for heading in [chosen] if chosen else _possible_time_columns(table):
        try:
            times = _times(table, heading)
        except InputError as error:  # such as dates that may be day or month first
            refusal = refusal or error
            continue
        # A person with a row of unknown time counts for less than one whose rows are all timed.
        spans = [times[rows][~np.isnan(times[rows])] for rows in repeated]
        ordered = sum(
            2 if len(known) == len(rows) else 1
            for known, rows in zip(spans, repeated, strict=True)
            if len(set(known)) > 1
        )
        if ordered > most_ordered:
            best, most_ordered = (heading, times), ordered
        if ordered == 2 * len(repeated):
            break
    if refusal and not most_ordered:
        raise refusal
    if chosen and not most_ordered:
        raise InputError(f"{table.name}: {chosen} has no dates or numbers that order the visits.")
    return best


def _possible_time_columns(table: Table) -> Iterator[str]:
    """The likeliest first."""
    said = {heading: headings.words(heading) for heading in table.headings if heading}
    for pattern in (VISIT, ELAPSED):
        yield from (heading for heading in said if pattern.fullmatch(said[heading]))
    for heading in said:
        is_dated = re.search(r"dat(e|um)\b|fecha", said[heading]) or holds_dates(table, heading)
        if is_dated and headings.why_not_a_predictor(heading) != "an outcome":
            yield heading
    yield from (heading for heading in said if AGE.fullmatch(said[heading]))
    yield from (heading for heading in said if said[heading] in ("time", "t", "zeit"))


def _times(table: Table, heading: str) -> Array:
    if holds_dates(table, heading):
        return days(table, heading)
    texts = table.column(heading)
    times = {text: visit_time(text) for text in set(texts)}
    return np.array([times[text] for text in texts])


def _only_at_untimed_visits(
    table: Table, first_rows: list[int], names: list[str]
) -> dict[str, str]:
    untimed = {name for name in set(names) if name and np.isnan(visit_time(name))}
    found = {}
    for heading in filter(None, table.headings if untimed else ()):
        texts = table.column(heading)
        if all(cells.is_missing(texts[row]) for row in first_rows):
            filled = (n for n, t in zip(names, texts, strict=True) if not cells.is_missing(t))
            if name := next((name for name in filled if name in untimed), None):
                found[heading] = name
    return found
