"""How often the order of two visits is told from the change. It needs no rescans and no truth."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import betaincinv

from mcigui.image.volume import Array
from mcigui.morphometry.course import Course
from mcigui.stats.intervals import bca_interval
from mcigui.stats.rescans import RescanRule

DIRECTIONS = {"hippocampus": -1, "brain": -1, "ventricles": 1}
"""The sign of each region's change in ageing and in Alzheimer's disease."""
ALL_INTERVALS = "all"
# The limits lie between the usual visits, at 6, 12, 24 and 36 months, which are never on the day.
BANDS_MONTHS = {
    ALL_INTERVALS: (0, math.inf),
    "under 9 months": (0, 9),
    "9 to 18 months": (9, 18),
    "18 to 30 months": (18, 30),
    "30 months or more": (30, math.inf),
}
# With fewer, the bootstrap's intervals are too narrow.
MIN_PEOPLE_TO_RESAMPLE = 10


@dataclass(frozen=True)
class OrderedPair:
    person: int
    region: str
    months: float
    right: float | None
    """1 if the change has the expected sign, 0 if not, and a half for none. `None` if withheld."""


@dataclass(frozen=True)
class OrderAccuracy:
    """The share of pairs whose order one region tells, with its 95% interval. Chance is 50."""

    region: str
    interval: str
    pairs: int
    withheld: int
    people: int
    right_percent: float | None = None
    low: float | None = None
    high: float | None = None


def ordered_pairs(course: Course, person: int, rule: RescanRule) -> Iterator[OrderedPair]:
    """Every two visits that are a known time apart, and are no rescans."""
    for pair in combinations(range(len(course.visits)), 2):
        months = course.months_between(*pair)
        if months is None or rule.holds(months):
            continue
        for region, direction in DIRECTIONS.items():
            change, right = course.between(region, *pair), None
            if change:
                right = (1 + float(np.sign(change.percent * direction * months))) / 2
            yield OrderedPair(person, region, abs(months), right)


def order_accuracies(pairs: Sequence[OrderedPair]) -> Iterator[OrderAccuracy]:
    """For each region, over all intervals and then in each band that has a pair."""
    for region in DIRECTIONS:
        for band, (start, end) in BANDS_MONTHS.items():
            if chosen := [p for p in pairs if p.region == region and start <= p.months < end]:
                yield _accuracy(region, band, chosen)


def _accuracy(region: str, band: str, pairs: Sequence[OrderedPair]) -> OrderAccuracy:
    measured = [pair for pair in pairs if pair.right is not None]
    people, person = np.unique([pair.person for pair in measured], return_inverse=True)
    counts = len(measured), len(pairs) - len(measured), len(people)
    if not measured:
        return OrderAccuracy(region, band, *counts)
    right = np.bincount(person, np.array([pair.right for pair in measured], float))
    total = np.bincount(person)

    def share(drawn: Array, axis: int) -> Array:
        rows = drawn.astype(int)
        return np.asarray(right[rows].sum(axis) / total[rows].sum(axis))

    found, interval = float(right.sum() / total.sum()), None
    if len(people) >= MIN_PEOPLE_TO_RESAMPLE:
        interval = bca_interval([np.arange(len(people), dtype=float)], share)
    low, high = interval or _exact_interval(found, len(people))
    return OrderAccuracy(region, band, *counts, 100 * found, 100 * low, 100 * high)


def _exact_interval(share: float, people: int) -> tuple[float, float]:
    """Clopper and Pearson's, as if each person gave one pair. It also holds if all were right."""
    right, wrong = share * people, (1 - share) * people
    low = betaincinv(right, wrong + 1, 0.025) if right else 0
    high = betaincinv(right + 1, wrong, 0.975) if wrong else 1
    return float(low), float(high)
