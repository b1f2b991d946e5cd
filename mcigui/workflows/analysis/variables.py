"""A column of the study's tables as each person's number or level."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mcigui.core.errors import InputError
from mcigui.datasets.covariates import LEVELS_LIKE_MISSING, OLDEST_AGES, SEXES
from mcigui.datasets.demographics import MAX_AGE_YEARS
from mcigui.datasets.identifiers import natural_order
from mcigui.io.tables import cell_text, plain
from mcigui.io.tables.numbers import looks_numeric, read_numbers
from mcigui.io.tables.table import MISSING
from mcigui.models.clinical.cells import ADNI_CODES
from mcigui.models.clinical.codes import find_codes, value_of
from mcigui.models.clinical.headings import SIGNED, words
from mcigui.models.clinical.personal import is_a_personal_site, is_personal
from mcigui.results.analysis import Variable
from mcigui.workflows.analysis.roster import WITHIN_MONTHS, Roster, Source

Kind = Literal["as written", "levels", "sites", "few numbers are levels"]
MAX_CODED_GROUPS = 5
NO_LEVEL = MISSING - set(LEVELS_LIKE_MISSING)
SEX_WORDS = {"F": "female", "M": "male"}  # R would read a column of F as FALSE


@dataclass(frozen=True)
class Cells:
    """One for each subject. `rows` is `None` for one who has no value."""

    source: Source
    heading: str
    rows: Sequence[int | None]
    texts: Sequence[str]

    def refusal(self, text: str, problem: str) -> InputError:
        row = self.rows[self.texts.index(text)] or 0
        return InputError(f"{self.source.table.where(row, self.heading)}: '{text}' {problem}.")


def read_variable(roster: Roster, name: str, kind: Kind = "as written") -> Variable:
    """With a value for each of the roster's subjects: that at their first row."""
    cells = _cells(*roster.require(name), roster.subjects)
    name = plain(name) if plain(name) in ("age", "sex") else cells.heading
    name = name.removeprefix("covariate_")
    if (is_a_personal_site if kind == "sites" else is_personal)(cells.heading, cells.texts):
        raise InputError(
            f"{cells.heading} holds dates or personal details, which must stay out of the results. "
            "Use an age, a time or a neutral code."
        )
    given = [text for text in cells.texts if text.casefold() not in MISSING]
    if sum(map(looks_numeric, given)) <= len(given) / 2:
        return Variable(name, _levels(name, cells.texts))
    if kind in ("levels", "sites") or name == "sex":
        if kind == "levels" and None not in map(value_of, given):
            _numbers(name, cells)  # refuses a code for a missing value
        numbers = [value_of(text) for text in cells.texts]
        pairs = zip(numbers, cells.texts, strict=True)
        return Variable(name, _levels(name, [t if n is None else cell_text(n) for n, t in pairs]))
    values = _numbers(name, cells)
    known = np.unique(values[~np.isnan(values)])
    if kind == "few numbers are levels" and len(known) <= min(MAX_CODED_GROUPS, len(given) / 2):
        return read_variable(roster, cells.heading, "levels")
    return Variable(name, values)


def _cells(source: Source, heading: str, subjects: Sequence[str]) -> Cells:
    """A column that changes over anyone's visits counts only at the first visit."""
    column = source.table.column(heading)

    def filled(rows: Sequence[int]) -> list[int]:
        return [n for n in rows if column[n].casefold() not in NO_LEVEL]

    def changes(rows: Sequence[int]) -> bool:
        return len({column[n].casefold() for n in filled(rows)}) > 1

    times = [months for months in source.months if months is not None]
    latest = math.inf
    if times and any(map(changes, source.rows.values())):
        latest = max(min(times), 0) + WITHIN_MONTHS
    chosen = []
    for subject in subjects:
        rows = filled(source.rows_of(subject))
        if changes(rows) and all(source.months[n] is None for n in rows):
            raise InputError(
                f"{source.table.where(rows[1], heading)}: it differs between the rows of "
                f"{subject}. Add a column of months, so that the first visit's can be taken."
            )
        early = (
            n for n in rows if (math.inf if (at := source.months[n]) is None else at) <= latest
        )
        chosen.append(next(early, None))
    return Cells(source, heading, chosen, ["" if n is None else column[n] for n in chosen])


def _levels(name: str, texts: Sequence[str]) -> np.ndarray:
    """Spellings that differ only in letter case are one level. A missing one is empty."""
    spellings = dict.fromkeys(MISSING if name == "sex" else NO_LEVEL, "")
    if name == "sex":
        spellings |= {text: SEX_WORDS[sex] for text, sex in SEXES.items()}
    counts = Counter(texts)
    for text in sorted(counts, key=lambda text: (-counts[text], natural_order(text), text)):
        spellings.setdefault(text.casefold(), text)
    return np.array([spellings[text.casefold()] for text in texts], object)


def _numbers(name: str, cells: Cells) -> np.ndarray:
    if name == "age":
        texts = [text.removesuffix("+") if text in OLDEST_AGES else text for text in cells.texts]
        cells = replace(cells, texts=texts)
    given = [text for text in cells.texts if text.casefold() not in MISSING]
    numbers, values = read_numbers(cells.source.table, given), {}
    codes = find_codes(cells.heading, given)[0]
    found = {value_of(text) or 0 for text in numbers}
    is_signed = min(found - set(ADNI_CODES), default=0) < 0 or SIGNED.search(words(cells.heading))
    if not is_signed and found not in ({-1, 1}, {-1, 0, 1}):
        codes |= set(ADNI_CODES)
    for text in dict.fromkeys(given):
        if isinstance(number := numbers[text], str):
            raise cells.refusal(text, number)
        if number.value in codes or (name == "age" and not 0 < number.value <= MAX_AGE_YEARS):
            raise cells.refusal(text, "looks like a code for a missing value; empty such cells")
        values[text] = round(number.value, 1) if name == "age" else number.value
    return np.array([values.get(text, np.nan) for text in cells.texts])
