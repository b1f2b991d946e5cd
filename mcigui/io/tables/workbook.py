"""Open a workbook without reading its sheets."""

from pathlib import Path
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet._read_only import ReadOnlyWorksheet


class _Sheet(ReadOnlyWorksheet):
    def _get_size(self) -> None:
        """openpyxl would parse a whole sheet that does not state its size, as many do not."""


class Workbook(ExcelReader):
    def __init__(self, path: Path) -> None:
        super().__init__(path, read_only=True, data_only=True)
        self.visible_sheets: list[Any] = []

    def read_worksheets(self) -> None:
        self.visible_sheets = [
            _Sheet(self.wb, sheet.name, part.target, self.shared_strings)
            for sheet, part in self.parser.find_sheets()
            if sheet.state == "visible"
            if part.target in self.valid_files and "chartsheet" not in part.Type
        ]

    def close(self) -> None:
        self.archive.close()
