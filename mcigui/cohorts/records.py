"""Turn a person's rows in a table of visits into assessments on one time line."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from mcigui.cohorts.rules import Assessment, Diagnosis, Imaging, LeftOut, Person
from mcigui.errors import InputError
from mcigui.tables import Columns, Row
from mcigui.units import DAYS_PER_MONTH

COLUMNS: Columns = {
    "subject": ("PTID", "participant_id"),
    "rid": ("RID",),
    "visit": ("VISCODE2", "VISCODE", "session_id"),
    "date": ("EXAMDATE", "acq_time", "examination_date"),
    "months": ("Month_bl",),
    "diagnosis": ("DX", "DIAGNOSIS"),
    "dxcurren": ("DXCURREN",),
    "dxchange": ("DXCHANGE",),
    "baseline_diagnosis": ("DX_bl",),
    "age": ("AGE", "age_bl"),
    "sex": ("PTGENDER", "sex", "gender"),
    "mmse": ("MMSE",),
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
SEXES = {"f": "F", "female": "F", "m": "M", "male": "M"}


@dataclass(frozen=True)
class Timeline:
    """One person's rows, and the date of their baseline visit if it is known."""

    rows: Sequence[tuple[Row, date | None]]
    first: Row
    start: date | None

    @staticmethod
    def of(rows: Sequence[tuple[Row, date | None]]) -> "Timeline":
        """The baseline is the visit coded so, or else the earliest."""

        def earliness(entry: tuple[Row, date | None]) -> tuple[object, ...]:
            row, day = entry
            planned = planned_months(row["visit"])
            return planned != 0, _code(row["visit"]) == "sc", day or date.max, planned or 0

        first, day = min(rows, key=earliness)
        if day and (planned := planned_months(first["visit"])):  # the baseline's own row is absent
            day = date.fromordinal(day.toordinal() - round(planned * DAYS_PER_MONTH))
        return Timeline(rows, first, day)

    def since_baseline(self, day: date | None) -> float | None:
        return (day - self.start).days / DAYS_PER_MONTH if day and self.start else None

    def months(self, row: Row, day: date | None) -> float | None:
        """By the dates, or else by the table's months, the visit's code or the ages."""
        if row is self.first and not planned_months(row["visit"]):
            return 0
        for months in (
            self.since_baseline(day),
            _measure(row, "months"),
            planned_months(row["visit"]),
        ):
            if months is not None:
                return months
        then, now = _measure(self.first, "age"), _measure(row, "age")
        return 12 * (now - then) if then and now and now != then else None

    def person(self, subject: str, scans: list[Imaging], details: Row | None = None) -> Person:
        """`details` is the person's row in a table of participants."""
        try:
            assessments = [a for row, day in self.rows if (a := self._assessment(row, day))]
        except LeftOut as problem:
            return Person(subject, problem=str(problem))
        sources = [self.first, *([details] if details else [])]
        age, mmse = (
            next(filter(None, (_measure(row, role) for row in sources)), None)
            for role in ("age", "mmse")
        )
        sex = next(filter(None, (SEXES.get(row["sex"].casefold()) for row in sources)), "")
        return Person(subject, assessments, scans, age, sex, mmse)

    def _assessment(self, row: Row, day: date | None) -> Assessment | None:
        roles = DIAGNOSIS_ROLES + (("baseline_diagnosis",) if row is self.first else ())
        role = next((role for role in roles if row[role] not in ADNI_MISSING), None)
        if role is None:
            return None
        # Early ADNIMERGE files wrote a transition as "MCI to Dementia".
        word = re.sub(r"[.,]0+$", "", row[role].casefold().split(" to ")[-1])
        word = TRANSITIONS.get(word, word) if role == "dxchange" else word
        diagnosis = next((name for name, words in WORDS.items() if word in words), None)
        if diagnosis is None:
            raise LeftOut(f"the diagnosis '{row[role]}' is not normal, MCI or dementia")
        if role == "baseline_diagnosis":
            return Assessment(0, diagnosis)
        if (months := self.months(row, day)) is None:
            raise LeftOut("a diagnosis has neither a date nor a visit code that gives its time")
        return Assessment(months, diagnosis, planned_months(row["visit"]))


def mapped_columns(mapping: Mapping[str, str]) -> Columns:
    """`COLUMNS`, with the user's own headings for some roles."""
    if unknown := mapping.keys() - COLUMNS.keys():
        raise InputError(
            f"'{min(unknown)}' is not a column's role; these are: {', '.join(COLUMNS)}."
        )
    return {role: [mapping[role]] if role in mapping else usual for role, usual in COLUMNS.items()}


def planned_months(visit: str) -> float | None:
    """0 for bl or sc, 12 for m12 or ses-M012, and `None` for a code that gives no time."""
    code = _code(visit)
    if code in ("bl", "sc", "baseline"):
        return 0
    return int(match[1]) if (match := re.fullmatch(r"m(\d+)", code)) else None


def _code(visit: str) -> str:
    return visit.casefold().removeprefix("ses-")


def _measure(row: Row, role: str) -> float | None:
    """BIDS writes the oldest ages as 89+, and ADNI writes missing values as -1 or -4."""
    value = 89 if row[role] == "89+" else row.number(role)
    return None if value in (-1, -4) else value
