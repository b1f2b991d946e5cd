"""How well scores separate two classes, and how sure that figure is."""

from collections.abc import Callable

import numpy as np

from mcigui.image.volume import Array
from mcigui.stats.intervals import bca_interval


def auc(positive: Array, scores: Array) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative."""
    return float(_auc(scores[positive], scores[~positive]))


def auc_of_each(positive: Array, scores: Array) -> Array:
    """One AUC for each row of `scores`, whose columns are people."""
    return _auc(scores[:, positive], scores[:, ~positive])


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
    return bca_interval(
        [values[positive].astype(float), values[~positive].astype(float)], statistic
    )


def _auc(positives: Array, negatives: Array, axis: int = -1) -> Array:
    from scipy.stats import rankdata  # slow to import, and the window needs only the rest

    rows = np.broadcast_shapes(positives.shape[:-1], negatives.shape[:-1])
    both = [np.broadcast_to(group, (*rows, group.shape[-1])) for group in (positives, negatives)]
    count = positives.shape[-1]
    ranks = rankdata(np.concatenate(both, axis), axis=axis)[..., :count]
    return (ranks.sum(axis) - count * (count + 1) / 2) / (count * negatives.shape[-1])


def _mean_of_means(first: Array, second: Array, axis: int = -1) -> Array:
    return (first.mean(axis) + second.mean(axis)) / 2
