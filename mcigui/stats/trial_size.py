"""How many people a trial would need, to show that a treatment slows a region's change."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats
from statsmodels.stats.power import normal_sample_size_one_tail

from mcigui.image.volume import Array

# The convention of trial calculations from MRI, as in Fox et al. 2000 (Arch Neurol 57:339).
SLOWING, POWER, ALPHA = 0.25, 0.8, 0.05
MIN_PEOPLE = 3


@dataclass(frozen=True)
class TrialSize:
    """People in each arm, with the 95% interval. `None` is a size without a limit."""

    per_arm: int | None
    low: int | None
    high: int | None


def trial_size(rates: Array, controls: Array | None = None) -> TrialSize | None:
    """To slow the group's mean rate or, with `controls`, its excess over theirs."""
    if min(len(rates), len(rates if controls is None else controls)) < MIN_PEOPLE:
        return None
    if not (sd := rates.std(ddof=1)):
        return None
    change, variance = rates.mean(), sd**2 / len(rates)
    if controls is not None:
        change -= controls.mean()
        variance += controls.var(ddof=1) / len(controls)
    effect, freedom = abs(change) / sd, len(rates) - 1
    margin = stats.t.ppf(0.975, freedom) * np.sqrt(variance / sd**2 + effect**2 / (2 * freedom))
    return TrialSize(*map(_per_arm, (effect, effect + margin, effect - margin)))


def _per_arm(effect: float) -> int | None:
    if effect <= 0:
        return None
    sd_of_a_difference = math.sqrt(2)
    needed = normal_sample_size_one_tail(SLOWING * effect, POWER, ALPHA / 2, sd_of_a_difference)
    return max(math.ceil(needed), 2)
