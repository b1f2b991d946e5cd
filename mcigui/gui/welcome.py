"""The first screen: the ways to start, and recently opened results."""

from collections.abc import Mapping

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QListWidget, QPushButton, QVBoxLayout, QWidget

from mcigui.gui.preferences import Preferences
from mcigui.gui.widgets import ICON, paragraph, set_icon

STARTS = {
    "Open Pair…": "Two T1 scans, as NIfTI, DICOM or MGZ. Or drop any number of visits here.",
    "Open Example": "A simulated pair, if you have no scans at hand.",
    "Score Folder…": "A whole study: BIDS, an ADNI download, or plain folders and files.",
    "Open Result…": "A result or a study that was saved earlier.",
}


class Welcome(QWidget):
    recent_chosen = Signal(object)

    def __init__(self, commands: Mapping[str, QAction], preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.recent = QListWidget()
        self._heading = paragraph("Recent", 11)
        self.recent.itemActivated.connect(
            lambda item: self.recent_chosen.emit(preferences.recent[self.recent.row(item)])
        )
        middle = QWidget(maximumWidth=640, minimumWidth=620)
        grid = QGridLayout(middle)
        grid.setSpacing(12)
        grid.setColumnStretch(1, 1)
        grid.addWidget(paragraph("See what changed between brain scans", 16), 0, 0, 1, 2)
        for row, (name, words) in enumerate(STARTS.items(), 1):
            start = QPushButton(name)
            start.setIconSize(QSize(22, 22))
            start.setMinimumSize(170, 40)
            set_icon(start, commands[name].property(ICON))
            start.setToolTip(commands[name].shortcut().toString())
            start.clicked.connect(commands[name].trigger)
            grid.addWidget(start, row, 0)
            grid.addWidget(paragraph(words), row, 1)
        for widget in (self._heading, self.recent):
            grid.addWidget(widget, grid.rowCount(), 0, 1, 2)
        QVBoxLayout(self).addWidget(middle, alignment=Qt.AlignmentFlag.AlignCenter)
        preferences.recent_changed.connect(self._list_recent)
        self._list_recent()

    def _list_recent(self) -> None:
        self.recent.clear()
        self.recent.addItems(list(map(str, self._preferences.recent)))
        for widget in (self._heading, self.recent):
            widget.setHidden(not self.recent.count())
