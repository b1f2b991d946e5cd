"""Live training curves."""

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from mcigui.gui.plots import COLOURS, PlotStyle
from mcigui.models.networks.training.schedule import Epoch


class Curves(pg.GraphicsLayoutWidget):
    """Loss and AUC by epoch, for each fold of the network that is being trained."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.loss = self.addPlot(0, 0, title="Validation and (dotted) training loss")
        self.auc = self.addPlot(0, 1, title="Validation AUC")
        self.auc.setYRange(0, 1)
        self.auc.addLegend(offset=(-10, -10))
        for plot in (self.loss, self.auc):
            plot.setLabel("bottom", "epoch")
            plot.setMenuEnabled(False)
            plot.showGrid(y=True, alpha=0.2)
        PlotStyle(self)
        self.folds: dict[str, list[Epoch]] = {}

    def reset(self) -> None:
        self.folds = {}
        self._draw()

    def show_fold(self, name: str, history: list[Epoch]) -> None:
        """`name` is "fold 2" or, in a study, "sequential_twin, fold 2"."""
        network = name.rpartition(", ")[0]
        self.folds = {
            fold: epochs
            for fold, epochs in self.folds.items()
            if fold.rpartition(", ")[0] == network
        }
        self.folds[name] = history
        self._draw()

    def _draw(self) -> None:
        self.loss.clear()
        self.auc.clear()
        for number, (name, history) in enumerate(self.folds.items()):
            epochs = [e.number for e in history]
            colour = COLOURS[number % len(COLOURS)]
            dots = {"pen": colour, "symbolBrush": colour, "symbolPen": None, "symbolSize": 4}
            dotted = pg.mkPen(colour, style=Qt.PenStyle.DotLine)
            self.loss.plot(epochs, [e.loss for e in history], pen=dotted)
            self.loss.plot(epochs, [e.validation_loss for e in history], **dots)
            self.auc.plot(epochs, [e.validation_auc for e in history], name=name, **dots)
