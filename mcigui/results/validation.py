"""A validation report as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mcigui.core.output_names import VALIDATION_PAGE
from mcigui.io.tables import aligned_text, as_frame
from mcigui.models.clinical.card import marked_if_simulated
from mcigui.stats.measures import MEASURES
from mcigui.stats.performance import Estimate
from mcigui.stats.predictions import Predictions
from mcigui.stats.validation import Difference, GroupResult

if TYPE_CHECKING:
    from pandas import DataFrame

FOLDER, PAGE, FIGURES = "validation", VALIDATION_PAGE, "figures"
FIGURE_NAMES = ("roc", "calibration", "decision_curve", "auc_over_time")
INTERVAL_HEADINGS = ("measure", "estimate", "low", "high")

type Cells = tuple[Sequence[str], list[Sequence[object]]]
type Text = tuple[Sequence[str], list[Sequence[str]]]


@dataclass(frozen=True)
class Methods:
    """What the software knows of a model and its test, in sentences for the TRIPOD+AI items."""

    title: str
    source: str
    outcome: str
    predictors: str
    missing_values: str
    partition: str
    """How these people were kept from the model."""
    building: str
    output: str
    specification: str
    training_people: str
    notes: Sequence[str] = ()
    """Who was left out, and why."""
    simulated: bool = False


@dataclass(frozen=True, eq=False)
class ValidationReport:
    """How models did on people whom they had not seen. Printing it gives the main figures.

    Attributes
    ----------
    results : list of GroupResult
        Each model's measures in everyone. The model that is reported comes first.
    differences : list of Difference
        Between models, with paired intervals.
    subgroups, sites_left_out : list of GroupResult
        The first model's by sex, age and site; and that of one trained without each site.
    over_time : dict
        The AUC, by model and month.
    """

    methods: Methods = field(repr=False)
    predictions: Predictions = field(repr=False)
    results: list[GroupResult]
    differences: list[Difference]
    subgroups: list[GroupResult]
    sites_left_out: list[GroupResult]
    over_time: dict[str, dict[float, Estimate]]

    def to_frame(self) -> "DataFrame":
        """A row for each model, group and measure, as in performance.csv."""
        return as_frame(*self.performance_table())

    def performance_table(self) -> Cells:
        headings = "model", "group", "people", "positives", "threshold", *INTERVAL_HEADINGS
        return headings, [
            (r.model, r.group, r.people, r.positives, r.threshold, name, *_ends(estimate))
            for r in (*self.results, *self.subgroups, *self.sites_left_out)
            for name, estimate in r.measures.items()
        ]

    def differences_table(self) -> Cells:
        return ("model", "against", *INTERVAL_HEADINGS), [
            (difference.model, difference.against, name, *_ends(estimate))
            for difference in self.differences
            for name, estimate in difference.measures.items()
        ]

    def over_time_table(self) -> Cells:
        return ("model", "months", "auc", "low", "high"), [
            (model, months, *_ends(estimate))
            for model, curve in self.over_time.items()
            for months, estimate in curve.items()
        ]

    def __str__(self) -> str:
        first = self.results[0]
        lines = [
            f"{self.methods.title}: {first.people} people. {self.methods.outcome}",
            "",
            aligned_text(*models_text(self.results, ("auc", "c_index", "brier"))),
        ]
        if self.differences:
            lines += ["", aligned_text(*differences_text(self.differences))]
        lines += ["", *self.methods.notes]
        return "\n".join(marked_if_simulated(lines, self.methods.simulated)).strip()


def figures_in(folder: Path) -> list[Path]:
    """Those that a report's folder has, without their suffixes."""
    stems = (folder / FIGURES / name for name in FIGURE_NAMES)
    return [stem for stem in stems if stem.with_suffix(".png").exists()]


def models_text(results: Sequence[GroupResult], measures: Sequence[str]) -> Text:
    return _text(("model",), [((r.model,), r.measures) for r in results], measures)


def groups_text(results: Sequence[GroupResult]) -> Text:
    rows = [((r.group, f"{r.people} ({r.positives})"), r.measures) for r in results]
    measures = "auc", "sensitivity", "specificity", "observed_over_expected"
    return _text(("group", "people (positive)"), rows, measures)


def differences_text(differences: Sequence[Difference]) -> Text:
    rows = [((d.model, d.against), d.measures) for d in differences]
    return _text(("model", "minus"), rows, list(MEASURES))


def _text(
    headings: Sequence[str],
    rows: Sequence[tuple[Sequence[str], Mapping[str, Estimate]]],
    measures: Sequence[str],
) -> Text:
    shown = [name for name in measures if any(name in found for _, found in rows)]
    return (*headings, *(MEASURES[name] for name in shown)), [
        (*cells, *(_cell(name, found.get(name)) for name in shown)) for cells, found in rows
    ]


def _cell(measure: str, estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    decimals = 3 if measure == "brier" else 2
    value, *ends = (f"{n:z.{decimals}f}" for n in (estimate.value, *(estimate.interval or ())))
    return f"{value} ({' to '.join(ends)})" if ends else value


def _ends(estimate: Estimate) -> tuple[float | None, ...]:
    return estimate.value, *(estimate.interval or (None, None))
