"""A result's plots, for a paper or a slide."""

from typing import TYPE_CHECKING, Literal, get_args

from mcigui.core.errors import InputError
from mcigui.morphometry.labels.table import MAIN_REGIONS
from mcigui.report.person_curves import person_curves
from mcigui.report.rates import rates_figure
from mcigui.report.trajectory import trajectory_figure
from mcigui.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Plot = Literal["centiles", "rates", "trajectory"]


def plot_result(result: Result, plot: Plot) -> "Figure":
    """Draw one of the plots that the window shows of a result.

    Parameters
    ----------
    result : Result
    plot : {"centiles", "rates", "trajectory"}
        The volumes on their centile curves, the yearly rates against the published ones, or the
        change at each visit.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    InputError
        If the result has nothing for this plot.

    Examples
    --------
    >>> mcigui.plot_result(mcigui.load_result("s01"), "rates").savefig("rates.pdf")
    """
    if plot not in get_args(Plot):
        raise InputError(f"The plot must be centiles, rates or trajectory, not '{plot}'.")
    regions = list(MAIN_REGIONS)
    if plot == "centiles":
        figure, needed = person_curves(result, regions, columns=4), "the age and the sex"
    elif plot == "rates":
        figure, needed = rates_figure(result), "a change over a known time"
    else:
        has_course = any(map(result.trajectory, regions))
        figure = trajectory_figure(result, regions, columns=4) if has_course else None
        needed = "a change between two visits"
    if figure is None:
        raise InputError(f"This result has no {plot} to plot, which would need {needed}.")
    return figure
