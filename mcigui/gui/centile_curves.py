"""The person on the centile curves: small in the result panel, and large in a tab."""

from typing import TYPE_CHECKING

from mcigui.gui.result_figure import ResultFigure, SmallFigure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcigui.results.result import Result


class CentileCurves(ResultFigure):
    """Every main region's."""

    DPI = 80  # so that three rows fit a laptop's screen

    def _plot(self, result: Result, dark: bool) -> Figure | None:
        from mcigui.morphometry.labels.table import MAIN_REGIONS
        from mcigui.report.person_curves import person_curves

        return person_curves(result, list(MAIN_REGIONS), dark=dark, columns=4)


class SmallCentileCurves(SmallFigure):
    """Those of the hippocampi, ventricles and brain."""

    def __init__(self) -> None:
        super().__init__("Volume in ml by age, with the 5th to 95th centile.")

    def _plot(self, result: Result, dark: bool) -> Figure | None:
        from mcigui.report.person_curves import person_curves

        figure = person_curves(result, dark=dark)
        return self._shrunk(figure) if figure else None
