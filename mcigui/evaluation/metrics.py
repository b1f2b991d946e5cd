"""How well scores separate two classes, and how sure that figure is."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.stats import bootstrap, rankdata

from mcigui.scans.volume import Array

RESAMPLES = 10_000


def auc(positive: Array, scores: Array) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative."""
    return float(_auc(scores[positive], scores[~positive]))


def balanced_accuracy(positive: Array, scores: Array, threshold: float = 0.5) -> float:
    """The mean of sensitivity and specificity."""
    correct = (scores >= threshold) == positive
    return float(_mean_of_means(correct[positive], correct[~positive]))


def log_loss(positive: Array, logits: Array) -> float:
    return float(np.logaddexp(0, np.where(positive, -logits, logits)).mean())


def auc_interval(positive: Array, scores: Array) -> tuple[float, float] | None:
    return _interval(_auc, positive, scores)


def balanced_accuracy_interval(
    positive: Array, scores: Array, threshold: float = 0.5
) -> tuple[float, float] | None:
    return _interval(_mean_of_means, positive, (scores >= threshold) == positive)


def _interval(
    statistic: Callable[..., Array], positive: Array, values: Array
) -> tuple[float, float] | None:
    """A 95% BCa interval, resampled within each class. `None` where it cannot be estimated."""
    groups = values[positive].astype(float), values[~positive].astype(float)
    if min(map(len, groups)) < 2:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SciPy warns of a degenerate sample, and returns NaN
        result = bootstrap(groups, statistic, n_resamples=RESAMPLES, batch=500, rng=0)
    low, high = result.confidence_interval
    return (float(low), float(high)) if low < high else None


def _auc(positives: Array, negatives: Array, axis: int = -1) -> Array:
    rows = np.broadcast_shapes(positives.shape[:-1], negatives.shape[:-1])
    both = [np.broadcast_to(group, (*rows, group.shape[-1])) for group in (positives, negatives)]
    count = positives.shape[-1]
    ranks = rankdata(np.concatenate(both, axis), axis=axis)[..., :count]
    return (ranks.sum(axis) - count * (count + 1) / 2) / (count * negatives.shape[-1])


def _mean_of_means(first: Array, second: Array, axis: int = -1) -> Array:
    return (first.mean(axis) + second.mean(axis)) / 2
