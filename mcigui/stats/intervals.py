"""95% BCa bootstrap intervals. Each is `None` where it cannot be estimated."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from mcigui.image.volume import Array

RESAMPLES = 10_000
BATCH = 500

Interval = tuple[float, float] | None


def bca_interval(groups: Sequence[Array], statistic: Callable[..., Array]) -> Interval:
    """Resample within each of `groups`. `statistic` takes one array for each group, and `axis`."""
    from scipy.stats import bootstrap  # slow to import

    if min(map(len, groups)) < 2:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SciPy warns of a degenerate sample, and returns NaN
        result = bootstrap(groups, statistic, n_resamples=RESAMPLES, batch=BATCH, rng=0)
    low, high = result.confidence_interval
    # An interval such as 1.000 to 1.000 rests on too few distinct values and overstates certainty.
    return (float(low), float(high)) if round(low, 3) < round(high, 3) else None


def mean_interval(values: Array) -> Interval:
    return bca_interval([values], np.mean)


def person_interval(
    positive: Array, people: Array, statistic: Callable[[Array], Array]
) -> Interval:
    """Resample whole people within each class, since one person's rows are not independent.

    `statistic` gets how often each data row was drawn, in an array of shape (resamples, rows).
    """
    _, person = np.unique(people, return_inverse=True)
    in_class = np.bincount(person, positive) > 0
    if in_class.all():  # everyone has a positive row, so there is only one stratum
        strata = [np.arange(len(in_class))]
    else:
        strata = [np.flatnonzero(in_class), np.flatnonzero(~in_class)]

    def of_draws(*draws: Array, axis: int) -> Array:
        shape = np.broadcast_shapes(*(drawn.shape[:-1] for drawn in draws))
        drawn = np.concatenate([np.broadcast_to(d, (*shape, d.shape[-1])) for d in draws], -1)
        lines = drawn.reshape(-1, drawn.shape[-1]).astype(int)
        counts = np.array([np.bincount(line, minlength=len(in_class)) for line in lines])
        return statistic(counts[:, person]).reshape(shape)

    return bca_interval([stratum.astype(float) for stratum in strata], of_draws)


def weighted_auc(positive: Array, scores: Array) -> Callable[[Array], Array]:
    """The AUC as a statistic for `person_interval`. The scores are sorted once, not each time."""
    negatives = np.flatnonzero(~positive)
    negatives = negatives[np.argsort(scores[negatives])]
    below = np.searchsorted(scores[negatives], scores[positive], "left")
    up_to = np.searchsorted(scores[negatives], scores[positive], "right")

    def statistic(counts: Array) -> Array:
        running = np.pad(counts[:, negatives].cumsum(1), ((0, 0), (1, 0)))
        weights = counts[:, positive]
        wins = (weights * (running[:, below] + running[:, up_to])).sum(1) / 2
        return wins / (weights.sum(1) * running[:, -1])

    return statistic
