"""Say which of a study's visits are rescans, for the lab's check of the measurement."""

from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QSpinBox,
    QWidget,
)

from mcigui.core.options import DEFAULT_RESCAN_DAYS, MAX_RESCAN_DAYS
from mcigui.gui.widgets import PathField, button, in_a_row, paragraph

Buttons = QDialogButtonBox.StandardButton
ADVICE = (
    "Finds the scan-rescan error in this study's rescans, and how often the change tells the order "
    "of visits that are further apart. Failed and rejected subjects are left out."
)


class ReliabilityDialog(QDialog):
    def __init__(self, parent: QWidget, folder: Path) -> None:
        """`folder` is the batch's."""
        super().__init__(parent)
        self.setWindowTitle("Reliability on this study")
        self.setMinimumWidth(480)
        self.within_days = QSpinBox(maximum=MAX_RESCAN_DAYS, suffix=" days apart")
        self.within_days.setValue(DEFAULT_RESCAN_DAYS)
        self.rescans = QCheckBox("Visits at unknown times, or of one date, are rescans too")
        self.out = PathField("")
        self.out.takes_pasted(self.out.set_path)
        self.out.set_path(Path(f"{folder.absolute()}_reliability"))
        buttons = QDialogButtonBox(Buttons.Ok | Buttons.Cancel)
        buttons.button(Buttons.Ok).setText("Check")
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        browse = button("", "folder-open-outline", self._browse, "Choose where to save")
        form = QFormLayout(self)
        form.addRow(paragraph(ADVICE))
        form.addRow("Rescans are at most", self.within_days)
        form.addRow("", self.rescans)
        form.addRow("Save in", in_a_row(self.out, browse))
        form.addRow(buttons)

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The folder to save the check in"):
            self.out.set_path(Path(folder))
