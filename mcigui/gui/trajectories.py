"""The change over a person's visits: small in the result panel, and large in a tab."""

from typing import TYPE_CHECKING

from mcigui.gui.result_figure import ResultFigure, SmallFigure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcigui.results.result import Result

RATE_HEIGHT = 48


class Trajectories(ResultFigure):
    """Every main region's."""

    def _plot(self, result: Result, dark: bool) -> Figure:
        from mcigui.morphometry.labels.table import MAIN_REGIONS
        from mcigui.report.trajectory import trajectory_figure

        figure = trajectory_figure(result, list(MAIN_REGIONS), dark=dark, columns=4)
        figure.set_dpi(80)  # so that three rows fit a laptop's screen
        return figure


class SmallTrajectories(SmallFigure):
    """Those of the hippocampi, ventricles and brain."""

    def __init__(self) -> None:
        super().__init__("Change in % by month, with its 95% interval and the fitted rate.")

    def _plot(self, result: Result, dark: bool) -> Figure:
        from mcigui.report.trajectory import trajectory_figure

        figure = self._shrunk(trajectory_figure(result, dark=dark))
        for axes in figure.axes:
            for line in axes.lines:
                line.set_markersize(3)
        return figure


class SmallRates(ResultFigure):
    """The yearly rates against the published ones."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip(
            "With 95% intervals. Normal and AD are published group means, not cut-offs."
        )

    def _plot(self, result: Result, dark: bool) -> Figure | None:
        from mcigui.report.rates import rates_figure

        if figure := rates_figure(result, dark=dark):
            self.setFixedHeight(RATE_HEIGHT * len(figure.axes))
            figure.set_size_inches(self.width() / figure.dpi, self.height() / figure.dpi)
        return figure
