"""Smooth lines round the labels of a slice."""

from collections.abc import Mapping

import numpy as np
import pyqtgraph as pg
from contourpy import contour_generator
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPainterPath
from scipy import ndimage

from mcigui.gui.view.anatomy import Colour
from mcigui.image.volume import Array

SMOOTHING_PIXELS, MARGIN_PIXELS = 0.9, 3
# Each line lies a little inside its region, so that both sides of a border show their colour.
LEVEL = 0.54
THIN_LEVEL = 0.7  # of a region's peak, where it is too thin to reach `LEVEL` once smoothed


class OutlineItem(pg.GraphicsObject):
    def __init__(self) -> None:
        super().__init__()
        self.paths: dict[Colour, QPainterPath] = {}
        self._bounds = QRectF()

    def draw(self, labels: Array, colours: Mapping[int, Colour]) -> None:
        """Outline the labels that have a colour. Coordinates are the indices of `labels`."""
        self.prepareGeometryChange()
        self._bounds = QRectF(-1, -1, labels.shape[0] + 1, labels.shape[1] + 1)
        self.paths = {}
        for number, box in enumerate(ndimage.find_objects(labels), 1):
            if box and number in colours:
                path = self.paths.setdefault(colours[number], QPainterPath())
                for line in _borders(labels[box] == number):
                    x, y = (line + [side.start for side in box]).T
                    path.addPath(pg.arrayToQPath(x, y, finiteCheck=False))
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: object) -> None:
        for colour, path in self.paths.items():
            painter.setPen(pg.mkPen(colour))
            painter.drawPath(path)


def _borders(inside: Array) -> list[Array]:
    """Closed lines, in the mask's indices."""
    soft = ndimage.gaussian_filter(np.pad(inside, MARGIN_PIXELS).astype(float), SMOOTHING_PIXELS)
    lines = contour_generator(z=soft.T).lines(min(LEVEL, THIN_LEVEL * soft.max()))
    return [np.asarray(line) - MARGIN_PIXELS for line in lines]
