"""A column of three planes for each visit, with one cursor, zoom and pan."""

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QWidget

from mcigui.gui.view.plane import Plane
from mcigui.gui.view.scene import Column
from mcigui.gui.view.state import View

Key = Qt.Key
STEPS = {Key.Key_Up: 1, Key.Key_Right: 1, Key.Key_Down: -1, Key.Key_Left: -1}
STEPS |= {Key.Key_PageUp: 5, Key.Key_PageDown: -5}
ZOOMS = {Key.Key_Plus: 1.25, Key.Key_Equal: 1.25, Key.Key_Minus: 0.8}


class Slices(pg.GraphicsLayoutWidget):
    changed = Signal(object)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.setAntialiasing(True)
        self.ci.setSpacing(2)
        self.ci.setContentsMargins(2, 2, 2, 2)
        self._titles = [pg.LabelItem(color="#e0e0e0") for _ in range(2)]
        self.planes = {(column, axis): Plane() for column in range(2) for axis in range(3)}
        for plane in self.planes.values():
            plane.changed.connect(self.changed)
        self._shown: list[tuple[int, int]] = []
        self._axis = View.axis

    def draw(self, columns: list[Column], view: View) -> None:
        self._axis = view.axis
        axes = [view.axis] if view.layout == "lightbox" or view.is_filled else range(3)
        shown = [(column, axis) for column in range(len(columns)) for axis in axes]
        if shown != self._shown:
            self._arrange(shown)
        colours = view.scale.colours(view.threshold, view.opacity)
        for column, axis in shown:
            self.planes[column, axis].draw(columns[column], axis, view, colours)
        for label, content in zip(self._titles, columns, strict=False):
            if label.text != content.title:
                label.setText(content.title)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        plane, key = self.planes[0, self._axis], Key(event.key())
        if key in STEPS:
            plane.step(STEPS[key])
        elif key in ZOOMS:
            plane.zoom_by(ZOOMS[key])
        else:
            event.ignore()

    def _arrange(self, shown: list[tuple[int, int]]) -> None:
        self._shown = shown
        self.ci.clear()
        # A single column of three planes is spread over two: sagittal and coronal above axial.
        alone = len(shown) == 3
        for column, axis in shown:
            plane = self.planes[column, axis]
            if not alone:
                self.addItem(plane, axis + 1, column)
            elif axis == 2:
                self.addItem(plane, 2, 0, colspan=2)
            else:
                self.addItem(plane, 1, axis)
        for column in {column for column, _ in shown}:
            self.addItem(self._titles[column], 0, column, colspan=2 if alone else 1)
        for column in range(2):
            used = column == 0 or len(shown) > 1
            self.ci.layout.setColumnStretchFactor(column, 1 if used else 0)
            self.ci.layout.setColumnPreferredWidth(column, 100 if used else 0)
