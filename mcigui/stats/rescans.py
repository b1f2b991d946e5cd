"""The scan-rescan error of a region, and the factor that makes its intervals fit that error."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from mcigui.core.units import DAYS_PER_MONTH
from mcigui.morphometry.course import Z_95, Course
from mcigui.morphometry.rescan_errors import MAX_FACTOR, MIN_FACTOR

# Ten rescans give an SD to about 22%. With fewer, a factor could well be wrong by half.
MIN_RESCANS = 10
# One person's rescans share their anatomy and their restlessness, so no more than this many count
# towards a factor. A judgement, by which a factor rests on four people or more.
MAX_RESCANS_A_PERSON = 3
# A factor is drawn towards 1 as if so many more rescans had agreed with the intervals. A few lucky
# rescans then cannot narrow them much, while a large error still widens them.
PRIOR_RESCANS = 2


@dataclass(frozen=True)
class RescanRule:
    """Which two visits are rescans, between which nothing should have changed."""

    within_days: float
    includes_unknown: bool = False
    """Whether two visits are rescans if the time between them is unknown."""

    def holds(self, months: float | None) -> bool:
        if months is None:
            return self.includes_unknown
        # Months are stored rounded, and the last day must still count.
        return round(abs(months) * DAYS_PER_MONTH, 1) <= self.within_days

    def pairs(self, course: Course, visits: Sequence[int]) -> list[tuple[int, int]]:
        """Each of these visits with the next. Other pairs would count the same errors again."""
        if not self.includes_unknown:
            visits = [n for n in visits if course.visits[n].months is not None]
        return [pair for pair in pairwise(visits) if self.holds(course.months_between(*pair))]


@dataclass(frozen=True)
class Rescan:
    """One region's change from a scan to its rescan."""

    person: int
    percent: float
    in_sds: float
    """The change over the SD that this person's own scans gave it."""
    holds_zero: bool


@dataclass(frozen=True)
class RegionError:
    """One region's error over a lab's rescans, in percentage points of its volume."""

    region: str
    pairs: int
    withheld: int
    """How many more rescans there were, for which the region has no figure."""
    people: int
    median_absolute: float | None = None
    p90_absolute: float | None = None
    sd: float | None = None
    mean: float | None = None
    holds_zero_percent: float | None = None
    error_ratio: float | None = None
    """The root mean square of the changes in SDs. It is 1 if the intervals are right."""
    factor: float | None = None


def rescans_of(course: Course, region: str, person: int, rule: RescanRule) -> Iterator[Rescan]:
    """With the intervals that the scans themselves gave, whatever errors were applied since."""
    course = course.model_copy(update={"error_factors": {}})
    measured = [n for n, visit in enumerate(course.visits) if region in visit.levels]
    for pair in rule.pairs(course, measured):
        before, after = (course.visits[n].levels[region] for n in pair)
        sd, change = math.hypot(before.sd, after.sd), course.between(region, *pair)
        if change and sd > 0:
            in_sds = (after.log_ratio - before.log_ratio) / sd
            yield Rescan(person, change.percent, in_sds, change.low <= 0 <= change.high)


def region_error(region: str, rescans: Sequence[Rescan], all_pairs: int) -> RegionError:
    """`all_pairs` counts the rescans whether or not the region was measured in them."""
    counts = len(rescans), max(all_pairs - len(rescans), 0), len({r.person for r in rescans})
    if not rescans:
        return RegionError(region, *counts)
    percents = np.array([rescan.percent for rescan in rescans])
    return RegionError(
        region,
        *counts,
        median_absolute=float(np.median(np.abs(percents))),
        p90_absolute=float(np.percentile(np.abs(percents), 90)),
        sd=float(percents.std(ddof=1)) if len(rescans) > 1 else None,
        mean=float(percents.mean()),
        holds_zero_percent=100 * sum(rescan.holds_zero for rescan in rescans) / len(rescans),
        error_ratio=math.sqrt(sum(rescan.in_sds**2 for rescan in rescans) / len(rescans)),
        factor=error_factor(rescans),
    )


def error_factor(rescans: Sequence[Rescan]) -> float | None:
    """By how much to multiply a region's SDs, or `None` with too few rescans.

    The error is taken about zero, so that a bias widens the intervals too. Since the factor is
    itself uncertain, it is enlarged by the ratio of Student's t to the normal quantile.
    """
    pairs = Counter(rescan.person for rescan in rescans)
    counted = sum(min(count, MAX_RESCANS_A_PERSON) for count in pairs.values())
    if counted < MIN_RESCANS:
        return None
    squares = sum(r.in_sds**2 * min(MAX_RESCANS_A_PERSON / pairs[r.person], 1) for r in rescans)
    shrunk = math.sqrt((squares + PRIOR_RESCANS) / (counted + PRIOR_RESCANS))
    factor = shrunk * float(stdtrit(counted, 0.975)) / Z_95
    return round(min(max(factor, MIN_FACTOR), MAX_FACTOR), 3)
