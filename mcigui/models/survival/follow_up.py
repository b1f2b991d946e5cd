"""Each person's first visit, and how long it then was until conversion, death or last contact."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mcigui.core.errors import InputError
from mcigui.core.units import DAYS_PER_MONTH
from mcigui.datasets.cohort_file import SURVIVAL_TABLE, WEIGHT_COLUMN
from mcigui.datasets.cohort_rules import SAME_VISIT
from mcigui.image.volume import Array
from mcigui.io.tables import Table
from mcigui.io.tables.numbers import read_numbers
from mcigui.models.clinical import cells, later_visits
from mcigui.models.clinical.classes import LabelledRows, visits_of_people
from mcigui.models.clinical.headings import words
from mcigui.models.clinical.options import TimeUnit
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.clinical.visits import AGE, OrderedVisits, numbers

MONTHS_PER_UNIT = {
    "days": 1 / DAYS_PER_MONTH,
    "weeks": 7 / DAYS_PER_MONTH,
    "months": 1,
    "years": 12,
}
MAX_MONTHS = 600
CENSORED, CONVERTED, DIED = ALL_FATES = range(3)
# A judgement: some people are never seen again, but not so many more than of the converters.
MAX_MORE_UNTIMED = 0.3
# A column is the time under another name if their ranks agree so well, in enough people.
MAX_LIKENESS, MIN_TO_JUDGE = 0.9, 20
END_OF_FOLLOW_UP = re.compile(
    r"\b(futime|tte|obs time|person years|os|followed|last (contact|seen|visit)|at (end|exit)|dead"
    r"|deceased|vital status|drop ?out|lost|withdr[ae]w\w*)\b"
)
YES, NO = ("1", "yes", "y", "true"), ("0", "no", "n", "false")
FATES = {
    **dict.fromkeys((*NO, "censored", "stable", "mci", "smci", "cn"), CENSORED),
    **dict.fromkeys((*YES, "event", "converted", "converter", "dementia", "ad", "pmci"), CONVERTED),
    **dict.fromkeys(("2", "death", "died", "dead"), DIED),
}
DEATHS = dict.fromkeys((*NO, "alive"), CENSORED) | dict.fromkeys((*YES, "died", "dead"), DIED)


@dataclass(frozen=True, eq=False)
class FollowUp:
    """`months` and `fates` are by the line of a person's first visit."""

    chosen: LabelledRows
    months: dict[int, float]
    fates: dict[int, int]

    def of(self, chosen: LabelledRows) -> tuple[Array, Array]:
        """These rows' months and fates."""
        lines = chosen.source.table.lines
        return np.array([self.months[n] for n in lines]), np.array([self.fates[n] for n in lines])


def read_follow_up(
    source: ClinicalTable, time: str, event: str, death: str | None, unit: TimeUnit | None
) -> FollowUp:
    visits, is_doubtful = visits_of_people(source)
    table, first_rows = visits.source.table, [rows[0] for rows in visits.people]
    time, event = table.require(time), table.require(event)
    _refuse_misleading(table, time, event)
    fates = _fates(visits, event, FATES)
    if death:
        is_dead = _fates(visits, table.require(death), DEATHS) == DIED
        fates = np.where(is_dead & (fates == CENSORED), DIED, fates)
    if set(fates[~np.isnan(fates)]) == {CONVERTED, DIED} and not death:
        raise InputError(
            f"{table.name}: nobody is censored under {event}, so its 1 and 2 may mean censored and "
            "converted. Write 0 for censored, 1 for converted and 2 for died."
        )
    unit = unit or _unit_in(time)
    months = _months(visits, time, unit)
    _refuse_untimed_non_converters(table, time, months, fates)
    first = visits.source.take(first_rows)
    notes = [f"{time} is taken as {'an age in years' if unit == 'age' else unit}."]
    if visits.ordered_by:
        notes.append(f"Each person's first visit is used, going by {visits.ordered_by}.")
    first = replace(first, notes=(*first.notes, *notes))
    later = later_visits.later_columns(first.table) | _outcome_columns(first.table, months, fates)
    names = "converted", "not converted"
    chosen = LabelledRows(first, event, names, fates == CONVERTED, visits.elsewhere, later)
    unwanted = {
        "of people whose first visit is unknown, as a row has no time": is_doubtful[first_rows],
        f"with nothing under {event} or {time}": np.isnan(fates + months),
        "taken at or after the diagnosis or last contact": months <= 0,
    }
    kept = np.arange(len(months))
    for reason, rows in unwanted.items():
        chosen, kept = chosen.keep(~rows[kept], reason), kept[~rows[kept]]
    lines = chosen.source.table.lines
    return FollowUp(
        chosen,
        dict(zip(lines, months[kept].tolist(), strict=True)),
        dict(zip(lines, fates[kept].astype(int).tolist(), strict=True)),
    )


def from_later_scan(follow_up: FollowUp, scans: dict[int, float]) -> FollowUp:
    """Time then counts from that scan, which must come before the diagnosis."""
    chosen = follow_up.chosen
    months = {line: at - scans.get(line, 0) for line, at in follow_up.months.items()}
    is_in_time = [n not in scans or months[n] > SAME_VISIT for n in chosen.source.table.lines]
    reason = "whose follow-up scan is undated, or was not before the diagnosis or last contact"
    return FollowUp(chosen.keep(np.array(is_in_time), reason), months, follow_up.fates)


def _refuse_misleading(table: Table, time: str, event: str) -> None:
    if re.search("censor|cnsr", event, re.IGNORECASE):
        raise InputError(
            f"{table.name}: a 1 under {event} may mean that the person did not convert. Give a "
            "column in which 1 means that they did, under another heading."
        )
    labels = {*table.column(label)} if (label := table.find("label")) else set()
    if table.find(WEIGHT_COLUMN) or (time == "event_months" and labels == {"pMCI", "sMCI"}):
        raise InputError(
            f"{table.name}: this cohort lacks the people who were lost before its horizon, so the "
            f"risk would be too high. Use {SURVIVAL_TABLE}, which `mcigui cohort` writes beside it."
        )


def _refuse_untimed_non_converters(table: Table, time: str, months: Array, fates: Array) -> None:
    """Leaving them out would leave too many converters."""
    untimed = np.isnan(months) | (months == 0)
    censored, converted = (untimed[fates == fate] for fate in (CENSORED, CONVERTED))
    if censored.size and converted.size and censored.mean() > converted.mean() + MAX_MORE_UNTIMED:
        raise InputError(
            f"{table.name}: {censored.sum()} of the {censored.size} people who did not convert "
            f"have no time under {time}. Give them the time of their last contact, or remove those "
            "who were never seen again."
        )


def _outcome_columns(table: Table, months: Array, fates: Array) -> dict[str, str]:
    """Those that say how a person's follow-up ended, by their headings or by their values."""
    age = next((h for h in table.headings if AGE.fullmatch(words(h))), None)
    ages, found = numbers(table, age), []
    times, ends = pd.Series(months), pd.Series(fates)
    for heading in filter(None, table.headings):
        values = pd.Series(numbers(table, heading))
        levels = pd.Series([cells.level(text) or None for text in table.column(heading)])
        may_be_times = values, values - ages
        is_a_time = any(
            column.nunique() > 2
            and abs(column.corr(times, "spearman", MIN_TO_JUDGE)) > MAX_LIKENESS
            for column in may_be_times
        )
        fates_by_level = ends.groupby(levels).agg(frozenset)
        is_a_fate = (
            levels.count() >= MIN_TO_JUDGE
            and 1 < len(fates_by_level) <= len(ALL_FATES)
            and sum(map(len, fates_by_level)) == ends.nunique()
        )
        if is_a_time or is_a_fate or END_OF_FOLLOW_UP.search(words(heading)):
            found.append(heading)
    return dict.fromkeys(found, "an outcome")


def _unit_in(heading: str) -> TimeUnit:
    said = words(heading)
    if re.match(r"age|.*\bage\b", said):
        return "age"
    patterns: dict[TimeUnit, str] = {"days": "days?", "weeks": "weeks?", "years": r"y(ea)?rs?|\by"}
    return next((u for u, text in patterns.items() if re.search(rf"({text})\b", said)), "months")


def _months(visits: OrderedVisits, time: str, unit: TimeUnit) -> Array:
    table = visits.source.table
    times = _of_people(visits, time, _numbers(visits, time))
    if unit != "age":
        months = times * MONTHS_PER_UNIT[unit]
    elif age := next((h for h in table.headings if h != time and AGE.fullmatch(words(h))), None):
        months = 12 * (times - _numbers(visits, age)[[rows[0] for rows in visits.people]])
    else:
        raise InputError(f"{table.name}: {time} is an age, so a column 'age' is needed too.")
    # With ages, a diagnosis may well precede the first visit.
    is_impossible = (months > MAX_MONTHS) | ((months < 0) & (unit != "age"))
    for person in np.flatnonzero(is_impossible)[:1]:
        raise InputError(
            f"{table.where(visits.people[person][0], time)}: {times[person]:g} is not a time of 0 "
            f"to {MAX_MONTHS // 12} years, in {unit}. Give the unit (--time-unit), or empty a cell "
            "that holds a code."
        )
    return months


def _numbers(visits: OrderedVisits, heading: str) -> Array:
    table = visits.source.table
    texts = table.column(heading)
    values = {}
    for text, number in read_numbers(table, texts).items():
        if cells.is_missing(text):
            values[text] = np.nan
        elif isinstance(number, str):
            raise InputError(f"{table.where(texts.index(text), heading)}: '{text}' {number}.")
        else:
            values[text] = number.value
    return np.array([values[text] for text in texts])


def _fates(visits: OrderedVisits, heading: str, meanings: dict[str, int]) -> Array:
    table = visits.source.table
    texts = [re.sub(r"[.,]0+$", "", text.casefold()) for text in table.column(heading)]
    for row, text in enumerate(texts):
        if text not in meanings and not cells.is_missing(text):
            raise InputError(
                f"{table.where(row, heading)}: '{table.column(heading)[row]}' does not say what "
                "happened. Write 1 or yes if it did, and 0 or no if not."
            )
    return _of_people(visits, heading, np.array([meanings.get(text, np.nan) for text in texts]))


def _of_people(visits: OrderedVisits, heading: str, values: Array) -> Array:
    """A person's only value, on whichever of their rows it is written."""
    found = []
    for rows in visits.people:
        if len(given := np.unique(values[rows][~np.isnan(values[rows])])) > 1:
            raise InputError(
                f"{visits.source.table.where(rows[-1], heading)}: it differs between this person's "
                "rows. Give their final outcome, and its time since the first visit."
            )
        found.append(given[0] if len(given) else np.nan)
    return np.array(found, float)
