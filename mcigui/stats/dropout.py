"""Weights that undo what dropout does to a cohort of converters and stable people.

A converter who is then lost still counts, but a stable person who is lost does not, so the cohort's
share of converters is too high. Dropout is taken to say nothing of who will convert.
"""

from dataclasses import dataclass

import numpy as np

from mcigui.image.volume import Array


@dataclass(frozen=True, eq=False)
class Weights:
    rate: float
    """Kaplan and Meier's share of everyone who converts by the horizon."""
    of_people: Array
    """Zero for someone who is neither a converter nor stable. The others' mean is 1."""


def dropout_weights(months: Array, converted: Array, is_stable: Array) -> Weights:
    """`months` run to conversion or to the last visit, and end at the horizon.

    A converter stands also for the lost people who would have converted then, which is the inverse
    probability of censoring. The stable people share the rest.
    """
    from scipy import stats  # slow to import

    curve = stats.ecdf(stats.CensoredData.right_censored(months, ~converted)).cdf
    jumps = np.diff(curve.probabilities, prepend=0)
    places = np.searchsorted(curve.quantiles, months[converted])
    shares, rate = np.zeros(len(months)), float(curve.probabilities[-1])
    shares[converted] = jumps[places] / np.bincount(places)[places]
    shares[is_stable] = (1 - rate) / max(is_stable.sum(), 1)
    return Weights(rate, shares * np.count_nonzero(shares) / (shares.sum() or 1))
