"""What every live plot shares: the theme's colours, and a menu to export it."""

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QMenu

from mcigui.core.errors import InputError
from mcigui.core.files import write_atomically
from mcigui.gui.widgets import ask_to_save, tell

# Each can be seen on white and on the dark theme's grey.
COLOURS = ("#2f8fd8", "#e8772e", "#2fa86f", "#d466a8", "#9a7fe0", "#c9a312")
EXPORT_SCALE = 3


class PlotStyle(QObject):
    def __init__(self, plots: pg.GraphicsView) -> None:
        super().__init__(plots)
        self._plots = plots
        plots.installEventFilter(self)
        plots.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        plots.customContextMenuRequested.connect(self._offer_export)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.Show):
            self._recolour()
        return False

    def export(self) -> None:
        if not (path := ask_to_save(self._plots, "plot", "SVG (*.svg);;Picture (*.png)")):
            return
        try:
            if path.suffix.casefold() == ".svg":
                write_atomically(path, self._as_svg())
            else:
                from mcigui.gui.view.figure import drawn, save_figure

                save_figure(drawn(self._plots, EXPORT_SCALE), path)
        except InputError as error:
            tell(self._plots, str(error))

    def _as_svg(self) -> bytes:
        """By Qt, since pyqtgraph's own exporter cannot read the paths that Qt 6 writes."""
        drawing, buffer = QSvgGenerator(), QBuffer()
        drawing.setOutputDevice(buffer)
        drawing.setResolution(self._plots.logicalDpiX())
        drawing.setSize(self._plots.size())
        drawing.setViewBox(self._plots.rect())
        with QPainter(drawing) as painter:
            self._plots.render(painter)
        return bytes(buffer.data().data())

    def _recolour(self) -> None:
        palette = self._plots.palette()
        ink = palette.text().color()
        self._plots.setBackground(palette.base().color())
        for item in self._plots.scene().items():
            if isinstance(item, pg.AxisItem):
                item.setPen(ink)
                item.setTextPen(ink)
            elif isinstance(item, pg.LegendItem):
                item.setLabelTextColor(ink)
            elif isinstance(item, pg.LabelItem):
                item.setText(item.text, color=ink)

    def _offer_export(self, at: QPoint) -> None:
        menu = QMenu(self._plots)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Export…", self.export)
        menu.popup(self._plots.mapToGlobal(at))
