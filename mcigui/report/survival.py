"""A survival model's figures."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from mcigui.models.survival.card import SurvivalModel
from mcigui.report.vector import WIDTH_INCHES, colour_of, figure_files
from mcigui.results.survival import RiskCurve

MAX_RATIOS, MAX_DRIVERS = 30, 10
GROUP_COLOURS = {"low risk": 0, "middle risk": 4, "high risk": 1}


def survival_figures(model: SurvivalModel) -> dict[str, bytes]:
    """By their files' names."""
    return {
        f"{name}.{suffix}": content
        for name, draw in (("risk_groups", _risk_groups), ("hazard_ratios", _hazard_ratios))
        for suffix, content in figure_files(partial(draw, model)).items()
    }


def risk_curve_figure(curve: RiskCurve, simulated: bool) -> dict[str, bytes]:
    """By the files' suffixes."""
    return figure_files(partial(_risk_curve, curve, simulated))


def _risk_curve(curve: RiskCurve, simulated: bool) -> Figure:
    figure = Figure((WIDTH_INCHES, 3.2), layout="constrained")
    risk, drivers = figure.subplots(1, 2, width_ratios=(3, 2))
    years, colour = np.append(0, curve.months) / 12, colour_of(0)
    ends = [0, *curve.low], [0, *curve.high]
    risk.fill_between(years, *ends, step="post", color=colour, alpha=0.18, linewidth=0)
    risk.step(years, [0, *curve.risk], where="post", color=colour)
    risk.plot(curve.horizon_years, curve.score, "o", color=colour, mfc="white")
    risk.set(xlabel="Years", ylabel="Risk of conversion (95% interval)", xlim=0, ylim=(0, 1))
    risk.set_title(curve.headline + _mark(simulated))
    risk.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    names, ratios = zip(*list(curve.hazard_ratios.items())[:MAX_DRIVERS], strict=True)
    colours = [colour_of(ratio > 1) for ratio in ratios]
    drivers.barh(range(len(names)), np.subtract(ratios, 1), 0.6, 1, color=colours)
    drivers.axvline(1, color="0.6", linewidth=0.8)
    drivers.set_yticks(range(len(names)), names)
    drivers.set(xlabel="Hazard, over the median person's", title="What drives it")
    drivers.set_ylim(max(len(names), 4) - 0.5, -0.5)
    reach = 1.1 * max(*ratios, 1 / min(ratios))
    drivers.set(xscale="log", xlim=(1 / reach, reach))
    ticks = [float(f"{reach**power:.2g}") for power in (-0.7, 0, 0.7)]
    drivers.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    drivers.minorticks_off()
    return figure


def _risk_groups(model: SurvivalModel) -> Figure:
    figure = Figure((WIDTH_INCHES * 0.65, 3.2), layout="constrained")
    axes, years = figure.subplots(), np.append(0, model.hazards.months) / 12
    for group in reversed(model.groups):
        colour, shares = colour_of(GROUP_COLOURS[group.name]), [0, *group.observed]
        label = f"{group.name} (n = {group.people})"
        axes.step(years[: len(shares)], shares, where="post", color=colour, label=label)
        axes.plot(model.horizon_years, group.predicted, "o", color=colour, mfc="white")
    axes.plot([], [], "o", color="0.3", mfc="white", label="mean predicted risk")
    start = "the follow-up scan" if model.from_later_scan else "the first visit"
    method = "Aalen-Johansen" if model.deaths else "Kaplan-Meier"
    axes.set(xlabel=f"Years since {start}", ylabel=f"Converted ({method})", xlim=0, ylim=0)
    axes.set_title("Thirds of cross-validated risk" + _mark(model.simulated))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="upper left")
    return figure


def _hazard_ratios(model: SurvivalModel) -> Figure:
    cause = model.hazards.conversion
    logs, margins = np.array(cause.coefficients), 1.96 * np.sqrt(np.diagonal(cause.covariance))
    shown = np.argsort(-np.abs(logs))[:MAX_RATIOS]
    figure = Figure((WIDTH_INCHES * 0.65, 1 + 0.22 * len(shown)), layout="constrained")
    axes, rows = figure.subplots(), range(len(shown))
    axes.axvline(1, color="0.6", linewidth=0.8)
    axes.hlines(rows, np.exp(logs - margins)[shown], np.exp(logs + margins)[shown], colour_of(0))
    axes.plot(np.exp(logs[shown]), rows, "o", color=colour_of(0), markersize=4.5)
    axes.set_yticks(rows, [model.ratios[n].name for n in shown])
    axes.set(xlabel="Hazard ratio for one SD (95% interval)", ylim=(len(shown) - 0.5, -0.5))
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(7))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_title("Conversion" + _mark(model.simulated))
    return figure


def _mark(simulated: bool) -> str:
    return ", in SIMULATED data" if simulated else ""
