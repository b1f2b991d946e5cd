"""A row for each visit, which the form shows once there are more than two."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QWheelEvent
from PySide6.QtWidgets import QDoubleSpinBox, QFrame, QMenu, QScrollArea, QVBoxLayout, QWidget

from mcigui.core.units import MAX_INTERVAL_MONTHS
from mcigui.gui.form_visits import FormVisit, telling_names
from mcigui.gui.widgets import PathField, as_tooltip, button, in_a_row, set_icon, with_tip

ROWS_SHOWN = 4  # more would leave too little of a laptop's screen for the result
SPACING, MONTHS_WIDTH, BUTTON_WIDTH = 3, 64, 24


class MonthsBox(QDoubleSpinBox):
    """It has no arrows and ignores the wheel, since a stray step would discard the result."""

    def __init__(self, suffix: str, unstated: str) -> None:
        super().__init__(decimals=1, maximum=MAX_INTERVAL_MONTHS, suffix=suffix)
        self.setSpecialValueText(unstated)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        with_tip(self, "Months since the baseline. 0 takes them from the scans' dates or names.")

    def show_months(self, months: float | None) -> None:
        """A number that is being typed is left as it is written."""
        if self.value() != round(months or 0, self.decimals()):
            with QSignalBlocker(self):
                self.setValue(months or 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def focusInEvent(self, event: QFocusEvent) -> None:
        """So that typing replaces the words that stand for no number, also after a click."""
        super().focusInEvent(event)
        if not self.value():
            QTimer.singleShot(0, self, self.selectAll)


class VisitRow(QWidget):
    def __init__(self, place: int, owner: VisitList) -> None:
        super().__init__()
        self.scan, self.months = PathField(""), MonthsBox(" mo", "by date")
        self.scan.takes_pasted(partial(owner.scan_pasted.emit, place))
        self.months.setFixedWidth(MONTHS_WIDTH)
        self.months.valueChanged.connect(partial(owner.months_edited.emit, place))
        menu = QMenu(self)
        self.commands = {
            text: menu.addAction(text, partial(signal.emit, place))
            for text, signal in (
                ("Replace the Scan…", owner.scan_wanted),
                ("Move Up", owner.move_wanted),
                ("Use Corrected Labels…", owner.labels_wanted),
                ("Use mcigui's Labels", owner.labels_declined),
            )
        }
        self.commands["Move Up"].setEnabled(place > 0)
        self.more = button(
            "", "dots-vertical", lambda: menu.popup(self.mapToGlobal(self.more.geometry().center()))
        )
        self.remove = button("", "close", partial(owner.removal_wanted.emit, place), "Remove")
        self.setLayout(
            in_a_row(f"Visit {place + 1}", self.scan, self.months, self.more, self.remove)
        )
        self.months.setVisible(place > 0)
        for narrow in (self.more, self.remove):
            narrow.setFixedWidth(BUTTON_WIDTH)

    def show_visit(self, visit: FormVisit, name: str) -> None:
        self.scan.set_path(visit.scan)
        self.scan.setText(name)
        self.scan.setCursorPosition(0)
        self.months.show_months(visit.months)
        self.commands["Use mcigui's Labels"].setEnabled(visit.labels is not None)
        set_icon(self.more, "brush" if visit.labels else "dots-vertical")
        tip = f"Labels: {visit.labels}" if visit.labels else "Replace, move or use corrected labels"
        self.more.setToolTip(as_tooltip(tip))
        self.more.setAccessibleName(tip)


class VisitList(QScrollArea):
    """It only shows the visits. Each signal asks the form for a change, and gives the place."""

    months_edited = Signal(int, float)
    scan_wanted = Signal(int)
    scan_pasted = Signal(int, object)
    move_wanted = Signal(int)
    removal_wanted = Signal(int)
    labels_wanted = Signal(int)
    labels_declined = Signal(int)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.rows: list[VisitRow] = []
        self._column = QVBoxLayout(content := QWidget())
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(SPACING)
        self.setWidget(content)

    def show_visits(self, visits: Sequence[FormVisit]) -> None:
        while len(self.rows) < len(visits):
            self.rows.append(VisitRow(len(self.rows), self))
            self._column.addWidget(self.rows[-1])
        while len(self.rows) > len(visits):
            row = self.rows.pop()
            row.hide()
            row.deleteLater()
        names = telling_names([visit.scan for visit in visits if visit.scan])
        for row, visit, name in zip(self.rows, visits, names, strict=True):
            row.show_visit(visit, name)
        if self.rows:
            step = self.rows[-1].sizeHint().height() + SPACING
            self.setFixedHeight(step * min(len(self.rows), ROWS_SHOWN) - SPACING)
