"""Find the column that says who a row is, from its heading or from its values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from mcigui.image.volume import Array
from mcigui.io.tables import Table
from mcigui.io.tables.numbers import read_number
from mcigui.models.clinical import cells, headings, personal
from mcigui.models.clinical.timepoints import INSTRUMENT

LARGE_MEASURE = re.compile(
    r"vol(?!unt)|mm ?[23³]|\b(e?t?icv|e?tiv|[gw]mv?|csf|wmh|seg)\b|brain|hirn|matter"
    r"|cort(ex|ical)|ventric|hippoc|cerebell|cranial|(?<!at)temp(?!la)|fusiform|area|platelet"
    r"|\bplt\b|(?<!ac)counts?\b|income|salary|\bcosts?\b"
    r"|thalam|putamen|caudate|pallid|amygd|lobe|frontal|parietal|occipital|\btbv\b"
    r"|\b(ms|msec|[pn]g|copies|steps)\b|intensity|power"
)
A_NUMBERING = re.compile(r"\b(no|nr|num|number|code|record|account|ref|key)$")
SMALL_MEASURE = re.compile(r"\b(age|alter|edad|educ\w*|score|total|recall|memory|weight|height)\b")
LARGEST_HEAD_MM3 = 2_500_000
MIN_NINE_DIGITS = 100_000_000
MIN_DISTINCT = 2 * headings.MAX_LEVELS
MIN_REPEATED_ROWS = 5
MAX_ROWS_A_PERSON = 30
MAX_CONSECUTIVE_ROWS_A_PERSON = 200
MAX_COLUMNS_COMPARED = 60
PAIRS_PER_VALUE = 3
MIN_LIKENESS = 0.25
MIN_STANDARD_ERRORS = 4


@dataclass(frozen=True)
class SubjectColumn:
    subject: str | None
    suspect: str | None = None
    """Another column, whose equal values seem to mark one person's rows."""


def find_subject(table: Table, usual: str | None = None) -> SubjectColumn:
    """`usual` is taken if the table has it."""
    named = table.find(usual or "") or headings.subject_column(table)
    if named and _repeats(table.column(named)) >= MIN_REPEATED_ROWS:
        return SubjectColumn(named)
    likeness = _Likeness(table)
    groupings = []
    for heading in filter(None, table.headings):
        texts = table.column(heading)
        if heading == named or not _could_group_people(heading, texts):
            continue
        has_identifier_values = looks_like_identifiers(heading, texts) or _may_count_people(texts)
        alike = likeness.columns_alike(heading)
        # A site or a family explains a column or two as well, and a person explains many.
        explains_many = len(alike) >= max(2, (likeness.column_count - 1) / 3) and any(
            len(set(table.column(column))) > headings.MAX_LEVELS for column in alike
        )
        if named:
            groups_people = has_identifier_values and explains_many
        elif has_identifier_values:
            has_digits = any(map(str.isdigit, "".join(set(texts))))
            needed = 1 if has_digits else 2  # words may be occupations, which explain education
            groups_people = len(alike) >= needed or _is_laid_out_by(table, heading)
        else:
            is_first_and_numeric = heading == table.headings[0] and all(map(str.isdecimal, texts))
            groups_people = explains_many or (
                is_first_and_numeric and _is_laid_out_by(table, heading)
            )
        if groups_people:
            is_identifier = has_identifier_values and not personal.is_personal(heading, texts)
            groupings.append((is_identifier, len(alike), len(set(texts)), heading))
    if groupings:
        is_identifier, *_, heading = max(groupings)
        return (
            SubjectColumn(heading) if is_identifier and not named else SubjectColumn(named, heading)
        )
    return SubjectColumn(named or _leading_identifier(table))


def looks_like_identifiers(heading: str, texts: Sequence[str]) -> bool:
    """Whether the values name or number things, and measure nothing."""
    given = [level for level in map(cells.level, texts) if level]
    distinct = set(given)
    if headings.looks_like_codes(distinct):
        return True
    whole = [text for text in distinct if text.isdecimal() and len(text) < 30]
    if len(whole) < 0.9 * len(distinct) or len(whole) < 3:
        in_words = [text for text in distinct if not read_number(text)]
        return len(in_words) > max(headings.MAX_LEVELS, 0.9 * len(distinct))
    values = np.array(sorted(map(int, whole)), float)
    if _names_a_large_measure(heading):
        # Cell counts and incomes reach millions. Larger measures vary in their number of digits.
        return bool(values[0] >= MIN_NINE_DIGITS) and len(set(map(len, whole))) == 1
    if np.median(values) > LARGEST_HEAD_MM3:
        return True
    if len(values) <= headings.MAX_LEVELS or _names_a_measure(heading):
        return False
    return _is_serial(values, given) or _is_drawn_evenly(values)


def _is_serial(values: Array, given: list[str]) -> bool:
    """Whether the values are serial numbers: evenly spaced, where a measure would cluster."""
    steps, counts = np.diff(values), Counter(given)
    if len(counts) > 0.95 * len(given):
        return len(values) > MIN_DISTINCT and (np.median(steps) <= 1 or np.ptp(steps) == 0)
    return values[0] >= 10_000 and _is_unbroken(values)


def _names_a_measure(heading: str) -> bool:
    said = headings.words(heading)
    return bool(SMALL_MEASURE.search(said) or INSTRUMENT.search(said))


def _names_a_large_measure(heading: str) -> bool:
    said = headings.words(heading)
    return bool(LARGE_MEASURE.search(said) and not A_NUMBERING.search(said))


def _is_unbroken(values: Array) -> bool:
    steps = np.diff(values)
    return bool(np.mean(steps == np.median(steps)) > 0.8)


def _may_count_people(texts: Sequence[str]) -> bool:
    """Whole numbers that are long, come equally often, or run on from 1. A measure's may too."""
    given = {text for text in texts if not cells.is_missing(text)}
    if not all(text.isdecimal() and len(text) < 30 for text in given):
        return False
    values = np.array(sorted({int(text) for text in given}), float)
    if values[0] >= 1000 or len(set(Counter(texts).values())) == 1:
        return True
    return len(values) > headings.MAX_LEVELS and _is_unbroken(values) and values[0] % 100 <= 1


def _is_drawn_evenly(values: Array) -> bool:
    """Long numbers that fill their range evenly, or lie in a narrow band of it."""
    if values[0] < 10_000 or len(values) <= MIN_DISTINCT:
        return values[0] >= 10_000 and values[-1] > LARGEST_HEAD_MM3
    # The range of an even spread is 3.5 SD. That of a normal sample is under this 1 time in 100.
    max_range_sd = min(4, 1.25 + 0.6 * np.log(len(values)))
    spread = np.ptp(values)
    return bool(spread < max_range_sd * values.std(ddof=1) or spread < 0.1 * values[0])


def _repeats(texts: Sequence[str]) -> int:
    given = [text for text in texts if not cells.is_missing(text)]
    return len(given) - len(set(given))


def _could_group_people(heading: str, texts: Sequence[str]) -> bool:
    given = [text for text in texts if not cells.is_missing(text)]
    count = len(set(given))
    is_consecutive = len(list(groupby(given))) == count
    max_rows = MAX_CONSECUTIVE_ROWS_A_PERSON if is_consecutive else MAX_ROWS_A_PERSON
    return (
        headings.unfit(heading) != "bookkeeping"
        and not headings.NOT_THE_SUBJECT.search(headings.words(heading))
        and not (_names_a_measure(heading) or _names_a_large_measure(heading))
        and len(given) > 0.9 * len(texts)
        and count > max(headings.MAX_LEVELS, len(given) / max_rows)
        and _repeats(given) >= MIN_REPEATED_ROWS
    )


def _is_laid_out_by(table: Table, heading: str) -> bool:
    """Whether the rows come in short runs of one value, or each first value comes equally often."""
    texts = table.column(heading)
    counts = Counter(texts)
    if heading == table.headings[0] and len(set(counts.values())) == 1:
        return True
    return len(list(groupby(texts))) == len(counts) and 1.1 < len(texts) / len(counts) < 12


def _leading_identifier(table: Table) -> str | None:
    """The first column, if it holds long numbers.

    Short ones may only count the rows, and would then match those of any other table.
    """
    heading = table.headings[0]
    texts = table.column(heading)
    if not heading or headings.unfit(heading) or not all(map(str.isdecimal, texts)):
        return None
    is_private = personal.is_personal(heading, texts) or personal.may_be_personal(heading, texts)
    is_long = min(map(len, texts)) > 3
    return (
        heading if is_long and not is_private and looks_like_identifiers(heading, texts) else None
    )


class _Likeness:
    """Tests whether a column's equal values mark rows of one person.

    Rows with the same score are about as alike as rows with the next score. Rows with the same
    identifier are much more alike than rows with the next identifier.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._ranks: dict[str, Array] = {}
        self._compared = [heading for heading in table.headings if heading][:MAX_COLUMNS_COMPARED]
        self.column_count = len(self._compared)

    def columns_alike(self, heading: str) -> list[str]:
        """The other columns in which rows that share a value under `heading` are so alike."""
        ranks = self._rank(heading)
        order = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(ranks)))
        order = order[np.argsort(ranks[order], kind="stable")]
        groups = np.split(order, np.flatnonzero(np.diff(ranks[order])) + 1)
        # Each value gives a few rows at most, or a floor such as FAQ 0 would decide the test.
        triples = [
            (row, same, following[place % len(following)])
            for group, following in pairwise(groups)
            for place, (row, same) in enumerate(pairwise(group[: PAIRS_PER_VALUE + 1]))
        ]
        if len(triples) < MIN_REPEATED_ROWS:
            return []
        rows = np.array(triples)
        others = (other for other in self._compared if other != heading)
        return [other for other in others if _is_closer(self._rank(other), rows, 1 / len(groups))]

    def _rank(self, heading: str) -> Array:
        """Each cell's place in its column, from 0 to 1, or NaN. Equal cells share theirs."""
        if heading not in self._ranks:
            texts = self._table.column(heading)
            counts = Counter(text for text in texts if not cells.is_missing(text))
            ordered = sorted(counts, key=_sort_key)
            sizes = np.array([counts[text] for text in ordered])
            places = dict(zip(ordered, (sizes.cumsum() - sizes / 2) / len(texts), strict=True))
            self._ranks[heading] = np.array([places.get(text, np.nan) for text in texts])
        return self._ranks[heading]


def _sort_key(text: str) -> tuple[float, str]:
    number = read_number(text)
    return (number.value if number else np.inf), text


def _is_closer(ranks: Array, triples: Array, step: float) -> bool:
    """Each triple is a row, one with the same value, and one with the next value.

    `step` is what a column gains by only rising with those values.
    """
    row, same, following = ranks[triples.T]
    gains = np.abs(row - following) - np.abs(row - same)
    gains = gains[~np.isnan(gains)]
    if len(gains) < MIN_REPEATED_ROWS:
        return False
    gain, error = gains.mean() - step, gains.std(ddof=1) / np.sqrt(len(gains))
    by_chance = 2 / np.sqrt(3) * np.nanstd(ranks)  # the mean distance of two even draws
    standard_errors = MIN_STANDARD_ERRORS + 15 / len(gains)  # as Student's t, for a few triples
    return bool(gain > MIN_LIKENESS * by_chance and gain > standard_errors * error)
