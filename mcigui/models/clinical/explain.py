"""What each predictor adds to one person's score: exact Shapley values."""

import numpy as np

from mcigui.image.volume import Array
from mcigui.models.clinical.svm import Machine

MAX_PEOPLE_AVERAGED = 300


def contributions(machine: Machine, predictor_of_column: Array, values: Array) -> Array:
    """For each predictor, its share of the gap between this row's decision and the median's.

    An RBF kernel is a product with a factor for each predictor. The Shapley values of a product
    are integrals of a polynomial (Owen 1972), which Gauss-Legendre nodes give exactly, so no
    subsets are sampled. An imputed value is the median, and so contributes nothing.
    """
    belongs = predictor_of_column[:, None] == np.unique(predictor_of_column)
    person, typical = (
        np.exp(-machine.gamma * (machine.vectors - machine.scaling.apply(row)) ** 2 @ belongs)
        for row in (values, machine.scaling.median)
    )
    shares = np.zeros(belongs.shape[1])
    gap = person - typical
    for node, weight in zip(*np.polynomial.legendre.leggauss(len(shares) // 2 + 1), strict=True):
        factors = np.maximum(typical + gap * (node + 1) / 2, 1e-300)
        shares += weight / 2 * (machine.weights * factors.prod(1)) @ (gap / factors)
    return shares


def importance(machine: Machine, predictor_of_column: Array, values: Array, seed: int) -> Array:
    """The mean size of each predictor's contribution.

    Shuffling a predictor would say nothing here: where classes separate, the AUC stays at 1.
    """
    rows = np.random.default_rng(seed).permutation(len(values))[:MAX_PEOPLE_AVERAGED]
    return np.abs([contributions(machine, predictor_of_column, values[row]) for row in rows]).mean(
        0
    )
