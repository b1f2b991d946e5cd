"""Turn a model's outputs into probabilities, and see how well those hold."""

import numpy as np

from mcigui.image.volume import Array

PEOPLE_IN_A_GROUP = 25


def platt(
    logits: Array, positive: Array, min_slope: float | None = None, weights: Array | None = None
) -> tuple[float, float]:
    """Platt scaling: the slope and intercept from a model's outputs to the log odds.

    Platt's softened targets keep the slope finite when the classes separate. `min_slope` is in log
    odds per standard deviation of `logits`. Without it, the slope may be zero or negative.
    """
    from scipy.optimize import minimize  # slow to import
    from scipy.special import expit, logit

    logits = np.asarray(logits, float)
    weights = np.ones(len(logits)) if weights is None else weights / weights.mean()
    positives, negatives = weights[positive].sum(), weights[~positive].sum()
    target = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    if min_slope is None and np.ptp(logits) == 0:
        return 0.0, float(logit(np.average(target, weights=weights)))
    centre, spread = logits.mean(), max(logits.std(), 1e-9)
    design = np.column_stack([(logits - centre) / spread, np.ones(len(logits))])

    def loss_and_gradient(line: Array) -> tuple[float, Array]:
        log_odds = design @ line
        loss = (weights * (np.logaddexp(0, log_odds) - target * log_odds)).mean()
        return loss, design.T @ (weights * (expit(log_odds) - target)) / len(target)

    bounds = [(min_slope, None), (None, None)]
    fitted = minimize(loss_and_gradient, [1.0, 0.0], jac=True, bounds=bounds, method="L-BFGS-B")
    slope, intercept = fitted.x
    return float(slope / spread), float(intercept - slope * centre / spread)


def calibration_curve(positive: Array, scores: Array) -> tuple[Array, Array, Array]:
    """The mean score, the share of positives and the count in each bin that holds anyone."""
    bins = 10 if len(scores) >= 200 else 5  # a bin of two or three people is only noise
    place = np.minimum((scores * bins).astype(int), bins - 1)
    counts = np.bincount(place)
    held = counts > 0
    return (
        np.bincount(place, scores)[held] / counts[held],
        np.bincount(place, positive)[held] / counts[held],
        counts[held],
    )


def calibration_groups(positive: Array, scores: Array, weights: Array) -> Array:
    """In equal groups by rising score: the mean score, the share of positives, and the two ends of
    its 95% interval, which is Wilson's at the weights' effective number of people."""
    order = np.flatnonzero(weights)[np.argsort(scores[weights > 0], kind="stable")]
    count = int(np.clip(len(order) // PEOPLE_IN_A_GROUP, 2, 10))
    places = np.searchsorted(scores[order], scores[order]) * count // len(order)  # ties stay whole
    groups = []
    for rows in (order[places == place] for place in np.unique(places)):
        shares = weights[rows] / weights[rows].sum()
        observed, width = min(shares @ positive[rows], 1), 1.96**2 * (shares @ shares)
        margin = np.sqrt(width * observed * (1 - observed) + width**2 / 4)
        ends = (observed + width / 2 + np.array([-margin, margin])) / (1 + width)
        groups.append((shares @ scores[rows], observed, *ends))
    return np.transpose(groups)
