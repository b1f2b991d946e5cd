"""One cut through one column's volumes, or a lightbox of many."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal

from mcigui.gui.view.outlines import OutlineItem
from mcigui.gui.view.scene import FINER, Column, map_voxel
from mcigui.gui.view.state import View
from mcigui.image.volume import Array
from mcigui.report.labels import MASK_COLOUR
from mcigui.report.maps import GREY_GAMMA, SIDE_LETTERS

GREYS = np.rint(np.linspace(0, 1, 256) ** GREY_GAMMA * 240).astype(np.uint8)
LIGHTBOX = (3, 5)  # across and down
LIGHTBOX_SPAN = (0.14, 0.8)
ZOOM_LIMITS = (0.5, 12.0)
SHADE = (0, 0, 0, 170)  # behind text, which lies on white matter once a slice is zoomed
Button, Key = Qt.MouseButton, Qt.KeyboardModifier


class Plane(pg.ViewBox):
    """A slice with its map, outlines and cursor. Its coordinates are voxel indices."""

    changed = Signal(object)
    """The fields of the `View` that the user has changed."""

    def __init__(self) -> None:
        super().__init__(lockAspect=True, enableMenu=False, enableMouse=False, defaultPadding=0)
        self._view, self._axis = View(), 0
        self._column: Column | None = None
        self.anatomy, self.detail, self.heat = (
            pg.ImageItem(axisOrder="col-major") for _ in range(3)
        )
        for image in (self.anatomy, self.detail):
            image.setLookupTable(GREYS)
        self._detailed: tuple[object, ...] = ()
        self.mask, self.outlines = OutlineItem(), OutlineItem()
        self.outlines.setScale(1 / FINER)
        self._outlined: tuple[object, ...] = ()
        self._lines = [pg.InfiniteLine(angle=a, pen=pg.mkPen((90, 200, 255, 110))) for a in (90, 0)]
        for item in (self.anatomy, self.detail, self.heat, self.mask, self.outlines, *self._lines):
            self.addItem(item, ignoreBounds=True)
        for image in (self.anatomy, self.heat):
            image.setPos(-0.5, -0.5)
        # Pinned to the box, so that no zoom or pan can hide which side is which.
        self.letters = [pg.TextItem("", "#d0d0d0", anchor=(n, 0.5), fill=SHADE) for n in (0, 1)]
        self.place = pg.TextItem("", "#b0b0b0", fill=SHADE)
        for text in (*self.letters, self.place):
            text.setParentItem(self)
        self.sigResized.connect(self._pin)

    def draw(self, column: Column, axis: int, view: View, colours: Array) -> None:
        self._column, self._axis, self._view = column, axis, view
        index = column.position(view.cursor_mm)
        across, up = self._others
        mirrored = view.radiological and across == 0
        self.anatomy.setImage(self._cut(column.anatomy.data), levels=view.levels)
        self.heat.setVisible(column.map is not None)
        if column.map:
            limits = view.scale.low, view.scale.high
            self.heat.setImage(self._cut(column.map.data), levels=limits, lut=colours)
        self.mask.setVisible(column.mask is not None)
        if column.mask is not None:
            self.mask.draw(self._cut(column.mask).astype(np.uint8), {1: MASK_COLOUR})
        self._draw_detail(column, index[axis])
        self._draw_outlines(column, index[axis])
        for line, line_axis in zip(self._lines, (across, up), strict=True):
            line.setValue(index[line_axis])
            line.setVisible(view.has_crosshair and not self._is_lightbox)

        side_letters = SIDE_LETTERS[across][::-1] if mirrored else SIDE_LETTERS[across]
        for item, letter in zip(self.letters, side_letters, strict=True):
            item.setText(letter)
        position_mm = view.cursor_mm[axis]
        caption = f"{'xyz'[axis]} = {position_mm:.0f}"
        if axis == 0 and abs(position_mm) > 0.5:
            caption += " (left)" if position_mm < 0 else " (right)"
        self.place.setText(caption)
        self.place.setVisible(not self._is_lightbox)

        spacing = column.anatomy.grid.spacing_mm[[across, up]]
        size = np.array(self.anatomy.image.shape, float)
        centre = (size - 1) / 2 + np.array(view.pan_mm)[[across, up]] / spacing
        self.invertX(mirrored)
        self.setAspectLocked(ratio=spacing[0] / spacing[1])
        self.setRange(QRectF(*(centre - size / view.zoom / 2), *(size / view.zoom)))

    def step(self, slices: int) -> None:
        if self._column:
            index = self._column.position(self._view.cursor_mm)
            index[self._axis] += slices / (1 if self._is_lightbox else self._column.fineness)
            self._change(cursor_mm=self._column.mni_mm(index))

    def zoom_by(self, factor: float) -> None:
        """Zoom about the cursor, which keeps its place on the screen."""
        view, column = self._view, self._column
        if column is None:
            return
        zoom = float(np.clip(view.zoom * factor, *ZOOM_LIMITS))
        pan = np.array(view.pan_mm)
        if not self._is_lightbox:
            grid = column.anatomy.grid
            centre = (np.array(grid.shape) - 1) / 2
            cursor = (column.index(view.cursor_mm) - centre) * grid.spacing_mm
            pan = cursor + (pan - cursor) * view.zoom / zoom
        self._change(zoom=zoom, pan_mm=tuple(pan))

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() == Button.LeftButton:
            event.accept()
            self._pick(self.mapSceneToView(event.scenePos()))
            if event.double() and not self._is_lightbox:
                self._change(is_filled=not self._view.is_filled)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        now, before = (self.mapSceneToView(p) for p in (event.scenePos(), event.lastScenePos()))
        if event.button() == Button.RightButton:
            moved = (event.scenePos() - event.lastScenePos()) / 400
            low, high = self._view.levels
            half = max((high - low) / 2 + moved.x(), 0.02)
            level = float(np.clip((low + high) / 2 + moved.y(), 0, 1.5))
            self._change(levels=(max(level - half, 0), min(level + half, 1.5)))
        elif event.button() == Button.MiddleButton or event.modifiers() & Key.ShiftModifier:
            pan, others = np.array(self._view.pan_mm), list(self._others)
            spacing = self._column.anatomy.grid.spacing_mm[others] if self._column else 0
            pan[others] -= np.array([now.x() - before.x(), now.y() - before.y()]) * spacing
            self._change(pan_mm=tuple(pan))
        else:
            self._pick(now)

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        if event.modifiers() & Key.ControlModifier:
            self.zoom_by(1.2 ** (event.delta() / 120))
        else:
            self.step(int(np.sign(event.delta())))

    @property
    def _others(self) -> tuple[int, ...]:
        return tuple(other for other in range(3) if other != self._axis)

    @property
    def _is_lightbox(self) -> bool:
        return self._view.layout == "lightbox"

    def _tiles(self) -> Array:
        """The slice index of each lightbox tile, evenly spaced from the cursor's slice."""
        assert self._column is not None
        count = self._column.anatomy.data.shape[self._axis]
        across, down = LIGHTBOX
        gap = max(round(count * np.ptp(LIGHTBOX_SPAN) / (across * down)), 1)
        first = round(count * LIGHTBOX_SPAN[0])
        first += (self._column.index(self._view.cursor_mm)[self._axis] - first) % gap
        tiles = np.minimum(first + gap * np.arange(across * down), count - 1)
        tiles = tiles.reshape(down, across)[::-1].T
        mirrored = self._view.radiological and self._axis != 0
        return tiles[::-1] if mirrored else tiles

    def _cut(self, data: Array) -> Array:
        return self._tiled(lambda at: data.take(round(at), self._axis))

    def _tiled(self, slice_at: Callable[[float], Array]) -> Array:
        assert self._column is not None
        if self._is_lightbox:
            return np.block([[slice_at(n) for n in row] for row in self._tiles()])
        return slice_at(self._column.position(self._view.cursor_mm)[self._axis])

    def _draw_detail(self, column: Column, at: float) -> None:
        view = self._view
        self.detail.setVisible(column.detail is not None)
        self.anatomy.setVisible(column.detail is None)
        if column.detail is None:
            return
        levels = np.multiply(view.levels, 255)
        if (
            wanted := (column.detail, self._axis, at, view.layout, view.radiological)
        ) != self._detailed:
            self._detailed = wanted
            self.detail.setImage(
                self._tiled(lambda n: column.detail_in(self._axis, n)), levels=levels
            )
            self.detail.setScale(1 / column.fineness)
            self.detail.setPos(*[-0.5 / column.fineness] * 2)
        self.detail.setLevels(levels)

    def _draw_outlines(self, column: Column, index: float) -> None:
        view, regions = self._view, column.regions
        self.outlines.setVisible(regions is not None and view.outlines != "none")
        if regions is None or view.outlines == "none":
            return
        colours = regions.colours(view.outlines, regions.on_maps[map_voxel(view.cursor_mm)])
        wanted = regions, colours, self._axis, index, view.layout, view.radiological
        if wanted != self._outlined:  # zooming, panning and the contrast leave them as they are
            self._outlined = wanted
            self.outlines.draw(self._tiled(lambda n: column.labels_in(self._axis, n)), colours)

    def _pick(self, point: QPointF) -> None:
        if column := self._column:
            index, others = column.position(self._view.cursor_mm), list(self._others)
            steps = 1 if self._is_lightbox else column.fineness
            index[others] = np.rint(np.multiply(point.toTuple(), steps)) / steps
            if self._is_lightbox:
                size = np.array(column.anatomy.data.shape)[others]
                in_lightbox = np.clip(index[others], 0, size * LIGHTBOX - 1).astype(int)
                tile, in_tile = np.divmod(in_lightbox, size)
                index[others] = in_tile
                index[self._axis] = self._tiles()[tuple(tile)]
            self._change(cursor_mm=column.mni_mm(index))

    def _change(self, **fields: object) -> None:
        self.changed.emit(fields | {"axis": self._axis})

    def _pin(self) -> None:
        for letter, x in zip(self.letters, (0, self.width()), strict=True):
            letter.setPos(x, self.height() / 2)
