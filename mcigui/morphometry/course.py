"""How each region's volume went over a person's visits, as plain data."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from mcigui.morphometry.measured import MIN_MONTHS, REGIONS, Figure, MeasuredChange

ALONE = "no other visit could be measured"
Z_95 = 1.96
# The SD of the error that grows with the change, as a share of it. No scan shows this error: it
# comes from the smoothness of the fit and the labels' borders. Both are from simulated pairs.
PROPORTIONAL_SD = {"brain": 0.14, "ventricles": 0.07}
OTHER_PROPORTIONAL_SD = 0.11


class Estimate(BaseModel):
    """A change of volume in percent, loss negative, with its 95% interval."""

    model_config = ConfigDict(frozen=True)

    percent: float
    low: float
    high: float


class Level(BaseModel):
    """A region's size at one visit, as the logarithm of its volume over the person's template's."""

    model_config = ConfigDict(frozen=True)

    log_ratio: float
    sd: float


class CourseVisit(BaseModel):
    """A region is either among the `levels` or `withheld`, with the reason."""

    model_config = ConfigDict(frozen=True)

    months: float | None = None
    levels: dict[str, Level] = {}
    withheld: dict[str, str] = {}
    left_out: str | None = None
    """Why the visit has no part in the course. It then has no regions at all."""
    scale_percent: float | None = None
    """How much larger its skull was than the template's, in length. The levels allow for it."""
    artefacts: dict[str, float] = {}
    """What was measured in its difference from the other visits."""


class Course(BaseModel):
    """Every visit is measured against one template, so the changes between visits add up.

    Regions have the names of volumes.csv, and visits are counted from 0.
    """

    model_config = ConfigDict(frozen=True)

    visits: tuple[CourseVisit, ...]
    template_ml: dict[str, float] = {}
    error_factors: dict[str, float] = {}
    """By how much a lab's own rescans widen or narrow each region's intervals."""

    def with_months(self, months: Sequence[float | None]) -> Self:
        visits = zip(self.visits, months, strict=True)
        dated = tuple(visit.model_copy(update={"months": own}) for visit, own in visits)
        return self.model_copy(update={"visits": dated})

    def why_withheld(self, region: str, first: int, second: int) -> str | None:
        reasons = [
            visit.left_out or visit.withheld.get(region, "it was not measured")
            for visit in (self.visits[first], self.visits[second])
            if region not in visit.levels
        ]
        return min(reasons, key=lambda reason: reason == ALONE, default=None)

    def between(self, region: str, first: int, second: int) -> Estimate | None:
        if self.why_withheld(region, first, second):
            return None
        before, after = (self.visits[n].levels[region] for n in (first, second))
        change = after.log_ratio - before.log_ratio
        return self._estimate(region, change, math.hypot(before.sd, after.sd))

    def rate(self, region: str) -> Estimate | None:
        """The yearly change, fitted to every visit that has a time and the region.

        A noisier visit counts for less. Visits that lie further from the line than their errors
        allow widen the interval. There is no rate unless they span `MIN_MONTHS`.
        """
        points = [
            (visit.months / 12, level.log_ratio, level.sd)
            for visit in self.visits
            if visit.months is not None and (level := visit.levels.get(region))
        ]
        if len(points) < 2:
            return None
        years, logs, sds = np.array(points).T
        if round(np.ptp(years) * 12, 6) < MIN_MONTHS:
            return None
        line, covariance = np.polyfit(years, logs, 1, w=1 / sds, cov="unscaled")
        misfit = np.square((logs - np.polyval(line, years)) / sds).sum() / max(len(points) - 2, 1)
        excess = max(misfit / self.error_factors.get(region, 1) ** 2, 1)
        return self._estimate(region, float(line[0]), math.sqrt(covariance[0, 0] * excess))

    def months_between(self, first: int, second: int) -> float | None:
        start, end = self.visits[first].months, self.visits[second].months
        return None if start is None or end is None else round(end - start, 6)

    def change(self, first: int, second: int) -> MeasuredChange:
        """The main regions' change from one visit to another."""
        months = self.months_between(first, second)
        years = months / 12 if months is not None and months >= MIN_MONTHS else None
        figures, withheld = {}, {}
        for region in REGIONS:
            if (found := self.between(region, first, second)) is None:
                withheld[region] = self.why_withheld(region, first, second) or ""
                continue
            ratio, start = 1 + found.percent / 100, self.visits[first].levels[region]
            figures[region] = Figure(
                **dict(found),
                percent_per_year=100 * (ratio ** (1 / years) - 1) if years else None,
                baseline_ml=self.template_ml[region] * math.exp(start.log_ratio),
            )
        before, after = self.visits[first].scale_percent, self.visits[second].scale_percent
        scale = None
        if before is not None and after is not None:
            scale = 100 * (after - before) / (100 + before)
        one, other = self.visits[first].artefacts, self.visits[second].artefacts
        artefacts = {name: max(one.get(name, 0), other.get(name, 0)) for name in one | other}
        return MeasuredChange(
            figures=figures, withheld=withheld, scanner_scale_percent=scale, artefacts=artefacts
        )

    def _estimate(self, region: str, log_change: float, sd: float) -> Estimate:
        proportional = log_change * PROPORTIONAL_SD.get(region, OTHER_PROPORTIONAL_SD)
        margin = Z_95 * math.hypot(sd * self.error_factors.get(region, 1), proportional)
        percent, low, high = (100 * math.expm1(log_change + m) for m in (0, -margin, margin))
        return Estimate(percent=percent, low=low, high=high)
