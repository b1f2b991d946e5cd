"""Both visits in three planes, with one cursor. The subject's left is on the screen's left."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtWidgets import QWidget

from mcigui.gui.scene import Overlay
from mcigui.options import VISIT_WORDS, VISITS, Visit
from mcigui.preprocess.template import GRID
from mcigui.scans.volume import Array, apply
from mcigui.scoring.result import VisitResult

HIPPOCAMPUS_VOXEL = (32, 52, 28)  # the left one, at (-26, -22, -16) mm
SIDE_LETTERS = ("LR", "PA", "IS")
# Tissue fills the top of a min/max range, so the top gets most of the greys.
GREYS = np.rint(np.linspace(0, 1, 256) ** 1.7 * 240).astype(np.uint8)
CURSOR_PEN = pg.mkPen((90, 200, 255, 110))


class Plane(pg.ViewBox):
    """One visit, cut across one axis. Its coordinates are voxel indices."""

    picked = Signal(object)

    def __init__(self, axis: int) -> None:
        super().__init__(lockAspect=True, enableMenu=False, enableMouse=False, defaultPadding=0)
        self.axis = axis
        self.across, self.up = (other for other in range(3) if other != axis)
        self._index = 0
        self.anatomy, self.heat = (pg.ImageItem(axisOrder="col-major") for _ in range(2))
        self.anatomy.setLookupTable(GREYS)
        self._lines = [pg.InfiniteLine(angle=angle, pen=CURSOR_PEN) for angle in (90, 0)]
        for item in (self.anatomy, self.heat, *self._lines):
            self.addItem(item)
        for image in (self.anatomy, self.heat):
            image.setPos(-0.5, -0.5)
        width, height = GRID.shape[self.across], GRID.shape[self.up]
        self.letters = [
            pg.TextItem(t, "#c8c8c8", anchor=(n, 0.5))
            for n, t in enumerate(SIDE_LETTERS[self.across])
        ]
        for letter, x in zip(self.letters, (-3, width + 2), strict=True):
            letter.setPos(x, height * 0.9)
            self.addItem(letter)
        self.setRange(xRange=(-3, width + 2), yRange=(-1, height))

    def draw(self, part: VisitResult | None, cursor: Array, colours: Array) -> None:
        self._index = int(cursor[self.axis])
        for image, volume in (
            (self.anatomy, part and part.mni),
            (self.heat, part and part.heatmap),
        ):
            if volume:
                image.setImage(volume.data.take(self._index, self.axis), levels=(0, 1))
            else:
                image.clear()
        self.heat.setLookupTable(colours)
        for line, axis in zip(self._lines, (self.across, self.up), strict=True):
            line.setValue(cursor[axis])
        for item in (*self._lines, *self.letters):
            item.setVisible(part is not None)

    def mouseClickEvent(self, event: Any) -> None:
        self._pick(event)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        self._pick(event)

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        self.picked.emit({self.axis: self._index + np.sign(event.delta())})

    def _pick(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            point: QPointF = self.mapSceneToView(event.scenePos())
            self.picked.emit({self.across: round(point.x()), self.up: round(point.y())})


class Slices(pg.GraphicsLayoutWidget):
    """A column for each visit and a row for each plane."""

    cursor_moved = Signal(str)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.voxel = np.array(HIPPOCAMPUS_VOXEL)
        self._parts: dict[Visit, VisitResult] = {}
        self._colours = Overlay().colours()
        self.planes: dict[tuple[Visit, int], Plane] = {}
        self.ci.setSpacing(2)
        for column, visit in enumerate(VISITS):
            self.addLabel(VISIT_WORDS[visit], 0, column, color="#e0e0e0")
            for axis in range(3):
                plane = self.planes[visit, axis] = Plane(axis)
                plane.picked.connect(self.move_cursor)
                self.addItem(plane, axis + 1, column)
            self.ci.layout.setColumnStretchFactor(column, 1)
            self.ci.layout.setColumnPreferredWidth(column, 100)

    def show_visits(self, parts: dict[Visit, VisitResult]) -> None:
        self._parts = parts
        self._draw()

    def set_overlay(self, overlay: Overlay) -> None:
        self._colours = overlay.colours()
        self._draw()

    def move_cursor(self, indices: dict[int, int]) -> None:
        for axis, index in indices.items():
            self.voxel[axis] = np.clip(index, 0, GRID.shape[axis] - 1)
        self._draw()

    def _draw(self) -> None:
        for (visit, _), plane in self.planes.items():
            plane.draw(self._parts.get(visit), self.voxel, self._colours)
        x, y, z = apply(GRID.affine, self.voxel)
        self.cursor_moved.emit(f"MNI {x:.0f}, {y:.0f}, {z:.0f} mm")
