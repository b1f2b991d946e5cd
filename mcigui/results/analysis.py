"""The result of comparing a study's groups. It holds plain data, for the window to show."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mcigui.datasets.identifiers import natural_order, some_names
from mcigui.image.volume import Array, Volume
from mcigui.io.tables import aligned_text
from mcigui.morphometry.labels.table import MAIN_REGIONS
from mcigui.results.batch_folder import folder_for

if TYPE_CHECKING:
    from pandas import DataFrame

    from mcigui.stats.comparison import Comparison

type Comparisons = dict[tuple[str, str], Comparison]
"""By measure and region."""

PAGE, EFFECTS_TABLE = "analysis.html", "effects.csv"
EFFECT_COLUMNS = (
    *("region", "measure", "group", "estimate", "low", "high", "p", "q", "effect_size"),
    *("n", "reference", "reference_n", "reference_mean", "model", "note"),
)
TRIAL_COLUMNS = ("region", "group", "slowed", "n", "mean_rate", "sd_rate", "per_arm", "low", "high")
EFFECT_HEADINGS = ("region", "measure", "group", "estimate (95% interval)", "effect size", "p", "q")
UNITS = {"volume": "ml", "rate": "% a year"}
SIGNIFICANT = 0.05

STAGES = (
    NOT_SCORED := "Left out before scoring",
    FAILED := "Failed their checks",
    REJECTED := "Rejected on review",
    NO_VOLUMES := "With every figure withheld",
    NO_RESULT := "Without a result",
    NOT_IN_TABLE := "Missing from the table",
    NO_GROUP := "Without a value to compare",
    NO_COVARIATE := "Without a covariate",
    ALONE := "In a group of one",
)


@dataclass(frozen=True)
class Loss:
    stage: str
    detail: str = ""


def losses_in_words(losses: Mapping[str, Loss]) -> list[str]:
    """A sentence for each stage, which names the first few. Only brief details are given."""
    subjects = defaultdict(list)
    for subject, loss in losses.items():
        is_brief = loss.stage in (NO_GROUP, NO_COVARIATE, ALONE)
        subjects[f"{loss.stage} ({loss.detail})" if is_brief else loss.stage].append(subject)
    return [f"{stage}: {some_names(names, 10)}." for stage, names in subjects.items()]


@dataclass(frozen=True, eq=False)
class Variable:
    """Each person's number, with NaN for none; or their level, with the empty string."""

    name: str
    values: Array

    @property
    def is_number(self) -> bool:
        return self.values.dtype != object

    @property
    def is_known(self) -> Array:
        return ~np.isnan(self.values) if self.is_number else self.values != ""

    @cached_property
    def levels(self) -> list[Any]:
        known = set(self.values[self.is_known].tolist())
        return sorted(known) if self.is_number else sorted(sorted(known), key=natural_order)

    def of(self, rows: Array) -> Variable:
        return Variable(self.name, self.values[rows])


MapKind = Literal["change", "heatmap"]


@dataclass(frozen=True, eq=False)
class GroupMap:
    """A map on the template's grid.

    Attributes
    ----------
    kind : {"change", "heatmap"}
        Change is in % a year.
    content : {"mean", "difference", "logp"}
        A difference is the group's from the reference, adjusted, or the slope along a number.
        `logp` is -log10 of its p value, corrected for the family-wise error.
    group : str
    people : int
    volume : Volume
    """

    kind: MapKind
    content: str
    group: str
    people: int
    volume: Volume = field(repr=False)

    @property
    def file_name(self) -> str:
        return f"maps/{self.kind}_{self.content}_{folder_for(self.group)}.nii.gz"


@dataclass(frozen=True, eq=False)
class Analysis:
    """What `analyse` returns. Printing it gives the main effects and the notes.

    Attributes
    ----------
    folder : Path
        Where its files are.
    by : str
        The column that was compared.
    groups : list of str
        The reference first. There are none if `by` is a number.
    effects, demographics, flow, left_out, sample_sizes : DataFrame
        The tables of those names in `folder`.
    maps : list of GroupMap
    figures : list of str
        Each is in the folder figures, as PDF, SVG and PNG.
    methods : str
        A paragraph that says what was run.
    notes : list of str
        Who was left out, and every model that fell back or failed.
    """

    folder: Path
    by: str
    groups: list[str]
    effects: "DataFrame" = field(repr=False)
    demographics: "DataFrame" = field(repr=False)
    flow: "DataFrame" = field(repr=False)
    left_out: "DataFrame" = field(repr=False)
    sample_sizes: "DataFrame" = field(repr=False)
    maps: list[GroupMap] = field(repr=False)
    figures: list[str]
    methods: str = field(repr=False)
    notes: list[str]

    @property
    def contrast(self) -> str:
        if self.groups:
            return f"Each estimate is a group's difference from {self.groups[0]}."
        return f"Each estimate is the difference for one unit of {self.by}."

    def to_frame(self) -> "DataFrame":
        """With the rows and columns of effects.csv."""
        return self.effects.copy()

    def title_of(self, group_map: GroupMap) -> str:
        subject = {"change": "Change", "heatmap": "Heatmap"}[group_map.kind]
        if group_map.content == "mean":
            return f"{subject}, mean of {group_map.group} (n = {group_map.people})"
        what = f"{group_map.group} minus {self.groups[0]}" if self.groups else f"along {self.by}"
        return f"{subject}, {what}" + (", corrected p" if group_map.content == "logp" else "")

    def main_effects(self) -> "DataFrame":
        """Those of the main regions, or all of them if none is a main one."""
        main = self.effects[self.effects["region"].isin(MAIN_REGIONS)]
        return (main if len(main) else self.effects).sort_values(
            "measure", ascending=False, kind="stable"
        )

    def __str__(self) -> str:
        table = aligned_text(EFFECT_HEADINGS, effect_cells(self.main_effects()))
        found, tested = np.sum(self.effects["q"] < SIGNIFICANT), self.effects["q"].count()
        summary = f"{self.contrast} {found} of {tested} effects have q under {SIGNIFICANT}."
        return "\n".join([table, "", summary, *self.notes])


def region_words(region: str) -> str:
    return MAIN_REGIONS.get(region) or region.replace("_", " ").capitalize()


def p_text(p: float | None) -> str:
    if p is None or np.isnan(p):
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def estimate_text(estimate: float, low: float, high: float) -> str:
    """With the decimals that the interval's width calls for."""
    decimals = int(np.clip(1 - np.floor(np.log10(max(high - low, 1e-9))), 0, 9))
    return f"{estimate:+.{decimals}f} ({low:+.{decimals}f} to {high:+.{decimals}f})"


def effect_cells(effects: "DataFrame") -> list[tuple[str, ...]]:
    """Under `EFFECT_HEADINGS`."""
    rows: list[tuple[str, ...]] = []
    for row in effects.to_dict("records"):
        figures = row["note"], ""
        if not np.isnan(row["p"]):
            interval = estimate_text(row["estimate"], row["low"], row["high"])
            figures = interval, f"{row['effect_size']:+.2f}"
        measure = f"{row['measure']}, {UNITS[row['measure']]}"
        names = region_words(row["region"]), measure, row["group"]
        rows.append((*names, *figures, p_text(row["p"]), p_text(row["q"])))
    return rows
