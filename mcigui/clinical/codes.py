"""Numbers that stand for a missing value, such as 999 and -99."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mcigui.clinical import cells, headings
from mcigui.clinical.presets import Range
from mcigui.errors import InputError
from mcigui.tables import Table
from mcigui.tables.numbers import read_number

USUAL_CODE = re.compile(
    r"-?(9+[5-9]|99[0-4]|8{2,}|7{2,}|6{3,}|5{3,}|9{2,}\.9+|8{2,}\.8+)|[789]|-[235-9]"
)
NO_CODES = "none"
EVERY_COLUMN = ""
AGE = re.compile(r"\b(age|naccage|alter|edad|âge|et[àa]\b|idade|leeftijd)")
OUT_OF_30 = re.compile(r"(nacc)?(mmse|mmst|moca)")
MAX_AGE = 110
MIN_VALUES = 8  # fewer give no range to judge a code by
MIN_REPEATS = 3
NEIGHBOURS = 10


@dataclass(frozen=True)
class NamedCodes:
    """What the user has said, by heading. `EVERY_COLUMN` holds what was said of all."""

    by_heading: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @staticmethod
    def parse(table: Table, entries: Sequence[str | float]) -> "NamedCodes":
        """Each entry is a code, COLUMN=CODE, none or COLUMN=none."""
        by_heading: dict[str, list[str]] = {}
        for entry in [entries] if isinstance(entries, str) else entries:
            column, _, code = (part.strip() for part in str(entry).rpartition("="))
            if not code:
                raise InputError(f"'{entry}' names no missing-value code; write 999 or MMSE=99.")
            heading = table.require(column) if column else EVERY_COLUMN
            by_heading.setdefault(heading, []).append(code.casefold())
        return NamedCodes(by_heading)

    def of(self, heading: str) -> list[str]:
        return [*self.by_heading.get(EVERY_COLUMN, ()), *self.by_heading.get(heading, ())]

    def numbers(self, heading: str) -> set[float]:
        return {number.value for code in self.of(heading) if (number := read_number(code))}

    def allow_search(self, heading: str) -> bool:
        return NO_CODES not in self.of(heading)

    def blank(self, table: Table, subject: str | None) -> tuple[Table, list[str]]:
        """The table with the named codes emptied, and a note that counts them."""
        emptied, counts = {}, []
        for heading in filter(None, table.headings):
            codes = set(self.of(heading)) - {NO_CODES}
            if heading == subject or not codes:
                continue
            texts, numbers = table.column(heading), self.numbers(heading)
            coded = {t for t in set(texts) if t.casefold() in codes or value_of(t) in numbers}
            if coded:
                emptied[heading] = ["" if text in coded else text for text in texts]
                counts.append(f"{heading} ({sum(text in coded for text in texts)})")
        if not emptied:
            return table, []
        note = f"The missing-value codes that you named empty cells of {', '.join(counts)}."
        return table.with_cells(emptied), [note]


def value_of(text: str) -> float | None:
    number = read_number(text)
    return number.value if number and not number.censored else None


def is_usual_code(value: float) -> bool:
    return bool(USUAL_CODE.fullmatch(f"{value:.12g}"))


def is_clear_code(heading: str, value: float, real: Range) -> bool:
    """Whether `value` is a usual code, and so far from the `real` values that it is not one."""
    if not is_usual_code(value) or _is_an_age(heading, value):
        return False
    low, high = real
    if value < 0 <= low and not headings.SIGNED.search(headings.words(heading)):
        return value <= -7 or low >= 3  # -2 may be the end of a short scale
    if 0 < value < 10:
        return value > 7 and low >= 0 and high <= 2 and low < high and high.is_integer()
    if _gap(value, real) <= high - low:
        return False
    return abs(value) > 2 * max(abs(low), abs(high)) or 99 <= value < low / 2


def find_codes(heading: str, texts: Sequence[str]) -> tuple[set[float], set[float]]:
    """A numeric column's codes, and then the values that may be either codes or real."""
    counts: Counter[float] = Counter()
    for text, count in Counter(texts).items():
        number = read_number(text)
        if number and number.value not in cells.ADNI_CODES:
            counts[number.value] += count
        elif text.casefold() in cells.YES_NO:
            counts[cells.YES_NO[text.casefold()]] += count
    candidates = {v for v in counts if is_usual_code(v) and not _is_an_age(heading, v)}
    if len(counts.keys() & {-2, -3, -5, -6}) > 2:  # a scale that runs on below zero
        candidates = {value for value in candidates if not -10 < value < 0}
    real = [value for value in counts if value not in candidates]
    if not real:
        return set(), set()
    if sum(counts[value] for value in real) < MIN_VALUES:
        candidates = {value for value in candidates if abs(value) >= 99}
    limits = min(real), max(real)
    clear = {value for value in candidates if is_clear_code(heading, value, limits)}
    # On a scale that has a 7, the 8 and 9 are its next steps.
    if 7 in counts:
        clear -= {8, 9}
    clear |= {value for value in candidates if abs(value) > 500 and _is_heaped(value, counts, real)}
    doubtful = {v for v in candidates - clear if _stands_apart(v, counts, limits)}
    return clear, doubtful


def _is_heaped(value: float, counts: Counter[float], real: Sequence[float]) -> bool:
    """A measure in the hundreds gives one number hardly more often than the numbers near it."""
    nearest = sorted(real, key=lambda other: abs(other - value))[:NEIGHBOURS]
    return counts[value] >= 4 * sum(counts[other] for other in nearest) / len(nearest)


def _stands_apart(value: float, counts: Counter[float], real: Range) -> bool:
    low, high = real
    gap, is_repeated = _gap(value, real), counts[value] >= MIN_REPEATS
    if 0 < value < 10:
        return is_repeated and value > 7 and 7 not in counts and low >= 0 and high <= 5
    if -7 < value < 0:  # as UK Biobank's -3, with no step between it and the scale
        return is_repeated and low >= 0 and value < -2 and -2 not in counts
    size = abs(value) / max(abs(low), abs(high), 1e-9)
    if is_repeated:
        return gap > 0.3 * (high - low) and (size > 1.3 or abs(value) > 500)
    return gap > 0.7 * (high - low) and size > 1.7 and abs(value) > 90


def _gap(value: float, real: Range) -> float:
    return max(real[0] - value, value - real[1], 0)


def _is_an_age(heading: str, value: float) -> bool:
    return 0 < value <= MAX_AGE and bool(AGE.search(headings.words(heading)))
