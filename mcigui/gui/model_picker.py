"""Choose a model by its card."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QListWidget,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from mcigui.core.bundled import SINGLE_SCAN, STARTER
from mcigui.core.errors import InputError
from mcigui.gui.widgets import button, in_a_row
from mcigui.models.card import read_card

Buttons = QDialogButtonBox.StandardButton


class ModelPicker(QDialog):
    def __init__(self, parent: QWidget, known: Iterable[Path], current: Path | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose a model")
        self.resize(860, 480)
        self._folders: list[Path] = []
        self.models, self.card = QListWidget(), QPlainTextEdit(readOnly=True)
        self.models.setMaximumWidth(240)
        self.buttons = QDialogButtonBox(Buttons.Ok | Buttons.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.models.currentRowChanged.connect(self._show_card)
        layout = QVBoxLayout(self)
        layout.addLayout(in_a_row(self.models, self.card))
        layout.addLayout(
            in_a_row(button("Browse…", "folder-open-outline", self._browse), self.buttons)
        )
        for folder in (STARTER, STARTER / SINGLE_SCAN, *known, current or STARTER):
            self.add(folder)

    @property
    def chosen(self) -> Path | None:
        """The selected model's folder, or `None` for the starter."""
        folder = self._folders[self.models.currentRow()]
        return None if folder == STARTER else folder

    def add(self, folder: Path) -> None:
        if folder not in self._folders:
            self._folders.append(folder)
            names = {STARTER: "Starter", STARTER / SINGLE_SCAN: "Single-scan starter"}
            self.models.addItem(names.get(folder, folder.name))
        self.models.setCurrentRow(self._folders.index(folder))

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a model's folder"):
            self.add(Path(folder))

    def _show_card(self, row: int) -> None:
        try:
            text, usable = read_card(self._folders[row]).described(), True
        except InputError as error:
            text, usable = str(error), False
        self.card.setPlainText(text)
        self.buttons.button(Buttons.Ok).setEnabled(usable)
