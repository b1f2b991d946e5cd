"""An RBF support vector machine as plain arrays, so that using one needs no scikit-learn."""

from dataclasses import dataclass

import numpy as np

from mcigui.image.volume import Array
from mcigui.stats.calibration import platt

NO_MASSES = np.empty(0)
ROWS_AT_ONCE = 500
MIN_SLOPE = 1e-3  # above zero, so that scores never reverse the order of the SVM's decisions


@dataclass(frozen=True, eq=False)
class Scaling:
    """Fills a missing value with the median, and then standardises."""

    median: Array
    mean: Array
    sd: Array

    @staticmethod
    def fit(values: Array) -> Scaling:
        missing = np.isnan(values)
        if missing.any():
            # A column that this fold never saw becomes a constant, and so has no effect.
            median = np.nanmedian(np.where(missing.all(0), 0, values), axis=0)
        else:
            median = np.median(values, axis=0)
        filled = np.where(missing, median, values)
        varies = np.ptp(filled, axis=0) > 0
        return Scaling(median, filled.mean(0), np.where(varies, filled.std(0), 1))

    def apply(self, values: Array) -> Array:
        return (np.where(np.isnan(values), self.median, values) - self.mean) / self.sd


@dataclass(frozen=True, eq=False)
class Machine:
    """Its decision is above 0 on the positive class's side."""

    scaling: Scaling
    vectors: Array
    weights: Array
    bias: float
    gamma: float

    @staticmethod
    def fit(values: Array, positive: Array, cost: float, gamma: float) -> Machine:
        scaling = Scaling.fit(values)
        scaled = scaling.apply(values)
        support, weights, bias = solve(scaled, positive, cost, gamma)
        # Sorted by their values, so that a saved model does not reveal the table's order.
        order = np.argsort(scaled[support] @ np.arange(1, scaled.shape[1] + 1))
        return Machine(scaling, scaled[support[order]], weights[order], bias, gamma)

    def decide(self, values: Array) -> Array:
        scaled = self.scaling.apply(values)
        parts = (scaled[n : n + ROWS_AT_ONCE] for n in range(0, len(scaled), ROWS_AT_ONCE))
        sums = [np.exp(-self.gamma * distances(p, self.vectors)) @ self.weights for p in parts]
        return np.concatenate(sums) + self.bias


def distances(first: Array, second: Array) -> Array:
    """Squared, between every row of one and every row of the other."""
    squares = first @ second.T
    squares *= -2
    squares += (first**2).sum(1)[:, None]
    squares += (second**2).sum(1)
    return np.maximum(squares, 0, out=squares)


def solve(
    data: Array, positive: Array, cost: float, gamma: float | None = None, masses: Array = NO_MASSES
) -> tuple[Array, Array, float]:
    """The support vectors' rows, their weights and the bias. Without `gamma`, `data` is a kernel.

    `masses` multiply each row's cost.

    This is the private call that `SVC.fit` ends in. A search makes 15,000 of them, and through
    `SVC` takes over twice as long (benchmarks/clinical_solver.py). A test checks that both agree.
    """
    from sklearn.svm import _libsvm

    _libsvm.set_verbosity_wrap(0)
    support, _, _, weights, bias, *_ = _libsvm.fit(
        np.ascontiguousarray(data),
        positive.astype(float),
        kernel="precomputed" if gamma is None else "rbf",
        gamma=gamma or 0.0,
        C=cost,
        sample_weight=masses,
        cache_size=200.0,
    )
    return support, -weights[0], -float(bias[0])  # libsvm's positive side is the first class


@dataclass(frozen=True)
class Sigmoid:
    """From a decision to the log odds of the positive class."""

    slope: float
    intercept: float

    @staticmethod
    def fit(positive: Array, decisions: Array) -> Sigmoid:
        return Sigmoid(*platt(decisions, positive, MIN_SLOPE))

    def logits(self, decisions: Array) -> Array:
        return self.slope * decisions + self.intercept

    def scores(self, decisions: Array) -> Array:
        return (1 + np.tanh(self.logits(decisions) / 2)) / 2
