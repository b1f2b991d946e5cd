"""A person's yearly rates with their intervals, against the published ones."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcigui.morphometry.measured import PUBLISHED_PER_YEAR, Region, percent_text
from mcigui.report.centiles import BACKGROUND, BAND, INK, PERSON
from mcigui.report.summary import SUMMARISED, Rate, yearly_rates
from mcigui.results.result import Result

ROW_INCHES = 0.55


def rates_figure(result: Result, *, dark: bool = False) -> Figure | None:
    """`None` if the result has no yearly rate."""
    if not (rates := yearly_rates(result)):
        return None
    figure = Figure(
        (4.2, ROW_INCHES * len(rates)), layout="constrained", facecolor=BACKGROUND[dark]
    )
    rows = figure.subplots(len(rates), squeeze=False)[:, 0]
    for axes, (region, rate) in zip(rows, rates.items(), strict=True):
        draw_rate(axes, region, rate, dark)
    return figure


def draw_rate(axes: Axes, region: Region, rate: Rate, dark: bool) -> None:
    """More atrophy is to the right, whether the region shrinks or grows."""
    normal, ad = (PUBLISHED_PER_YEAR[region][group] for group in ("normal", "AD"))
    ends = rate.interval or (rate.percent, rate.percent)
    axes.axhline(0, color=INK[dark], linewidth=0.6, alpha=0.35)
    axes.axvspan(normal, ad, color=BAND[dark], alpha=0.2, linewidth=0)
    axes.plot(ends, (0, 0), color=PERSON[dark], linewidth=2.5, solid_capstyle="butt")
    axes.plot(
        rate.percent, 0, "o", color=PERSON[dark], markeredgecolor=BACKGROUND[dark], markersize=8
    )
    low, high = min(0, 1.4 * ad, *ends), max(0, 1.4 * ad, *ends)
    margin = 0.04 * (high - low)
    axes.set(
        xlim=(low - margin, high + margin)[:: 1 if ad > 0 else -1], yticks=[], facecolor="none"
    )
    axes.set_xticks((normal, ad), (f"normal {normal:+.1f}", f"AD {ad:+.1f}"))
    axes.tick_params(length=0, pad=2, labelsize=7, colors=BAND[dark])
    axes.spines[:].set_visible(False)
    style = {"color": INK[dark], "fontsize": 8, "pad": 2}
    axes.set_title(SUMMARISED[region], loc="left", **style)  # type: ignore[arg-type]
    figures = percent_text(rate.percent, *(rate.interval or ()))
    axes.set_title(f"{figures} a year", loc="right", **style)  # type: ignore[arg-type]
