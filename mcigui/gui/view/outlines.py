"""Smooth lines round the labels of a slice."""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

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
MAX_UNSPLIT_PIXELS = 3000


class _Piece(NamedTuple):
    number: int
    corner: Array
    inside: Array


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
        for number, line in _borders(list(_pieces(labels, colours))):
            path = self.paths.setdefault(colours[number], QPainterPath())
            path.addPath(pg.arrayToQPath(*line.T, finiteCheck=False))
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: object) -> None:
        for colour, path in self.paths.items():
            painter.setPen(pg.mkPen(colour))
            painter.drawPath(path)


def _pieces(labels: Array, wanted: Container[int]) -> Iterator[_Piece]:
    """A label that is scattered, as over a lightbox, comes in its separate pieces."""
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if not (box and number in wanted):
            continue
        inside, corner = labels[box] == number, np.array([side.start for side in box])
        if inside.size < MAX_UNSPLIT_PIXELS:
            yield _Piece(number, corner, inside)
            continue
        parts, _ = ndimage.label(inside, np.ones((3, 3)))
        for part, small in enumerate(ndimage.find_objects(parts), 1):
            yield _Piece(number, corner + [side.start for side in small], parts[small] == part)


def _borders(pieces: list[_Piece]) -> Iterator[tuple[int, Array]]:
    """Closed lines. The pieces are laid in a row and contoured at once, which is much quicker."""
    if not pieces:
        return
    sizes = np.array([piece.inside.shape for piece in pieces]) + 2 * MARGIN_PIXELS
    starts = np.append(0, sizes[:, 0].cumsum())
    row = np.zeros((starts[-1], sizes[:, 1].max()), np.float32)
    for start, piece in zip(starts + MARGIN_PIXELS, pieces, strict=False):
        across, up = piece.inside.shape
        row[start : start + across, MARGIN_PIXELS : MARGIN_PIXELS + up] = piece.inside
    soft = ndimage.gaussian_filter(row, SMOOTHING_PIXELS, truncate=2.5)
    levels = np.minimum(LEVEL, THIN_LEVEL * np.maximum.reduceat(soft.max(1), starts[:-1]))
    for line in contour_generator(z=soft.T / np.repeat(levels, sizes[:, 0])).lines(1):
        points = np.asarray(line)
        n = int(np.searchsorted(starts, points[0, 0])) - 1
        yield pieces[n].number, points + (pieces[n].corner - MARGIN_PIXELS - (starts[n], 0))
