"""Recursive feature elimination for a kernel machine (Guyon and others 2002)."""

import math

import numpy as np

from mcigui.image.volume import Array
from mcigui.models.clinical.svm import distances, solve

SHARE_KEPT = 0.8
MAX_VECTORS_WEIGHED = 2000


def sizes(count: int) -> list[int]:
    """How many predictors remain at each step. A fifth go at once, and the last few singly."""
    remaining = [count]
    while remaining[-1] > 1:
        remaining.append(min(remaining[-1] - 1, round(remaining[-1] * SHARE_KEPT)))
    return remaining


def rank(scaled: Array, positive: Array, predictor_of_column: Array) -> Array:
    """The predictors' numbers, the last to be eliminated first.

    Each step removes the predictors whose removal changes the SVM's margin least.
    """
    remaining = np.unique(predictor_of_column)
    eliminated: list[int] = []
    for size in sizes(len(remaining))[1:]:
        used = np.isin(predictor_of_column, remaining)
        gamma = 1 / used.sum()
        support, weights, _ = solve(scaled[:, used], positive, 1.0, gamma)
        # Every nth vector bounds the memory. They are sorted by class, so both classes are kept.
        step = math.ceil(len(support) / MAX_VECTORS_WEIGHED)
        vectors, weights = scaled[support[::step]], weights[::step]
        all_distances = distances(vectors[:, used], vectors[:, used])
        norms = [
            weights @ np.exp(gamma * (distances(columns, columns) - all_distances)) @ weights
            for columns in (vectors[:, predictor_of_column == predictor] for predictor in remaining)
        ]
        remaining = remaining[np.argsort(norms, kind="stable")]
        remaining, eliminated = remaining[:size], [*remaining[size:], *eliminated]
    return np.array([*remaining, *eliminated])
