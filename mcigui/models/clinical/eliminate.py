"""Recursive feature elimination for a kernel machine (Guyon and others 2002)."""

import numpy as np

from mcigui.image.volume import Array
from mcigui.models.clinical.svm import distances, solve

SHARE_KEPT = 0.8
VECTORS_WEIGHED = 2000


def sizes(count: int) -> list[int]:
    """How many predictors are left at each step. A fifth go at once, and the last few singly."""
    left = [count]
    while left[-1] > 1:
        left.append(min(left[-1] - 1, round(left[-1] * SHARE_KEPT)))
    return left


def rank(scaled: Array, positive: Array, owners: Array) -> Array:
    """The predictors, the last to be eliminated first. `owners` has each column's predictor.

    At each step those go whose removal changes the machine's margin least.
    """
    left = np.unique(owners)
    gone: list[int] = []
    for size in sizes(len(left))[1:]:
        used = np.isin(owners, left)
        gamma = 1 / used.sum()
        support, weights, _ = solve(scaled[:, used], positive, 1.0, gamma)
        step = -(-len(support) // VECTORS_WEIGHED)  # bounds the memory; the rows are by class
        vectors, weights = scaled[support[::step]], weights[::step]
        whole = distances(vectors[:, used], vectors[:, used])
        norms = [
            weights @ np.exp(gamma * (distances(own, own) - whole)) @ weights
            for own in (vectors[:, owners == predictor] for predictor in left)
        ]
        left = left[np.argsort(norms, kind="stable")]
        left, gone = left[:size], [*left[size:], *gone]
    return np.array([*left, *gone])
