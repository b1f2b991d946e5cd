"""The open table, under the choices of how to read it."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from mcigui.clinical.options import TableOptions
from mcigui.clinical.source import Source
from mcigui.gui.clinical.grid import Grid
from mcigui.gui.widgets import PathField, button

TABLE_FILTER = "Tables (*.csv *.tsv *.txt *.xlsx);;Any file (*)"


def options_box(*options: tuple[str, object]) -> QComboBox:
    box = QComboBox(minimumContentsLength=12)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for text, value in options:
        box.addItem(text, value)
    return box


class TablePage(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path()
        self.grid = Grid()
        self.preset = options_box(
            ("Automatic", None),
            ("The paper's 15", "paper"),
            ("ADNIMERGE", "adnimerge"),
            ("None", "none"),
        )
        self.subject = options_box(("Automatic", None), ("None", ""))
        self.codes = options_box(
            ("Automatic", None), ("Missing", "missing"), ("Numbers", "numbers")
        )
        self.codes.setToolTip("ADNI writes -1 and -4 for a missing value")
        self.horizon = QSpinBox(minimum=1, maximum=10, value=3, suffix=" years")
        self.horizon.setKeyboardTracking(False)
        self.horizon.setToolTip("For the converter labels that are derived from ADNIMERGE")
        self.mri = PathField("A batch's results.csv")
        self.network = PathField("Its model, if in_training is absent")
        self.join = button("Join MRI results…", "link-variant", self._browse_mri)
        self.unjoin = button("", "link-variant-off", self._unjoin, "Remove the MRI results")
        choose_network = button("Network…", "folder-open-outline", self._browse_network)

        layout = QVBoxLayout(self)
        layout.addLayout(reading := QHBoxLayout())
        for text, field in (
            ("Preset", self.preset),
            ("Person", self.subject),
            ("-1 and -4", self.codes),
            ("Horizon", self.horizon),
        ):
            reading.addWidget(label := QLabel(text))
            reading.addWidget(field, 1)
            label.setBuddy(field)
        layout.addLayout(joining := QHBoxLayout())
        for widget in (self.join, self.mri, self.unjoin, choose_network, self.network):
            joining.addWidget(widget)
        layout.addWidget(self.grid)
        for box in (self.preset, self.subject, self.codes):
            box.activated.connect(self.changed)
        self.horizon.valueChanged.connect(self.changed)

    def options(self) -> TableOptions:
        return TableOptions(
            self.subject.currentData(),
            self.preset.currentData(),
            self.horizon.value(),
            self.codes.currentData(),
            self.mri.path,
            self.network.path if self.mri.path else None,
        )

    def start_afresh(self, folder: Path) -> None:
        """For another table. MRI results stay joined only if the user joins them again."""
        self.folder = folder
        for box in (self.preset, self.subject, self.codes):
            box.setCurrentIndex(0)
        self.mri.set_path(None)

    def show_source(self, source: Source | None) -> None:
        if source is None:
            self.grid.show_rows((), (), ())
            return
        table = source.table
        self.grid.show_rows(table.headings, table.rows, table.lines)
        chosen = self.subject.currentData()
        while self.subject.count() > 2:
            self.subject.removeItem(2)
        for heading in filter(None, table.headings):
            self.subject.addItem(heading, heading)
        self.subject.setCurrentIndex(0 if chosen is None else self.subject.findData(chosen))
        self.subject.setItemText(
            0, f"Automatic: {source.subject or 'none'}" if chosen is None else "Automatic"
        )
        self.horizon.setEnabled(source.preset == "adnimerge")

    def _browse_mri(self) -> None:
        title = "A batch's results"
        if name := QFileDialog.getOpenFileName(self, title, str(self.folder), TABLE_FILTER)[0]:
            self.mri.set_path(Path(name))
            self.changed.emit()

    def _browse_network(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "The model that scored the batch"):
            self.network.set_path(Path(name))
            self.changed.emit()

    def _unjoin(self) -> None:
        self.mri.set_path(None)
        self.network.set_path(None)
        self.changed.emit()
