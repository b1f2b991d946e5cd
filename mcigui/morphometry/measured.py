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
    "ventricles": {"normal": 4.3, "AD": 15.6},
    "hippocampus": {"normal": -1.41, "AD": -4.66},
}
PUBLISHED_SOURCES = (
    "Brain: Sluimer 2008, PMID 18574133. Ventricles: the ventricle-to-brain ratio in Bradley 2002, "
    "Br J Radiol 75:506, with 5 people with AD. Hippocampi: Barnes's meta-analysis, PMC2773132."
)
CAUTION = (
    "This method is not validated on real rescans. For scale, SIENA's error for the brain on "
    "back-to-back scans has a median of 0.35 points and a 90th percentile of 1.37 (PMID 21764565), "
    "as large as the gap between groups. Published rates are group means, not cut-offs."
)
TABLE_HEADINGS = ("", "change", "a year", "published a year: normal", "AD")


class Figure(BaseModel):
    """One region's change of volume, loss negative."""

    model_config = ConfigDict(frozen=True)

    percent: float
    percent_per_year: float | None
    baseline_ml: float
    low: float | None = None
    high: float | None = None
    """The 95% interval of `percent`. Results of releases before 0.4.0 have none."""


class MeasuredChange(BaseModel):
    """A region is either among the `figures` or `withheld`, with the reason."""

    model_config = ConfigDict(frozen=True)

    figures: dict[Region, Figure] = {}
    withheld: dict[Region, str] = {}
    scanner_scale_percent: float | None = None
    """How much larger the follow-up's skull was, in length. The figures are corrected for it."""

    def columns(self) -> dict[str, float | None]:
        """The figures, under the column names that result.json and results.csv share."""
        figures = [self.figures.get(region) for region in REGIONS]
        totals = [figure.percent if figure else None for figure in figures]
        yearly = [figure.percent_per_year if figure else None for figure in figures]
        return dict(zip(COLUMNS, [*totals, *yearly], strict=True))

    def table(self) -> list[tuple[str, ...]]:
        """Rows under `TABLE_HEADINGS`."""

        def shown(value: object) -> str:
            # Adding 0.0 turns -0.0 into 0.0.
            return f"{round(value, 1) + 0.0:+.1f}%" if isinstance(value, float) else ""

        rows: list[tuple[str, ...]] = []
        for region, words in REGION_WORDS.items():
            if figure := self.figures.get(region):
                cells = shown(figure.percent), shown(figure.percent_per_year)
            else:
                cells = "withheld", ""
            groups = PUBLISHED_PER_YEAR.get(region, {})
            rows.append((words, *cells, shown(groups.get("normal")), shown(groups.get("AD"))))
        return rows
