"""A workbook's sheet as lines of text, at a cost that follows its cells and not its extent."""

import re
from collections.abc import Iterator
from datetime import datetime, time
from string import digits
from typing import Any

from mcigui.core.errors import InputError

MAX_EMPTY_MARGIN = 64
"""Formatted empty cells count as columns only this far to the right of a row's last value."""
MAX_STRAY_CELLS = 300_000


class SheetReading:
    def __init__(self, name: str, sheet: Any) -> None:
        self.sheet, self._name, self._worksheet = sheet.title, name, sheet

    def lines(self, after: int = 0) -> Iterator[tuple[int, list[str]]]:
        stray_cells = 0
        for number, texts in self._stored_rows():
            if number <= after:
                continue
            last_value = next((n for n in sorted(texts, reverse=True) if texts[n].strip()), 0)
            limit = last_value + MAX_EMPTY_MARGIN if last_value else 0
            columns = [column for column in texts if column <= limit]
            stray_cells += max(len(texts), 1) - len(columns)
            if stray_cells > MAX_STRAY_CELLS:
                raise InputError(
                    f"{self._name}: sheet {self.sheet} has over {MAX_STRAY_CELLS:,} formatted "
                    "empty cells outside its table. Delete those rows and columns, or save as CSV."
                )
            line = [""] * max(columns, default=0)
            for column in columns:
                line[column - 1] = texts[column]
            yield number, line

    def _stored_rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        """Only the rows and cells that the file holds, whatever size it states for the sheet.

        openpyxl's `iter_rows` fills every gap, so one formatted cell in column XFD would make
        16,384 cells of its row. Its parser is slow too, so it is asked once for each value.
        """
        from openpyxl.utils import column_index_from_string
        from openpyxl.worksheet._reader import ROW_TAG, VALUE_TAG, WorkSheetParser
        from openpyxl.xml.functions import iterparse

        sheet, book = self._worksheet, self._worksheet.parent
        parser = WorkSheetParser(
            "",  # no source, since it is given each cell
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        number, known = 0, dict[tuple[str, ...], str]()
        with sheet._get_source() as xml:
            for _, row in iterparse(xml):
                if row.tag != ROW_TAG:
                    continue
                number, column, texts = int(float(row.get("r", number + 1))), 0, {}
                for cell in row:
                    letters = cell.get("r", "").rstrip(digits)
                    column = column_index_from_string(letters) if letters else column + 1
                    stored = cell.get("t"), cell.get("s"), cell.findtext(VALUE_TAG)
                    if (text := known.get(stored)) is None:
                        text = self._shown(parser.parse_cell(cell))
                        if stored[0] != "inlineStr":  # whose text is not in its value
                            known[stored] = text
                    texts[column] = text
                row.clear()
                yield number, texts

    def _shown(self, cell: dict[str, Any]) -> str:
        value = cell["value"]
        if isinstance(value, datetime) and value.time() == time():
            return value.date().isoformat()
        if type(value) is int and value >= 0 and cell["style_id"]:
            from openpyxl.cell.read_only import ReadOnlyCell

            # A spreadsheet keeps the identifier 007 as the number 7 in the format 000.
            number_format = ReadOnlyCell(self._worksheet, **cell).number_format or ""
            if re.fullmatch("00+", number_format):
                return str(value).zfill(len(number_format))
        return "" if value is None else str(value)
