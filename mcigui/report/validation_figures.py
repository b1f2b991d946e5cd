"""A validation report's figures."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from mcigui.report.vector import WIDTH_INCHES, colour_of, figure_files
from mcigui.results.validation import ValidationReport
from mcigui.stats.calibration import calibration_groups
from mcigui.stats.measures import net_benefit
from mcigui.stats.predictions import Scored
from mcigui.stats.validation import BASELINE

MAX_MODELS = 4  # beside the baseline; the tables have the rest
THRESHOLDS = np.arange(1, 91) / 100
GREY = "0.55"


def validation_figures(report: ValidationReport) -> dict[str, dict[str, bytes]]:
    """By name and suffix. A score that is no probability has no calibration or decision curve."""
    drawings = {"roc": _roc}
    if next(iter(report.predictions.models.values())).is_probability:
        drawings |= {"calibration": _calibration, "decision_curve": _decision_curve}
    if report.over_time:
        drawings["auc_over_time"] = _over_time
    return {name: figure_files(partial(_figure, report, draw)) for name, draw in drawings.items()}


def _figure(report: ValidationReport, draw: Callable[[ValidationReport, Axes], None]) -> Figure:
    figure = Figure((WIDTH_INCHES / 2, 4.1), layout="constrained")
    draw(report, axes := figure.subplots())
    axes.set_box_aspect(1)
    if report.methods.simulated:
        axes.set_title(f"{axes.get_title()}, in SIMULATED data")
    figure.legend(loc="outside lower center")
    return figure


def _shown(report: ValidationReport) -> Iterator[tuple[str, Scored, str]]:
    for number, (name, model) in enumerate(report.predictions.models.items()):
        if name == BASELINE or number < MAX_MODELS:
            yield name, model, GREY if name == BASELINE else colour_of(number)


def _roc(report: ValidationReport, axes: Axes) -> None:
    people = report.predictions.people
    aucs = {result.model: result.measures["auc"].value for result in report.results}
    for name, model, colour in _shown(report):
        curve = roc_curve(people.positive, model.scores, sample_weight=people.weights)
        axes.plot(*curve[:2], color=colour, label=f"{name} (AUC {aucs[name]:.2f})")
    axes.plot([0, 1], [0, 1], ":", color="k", linewidth=0.8)
    axes.set(title="ROC curve", xlabel="1 - specificity", ylabel="Sensitivity")


def _calibration(report: ValidationReport, axes: Axes) -> None:
    people = report.predictions.people
    name, model, colour = next(_shown(report))
    predicted, observed, low, high = calibration_groups(
        people.positive, model.scores, people.weights
    )
    axes.plot([0, 1], [0, 1], ":", color="k", linewidth=0.8)
    axes.vlines(predicted, low, high, colour, linewidth=1)
    axes.plot(predicted, observed, "o-", color=colour, label=f"{name}, with 95% intervals")
    axes.set(title="Calibration", xlabel="Mean prediction", ylabel="Observed share")


def _decision_curve(report: ValidationReport, axes: Axes) -> None:
    people = report.predictions.people
    benefit = partial(net_benefit, people.positive, weights=people.weights, thresholds=THRESHOLDS)
    for name, model, colour in _shown(report):
        if model.is_probability:
            axes.plot(THRESHOLDS, benefit(model.scores), color=colour, label=name)
    everyone = benefit(np.ones(len(people.positive)))
    axes.plot(THRESHOLDS, everyone, "--", color="k", linewidth=0.8, label="act on everyone")
    axes.axhline(0, color="k", linewidth=0.8)
    axes.set(title="Decision curve", xlabel="Risk at which to act", ylabel="Net benefit")
    axes.set(xlim=(0, THRESHOLDS[-1]), ylim=(-0.15 * people.rate, 1.1 * people.rate))


def _over_time(report: ValidationReport, axes: Axes) -> None:
    for number, (name, _, colour) in enumerate(_shown(report)):
        years, estimates = (
            np.array(list(report.over_time[name])) / 12,
            report.over_time[name].values(),
        )
        label = name if number else f"{name}, with 95% intervals"
        axes.plot(years, [e.value for e in estimates], ".-", color=colour, label=label)
        if not number:
            ends = np.transpose([e.interval or (np.nan, np.nan) for e in estimates])
            axes.fill_between(years, *ends, color=colour, alpha=0.15, linewidth=0)
    axes.axhline(0.5, linestyle=":", color="k", linewidth=0.8)
    axes.set(title="AUC over time", xlabel="Years", ylabel="AUC for conversion by then", xlim=0)
    axes.set_ylim(min(axes.get_ylim()[0], 0.4), 1)
