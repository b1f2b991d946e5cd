"""A bar for each predictor."""

from collections.abc import Mapping

import pyqtgraph as pg

from mcigui.gui.plots import COLOURS, PlotStyle

MAX_BARS = 20
NAME_LENGTH = 32


class Bars(pg.PlotWidget):
    def __init__(self, meaning: str) -> None:
        super().__init__(enableMenu=False)
        self.sizes: dict[str, float] = {}
        self.setLabel("bottom", meaning)
        self.getAxis("bottom").enableAutoSIPrefix(False)
        self.setMouseEnabled(False, False)
        self.getPlotItem().hideButtons()
        self.getPlotItem().invertY(True)
        PlotStyle(self)
        self.show_sizes({})

    def show_sizes(self, sizes: Mapping[str, float]) -> None:
        """The largest come first. Those past `MAX_BARS` are summed, so the whole adds up."""
        self.sizes = dict(list(sizes.items())[:MAX_BARS])
        if rest := list(sizes.values())[MAX_BARS:]:
            self.sizes[f"the other {len(rest)}"] = sum(rest)
        names = [n if len(n) <= NAME_LENGTH else f"{n[:15]}…{n[-16:]}" for n in self.sizes]
        axis = self.getAxis("left")
        axis.setTicks([list(enumerate(names))])
        axis.setWidth(max(map(self.fontMetrics().horizontalAdvance, names), default=0) + 16)
        self.getPlotItem().clear()
        if widths := list(self.sizes.values()):
            colours = [COLOURS[width > 0] for width in widths]
            places = list(range(len(widths)))
            self.addItem(pg.BarGraphItem(x0=0, y=places, height=0.7, width=widths, brushes=colours))
            self.setYRange(-0.6, len(widths) - 0.4, padding=0)
