"""A matplotlib figure of a result, in the theme's colours."""

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from mcigui.core.errors import InputError
from mcigui.core.files import write_atomically
from mcigui.gui.background import in_background
from mcigui.gui.widgets import ask_to_save, tell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcigui.results.result import Result

type _Drawn = tuple[Figure | None, QImage]
# Matplotlib's thread would halve the speed of a new result's slices and 3D view, so they go first.
HEAD_START_MS = 350
SMALL_HEIGHT, SMALL_POINTS = 104, 7.5


class ResultFigure(QWidget):
    """It is drawn only once it can be seen, and in the background."""

    DPI = 100

    def __init__(self) -> None:
        super().__init__()
        self.figure: Figure | None = None
        """What is on show."""
        self._result: Result | None = None
        self._picture, self._drawing = QImage(), Future[_Drawn]()
        self._asked: tuple[object, ...] = ()
        self._waiting = QTimer(self, singleShot=True, interval=HEAD_START_MS)
        self._waiting.timeout.connect(self.update)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.addAction("Export…", self.export)

    def show_result(self, result: Result | None) -> None:
        self._drawing.cancel()
        self._result, self.figure, self._picture, self._asked = result, None, QImage(), ()
        self._waiting.start()
        self.update()

    def export(self) -> None:
        """On white, whatever the theme."""
        from mcigui.report.vector import figure_files

        result, kinds = self._result, "PDF (*.pdf);;SVG (*.svg);;Picture (*.png)"
        if result and self.figure and (path := ask_to_save(self, "plot", kinds)):
            files = figure_files(lambda: cast("Figure", self._plot(result, dark=False)))
            try:
                write_atomically(path, files[path.suffix.casefold().removeprefix(".")])
            except InputError as error:
                tell(self, str(error))

    def paintEvent(self, event: QPaintEvent) -> None:
        dark, ratio = self.palette().window().color().lightness() < 128, self.devicePixelRatio()
        wanted = self._result, self.size(), dark, ratio
        if self._result and wanted != self._asked and not self._waiting.isActive():
            self._drawing.cancel()
            self._asked = wanted
            work = partial(self._draw, self._result, self.size(), dark, ratio)
            self._drawing = in_background(self, work, partial(self._show, wanted))
        with QPainter(self) as painter:
            painter.drawImage(self.rect(), self._picture)

    def _draw(self, result: Result, size: QSize, dark: bool, ratio: float) -> _Drawn:
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        if not (figure := self._plot(result, dark)):
            return None, QImage()
        figure.set_size_inches(size.width() / self.DPI, size.height() / self.DPI)
        figure.set_dpi(self.DPI * ratio)
        pixels, (width, height) = FigureCanvasAgg(figure).print_to_buffer()
        return figure, QImage(pixels, width, height, QImage.Format.Format_RGBA8888).copy()

    def _show(self, wanted: tuple[object, ...], drawn: _Drawn) -> None:
        if wanted is self._asked:
            self.figure, self._picture = drawn
            self.update()

    def _plot(self, result: Result, dark: bool) -> Figure | None:
        raise NotImplementedError


class SmallFigure(ResultFigure):
    """A row of plots in the result panel, without what the tables beside it say."""

    clicked = Signal()

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.setFixedHeight(SMALL_HEIGHT)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip(f"{tip} Click for every region.")

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit()

    def _shrunk(self, figure: Figure) -> Figure:
        figure.supxlabel("")
        figure.set_figheight(SMALL_HEIGHT / self.DPI)
        for axes in figure.axes:
            name = axes.get_title().partition("\n")[0].removeprefix("Lateral ").capitalize()
            axes.title.set(text=name, fontsize=SMALL_POINTS)
            axes.set(xlabel="", ylabel="")
            axes.locator_params(nbins=3)
            axes.tick_params(labelsize=SMALL_POINTS - 1, length=2, pad=1)
        return figure
