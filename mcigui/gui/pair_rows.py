"""The baseline, the follow-up and their interval, which the form shows for up to two scans."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from mcigui.core.options import TIMEPOINT_WORDS, TIMEPOINTS
from mcigui.gui.form_visits import FormVisit
from mcigui.gui.visit_list import MonthsBox
from mcigui.gui.widgets import PathField, button, in_a_row


class PairRows(QWidget):
    """It only shows the visits. Each signal asks the form for a change, and gives the place."""

    months_edited = Signal(int, float)
    scan_wanted = Signal(int)
    move_wanted = Signal(int)
    labels_wanted = Signal(int)
    labels_declined = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.fields = {visit: PathField("Drop a scan here") for visit in TIMEPOINTS}
        self.labels = {visit: PathField("") for visit in TIMEPOINTS}
        self._label_rows = {visit: QWidget(self) for visit in TIMEPOINTS}
        self.months = MonthsBox(" months", "From the scans' dates")
        self.months.valueChanged.connect(partial(self.months_edited.emit, 1))
        self.swap = button(
            "", "swap-vertical", partial(self.move_wanted.emit, 1), "Swap the visits"
        )
        names = [QLabel(words) for words in TIMEPOINT_WORDS.values()]
        self.name_width = max(name.sizeHint().width() for name in names)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(3)
        for place, visit in enumerate(TIMEPOINTS):
            tip = "Choose a file; for DICOM, any file of the series"
            scan = button("", "folder-open-outline", partial(self.scan_wanted.emit, place), tip)
            tip = f"Use labels of the {TIMEPOINT_WORDS[visit].lower()} that you have corrected"
            labels = button("", "brush", partial(self.labels_wanted.emit, place), tip)
            tip = "Use mcigui's labels"
            remove = button("", "close", partial(self.labels_declined.emit, place), tip)
            self._label_rows[visit].setLayout(in_a_row("Labels", self.labels[visit], remove))
            grid.addWidget(names[place], 2 * place, 0)
            grid.addLayout(in_a_row(self.fields[visit], labels), 2 * place, 1)
            grid.addWidget(scan, 2 * place, 2)
            grid.addWidget(self._label_rows[visit], 2 * place + 1, 1, 1, 2)
        grid.addWidget(QLabel("Interval"), 4, 0)
        grid.addWidget(self.months, 4, 1)
        grid.addWidget(self.swap, 4, 2)

    def show_visits(self, visits: Sequence[FormVisit]) -> None:
        for name, visit in zip(TIMEPOINTS, visits, strict=True):
            self.fields[name].set_path(visit.scan)
            self.labels[name].set_path(visit.labels)
            self._label_rows[name].setVisible(visit.labels is not None)
        self.months.show_months(visits[1].months)
