"""An analysis's figures, at a journal's width, as vector files whose text stays text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from textwrap import wrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from mcigui.core.progress import Progress
from mcigui.report.group_map_figure import maps_figure
from mcigui.report.vector import WIDTH_INCHES, colour_of, figure_files
from mcigui.results.analysis import (
    SIGNIFICANT,
    UNITS,
    Analysis,
    Comparisons,
    Variable,
    region_words,
)
from mcigui.stats.comparison import Comparison, Visits

COLUMNS = 3
MARKERS = "osD^v"
MAX_LINES = 100  # for each group; more would hide each other
MEASURE_WORDS = {"volume": "Volume at baseline", "rate": "Yearly rate"}


@dataclass(frozen=True, eq=False)
class Plotted:
    by: Variable
    visits: Visits
    regions: Sequence[str]
    comparisons: Comparisons


def draw_figures(
    analysis: Analysis, plotted: Plotted, progress: Progress
) -> dict[str, dict[str, bytes]]:
    """By name, each figure's PDF, SVG and PNG."""
    drawings: dict[str, Callable[[], Figure]] = {"forest": partial(_forest, analysis)}
    for measure in dict.fromkeys(analysis.effects.dropna(subset="p")["measure"]):
        drawings[f"{measure}s"] = partial(_groups, analysis, plotted, measure)
    if "rates" in drawings:
        drawings["trajectories"] = partial(_trajectories, analysis, plotted)
    for kind in dict.fromkeys(made.kind for made in analysis.maps):
        drawings[f"{kind}_maps"] = partial(maps_figure, analysis, kind, WIDTH_INCHES)
    files: dict[str, dict[str, bytes]] = {}
    for number, (name, draw) in enumerate(drawings.items()):
        progress("Drawing", number / len(drawings))
        files[name] = figure_files(draw)
    return files


def _forest(analysis: Analysis) -> Figure:
    effects = analysis.main_effects().dropna(subset="p")
    if effects.empty:
        effects = analysis.effects.dropna(subset="p")
    regions, measures = (list(dict.fromkeys(effects[name])) for name in ("region", "measure"))
    groups = analysis.groups[1:] or [analysis.by]
    height = 1.2 + len(regions) * (0.12 + 0.09 * len(groups))
    figure = Figure((WIDTH_INCHES, height), layout="constrained")
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    for axes, measure in zip(panels, measures, strict=True):
        axes.axvline(0, color="0.6", linewidth=0.8)
        for row in effects[effects["measure"] == measure].to_dict("records"):
            number, size = groups.index(row["group"]), row["effect_size"]
            y = regions.index(row["region"]) + 0.7 * ((number + 0.5) / len(groups) - 0.5)
            ends = np.array([row["low"], row["high"]]) * size / (row["estimate"] or np.inf)
            colour = colour_of(number + 1)
            axes.plot(ends, [y, y], color=colour, linewidth=1.2)
            face = colour if row["q"] < SIGNIFICANT else "white"
            axes.plot(size, y, MARKERS[number % 5], color=colour, mfc=face, markersize=4.5)
        what = f"Difference from {analysis.groups[0]}" if analysis.groups else "Effect of one SD"
        axes.set(title=MEASURE_WORDS[measure], xlabel=f"{what}, in SDs (95% interval)")
    panels[0].set_yticks(range(len(regions)), map(region_words, regions))
    panels[0].set_ylim(len(regions) - 0.4, -0.6)
    keys = [
        Line2D([], [], color=colour_of(n + 1), marker=MARKERS[n % 5], markersize=4.5)
        for n in range(len(groups))
    ]
    keys.append(Line2D([], [], color="0.3", marker="o", mfc="white", linestyle=""))
    names = [*groups, f"q of {SIGNIFICANT} or more"]
    figure.legend(keys, names, loc="outside lower center", ncols=min(len(keys), 4))
    return figure


def _panels(plotted: Plotted, measure: str) -> tuple[Figure, list[tuple[Axes, Comparison]]]:
    """One for each region. One that has no model says why."""
    count = len(plotted.regions)
    columns = min(count, COLUMNS)
    rows = -(-count // columns)
    size = WIDTH_INCHES * max(columns, 1.5) / COLUMNS, 0.5 + 2.3 * rows
    figure, panels = Figure(size, layout="constrained"), []
    for number, region in enumerate(plotted.regions, 1):
        axes = figure.add_subplot(rows, columns, number, title=region_words(region))
        if (found := plotted.comparisons[measure, region]).effects:
            panels.append((axes, found))
        else:
            axes.text(0.5, 0.5, "\n".join(wrap(f"No figure: {found.note}.", 28)), ha="center")
            axes.set_axis_off()
    return figure, panels


def _groups(analysis: Analysis, plotted: Plotted, measure: str) -> Figure:
    """Everyone's own figure, under each group's box or the fitted line."""
    figure, panels = _panels(plotted, measure)
    by, rng = plotted.by.values, np.random.default_rng(0)
    for axes, found in panels:
        assert found.adjusted is not None and found.reference_mean is not None
        values, is_used = found.adjusted, ~np.isnan(found.adjusted)
        dots = {"s": np.clip(900 / is_used.sum(), 2, 12), "alpha": 0.55, "linewidths": 0}
        if analysis.groups:
            names = []
            for number, group in enumerate(analysis.groups):
                own = values[is_used & (by == group)]
                axes.scatter(
                    number + rng.uniform(-0.2, 0.2, len(own)), own, c=colour_of(number), **dots
                )
                line = {"color": "black", "linewidth": 1.3}
                axes.boxplot(own, positions=[number], widths=0.55, sym="", medianprops=line)
                names.append(f"{group}\nn = {len(own)}")
            is_crowded = sum(max(len(group), 7) for group in analysis.groups) > 28
            axes.set_xticks(range(len(names)), names, rotation=90 * is_crowded)
        else:
            axes.scatter(by[is_used], values[is_used], c=colour_of(0), **dots)
            ends = np.array([by[is_used].min(), by[is_used].max()])
            fitted = found.reference_mean + found.effects[0].estimate * (ends - by.mean())
            axes.plot(ends, fitted, color=colour_of(1))
            axes.set_xlabel(analysis.by)
        name = "Adjusted volume at baseline" if measure == "volume" else "Each person's rate"
        axes.set_ylabel(f"{name}, {UNITS[measure]}")
    return figure


def _trajectories(analysis: Analysis, plotted: Plotted) -> Figure:
    """People's change since baseline, under the model's line for each group.

    Along a number, people are coloured by its thirds, and each line is at a third's mean.
    """
    figure, panels = _panels(plotted, "rate")
    visits, by = plotted.visits, plotted.by.values
    groups = analysis.groups
    if not groups:
        thirds = pd.qcut(by, 3, labels=False, duplicates="drop")
        centres = {n: by[thirds == n].mean() for n in np.unique(thirds)}
        groups = [
            f"{analysis.by} {by[thirds == n].min():.3g} to {by[thirds == n].max():.3g}"
            for n in centres
        ]
    for axes, found in panels:
        assert found.adjusted is not None and found.reference_mean is not None
        logs = found.log_volumes
        assert logs is not None
        if analysis.groups:
            members = [by == group for group in groups]
            excesses = {0: 0.0} | {n: effect.estimate for n, effect in found.effects.items()}
        else:
            members = [thirds == n for n in centres]
            slope = found.effects[0].estimate
            excesses = dict(enumerate(slope * (centre - by.mean()) for centre in centres.values()))
        for number, excess in excesses.items():
            people = np.flatnonzero(members[number] & ~np.isnan(found.adjusted))
            shown = np.random.default_rng(0).permutation(people)[:MAX_LINES]
            rows = [np.flatnonzero((visits.people == n) & ~np.isnan(logs)) for n in shown]
            lines = [np.c_[visits.years[r], 100 * np.expm1(logs[r] - logs[r[0]])] for r in rows]
            alpha = np.clip(6 / max(len(lines), 1), 0.15, 0.45)
            axes.add_collection(
                LineCollection(lines, colors=colour_of(number), alpha=alpha, lw=0.6)
            )
            years = np.linspace(0, max((line[-1, 0] for line in lines), default=0), 20)
            fitted = 100 * ((1 + (found.reference_mean + excess) / 100) ** years - 1)
            outline = [withStroke(linewidth=3.6, foreground="white")]
            axes.plot(years, fitted, color=colour_of(number), lw=2, path_effects=outline, zorder=3)
        axes.set(xlabel="Years since baseline", ylabel="Change of volume, %")
    keys = [Line2D([], [], color=colour_of(n), linewidth=2) for n in range(len(groups))]
    figure.legend(keys, groups, loc="outside lower center", ncols=min(len(keys), 4))
    return figure
