"""Least-squares estimates whose intervals hold when groups differ in size and in spread.

Patients vary more than controls, and are often fewer. The errors are therefore Bell and McCaffrey's
(2002) sandwich, clustered by person, which is HC2 where a person has one row. The degrees of
freedom are the effective number of people, less one (Carter, Schnepel and Steigerwald 2017).
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from statsmodels.regression.linear_model import OLS

from mcigui.image.volume import Array
from mcigui.stats.design import rows_of_people

# A row with more leverage has a parameter of its own, and no residual to learn from.
MAX_LEVERAGE = 1 - 1e-8


@dataclass(frozen=True, eq=False)
class Contrasts:
    """All the `coefficients`, and the 95% intervals and p values of those that were tested."""

    coefficients: Array
    residual_sd: float
    estimate: Array
    low: Array
    high: Array
    p: Array


def fit_contrasts(values: Array, design: Array, people: Array, tested: int) -> Contrasts:
    """Test the last `tested` of the independent columns. The rows are sorted by `people`."""
    # Looking for a constant takes statsmodels longer than the fit, and only R squared needs it.
    fit = OLS(values, design, hasconst=False).fit()
    influences = design @ fit.normalized_cov_params
    scores, weights = [], []
    for rows in rows_of_people(people):
        leverages, axes = np.linalg.eigh(influences[rows] @ design[rows].mT)
        gains = 1 / np.sqrt(np.where(leverages < MAX_LEVERAGE, 1 - leverages, np.inf))
        enlarged = np.matvec(axes, gains * np.vecmat(fit.resid[rows], axes))
        influence = influences[rows, -tested:]
        scores.append(np.vecmat(enlarged, influence))
        weights.append(np.square(influence).sum(1))
    error, weight = np.linalg.norm(np.concatenate(scores), axis=0), np.concatenate(weights)
    effective_people = np.square(weight.sum(0)) / np.square(weight).sum(0)
    freedom = np.clip(effective_people - 1, 1, fit.df_resid)
    estimate, margin = fit.params[-tested:], stats.t.ppf(0.975, freedom) * error
    p = 2 * stats.t.sf(np.abs(estimate) / error, freedom)
    residual_sd = float(np.sqrt(fit.scale))
    return Contrasts(fit.params, residual_sd, estimate, estimate - margin, estimate + margin, p)
