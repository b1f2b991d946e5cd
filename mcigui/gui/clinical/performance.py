"""The ROC curve, calibration, and a threshold with its confusion matrix."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSlider, QVBoxLayout, QWidget

from mcigui.gui.clinical.cell_view import CellView
from mcigui.gui.plots import COLOURS, PlotStyle
from mcigui.gui.widgets import SIDE_WIDTH, button, paragraph
from mcigui.models.clinical.card import ScoredPeople
from mcigui.stats.calibration import calibration_curve
from mcigui.stats.operating import Roc

STEPS = 1000


@dataclass(frozen=True)
class Curve:
    name: str
    scored: ScoredPeople
    classes: tuple[str, str]
    threshold: float | None
    """The model's threshold. `None` for a comparison, which keeps no model."""


class PerformancePage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._curves: list[Curve] = []
        self._roc: Roc | None = None
        self.choice, self.matrix, self.figures = QComboBox(), CellView(), paragraph()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(STEPS)
        self.slider.setPageStep(STEPS // 20)
        self.slider.setAccessibleName("Threshold")
        self.default = button(
            "Use the model's threshold",
            "restore",
            self._use_default,
            "The threshold that was chosen on the training data",
        )
        self.best = button(
            "Use the best threshold for these people",
            "target",
            self._use_best,
            "The highest balanced accuracy. It is chosen on these people, and so is optimistic.",
        )
        plots = pg.GraphicsLayoutWidget()
        PlotStyle(plots)
        self.roc = _square_plot(plots, "ROC curve", "1 - specificity", "sensitivity")
        self.calibration = _square_plot(
            plots, "Calibration", "mean score", "share that is positive"
        )
        self.curve = self.roc.plot(pen=pg.mkPen(COLOURS[0], width=2))
        self.marker = self.roc.plot(pen=None, symbolBrush=COLOURS[1], symbolPen=None)
        self.bins = self.calibration.plot(pen=COLOURS[0], symbolBrush=COLOURS[0], symbolPen=None)

        side = QWidget()
        side.setFixedWidth(SIDE_WIDTH - 30)
        column = QVBoxLayout(side)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.slider)
        column.addWidget(self.default)
        column.addWidget(self.best)
        self.matrix.setFixedHeight(5 * self.fontMetrics().height() + 12)
        column.addWidget(self.matrix)
        column.addWidget(self.figures)
        column.addStretch()
        layout = QVBoxLayout(self)
        layout.addWidget(self.choice)
        layout.addLayout(row := QHBoxLayout())
        row.addWidget(plots, 1)
        row.addWidget(side)
        self.choice.currentIndexChanged.connect(self._draw)
        self.slider.valueChanged.connect(
            lambda step: self._show_threshold(step / STEPS, "your choice")
        )

    def show_curves(self, curves: list[Curve], current: int = -1) -> None:
        self._curves = curves
        self.choice.clear()
        self.choice.addItems([curve.name for curve in curves])
        self.choice.setCurrentIndex(current % len(curves))

    def _draw(self, index: int) -> None:
        if index < 0:
            return
        curve = self._curves[index]
        self._roc = curve.scored.roc()
        corners = [(1 - point.specificity, point.sensitivity) for point in self._roc.points]
        self.curve.setData(np.array([*corners, (0, 0)]))
        scores, shares, counts = calibration_curve(
            np.array(curve.scored.positive), np.array(curve.scored.scores)
        )
        self.bins.setData(scores, shares, symbolSize=4 + 12 * np.sqrt(counts / counts.max()))
        self.default.setEnabled(curve.threshold is not None)
        self._use_default()

    def _use_default(self) -> None:
        if (threshold := self._curves[self.choice.currentIndex()].threshold) is None:
            self._show_threshold(0.5, "even odds")
        else:
            self._show_threshold(threshold, "the model's, from its training data")

    def _use_best(self) -> None:
        if self._roc:
            self._show_threshold(self._roc.best().threshold, "the best on these people: optimistic")

    def _show_threshold(self, threshold: float, origin: str) -> None:
        if not self._roc:
            return
        self.slider.blockSignals(True)  # or it would round the threshold to its own steps
        self.slider.setValue(round(threshold * STEPS))
        self.slider.blockSignals(False)
        point = self._roc.at(threshold)
        positive, negative = self._curves[self.choice.currentIndex()].classes
        self.marker.setData([1 - point.specificity], [point.sensitivity])
        rows = [
            (positive, point.true_positives, point.false_negatives),
            (negative, point.false_positives, point.true_negatives),
        ]
        headings = "actual", f"predicted {positive}", f"predicted {negative}"
        self.matrix.show_rows(headings, rows, ())
        self.matrix.verticalHeader().hide()
        self.figures.setText(
            f"Threshold {threshold:.3f}, {origin}\n\nSensitivity {point.sensitivity:.3f}\n"
            f"Specificity {point.specificity:.3f}\nBalanced accuracy {point.balanced_accuracy:.3f}"
        )


def _square_plot(plots: pg.GraphicsLayoutWidget, title: str, across: str, up: str) -> pg.PlotItem:
    plot = plots.addPlot(title=title, labels={"bottom": across, "left": up}, enableMenu=False)
    plot.setRange(xRange=(0, 1), yRange=(0, 1))
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    for side in ("bottom", "left"):
        plot.getAxis(side).enableAutoSIPrefix(False)
    plot.plot([0, 1], [0, 1], pen=pg.mkPen("gray", style=Qt.PenStyle.DotLine))
    return plot
