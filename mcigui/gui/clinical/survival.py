"""A survival model's risk groups and hazard ratios, and one person's curve."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QWidget

from mcigui.gui.clinical.cell_view import CellView
from mcigui.gui.plots import COLOURS, PlotStyle
from mcigui.models.survival.card import RATIO_HEADINGS, RISK_GROUPS, SurvivalModel
from mcigui.results.survival import RiskCurve

GROUP_COLOURS = dict(zip(RISK_GROUPS, (COLOURS[0], COLOURS[5], COLOURS[1]), strict=True))
BAND = f"{COLOURS[0]}50"


class RiskPlot(pg.PlotWidget):
    """Percentages over the years."""

    def __init__(self, meaning: str) -> None:
        super().__init__(enableMenu=False)
        self.setLabel("bottom", "years")
        self.setLabel("left", meaning)
        self.setMouseEnabled(False, False)
        self.getPlotItem().hideButtons()
        self.getPlotItem().showGrid(y=True, alpha=0.2)
        self.setYRange(0, 100)
        PlotStyle(self)

    def add_steps(
        self, months: list[float], shares: list[float], **style: object
    ) -> pg.PlotDataItem:
        years, percent = np.append(0, months[: len(shares)]) / 12, 100 * np.append(0, shares)
        return self.getPlotItem().plot(np.repeat(years, 2)[1:], np.repeat(percent, 2)[:-1], **style)

    def begin(self, horizon_years: float) -> None:
        self.getPlotItem().clear()
        self.addItem(
            pg.InfiniteLine(horizon_years, pen=pg.mkPen("gray", style=Qt.PenStyle.DotLine))
        )

    def show_curve(self, curve: RiskCurve) -> None:
        self.begin(curve.horizon_years)
        low, high = (self.add_steps(curve.months, end, pen=BAND) for end in (curve.low, curve.high))
        self.addItem(pg.FillBetweenItem(low, high, BAND))
        self.add_steps(curve.months, curve.risk, pen=pg.mkPen(COLOURS[0], width=2))


class SurvivalPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.groups, self.ratios = RiskPlot("converted (%)"), CellView()
        self.groups.getPlotItem().addLegend(offset=(10, 10))
        self.ratios.verticalHeader().hide()
        layout = QHBoxLayout(self)
        layout.addWidget(self.groups, 2)
        layout.addWidget(self.ratios, 3)

    def show_model(self, model: SurvivalModel) -> None:
        self.groups.begin(model.horizon_years)
        self.groups.getPlotItem().setTitle("By predicted risk, in thirds (cross-validated)")
        for group in reversed(model.groups):
            pen, name = (
                pg.mkPen(GROUP_COLOURS[group.name], width=2),
                f"{group.name} ({group.people})",
            )
            self.groups.add_steps(model.hazards.months, group.observed, pen=pen, name=name)
        self.ratios.show_rows(RATIO_HEADINGS, model.ratio_cells(), ())
