"""Turn a person's rows in a table of visits into assessments on one time line."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from mcigui.core.errors import InputError
from mcigui.core.subjects import Covariates
from mcigui.core.units import DAYS_PER_MONTH
from mcigui.datasets.cohort_rules import Assessment, Diagnosis, History, LeftOut
from mcigui.datasets.covariates import DEATH_WORDS, SEXES
from mcigui.datasets.visit_names import NameReader
from mcigui.io.tables import Columns, Row, Table, TableSource, read_dates, read_table

COLUMNS: Columns = {
    "subject": ("PTID", "participant_id"),
    "rid": ("RID",),
    "visit": ("VISCODE2", "VISCODE", "session_id"),
    "date": ("EXAMDATE", "acq_time", "examination_date"),
    "months": ("Month_bl", "months"),
    "diagnosis": ("DX", "DIAGNOSIS"),
    "dxcurren": ("DXCURREN",),
    "dxchange": ("DXCHANGE",),
    "baseline_diagnosis": ("DX_bl",),
    "age": ("AGE", "age_bl"),
    "sex": ("PTGENDER", "sex", "gender"),
    "mmse": ("MMSE",),
    "site": ("SITE",),
    "death": ("death_date", "date_of_death"),
}
DIAGNOSIS_ROLES = ("diagnosis", "dxcurren", "dxchange")
ADNI_MISSING = ("", "-1", "-4")

# 1 to 3 are DIAGNOSIS and DXCURREN. DXCHANGE adds transitions, listed here by where they end.
WORDS: Mapping[Diagnosis, tuple[str, ...]] = {
    "CN": ("1", "cn", "nc", "nl", "smc", "normal", "control"),
    "MCI": ("2", "mci", "emci", "lmci"),
    "AD": ("3", "ad", "dementia"),
}
TRANSITIONS = {"4": "2", "5": "3", "6": "3", "7": "1", "8": "2", "9": "1"}

DatedRow = tuple[Row, date | None]


@dataclass(frozen=True)
class Timeline:
    """One person's rows, and the date of their baseline visit if it is known."""

    rows: Sequence[DatedRow]
    first: Row
    start: date | None

    @staticmethod
    def of(rows: Sequence[DatedRow]) -> Timeline:
        """The baseline is the visit coded so, or else the earliest."""

        def earliness(entry: DatedRow) -> tuple[object, ...]:
            row, day = entry
            planned = planned_months(row["visit"])
            when = planned or 0, number_in(row, "months") or 0, number_in(row, "age") or 0
            return planned != 0, _code(row["visit"]) == "sc", day or date.max, when

        ordered = sorted(rows, key=earliness)
        # Without a date of its own, the baseline is reckoned back from the first visit with one.
        starts = (
            day - timedelta((planned_months(row["visit"]) or 0) * DAYS_PER_MONTH)
            for row, day in ordered
            if day
        )
        return Timeline(rows, ordered[0][0], next(starts, None))

    def since_baseline(self, day: date | None) -> float | None:
        return (day - self.start).days / DAYS_PER_MONTH if day and self.start else None

    def months(self, row: Row, day: date | None) -> float | None:
        """By the dates, or else by the table's months, the visit's code or the ages."""
        if row is self.first and not planned_months(row["visit"]):
            return 0
        for months in (
            self.since_baseline(day),
            number_in(row, "months"),
            planned_months(row["visit"]),
        ):
            if months is not None:
                return months
        then, now = number_in(self.first, "age"), number_in(row, "age")
        return 12 * (now - then) if then and now and now != then else None

    def history(self, deaths: Mapping[int, date] = {}) -> History:
        """`deaths` are from `dates_of_death`. A row whose diagnosis is "died" gives one too."""
        times = [self.since_baseline(deaths.get(row.line)) for row, _ in self.rows]
        times += [self.months(row, day) for row, day in self.rows if _says_died(row)]
        visits = [(row, day) for row, day in self.rows if not _says_died(row)]
        try:
            assessments = [found for row, day in visits if (found := self._assessment(row, day))]
        except LeftOut as problem:
            return History(problem=str(problem))
        known = [months for months in times if months is not None and months >= 0]
        return History(assessments, death_months=min(known, default=None))

    def covariates(self) -> Covariates:
        """At baseline."""
        found = {
            "age": number_in(self.first, "age"),
            "sex": SEXES.get(self.first["sex"].casefold()),
            "mmse": number_in(self.first, "mmse"),
            "site": self.first["site"],
        }
        return {name: value for name, value in found.items() if value}

    def _assessment(self, row: Row, day: date | None) -> Assessment | None:
        roles = DIAGNOSIS_ROLES + (("baseline_diagnosis",) if row is self.first else ())
        role = next((role for role in roles if row[role] not in ADNI_MISSING), None)
        if role is None:
            return None
        # Early ADNIMERGE files wrote a transition as "MCI to Dementia".
        word = re.sub(r"[.,]0+$", "", row[role].casefold().split(" to ")[-1])
        if word.isdecimal() and row["visit"].startswith("ses-"):
            raise LeftOut(f"the diagnosis '{word}' is a code; BIDS tables need CN, MCI or AD")
        word = TRANSITIONS.get(word, word) if role == "dxchange" else word
        diagnosis = next((name for name, words in WORDS.items() if word in words), None)
        if diagnosis is None:
            raise LeftOut(f"the diagnosis '{row[role]}' is not normal, MCI or dementia")
        if role == "baseline_diagnosis":
            return Assessment(0, diagnosis)
        if (months := self.months(row, day)) is None:
            if diagnosis != "AD":
                return None
            raise LeftOut("a diagnosis of dementia has neither a date nor a visit code")
        return Assessment(months, diagnosis, planned_months(row["visit"]))


def read_visits(
    table: TableSource | Table, headings: Mapping[str, str], required: Sequence[Sequence[str]]
) -> list[DatedRow]:
    """Rows with their dates. `headings` are the user's own for some roles, and must be there."""
    rows = read_table(table, columns_with(headings), [*required, *([role] for role in headings)])
    return list(zip(rows, read_dates(rows, "date"), strict=True))


def dates_of_death(rows: Sequence[Row]) -> dict[int, date]:
    """By line. A word such as "alive" is no date. The visits' dates show if the day comes first."""
    dated = [
        replace(row, cells={"date": row["death"]}) for row in rows if re.search(r"\d", row["death"])
    ]
    try:
        days = read_dates([*dated, *rows], "date") if dated else []
    except InputError as error:
        raise InputError(f"Among the dates of death: {error}") from None
    return {row.line: day for row, day in zip(dated, days, strict=False) if day}


def _says_died(row: Row) -> bool:
    return row["diagnosis"].casefold() in DEATH_WORDS


def columns_with(headings: Mapping[str, str]) -> Columns:
    if unknown := headings.keys() - COLUMNS.keys():
        raise InputError(
            f"'{min(unknown)}' is not a column's role; these are: {', '.join(COLUMNS)}."
        )
    return {**COLUMNS, **{role: [heading] for role, heading in headings.items()}}


def planned_months(visit: str) -> float | None:
    """0 for bl or sc, 12 for m12 or ses-M012, and `None` for a code that gives no time."""
    # Other codes, such as y1 and 4_m12, count from when someone joined a later phase of ADNI.
    if re.fullmatch(r"bl|sc|baseline|m\d+", code := _code(visit)):
        return NameReader().when_in(code).months
    return None


def _code(visit: str) -> str:
    return visit.casefold().removeprefix("ses-")


def number_in(row: Row, role: str) -> float | None:
    """BIDS writes the oldest ages as 89+. ADNI's -1 and -4, and any remark, are missing values."""
    try:
        value = 89 if row[role] == "89+" else row.number(role)
    except InputError:
        return None
    return None if value in (-1, -4) else value
