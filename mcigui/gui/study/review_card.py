"""One subject's card in Review: each visit's picture with its artefact figures, and the change."""

import math
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate

from mcigui.core.errors import InputError
from mcigui.core.findings import STATUS_COLOURS
from mcigui.core.options import TIMEPOINTS, VISIT_WORDS
from mcigui.gui.background import in_background
from mcigui.gui.study.listing import Index, Listing
from mcigui.morphometry.measured import REGIONS
from mcigui.preprocess.artefacts import ARTEFACT_WORDS
from mcigui.results.batch_rows import ResultRow
from mcigui.results.visit_quality import VisitQuality

PICTURE, CAPTION, MARGIN = QSize(584, 452), 24, 8
MAX_ACROSS = 3  # narrower pictures would not show the hippocampi's outlines
MIN_PICTURE_WIDTH, MAX_CHANGES_KEPT = 440, 30
CHANGE_SHAPE = 252 / 1128  # the height of `map_picture` over its width
TEXT_LINES = 4  # a visit's name, and its figures or why it is left out
COLOURS = {"accepted": STATUS_COLOURS["ok"], "rejected": STATUS_COLOURS["failed"], "": "#454a52"}
LEFT_OUT_COLOUR = "#ffb454"
WRAPPED = Qt.TextFlag.TextWordWrap


class Cards(QStyledItemDelegate):
    """A card is as large as the sheet can show whole. Only the pictures on the screen are read."""

    def __init__(self, model: Listing, sheet: QListView) -> None:
        super().__init__(sheet)
        self._model, self._sheet, self._folder = model, sheet, Path()
        self._changes: dict[str, QPixmap] = {}

    def show_study(self, folder: Path) -> None:
        self._folder, self._changes = folder, {}

    def sizeHint(self, option: Any, index: Index) -> QSize:
        row = self._model.shown[index.row()]
        across, cell = self._grid(row, option)
        lines = math.ceil(len(row.quality) / across)
        pictures = lines * cell.height() + _change_height(row, across * cell.width())
        return QSize(self._room().width(), CAPTION + (pictures or _text_height(option)))

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        row, box = self._model.shown[index.row()], option.rect
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillRect(box, Qt.GlobalColor.black)
        across, cell = self._grid(row, option)
        left, width = (box.width() - across * cell.width()) // 2, across * cell.width()
        for n, visit in enumerate(row.quality):
            line, column = divmod(n, across)
            place = QRect(box.topLeft(), cell)
            place.translate(left + column * cell.width(), CAPTION + line * cell.height())
            self._paint_visit(painter, place, row, visit, _text_height(option))
        if height := _change_height(row, width):
            place = QRect(box.left() + left, box.bottom() - height, width, height)
            painter.drawPixmap(place, self._change_picture(row))
        painter.setPen(Qt.GlobalColor.white)
        if not row.quality:
            painter.drawText(
                box.adjusted(MARGIN, CAPTION + MARGIN, -MARGIN, 0), WRAPPED, row.reasons
            )
        strip = QRect(box.left(), box.top(), box.width(), CAPTION)
        painter.fillRect(strip, QColor(COLOURS[row.verdict]))
        painter.drawText(
            strip.adjusted(MARGIN, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, caption(row)
        )
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(option.palette.highlight(), 4))
            painter.drawRect(box.adjusted(2, 2, -2, -2))
        painter.restore()

    def _grid(self, row: ResultRow, option: Any) -> tuple[int, QSize]:
        """How many visits go across, and the size of each one's picture with its text."""
        across, room = min(max(len(row.quality), 1), MAX_ACROSS), self._room()
        shape = PICTURE.height() / PICTURE.width()
        tallest = (room.height() - CAPTION - _text_height(option)) / (
            shape + _has_change(row) * across * CHANGE_SHAPE
        )
        width = int(min(room.width() / across, max(tallest, MIN_PICTURE_WIDTH)))
        return across, QSize(width, int(width * shape) + _text_height(option))

    def _room(self) -> QSize:
        """With the scroll bar, so that its coming and going moves nothing."""
        bar, gaps = self._sheet.verticalScrollBar().sizeHint().width(), 2 * self._sheet.spacing()
        return self._sheet.maximumViewportSize() - QSize(bar + gaps + 1, gaps)

    def _change_picture(self, row: ResultRow) -> QPixmap:
        """Empty until it has been drawn."""
        if row.folder not in self._changes:
            if len(self._changes) > MAX_CHANGES_KEPT:
                del self._changes[next(iter(self._changes))]
            picture = self._changes[row.folder] = QPixmap()

            def show(png: bytes) -> None:
                picture.loadFromData(png)
                self._sheet.viewport().update()

            in_background(self, partial(_draw_change, self._folder / row.folder), show)
        return self._changes[row.folder]

    def _paint_visit(
        self, painter: QPainter, place: QRect, row: ResultRow, visit: VisitQuality, text_height: int
    ) -> None:
        picture = QPixmap(self._folder / row.folder / f"{visit.name}_qc.png")  # Qt caches it
        frame = place.adjusted(MARGIN // 2, text_height, -MARGIN // 2, 0)
        size = picture.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio)
        painter.drawPixmap(QRect(frame.topLeft(), size), picture)
        painter.setPen(QColor(LEFT_OUT_COLOUR if visit.left_out else "white"))
        text = place.adjusted(MARGIN, MARGIN // 2, -MARGIN, 0)
        if not picture.isNull():
            text.setBottom(frame.top())
        painter.drawText(text, WRAPPED, visit_text(visit, is_series=len(row.quality) > 2))


def caption(row: ResultRow) -> str:
    doubt = "labels are probably wrong" if row.has_doubtful_labels else ""
    count = f"{row.visits} of {len(row.quality)} visits used" if row.visits_left_out else ""
    fit = f"fit {row.alignment:.3f}" if row.alignment else ""
    is_partial = any(row.change.get(f"{region}_change_percent") is None for region in REGIONS)
    blank = "the map is blank where change is withheld" if is_partial and _has_change(row) else ""
    parts = row.subject, row.status, doubt, count, blank, fit, row.verdict
    return "   ·   ".join(filter(None, parts))


def visit_text(visit: VisitQuality, *, is_series: bool) -> str:
    title = [VISIT_WORDS[visit.name]]
    if visit.months:
        title.append(f"{visit.months:.1f} months")
    if is_series and visit.name in TIMEPOINTS:
        title.append("scored")
    if visit.left_out:
        title.append(f"left out: {visit.left_out}")
    # Lines break between the figures, and not within one.
    figures = (
        f"{ARTEFACT_WORDS[name]} {value:.2g}".replace(" ", "\N{NO-BREAK SPACE}")
        for name, value in visit.artefacts.items()
    )
    return f"{', '.join(title)}\n{'   '.join(figures)}"


def _has_change(row: ResultRow) -> bool:
    return row.change.get("brain_change_percent") is not None


def _change_height(row: ResultRow, width: int) -> int:
    return int(_has_change(row) * width * CHANGE_SHAPE)


def _draw_change(folder: Path) -> bytes:
    """Nothing, if the result's files are gone."""
    from mcigui.report.maps import CHANGE, map_picture
    from mcigui.results.loading import load_result
    from mcigui.results.withheld import shown_change

    try:
        result = load_result(folder)
    except InputError:
        return b""
    brain, change = result.visits["baseline"].aligned, shown_change(result)[0]
    return map_picture(brain, change, CHANGE) if brain and change else b""


def _text_height(option: Any) -> int:
    return int(TEXT_LINES * option.fontMetrics.lineSpacing()) + MARGIN
