"""A matplotlib figure of a result, in the theme's colours."""

from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QMouseEvent, QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from mcigui.core.errors import InputError
from mcigui.core.files import write_atomically
from mcigui.gui.widgets import ask_to_save, tell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcigui.results.result import Result

SMALL_HEIGHT, SMALL_POINTS = 104, 7.5


class ResultFigure(QWidget):
    """It is drawn only once it can be seen."""

    def __init__(self) -> None:
        super().__init__()
        self.figure: Figure | None = None
        self._result: Result | None = None
        self._is_drawn = True
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.addAction("Export…", self.export)

    def show_result(self, result: Result | None) -> None:
        self._result, self._is_drawn, self.figure = result, False, None
        if (item := self._layout.takeAt(0)) and (canvas := item.widget()):
            canvas.hide()
            canvas.deleteLater()
        if self.isVisible():
            self._draw()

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

    def showEvent(self, event: QShowEvent) -> None:
        if not self._is_drawn:
            self._draw()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.show_result(self._result)

    def _draw(self) -> None:
        self._is_drawn = True
        if self._result is None:
            return
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg

        self.figure = self._plot(self._result, self.palette().window().color().lightness() < 128)
        if self.figure:
            canvas = FigureCanvasQTAgg(self.figure)
            canvas.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            self._layout.addWidget(canvas)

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
        figure.set_size_inches(self.width() / figure.dpi, self.height() / figure.dpi)
        for axes in figure.axes:
            name = axes.get_title().partition("\n")[0].removeprefix("Lateral ").capitalize()
            axes.title.set(text=name, fontsize=SMALL_POINTS)
            axes.set(xlabel="", ylabel="")
            axes.locator_params(nbins=3)
            axes.tick_params(labelsize=SMALL_POINTS - 1, length=2, pad=1)
        return figure
