"""Saved figures, to look at and to export."""

import re
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from mcigui.core.errors import InputError
from mcigui.core.files import write_atomically
from mcigui.gui.widgets import ask_to_save, button, in_a_row, tell, with_tip

KINDS = {".pdf": "PDF (*.pdf)", ".svg": "SVG (*.svg)", ".png": "Picture (*.png)"}


class Picture(QWidget):
    """Fitted to the space, on white."""

    def __init__(self) -> None:
        super().__init__()
        self.pixmap = QPixmap()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.white)
            if not self.pixmap.isNull():
                fitted = self.pixmap.scaled(
                    self.size() * self.devicePixelRatio(),
                    Qt.AspectRatioMode.KeepAspectRatio,
                    Qt.TransformationMode.SmoothTransformation,
                )
                fitted.setDevicePixelRatio(self.devicePixelRatio())
                spare = (self.size() - fitted.deviceIndependentSize().toSize()) / 2
                painter.drawPixmap(spare.width(), spare.height(), fitted)


class Figures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.choice, self.picture = with_tip(QComboBox(), "The figure"), Picture()
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.export = button("Export…", "export", self._export, "As PDF, SVG or PNG")
        self.choice.currentIndexChanged.connect(self._show)
        layout = QVBoxLayout(self)
        layout.addLayout(in_a_row(self.choice, self.export, None))
        layout.addWidget(self.picture, 1)

    def show_figures(self, stems: Iterable[Path]) -> None:
        """Each is a figure's path without its suffix. Its PNG is shown."""
        self.choice.clear()
        for stem in stems:
            words = stem.name.replace("_", " ").capitalize()
            self.choice.addItem(re.sub(r"^(Roc|Auc)\b", lambda m: m[0].upper(), words), stem)

    def _show(self) -> None:
        self.picture.pixmap = QPixmap()
        if stem := self.choice.currentData():
            # Not by its name, under which Qt may have cached the last analysis's.
            self.picture.pixmap = QPixmap.fromImage(QImage(f"{stem}.png"))
        self.picture.update()

    def _export(self) -> None:
        stem: Path = self.choice.currentData()
        kinds = [kind for suffix, kind in KINDS.items() if stem.with_suffix(suffix).exists()]
        if kinds and (path := ask_to_save(self, stem.name, ";;".join(kinds))):
            try:
                write_atomically(path, stem.with_suffix(path.suffix.casefold()).read_bytes())
            except (InputError, OSError) as error:
                tell(self, f"The figure was not exported. {error}")
