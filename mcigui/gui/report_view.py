"""A printed report, with its tables as real ones, under a line for messages."""

import re
from collections.abc import Iterator
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QFrame,
    QScrollArea,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from mcigui.gui.widgets import paragraph
from mcigui.io.tables.write import as_text

NUMBER = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?")
MAX_ROWS_SHOWN = 20  # a longer table scrolls by itself


class _Cell(QTableWidgetItem):
    def __lt__(self, other: QTableWidgetItem) -> bool:
        """By the number that it begins with, if both have one."""
        first, second = NUMBER.match(self.text()), NUMBER.match(other.text())
        if first and second:
            return float(first[0]) < float(second[0])
        return self.text().casefold() < other.text().casefold()


class ReportTable(QTableWidget):
    """A click on a heading sorts it. Ctrl+C copies the selected rows, or all, for a spreadsheet."""

    def __init__(self, headings: list[str], rows: list[list[str]]) -> None:
        super().__init__(len(rows), len(headings))
        self._headings = headings
        self.setHorizontalHeaderLabels(headings)
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                self.setItem(row, column, _Cell(text))
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setAlternatingRowColors(True)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.resizeColumnsToContents()
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(height := self.fontMetrics().height() + 6)
        bars = self.verticalScrollBar().sizeHint().width() + 4
        self.setMaximumWidth(self.horizontalHeader().length() + bars)
        self.setFixedHeight(height * (min(len(rows), MAX_ROWS_SHOWN) + 1) + bars)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.StandardKey.Copy):
            super().keyPressEvent(event)
            return
        rows = sorted({index.row() for index in self.selectedIndexes()}) or range(self.rowCount())
        columns = range(self.columnCount())
        cells = [[self.model().index(row, column).data() for column in columns] for row in rows]
        lines = ("\t".join(map(_copied, line)) for line in (self._headings, *cells))
        QGuiApplication.clipboard().setText("\n".join(lines))


class ReportView(QWidget):
    """A message, such as an error, stands above the report and leaves it as it is."""

    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.report, self._placeholder = "", placeholder
        self.message = paragraph()
        self.message.setFrameShape(QFrame.Shape.StyledPanel)
        self.message.setMargin(6)
        self._messages, self._scroll = (QScrollArea(widgetResizable=True) for _ in range(2))
        self._messages.setWidget(self.message)
        self._messages.setFrameShape(QFrame.Shape.NoFrame)
        self.message.setAlignment(Qt.AlignmentFlag.AlignTop)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._messages)
        layout.addWidget(self._scroll, 1)
        self.show_report("")

    def text(self) -> str:
        return "\n".join(filter(None, (self.message.text(), self.report)))

    def show_message(self, text: str) -> None:
        self.message.setText(text)
        lines = sum(1 + len(line) // 120 for line in text.splitlines())
        self._messages.setFixedHeight(min(lines, 5) * self.fontMetrics().lineSpacing() + 18)
        self._messages.setVisible(bool(text))

    def show_report(self, report: str) -> None:
        self.report = report
        self.show_message("")
        column = QVBoxLayout(content := QWidget())
        for part in _parts(report or self._placeholder):
            column.addWidget(part)
        column.addStretch()
        self._scroll.setWidget(content)


def _parts(report: str) -> Iterator[QWidget]:
    for is_table, group in groupby(report.splitlines(), lambda line: line.startswith("| ")):
        lines = list(group)
        if is_table and len(lines) > 1 and set(lines[1]) == set("|- "):
            # By the rule's places, since a cell may itself hold a bar.
            spans = [found.span() for found in re.finditer("-+", lines[1])]
            headings, _, *rows = ([line[a:b].strip() for a, b in spans] for line in lines)
            yield ReportTable(headings, rows)
            continue
        for is_heading, part in groupby(lines, lambda line: bool(re.match("#+ ", line))):
            if text := "\n".join(
                line.lstrip("# ") if is_heading else line for line in part
            ).strip():
                yield paragraph(text, 10 if is_heading else 0)


def _copied(cell: str) -> str:
    return cell if NUMBER.fullmatch(cell) else as_text(cell)
