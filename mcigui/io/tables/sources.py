"""The ways in which a file may be read as lines of cells: one for each separator or sheet."""

import csv
import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mcigui.core.errors import InputError
from mcigui.io.scans.regular_files import special_kind
from mcigui.io.tables.sheets import SheetReading

MAX_BYTES = 200_000_000
SEPARATORS = ",;\t|"
ENCODINGS = ["utf-8", "windows-1252"]
"""Tried in turn on a file that has no byte order mark to name UTF-8 or UTF-16."""
WORKBOOKS = (".xlsx", ".xlsm")

Line = tuple[int, list[str]]
"""The cells, after their number as an editor or a spreadsheet shows it."""


class TextReading:
    sheet = ""

    def __init__(self, name: str, text: str, separator: str) -> None:
        self._name, self._text, self._separator = name, text, separator

    def lines(self, after: int = 0) -> Iterator[Line]:
        """Strict below the header, or an unclosed quote would swallow every row after it."""
        stream = io.StringIO(self._text, newline="")
        for _ in range(after):
            stream.readline()
        reader = csv.reader(stream, delimiter=self._separator, strict=after > 0)
        last = after
        try:
            for cells in reader:
                yield (last := after + reader.line_num), cells
        except csv.Error as error:
            if after:
                raise InputError(
                    f"{self._name}, line {last + 1}: a quotation mark is out of place ({error})."
                ) from error


Reading = TextReading | SheetReading


@contextmanager
def readings(path: Path) -> Iterator[list[Reading]]:
    from bs4 import UnicodeDammit  # slow to import

    if kind := special_kind(path):
        raise InputError(f"{path}: it is {kind}, not a regular file. Save the table as a file.")
    try:
        _check_size(path, path.stat().st_size)
        if path.suffix.lower() in WORKBOOKS:
            with _visible_sheets(path) as sheets:
                yield [SheetReading(path.name, sheet) for sheet in sheets]
            return
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: it cannot be read ({error.strerror or error}).") from error
    text = UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup
    if text is None or "\0" in text:  # a binary file, such as xls or sav
        raise InputError(f"{path.name}: it is not a text table; save it as xlsx or CSV in UTF-8.")
    yield [TextReading(path.name, text, separator) for separator in SEPARATORS]


@contextmanager
def _visible_sheets(path: Path) -> Iterator[list[Any]]:
    from mcigui.io.tables.workbook import Workbook  # openpyxl is slow to import

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions, which we do not read
            with closing(Workbook(path)) as book:
                book.read()
                yield book.visible_sheets
    except (zipfile.BadZipFile, zlib.error, LookupError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path.name}: it is not an xlsx workbook, or is damaged or has a password."
        ) from error


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path.name}: it is past the limit of {MAX_BYTES // 10**6} MB.")
