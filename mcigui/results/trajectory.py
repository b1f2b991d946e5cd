"""How one region went over a person's visits, ready to be drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcigui.morphometry.course import Course, Estimate


@dataclass(frozen=True)
class Point:
    visit: str
    months: float | None
    change: Estimate
    """From the trajectory's reference visit. That visit's own is zero, with no width."""


@dataclass(frozen=True)
class Trajectory:
    """It has a point for each visit at which the region was measured, in time order."""

    region: str
    reference: str
    """The baseline or, if the region is withheld there, the first visit that has it."""
    points: tuple[Point, ...]
    rate: Estimate | None
    """In percent a year."""
    line: tuple[tuple[float, float], ...]
    """Months and percent along the fitted line. Empty without a rate."""


def trajectory_of(course: Course, names: Sequence[str], region: str) -> Trajectory | None:
    """`names` are the visits'. `None` unless two of them have the region."""
    measured = {names[n]: n for n, visit in enumerate(course.visits) if region in visit.levels}
    if len(measured) < 2:
        return None
    reference = "baseline" if "baseline" in measured else next(iter(measured))
    points = []
    for name, index in measured.items():
        change = course.between(region, measured[reference], index)
        if change is None or name == reference:
            change = Estimate(percent=0, low=0, high=0)
        points.append(Point(name, course.visits[index].months, change))
    rate, line = course.rate(region), []
    if rate:
        dated = [point for point in points if point.months is not None]
        months = np.array([point.months for point in dated], float)
        logs = np.log1p([point.change.percent / 100 for point in dated])
        weights = [course.visits[measured[p.visit]].levels[region].sd ** -2 for p in dated]
        # A weighted least-squares line passes through the weighted mean.
        slope = math.log1p(rate.percent / 100) / 12
        intercept = np.average(logs - slope * months, weights=weights)
        along = np.linspace(months.min(), months.max(), 20)
        line = [(float(m), 100 * math.expm1(intercept + slope * m)) for m in along]
    return Trajectory(region, reference, tuple(points), rate, tuple(line))
