"""Show rows of cells, however many there are."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QTableView

Index = QModelIndex | QPersistentModelIndex
TOP = QModelIndex()
SHOWN = Qt.ItemDataRole.DisplayRole
ROWS_MEASURED = 8


class CellModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.headings: Sequence[str] = ()
        self.rows: Sequence[Sequence[object]] = ()
        self.lines: Sequence[int] = ()

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.headings)

    def data(self, index: Index, role: int = SHOWN) -> Any:
        if role != SHOWN or (value := self.rows[index.row()][index.column()]) is None:
            return None
        return f"{value:.3f}" if isinstance(value, float) else str(value)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = SHOWN) -> Any:
        labels = self.headings if orientation == Qt.Orientation.Horizontal else self.lines
        return str(labels[section]) if role == SHOWN and section < len(labels) else None


class CellView(QTableView):
    """Rows are numbered by their lines in the file, as messages number them."""

    def __init__(self) -> None:
        super().__init__(wordWrap=False)
        self.setAlternatingRowColors(True)
        self.cells = CellModel()
        self.setModel(self.cells)
        self.horizontalHeader().setResizeContentsPrecision(ROWS_MEASURED)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)

    def show_rows(
        self, headings: Sequence[str], rows: Sequence[Sequence[object]], lines: Sequence[int]
    ) -> None:
        self.cells.beginResetModel()
        self.cells.headings, self.cells.rows, self.cells.lines = headings, rows, lines
        self.cells.endResetModel()
        self.resizeColumnsToContents()
