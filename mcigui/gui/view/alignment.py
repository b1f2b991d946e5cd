"""Each visit's labels, mask and template outline, for checking by eye."""

import math

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap, QShowEvent
from PySide6.QtWidgets import QFrame, QGraphicsPixmapItem, QScrollArea

from mcigui.gui.view.scene import visit_title
from mcigui.results.result import Result

VISITS_ACROSS, MIN_ROW_HEIGHT = 2, 420


class Alignment(QScrollArea):
    """Two visits fill it, and further ones lie below them."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.pictures = pg.GraphicsLayoutWidget()
        self.setWidget(self.pictures)
        self._unshown: Result | None = None

    def show_result(self, result: Result) -> None:
        """The pictures are read only once they can be seen."""
        self.pictures.clear()
        self._unshown = result
        if self.isVisible():
            self._lay_out()

    def showEvent(self, event: QShowEvent) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        result, self._unshown = self._unshown, None
        if result is None:
            return
        shown = [(visit, part) for visit, part in result.visits.items() if part.picture_png]
        for number, (visit, part) in enumerate(shown):
            row, column = divmod(number, VISITS_ACROSS)
            pixmap = QPixmap()
            pixmap.loadFromData(part.picture_png)
            picture = QGraphicsPixmapItem(pixmap)
            picture.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
            self.pictures.addLabel(visit_title(result, visit), 2 * row, column, color="#e0e0e0")
            box = self.pictures.addViewBox(
                2 * row + 1, column, lockAspect=True, invertY=True, enableMenu=False
            )
            box.setDefaultPadding(0)
            box.addItem(picture)
            self.pictures.ci.layout.setColumnPreferredWidth(column, 300)  # over any title's
        rows = math.ceil(len(shown) / VISITS_ACROSS)
        self.pictures.setMinimumHeight(rows * MIN_ROW_HEIGHT if rows > 1 else 0)
