"""Harrell's C-index: how often, of two people, the one who converts first has the higher risk."""

from dataclasses import dataclass

import numpy as np

from mcigui.image.volume import Array
from mcigui.stats.performance import Estimate

EVENTS_AT_ONCE = 200


@dataclass(frozen=True, eq=False)
class Concordance:
    value: float
    influences: Array
    """Each person's, which give the interval. Two models' can be subtracted."""
    is_known: bool = True
    """False if no two people can be compared."""

    def __sub__(self, other: Concordance) -> Concordance:
        return Concordance(self.value - other.value, self.influences - other.influences)

    def estimate(self, limits: tuple[float, float] = (0, 1)) -> Estimate:
        margin = 1.96 * float(np.linalg.norm(self.influences))
        low, high = np.clip([self.value - margin, self.value + margin], *limits).tolist()
        return Estimate(self.value, (low, high) if margin else None)


def concordance(
    months: Array, events: Array, risks: Array, folds: Array | None = None
) -> Concordance:
    """People of different `folds` are not compared, since their risks are of different models."""
    agreeing, compared = np.zeros((2, len(months)))
    converters = np.flatnonzero(events)
    for start in range(0, len(converters), EVENTS_AT_ONCE):
        first = converters[start : start + EVENTS_AT_ONCE]
        at = months[first, None]
        is_later = (months > at) | ((months == at) & ~events)
        if folds is not None:
            is_later &= folds[first, None] == folds
        agrees = is_later * (1 + np.sign(risks[first, None] - risks)) / 2
        for counts, pairs in ((agreeing, agrees), (compared, is_later)):
            counts += pairs.sum(0)
            counts[first] += pairs.sum(1)
    if not compared.any():
        return Concordance(0.5, compared, is_known=False)
    value = float(agreeing.sum() / compared.sum())
    return Concordance(value, 2 * (agreeing - value * compared) / compared.sum())
