"""One subject's card in Review: each visit's picture, with its artefact figures."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QStyle, QStyledItemDelegate

from mcigui.core.options import TIMEPOINTS, VISIT_WORDS
from mcigui.gui.study.listing import Index, Listing
from mcigui.gui.widgets import STATUS_COLOURS
from mcigui.preprocess.artefacts import ARTEFACT_WORDS
from mcigui.results.batch_rows import ResultRow
from mcigui.results.visit_quality import VisitQuality

PICTURE, CAPTION, MARGIN = QSize(584, 452), 24, 8
MAX_ACROSS = 3  # narrower pictures would not show the hippocampi's outlines
TEXT_LINES = 5  # a visit's name, and its figures or why it is left out
COLOURS = {"accepted": STATUS_COLOURS["ok"], "rejected": STATUS_COLOURS["failed"], "": "#454a52"}
LEFT_OUT_COLOUR = "#ffb454"
WRAPPED = Qt.TextFlag.TextWordWrap


class Cards(QStyledItemDelegate):
    """Only the pictures on the screen are ever read."""

    def __init__(self, model: Listing, parent: QObject) -> None:
        super().__init__(parent)
        self._model, self._folder, self._width = model, Path(), PICTURE.width()

    def show_study(self, folder: Path, rows: Sequence[ResultRow]) -> None:
        has_pairs = any(len(row.quality) > 1 for row in rows)
        self._folder, self._width = folder, PICTURE.width() * (2 if has_pairs else 1)

    def sizeHint(self, option: Any, index: Index) -> QSize:
        row = self._model.shown[index.row()]
        across, cell = self._grid(row, option)
        lines = math.ceil(len(row.quality) / across)
        return QSize(self._width, CAPTION + (lines * cell.height() or _text_height(option)))

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        row, box = self._model.shown[index.row()], option.rect
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillRect(box, Qt.GlobalColor.black)
        across, cell = self._grid(row, option)
        for n, visit in enumerate(row.quality):
            line, column = divmod(n, across)
            place = QRect(box.topLeft(), cell)
            place.translate(column * cell.width(), CAPTION + line * cell.height())
            self._paint_visit(painter, place, row, visit, _text_height(option))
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
        across = MAX_ACROSS if len(row.quality) > 2 else self._width // PICTURE.width()
        width = self._width // across
        height = width * PICTURE.height() // PICTURE.width()
        return across, QSize(width, height + _text_height(option))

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
    return "   ·   ".join(filter(None, (row.subject, row.status, doubt, count, fit, row.verdict)))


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


def _text_height(option: Any) -> int:
    return int(TEXT_LINES * option.fontMetrics.lineSpacing()) + MARGIN
