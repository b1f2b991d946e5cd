"""A Cox model with a ridge penalty, on statsmodels' partial likelihood with Efron's ties."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcigui.image.volume import Array

# Each is the precision of a normal prior on the log hazard ratio for one SD.
PENALTIES = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0)
MAX_STEPS, MAX_HALVINGS, TOLERANCE = 50, 20, 1e-7
# Beyond this, a predictor separates those who convert from the rest, and has no finite effect.
MAX_LOG_RATIO = 15


class NoFit(Exception):
    """Without a penalty, the likelihood may have no single maximum."""


@dataclass(frozen=True, eq=False)
class CoxFit:
    coefficients: Array
    covariance: Array
    penalty: float
    criterion: float
    """Akaike's, with the effective number of parameters (Verweij and van Houwelingen 1994)."""


def fit_cox(months: Array, events: Array, values: Array, penalties: Sequence[float]) -> CoxFit:
    """The best of the penalties, which run from the strongest. `values` are standardised."""
    from statsmodels.duration.hazard_regression import PHReg  # scoring need not wait for it

    model, fits = PHReg(months, values, events.astype(float), ties="efron"), []
    start = np.zeros(values.shape[1])
    for penalty in penalties:
        try:
            fits.append(_newton(model, penalty, start))
        except np.linalg.LinAlgError:
            raise NoFit from None
        start = fits[-1].coefficients
    return min(fits, key=lambda fit: fit.criterion)


def _newton(model: Any, penalty: float, coefficients: Array) -> CoxFit:
    def objective(at: Array) -> float:
        return float(model.loglike(at) - penalty * at @ at / 2)

    height = objective(coefficients)
    for _ in range(MAX_STEPS):
        information = -model.hessian(coefficients)
        covariance = np.linalg.inv(information + penalty * np.eye(len(coefficients)))
        slope = model.score(coefficients) - penalty * coefficients
        step = covariance @ slope
        if abs(step @ slope) < TOLERANCE:
            if np.abs(coefficients).max() > MAX_LOG_RATIO or not covariance.diagonal().min() > 0:
                break
            freedom = np.trace(covariance @ information)
            criterion = 2 * freedom - 2 * height - penalty * coefficients @ coefficients
            return CoxFit(coefficients + step, covariance, penalty, float(criterion))
        for _ in range(MAX_HALVINGS):
            if (higher := objective(coefficients + step)) >= height:
                break
            step /= 2
        coefficients, height = coefficients + step, higher
    raise NoFit


def risk_sets(months: Array, values: Array, coefficients: Array) -> tuple[Array, Array]:
    """At each person's time: the sum of the hazard ratios of all who are still at risk, and the
    mean of their values, weighted by those ratios."""
    order, ratios = np.argsort(-months), np.exp(values @ coefficients)
    last_at_risk = np.searchsorted(-months[order], -months, side="right") - 1
    totals = np.cumsum(ratios[order])[last_at_risk]
    sums = np.cumsum((ratios[:, None] * values)[order], axis=0)[last_at_risk]
    return totals, sums / totals[:, None]


def proportional_hazards_p(months: Array, events: Array, values: Array, fit: CoxFit) -> Array:
    """Whether each column's effect drifts with the rank of time (Grambsch and Therneau 1994)."""
    from scipy import stats  # slow to import

    residuals = (values - risk_sets(months, values, fit.coefficients)[1])[events]
    ranks = stats.rankdata(months)[events]
    if not (spread := np.square(ranks := ranks - ranks.mean()).sum()):
        return np.ones(values.shape[1])
    drifts = ranks @ residuals @ fit.covariance
    variances = fit.covariance @ np.cov(residuals.T).reshape(fit.covariance.shape) @ fit.covariance
    return stats.chi2.sf(drifts**2 / np.maximum(spread * variances.diagonal(), 1e-300), 1)
