"""The change over a person's visits: small in the result panel, and large in a tab."""

from typing import TYPE_CHECKING

from mcigui.gui.result_figure import ResultFigure, SmallFigure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcigui.results.result import Result


class Trajectories(ResultFigure):
    """Every main region's."""

    DPI = 80  # so that three rows fit a laptop's screen

    def _plot(self, result: Result, dark: bool) -> Figure:
        from mcigui.morphometry.labels.table import MAIN_REGIONS
        from mcigui.report.trajectory import trajectory_figure

        return trajectory_figure(result, list(MAIN_REGIONS), dark=dark, columns=4)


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
            "A bar is a 95% interval. Normal and AD are published group means, not cut-offs."
        )

    def _plot(self, result: Result, dark: bool) -> Figure | None:
        from mcigui.report.rates import rates_figure

        return rates_figure(result, dark=dark)
