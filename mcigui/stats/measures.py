"""A model's measures of performance, for many resamples of its people at once.

`weights` has a row for each resample and a column for each person. A measure that a resample cannot
give, as when it has only one class, is NaN.
"""

import numpy as np
from scipy.special import expit, logit

from mcigui.image.volume import Array
from mcigui.stats.intervals import weighted_auc

MEASURES = {
    "auc": "AUC",
    "c_index": "C-index",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "brier": "Brier score",
    "calibration_slope": "calibration slope",
    "observed_over_expected": "observed / expected",
}
"""Their names in the tables, and in words."""
SMALLEST_PROBABILITY = 1e-6
MAX_STEPS, TOLERANCE = 25, 1e-6


def discrimination(
    positive: Array, scores: Array, threshold: float, weights: Array
) -> dict[str, Array]:
    is_called = scores >= threshold

    def share(part: Array, whole: Array) -> Array:
        return weights @ (part & whole) / (weights @ whole)

    return {
        "auc": weighted_auc(positive, scores)(weights),
        "sensitivity": share(is_called, positive),
        "specificity": share(~is_called, ~positive),
        "ppv": share(positive, is_called),
        "npv": share(~positive, ~is_called),
    }


def calibration(positive: Array, scores: Array, weights: Array) -> dict[str, Array]:
    logits = logit(np.clip(scores, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))
    return {
        "brier": weights @ np.square(scores - positive) / weights.sum(1),
        "calibration_slope": _slopes(positive, logits - logits.mean(), weights),
        "observed_over_expected": weights @ positive / (weights @ scores),
    }


def net_benefit(positive: Array, scores: Array, weights: Array, thresholds: Array) -> Array:
    """True positives less false ones times each threshold's odds (Vickers and Elkin 2006)."""
    is_called, shares = scores >= thresholds[:, None], weights / weights.sum()
    odds = thresholds / (1 - thresholds)
    return is_called @ (shares * positive) - odds * (is_called @ (shares * ~positive))


def _slopes(positive: Array, logits: Array, weights: Array) -> Array:
    """Of a logistic regression on the logits, by Newton's method.

    Where the scores separate the classes it never settles, since the slope is infinite.
    """
    intercepts, slopes, steps = np.zeros((3, len(weights)))
    for _ in range(MAX_STEPS):
        fitted = expit(intercepts[:, None] + slopes[:, None] * logits)
        errors, variances = weights * (positive - fitted), weights * fitted * (1 - fitted)
        total, first, second = (variances @ logits**power for power in range(3))
        steps = (total * (errors @ logits) - first * errors.sum(1)) / (total * second - first**2)
        slopes += steps
        intercepts += (errors.sum(1) - first * steps) / total
        if not (np.abs(steps) > TOLERANCE).any():
            break
    has_both_classes = (weights @ positive > 0) & (weights @ ~positive > 0)
    return np.where(has_both_classes & (np.abs(steps) <= TOLERANCE), slopes, np.nan)
