"""How a person's visits are correlated, by restricted maximum likelihood (REML).

Given that, a linear mixed model is least squares on decorrelated rows. statsmodels' `MixedLM` finds
the same optimum, but loops over people at every step, and would need over 20 minutes for the
regions of a large study (benchmarks/analysis.py). The tests hold this to it, and to R's lme4.
"""

from dataclasses import dataclass

import numpy as np

from mcigui.image.volume import Array
from mcigui.stats.design import rows_of_people

# People may differ by this many residual SDs. Beyond it the data have no noise to speak of.
MAX_SD_RATIO = 1e4
MAX_ITERATIONS = 200
# The optimum is reached when the deviance is this flat, for each 100 rows.
MAX_GRADIENT = 0.01


class NotConverged(Exception):
    """The likelihood has no optimum that could be found."""


@dataclass(frozen=True, eq=False)
class Correlation:
    """`random` is the random effects' design, with a row for each of the sorted `people`."""

    people: Array
    random: Array
    relative_covariance: Array
    """Of the random effects, over the residual variance."""

    def decorrelated(self, columns: Array) -> Array:
        """With each person's rows independent, and of the residual's variance."""
        changed = np.empty_like(columns)
        for rows in rows_of_people(self.people):
            changed[rows] = np.linalg.inv(np.linalg.cholesky(self._among(rows))) @ columns[rows]
        return changed

    def within_people(self, residuals: Array) -> Array:
        """The residuals, less each person's predicted random effects."""
        left = np.empty_like(residuals)
        for rows in rows_of_people(self.people):
            left[rows] = np.linalg.solve(self._among(rows), residuals[rows, None])[..., 0]
        return left

    def _among(self, rows: Array) -> Array:
        random = self.random[rows]
        return random @ self.relative_covariance @ random.mT + np.eye(rows.shape[1])


def fit_correlation(values: Array, fixed: Array, random: Array, people: Array) -> Correlation:
    """`fixed` has independent columns and spans a constant. The rows are sorted by `people`."""
    from scipy.optimize import minimize  # slow to import

    # The optimum is the same for any basis of the fixed effects, and this one loses no digits.
    basis = fixed @ np.linalg.inv(np.linalg.cholesky(fixed.T @ fixed)).T
    columns = np.column_stack([basis, values - basis @ (basis.T @ values)])
    starts = np.unique(people, return_index=True)[1]
    random_products, mixed_products = (
        np.add.reduceat(random[:, :, None] * other[:, None], starts) for other in (random, columns)
    )
    products, size = columns.T @ columns, random.shape[1]
    mixed_rows = mixed_products.reshape(-1, len(products))
    freedom, lower = len(values) - fixed.shape[1], np.tril_indices(size)
    if freedom < 1:
        raise NotConverged

    def factor_of(parameters: Array) -> Array:
        """The sinh is like a logarithm for large variances, and lets one reach zero."""
        factor = np.zeros((size, size))
        factor[lower] = np.sinh(parameters)
        return factor

    def deviance(parameters: Array) -> tuple[float, Array]:
        """With the fixed effects and the residual variance profiled out, and its gradient."""
        factor = factor_of(parameters)
        covariance = factor @ factor.T
        inverses, log_determinants = _inverted(np.eye(size) + random_products @ covariance)
        shrunk = inverses @ mixed_products
        explained = mixed_rows.T @ (covariance @ shrunk).reshape(mixed_rows.shape)
        root = np.linalg.cholesky(products - explained)
        weights = np.append(np.ones(fixed.shape[1]), freedom)
        value = log_determinants.sum() + 2 * weights @ np.log(root.diagonal())
        scores = shrunk.reshape(-1, len(root)) @ (np.linalg.inv(root).T * np.sqrt(weights))
        scores = scores.reshape(shrunk.shape)
        slope = np.tensordot(inverses, random_products, ((0, 2), (0, 1)))
        slope -= (scores @ scores.mT).sum(0)
        return value, (2 * slope @ factor)[lower] * np.cosh(parameters)

    limit = np.arcsinh(MAX_SD_RATIO)
    try:
        found = minimize(
            deviance,
            np.diag([3.0, 1.0][:size])[lower],
            method="L-BFGS-B",
            jac=True,
            bounds=[(-limit, limit)] * len(lower[0]),
            options={"maxiter": MAX_ITERATIONS, "ftol": 1e-11},
        )
    except np.linalg.LinAlgError:
        raise NotConverged from None
    is_flat = np.abs(found.jac).max() < MAX_GRADIENT * max(len(values) / 100, 1)
    if not is_flat or np.abs(found.x).max() >= limit:
        raise NotConverged
    factor = factor_of(found.x)
    return Correlation(people, random, factor @ factor.T)


def _inverted(matrices: Array) -> tuple[Array, Array]:
    """The inverses and log determinants of many matrices, of one or two rows."""
    if matrices.shape[1] == 1:
        return 1 / matrices, np.log(matrices)
    (a, b), (c, d) = matrices.transpose(1, 2, 0)
    determinants = a * d - b * c
    inverses = np.array([[d, -b], [-c, a]]) / determinants
    return inverses.transpose(2, 0, 1), np.log(determinants)
