"""How well scores separate two classes."""

import numpy as np
from scipy.stats import rankdata

from mcigui.scans.volume import Array


def auc(positive: Array, scores: Array) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative."""
    count = np.count_nonzero(positive)
    wins = rankdata(scores)[positive].sum() - count * (count + 1) / 2
    return float(wins / (count * (len(positive) - count)))


def balanced_accuracy(positive: Array, scores: Array, threshold: float = 0.5) -> float:
    """The mean of sensitivity and specificity."""
    called = scores >= threshold
    return float(called[positive].mean() + 1 - called[~positive].mean()) / 2


def log_loss(positive: Array, logits: Array) -> float:
    return float(np.logaddexp(0, np.where(positive, -logits, logits)).mean())
