"""Numbers as people type them: decimal commas, thousands marks and censored values."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from mcigui.io.tables.table import Table

BOUND = re.compile(r"([<>]=?|[≤≥])\s*")
SPACED = re.compile(r"[+-]?\d{1,3}([\s'\u2019]\d{3})+([.,]\d+)?")
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
SIMPLE = re.compile(r"[+-]?(?=[.,]?\d)\d*([.,])?\d*(e[+-]?\d+)?", re.IGNORECASE)
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
OTHER_MARK = {".": ",", ",": "."}


class Number(NamedTuple):
    value: float
    """An `unsure` mark is taken as a decimal mark here."""
    censored: bool = False
    decimal: str = ""
    """The decimal mark that its spelling proves."""
    unsure: str = ""
    """The mark of a spelling like 1,234, which may set off thousands or decimals."""
    grouped: bool = False


def looks_numeric(text: str) -> bool:
    """True of (2.5) and 25% too, which are better refused than taken for categories."""
    return bool(re.fullmatch(r"\W*\d[\d.,]*\W*", text) or read_number(text))


def read_number(text: str) -> Number | None:
    """`None` if it is not one. A censored value, such as >1700, is taken at its limit."""
    if bound := BOUND.match(text):
        text = text[bound.end() :]
    text = re.sub("[\u2212\u2013]", "-", unicodedata.normalize("NFKC", text))
    if SPACED.fullmatch(text):
        text = re.sub(r"[\s'\u2019]", "", text)
    if match := AMBIGUOUS.fullmatch(text):
        return Number(float(text.replace(",", ".")), bool(bound), unsure=match[1])
    if match := SIMPLE.fullmatch(text):
        number = Number(float(text.replace(",", ".")), bool(bound), match[1] or "")
    elif match := GROUPED.fullmatch(text):
        value = float(text.replace(match[1], "").replace(",", "."))
        number = Number(value, bool(bound), OTHER_MARK[match[1]], grouped=True)
    else:
        return None
    return number if math.isfinite(number.value) else None


def read_numbers(table: Table, texts: Iterable[str]) -> dict[str, Number | str]:
    """Each of one column's `texts` as a number, or else as the reason why it is none."""
    numbers = {text: read_number(text) for text in set(texts)}
    found = [number for number in numbers.values() if number]
    column_marks = {number.decimal for number in found} - {""}
    grouped = any(number.grouped for number in found)

    def settle(number: Number | None) -> Number | str:
        if number is None:
            return "is not a number"
        if not number.unsure or number.unsure in column_marks:
            return number
        marks = column_marks or _decimal_marks(table)
        if marks == {number.unsure} or (number.unsure == "." and marks != {","}):
            return number
        # Software writes decimal points even into a table with decimal commas, so a point is a
        # thousands mark only if the column has another number with thousands marks.
        if marks == {OTHER_MARK[number.unsure]} and (number.unsure == "," or grouped):
            return number._replace(value=float(round(number.value * 1000)))
        return (
            f"may have a decimal or a thousands mark; write {number.value:.4f} or "
            f"{number.value * 1000:.0f}"
        )

    return {text: settle(number) for text, number in numbers.items()}


@lru_cache(maxsize=1)
def _decimal_marks(table: Table) -> set[str]:
    marked = {cell for row in table.rows for cell in row if "," in cell or "." in cell}
    return {number.decimal for text in marked if (number := read_number(text))} - {""}
