"""Measured change as plain data, and the published rates that it is shown with."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

VERSION = 4
"""Raise this with any change to how scans are labelled, aligned or measured. It keys the cache."""

MIN_MONTHS = 6

Region = Literal["brain", "ventricles", "hippocampus", "left_hippocampus", "right_hippocampus"]
REGIONS: tuple[Region, ...] = get_args(Region)
REGION_WORDS: dict[Region, str] = {
    "brain": "Brain",
    "ventricles": "Lateral ventricles",
    "hippocampus": "Hippocampi",
    "left_hippocampus": "Left hippocampus",
    "right_hippocampus": "Right hippocampus",
}
COLUMNS = tuple(f"{r}_change_percent{end}" for end in ("", "_per_year") for r in REGIONS)

PUBLISHED_PER_YEAR: dict[Region, dict[str, float]] = {
    "brain": {"normal": -0.5, "MCI": -1.2, "AD": -1.9},
    "ventricles": {"normal": 3.8, "AD": 13.4},
    "hippocampus": {"normal": -1.41, "AD": -4.66},
}
PUBLISHED_SOURCES = (
    "Brain: Sluimer 2008, PMID 18574133. Ventricles: the ventricle-to-brain ratio in Bradley 2002, "
    "Br J Radiol 75:506, with 5 people with AD, less the brain's loss. Hippocampi: Barnes's "
    "meta-analysis, PMC2773132."
)
CAUTION = "The 95% intervals rest on this person's scans, calibrated on simulated rescans."
FROM_OWN_RESCANS = "The 95% intervals rest on this person's scans and on the lab's own rescans."
NOT_CUT_OFFS = "Published rates are group means, not cut-offs."
TABLE_HEADINGS = ("", "change", "a year", "published a year: normal", "AD")


def percent_text(percent: float | None, low: float | None = None, high: float | None = None) -> str:
    """Such as "-1.5% (-1.9 to -1.1)"."""

    def signed(value: float) -> str:
        return f"{round(value, 1) + 0.0:+.1f}"  # adding 0.0 turns -0.0 into 0.0

    if percent is None:
        return ""
    interval = "" if low is None or high is None else f" ({signed(low)} to {signed(high)})"
    return f"{signed(percent)}%{interval}"


def published_cells(region: Region) -> tuple[str, str]:
    """The yearly rates of normal ageing and of AD."""
    groups = PUBLISHED_PER_YEAR.get(region, {})
    return percent_text(groups.get("normal")), percent_text(groups.get("AD"))


class Figure(BaseModel):
    """One region's change of volume, loss negative."""

    model_config = ConfigDict(frozen=True)

    percent: float
    percent_per_year: float | None
    baseline_ml: float
    low: float | None = None
    high: float | None = None
    """The 95% interval of `percent`. Results of releases before 0.4.0 have none."""

    def yearly_text(self, months: float | None) -> str:
        """With its interval, if the `months` between the visits are given."""
        if self.percent_per_year is None or not months or self.low is None or self.high is None:
            return percent_text(self.percent_per_year)
        low, high = (100 * ((1 + end / 100) ** (12 / months) - 1) for end in (self.low, self.high))
        return percent_text(self.percent_per_year, low, high)


class MeasuredChange(BaseModel):
    """A region is either among the `figures` or `withheld`, with the reason."""

    model_config = ConfigDict(frozen=True)

    figures: dict[Region, Figure] = {}
    withheld: dict[Region, str] = {}
    scanner_scale_percent: float | None = None
    """How much larger the follow-up's skull was, in length. The figures are corrected for it."""
    artefacts: dict[str, float] = {}
    """The worse of the two visits' figures, from their difference from the other visits."""

    def columns(self) -> dict[str, float | None]:
        """The figures, under the column names that result.json and results.csv share."""
        figures = [self.figures.get(region) for region in REGIONS]
        totals = [figure.percent if figure else None for figure in figures]
        yearly = [figure.percent_per_year if figure else None for figure in figures]
        return dict(zip(COLUMNS, [*totals, *yearly], strict=True))

    def table(self, months: float | None = None) -> list[tuple[str, ...]]:
        """Rows under `TABLE_HEADINGS`. The yearly change has its interval if `months` are given."""
        rows: list[tuple[str, ...]] = []
        for region, words in REGION_WORDS.items():
            cells = "withheld", ""
            if figure := self.figures.get(region):
                total = percent_text(figure.percent, figure.low, figure.high)
                cells = total, figure.yearly_text(months)
            rows.append((words, *cells, *published_cells(region)))
        return rows
