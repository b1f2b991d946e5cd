"""Turn a model's outputs into probabilities, and see how well those hold."""

import numpy as np

from mcigui.image.volume import Array


def platt(logits: Array, positive: Array) -> tuple[float, float]:
    """Slope and intercept, with Platt's softened targets so that a clean split stays finite."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    counts = positive.sum(), (~positive).sum()
    target = np.where(positive, (counts[0] + 1) / (counts[0] + 2), 1 / (counts[1] + 2))
    centre, scale = logits.mean(), logits.std() or 1
    x = np.tile((logits - centre) / scale, 2)[:, None]
    line = LogisticRegression(C=1e6).fit(
        x, np.repeat([1, 0], len(logits)), np.r_[target, 1 - target]
    )
    slope = line.coef_.item() / scale
    return float(slope), float(line.intercept_.item() - slope * centre)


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
