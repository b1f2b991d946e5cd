"""Write tables so that text stays text."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import BinaryIO

FORMULA = re.compile(r"[=+\-@\t\r]")


def encode_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], suffix: str = ".csv"
) -> bytes:
    """xlsx or TSV for those suffixes, and otherwise CSV.

    In a text file, text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    if suffix.lower() == ".xlsx":
        return _workbook(list(_lines(headings, rows)))
    write_text_table(
        buffer := io.BytesIO(), headings, rows, "\t" if suffix.lower() == ".tsv" else ","
    )
    return buffer.getvalue()


def write_text_table(
    file: BinaryIO, headings: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ","
) -> None:
    """As `encode_table`, but a row at a time, for a table that is too long to hold."""
    csv.writer(codecs.getwriter("utf-8")(file), delimiter=delimiter).writerows(
        [as_text(value) if isinstance(value, str) else value for value in line]
        for line in _lines(headings, rows)
    )


def as_text(cell: str) -> str:
    """So that a spreadsheet does not run it as a formula."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def _lines(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[list[object]]:
    for row in chain([headings], rows):
        yield [round(value, 6) if isinstance(value, float) else value for value in row]


def aligned_text(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table whose columns line up, so that it also reads well in a terminal."""
    body = list(rows)
    widths = [max(map(len, column)) for column in zip(headings, *body, strict=True)]
    lines = [headings, ["-" * width for width in widths], *body]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines
    )


def _workbook(lines: list[list[object]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def cell(value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value if value == value else None  # a workbook has no NaN
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("?", str(value)))
        text.data_type = "s"  # openpyxl takes text that starts with = for a formula
        text.number_format = "@"  # and so would the spreadsheet, once the cell is edited
        return text

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for line in lines:
        sheet.append([cell(value) for value in line])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()
