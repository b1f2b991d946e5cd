"""One kernel's SVM at each of many costs, for a search of thousands of rows.

Each solution starts from the last. A row beyond the margin has no weight, and one inside it has the
full cost, so only those on it need solving for. Either way of finding them goes on until libsvm's
own conditions hold for every row.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mcigui.image.volume import Array
from mcigui.models.clinical.svm import solve

MIN_ROWS, MIN_COSTS = 1200, 5  # with fewer, it is quicker to solve afresh
MOST_ROUNDS, MOST_NEAR_SHARE = 8, 0.6
NEAR_ROWS = 50  # of each class
MANY_ON_MARGIN, MOST_ON_MARGIN, NEWTON_STEPS = 60, 1500, 12
RIDGE = 1e-8  # for people with the same values
TOLERANCE = 5e-4  # on either side of the margin; libsvm's is 1e-3 across it
FIRST_GUESS_STEP = 5


def solve_each(
    data: Array, positive: Array, costs: Sequence[float], gamma: float | None = None
) -> tuple[Array, Array]:
    """For each cost: every row's weight, and the bias. Without `gamma`, `data` is a kernel."""
    weights, biases = np.zeros((len(costs), len(data))), np.empty(len(costs))
    is_large = gamma is None and len(data) >= MIN_ROWS and len(costs) >= MIN_COSTS
    path = _Path(data, positive, min(costs)) if is_large else None
    for n in np.argsort(costs):
        if path and (solved := path.solve(costs[n])):
            weights[n], biases[n] = solved
        else:
            path = None
            support, weights[n, support], biases[n] = solve(data, positive, costs[n], gamma)
    return weights, biases


class _Path:
    def __init__(self, kernel: Array, positive: Array, cost: float) -> None:
        self._kernel, self._positive = kernel, positive
        self._signs, self._classes = np.where(positive, 1.0, -1.0), np.array([positive, ~positive])
        self._inside = np.zeros(len(kernel), bool)
        self._sums = np.zeros((2, len(kernel)))
        """Of the kernel's rows that are inside, for each class."""
        self._shares = np.zeros(len(kernel))
        """Each row's weight in the last solution, over the cost."""
        few = np.concatenate([np.flatnonzero(rows)[::FIRST_GUESS_STEP] for rows in self._classes])
        support, weights, bias = solve(
            kernel[np.ix_(few, few)], positive[few], cost * FIRST_GUESS_STEP
        )
        self._margins = self._signs * (weights @ kernel[few[support]] + bias)

    def solve(self, cost: float) -> tuple[Array, float] | None:
        """`None` where most rows lie on the margin, as when the predictors tell nothing."""
        if solved := self._by_newton(cost) or self._near_the_margin(cost):
            self._shares = np.abs(solved[0]) / cost
        return solved

    def _by_newton(self, cost: float) -> tuple[Array, float] | None:
        """Put the rows that are taken to be on the margin exactly there, and sort them afresh.

        It is quick where many are, and libsvm slow. Where few are, it may never settle.
        """
        inside = self._shares > 1 - 1e-9
        on_margin = (self._shares > 0) & ~inside
        if on_margin.sum() < MANY_ON_MARGIN:
            return None
        for _ in range(NEWTON_STEPS):
            if not 0 < len(rows := np.flatnonzero(on_margin)) <= MOST_ON_MARGIN:
                break
            self._set_inside(inside)
            weights, of_inside = cost * self._signs * inside, cost * np.subtract(*self._sums)
            to_all = self._kernel[rows]
            among = to_all.take(rows, axis=1)
            among.flat[:: len(rows) + 1] += RIDGE
            wanted = np.c_[self._signs[rows] - of_inside[rows], np.ones(len(rows))]
            factor = cho_factor(among.T, overwrite_a=True, check_finite=False)
            unbiased, per_bias = cho_solve(factor, wanted, check_finite=False).T
            bias = float((unbiased.sum() + weights.sum()) / per_bias.sum())  # weights sum to 0
            weights[rows] = unbiased - bias * per_bias
            margins = self._signs * (weights[rows] @ to_all + of_inside + bias)
            shares = self._signs * weights / cost
            joining = ~on_margin & _is_misplaced(margins, inside)
            leaving = on_margin & ((shares < 0) | (shares > 1))
            if not (joining | leaving).any():
                self._margins = margins
                return weights, bias
            inside = (inside & ~joining) | (leaving & (shares > 1))
            on_margin = (on_margin & ~leaving) | joining
        return None

    def _near_the_margin(self, cost: float) -> tuple[Array, float] | None:
        """By libsvm, with each class's rows inside the margin as one heavy row at their centre.

        That is from Park and Klabjan (2016, Machine Learning 105:199).
        """
        near = self._nearest() | ((self._shares > 0) & (self._shares < 1 - 1e-9))
        inside = self._margins < 1
        for _ in range(MOST_ROUNDS):
            if near.mean() > MOST_NEAR_SHARE:
                break
            inside &= ~near
            weights, bias = self._solve_for(np.flatnonzero(near), inside, cost)
            if not (wrong := ~near & _is_misplaced(self._margins, inside)).any():
                return weights, bias
            near |= wrong | self._nearest()
        return None

    def _nearest(self) -> Array:
        distances = np.abs(self._margins - 1)
        near = np.zeros(len(distances), bool)
        for rows in map(np.flatnonzero, self._classes):
            near[rows[np.argsort(distances[rows])[:NEAR_ROWS]]] = True
        return near

    def _set_inside(self, inside: Array) -> None:
        moved = np.flatnonzero(inside != self._inside)
        entering = self._classes[:, moved] * np.where(inside[moved], 1.0, -1.0)
        self._sums += entering @ self._kernel[moved]
        self._inside = inside.copy()

    def _solve_for(self, near: Array, inside: Array, cost: float) -> tuple[Array, float]:
        self._set_inside(inside)
        groups = self._classes & inside
        counts = groups.sum(axis=1)
        used = counts > 0
        shares, centres = groups[used] / counts[used, None], self._sums[used] / counts[used, None]

        to_near = centres[:, near]
        kernel = np.block(
            [[self._kernel[np.ix_(near, near)], to_near.T], [to_near, centres @ shares.T]]
        )
        positive = np.append(self._positive[near], np.array([True, False])[used])
        masses = np.append(np.ones(len(near)), counts[used])
        found = np.zeros(len(kernel))
        support, found[support], bias = solve(kernel, positive, cost, masses=masses)
        of_rows, of_centres = np.split(found, [len(near)])
        weights = of_centres @ shares
        weights[near] = of_rows
        rows = near[of_rows != 0]
        decisions = weights[rows] @ self._kernel[rows] + of_centres @ centres + bias
        self._margins = self._signs * decisions
        return weights, bias


def _is_misplaced(margins: Array, inside: Array) -> Array:
    return np.where(inside, margins - 1, 1 - margins) > TOLERANCE
