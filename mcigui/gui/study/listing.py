"""A table of many items that sorts and filters in plain Python.

Qt's proxy model asks Python for two cells at every comparison, which takes seconds at 10,000 rows.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QTableView

from mcigui.datasets.identifiers import natural_order
from mcigui.gui.widgets import as_tooltip

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
Role = Qt.ItemDataRole
DISPLAY, TOOLTIP, ALIGNMENT = Role.DisplayRole, Role.ToolTipRole, Role.TextAlignmentRole
NUMBERS = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class Field:
    title: str
    value: Callable[[Any], Any]
    width: int
    format: str = ""
    """The format specification of a numeric column; empty for a text column."""
    words: Callable[[Any], str] | None = None
    """Writes a number in place of the format."""
    after: Callable[[Any], str] = lambda item: ""
    """Gives what follows an item's number, such as its interval."""

    def text(self, item: object) -> str:
        value = self.value(item)
        if value is None:
            return ""
        return self.words(value) if self.words else format(value, self.format) + self.after(item)


class Listing(QAbstractTableModel):
    """A table model whose items are keyed by their `subject`. A selection survives re-sorting."""

    def __init__(self, fields: Sequence[Field]) -> None:
        super().__init__()
        self.fields = fields
        self.items: dict[str, Any] = {}
        self.shown: list[Any] = []
        self._keep: Callable[[Any], bool] = lambda item: True
        self._order: tuple[Field, bool] | None = None

    def replace_all(self, items: Iterable[Any]) -> None:
        self.items = {item.subject: item for item in items}
        self.keep(self._keep)

    def keep(self, wanted: Callable[[Any], bool]) -> None:
        self.beginResetModel()
        self._keep = wanted
        self.shown = self._arranged()
        self.endResetModel()

    def update(self, items: Iterable[Any]) -> None:
        self.items |= {item.subject: item for item in items}
        self.layoutAboutToBeChanged.emit()
        old_indices = self.persistentIndexList()  # such as the selection
        previously_shown = self.shown
        self.shown = self._arranged()
        new_indices = []
        if old_indices:
            rows = {item.subject: row for row, item in enumerate(self.shown)}
            for index in old_indices:
                subject = previously_shown[index.row()].subject
                new_indices.append(self.index(rows.get(subject, -1), index.column()))
        self.changePersistentIndexList(old_indices, new_indices)
        self.layoutChanged.emit()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        descending = order == Qt.SortOrder.DescendingOrder
        self._order = (self.fields[column], descending) if column >= 0 else None
        self.update(())

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.shown)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.fields)

    def data(self, index: Index, role: int = DISPLAY) -> Any:
        if role == DISPLAY:
            return self.fields[index.column()].text(self.shown[index.row()])
        if role == ALIGNMENT and self.fields[index.column()].format:
            return NUMBERS
        return as_tooltip(self.data(index)) if role == TOOLTIP else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        return self.fields[section].title if role == DISPLAY and across else None

    def _arranged(self) -> list[Any]:
        items = list(filter(self._keep, self.items.values()))
        if self._order is None:
            return items
        field, descending = self._order
        key = field.value if field.format else lambda item: natural_order(field.value(item))
        filled = [item for item in items if field.value(item) not in (None, "")]
        empty = [item for item in items if field.value(item) in (None, "")]
        return sorted(filled, key=key, reverse=descending) + empty


def table_of(model: Listing) -> QTableView:
    table = QTableView(wordWrap=False, showGrid=False)
    table.setAlternatingRowColors(True)
    table.setModel(model)
    table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 10)
    table.horizontalHeader().setStretchLastSection(True)
    table.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
    table.setSortingEnabled(True)
    for column, field in enumerate(model.fields):
        table.setColumnWidth(column, field.width)
    return table
