"""A person's main regions over their visits, with the intervals and the fitted line."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mcigui.core.options import VISIT_WORDS
from mcigui.morphometry.labels.table import MAIN_REGIONS
from mcigui.morphometry.measured import percent_text
from mcigui.report.centiles import BACKGROUND, BAND, DEFAULT_REGIONS, INK, PANEL_INCHES, PERSON
from mcigui.results.result import Result
from mcigui.results.trajectory import Trajectory


def trajectory_figure(
    result: Result,
    regions: Sequence[str] = DEFAULT_REGIONS,
    *,
    dark: bool = False,
    columns: int = 3,
) -> Figure:
    """A panel for each region that two visits have. If there is none, the figure says so."""
    trajectories = list(filter(None, map(result.trajectory, regions)))
    columns = max(min(columns, len(trajectories)), 1)
    rows = max(math.ceil(len(trajectories) / columns), 1)
    size = PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows + 0.5
    figure = Figure(size, layout="constrained", facecolor=BACKGROUND[dark])
    if not trajectories:
        reason = "No change was measured between two visits."
        figure.text(0.5, 0.5, reason, color=INK[dark], ha="center", va="center", wrap=True)
        return figure
    for number, trajectory in enumerate(trajectories, start=1):
        draw_course(
            figure.add_subplot(rows, columns, number), trajectory, list(result.visits), dark
        )
    caption = "Bars: the 95% interval of each change."
    if any(trajectory.line for trajectory in trajectories):
        caption += " Line: the rate fitted over all visits."
    figure.supxlabel(caption, color=INK[dark], fontsize="small", wrap=True)
    return figure


def draw_course(axes: Axes, trajectory: Trajectory, names: list[str], dark: bool) -> None:
    """Over months or, where fewer than two visits have a time, over the visits' numbers."""
    placed = [(point.months, point) for point in trajectory.points if point.months is not None]
    has_times = len(placed) > 1
    if not has_times:
        placed = [(names.index(point.visit) + 1, point) for point in trajectory.points]
    changes = [point.change for _, point in placed]
    axes.axhline(0, color=INK[dark], linewidth=0.5, alpha=0.4)
    if trajectory.line:
        axes.plot(*zip(*trajectory.line, strict=True), color=BAND[dark])
    axes.errorbar(
        [place for place, _ in placed],
        [change.percent for change in changes],
        [[c.percent - c.low for c in changes], [c.high - c.percent for c in changes]],
        fmt="o",
        color=PERSON[dark],
        capsize=3,
    )
    title = MAIN_REGIONS.get(trajectory.region, trajectory.region.replace("_", " ").capitalize())
    if rate := trajectory.rate:
        title += f"\n{percent_text(rate.percent, rate.low, rate.high)} a year"
    axes.set_title(title, color=INK[dark], fontsize="medium")
    axes.set_xlabel("Months" if has_times else "Visit", color=INK[dark])
    axes.set_ylabel(f"% from {VISIT_WORDS[trajectory.reference].lower()}", color=INK[dark])
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 1.2, 2.4, 3, 6, 10], integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.margins(x=0.06, y=0.08)
    axes.set_facecolor(BACKGROUND[dark])
    axes.tick_params(colors=INK[dark])
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(INK[dark])
