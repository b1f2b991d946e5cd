"""A contact sheet of labels and alignment, worst first, to accept or reject by keyboard."""

import math
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPixmapCache, QShortcut
from PySide6.QtWidgets import QComboBox, QLabel, QListView, QVBoxLayout, QWidget

from mcigui.gui.study.listing import Field, Listing
from mcigui.gui.study.review_card import Cards
from mcigui.gui.widgets import button, in_a_row, with_tip
from mcigui.preprocess.artefacts import ARTEFACT_WORDS
from mcigui.results.batch_rows import ResultRow, Verdict, worst_first

GAP = 4
OVERALL, ALIGNMENT = "overall", "alignment"
ORDERS = {OVERALL: "Overall", **ARTEFACT_WORDS, ALIGNMENT: "Fit to the template"}
KEYS: dict[str, tuple[Verdict, str, str]] = {
    "A": ("accepted", "Accept", "check"),
    "R": ("rejected", "Reject", "close"),
    "U": ("", "Undecided", "undo"),
}


class Review(QWidget):
    judged = Signal(object)
    opened = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.model, self.folder = Listing([Field("", lambda row: row.reasons, 0)]), Path()
        self.order = with_tip(QComboBox(), "Overall is by status, then by what stands out most")
        for key, words in ORDERS.items():
            self.order.addItem(words, key)
        self.order.currentIndexChanged.connect(lambda: self._arrange(self.model.shown))
        self.sheet = QListView(flow=QListView.Flow.LeftToRight, spacing=GAP)
        self.sheet.setWrapping(True)
        self.sheet.setResizeMode(QListView.ResizeMode.Adjust)
        self.sheet.setModel(self.model)
        self.sheet.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.sheet.verticalScrollBar().setSingleStep(40)
        self.cards = Cards(self.model, self.sheet)
        self.sheet.setItemDelegate(self.cards)
        self.sheet.activated.connect(lambda index: self.opened.emit(self.model.shown[index.row()]))
        buttons = []
        for key, (verdict, name, icon) in KEYS.items():
            buttons.append(button(f"{name} ({key})", icon, lambda v=verdict: self._judge(v)))  # type: ignore[misc]
            buttons[-1].setFocusPolicy(Qt.FocusPolicy.NoFocus)
            QShortcut(
                key, self, buttons[-1].click, context=Qt.ShortcutContext.WidgetWithChildrenShortcut
            )
        layout = QVBoxLayout(self)
        hint = QLabel("  Yellow should follow the hippocampi, and orange the brain.")
        hint.setMinimumWidth(1)
        layout.addLayout(in_a_row("Sort, worst first, by", self.order, hint, None, *buttons))
        layout.addWidget(self.sheet, 1)

    def show_rows(self, folder: Path, rows: list[ResultRow]) -> None:
        self.folder = folder
        QPixmapCache.clear()
        self.cards.show_study(folder)
        self._arrange(rows)

    def _arrange(self, rows: list[ResultRow]) -> None:
        """A subject who lacks the chosen figure goes last."""
        rows, key = worst_first(rows), self.order.currentData()
        if key == ALIGNMENT:
            rows.sort(key=lambda row: math.inf if row.alignment is None else row.alignment)
        elif key != OVERALL:
            rows.sort(key=lambda row: -row.artefacts.get(key, -math.inf))
        self.model.replace_all(rows)
        first = next((n for n, row in enumerate(self.model.shown) if not row.verdict), 0)
        self.sheet.setCurrentIndex(self.model.index(first, 0))
        self.sheet.setFocus()

    def _judge(self, verdict: Verdict) -> None:
        if (index := self.sheet.currentIndex()).isValid():
            row = replace(self.model.shown[index.row()], verdict=verdict)
            self.model.update([row])
            self.judged.emit(row)
            self.sheet.setCurrentIndex(
                self.model.index(min(index.row() + 1, len(self.model.shown) - 1), 0)
            )
