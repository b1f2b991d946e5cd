"""What a caller says about one person's visits, and the pair of them that is scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from mcigui.core.options import USUAL_INTERVAL_MONTHS
from mcigui.io.scans.read import ScanSource
from mcigui.preprocess.series import check_count

Followups = ScanSource | Sequence[ScanSource] | None
FollowupMonths = float | Sequence[float | None] | None


@dataclass(frozen=True)
class GivenVisits:
    """A position counts the scans as they are given here, from 0."""

    scans: Sequence[ScanSource]
    """The first visit's, and then the follow-ups' in any order."""
    months: Sequence[float | None] = ()
    """For each follow-up, since the first visit. Dates or names give any that is not stated."""
    wanted_months: float | None = None
    """The interval of the pair to score. By default it is the model's, or else 12 months."""
    pair: tuple[int, int] | None = None
    """The positions of the pair to score. It is passed over if either visit is left out."""

    def choose_pair(self, good: Sequence[tuple[int, float | None]]) -> tuple[int, int]:
        """Two positions, from the position and months of each good visit in time order.

        They are the first visit and the one nearest the wanted interval after it. Of two that are
        equally near, the later shows more change. Without times, it is the second visit.
        """
        if self.pair and tuple(n for n, _ in good if n in self.pair) == self.pair:
            return self.pair
        (first, start), *later = good
        wanted = self.wanted_months or USUAL_INTERVAL_MONTHS
        gaps = {n: end - start for n, end in later if start is not None and end is not None}
        nearest = min(gaps, key=lambda n: (abs(gaps[n] - wanted), -gaps[n]), default=later[0][0])
        return first, nearest


def given_visits(baseline: ScanSource, followup: Followups, months: FollowupMonths) -> GivenVisits:
    """From the arguments of `score` and `measure`. Raises `InputError` if they do not match."""
    scans, times = [baseline, *one_or_many(followup)], one_or_many(months)
    if len(scans) == 1 and len(times) == 1:  # a script may pass its usual interval with any input
        times = []
    check_count(len(scans), times)
    return GivenVisits(scans, [None if time is None else float(time) for time in times])


def one_or_many(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | PathLike):
        return list(value)
    return [] if value is None else [value]
