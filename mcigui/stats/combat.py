"""ComBat (Johnson et al. 2007), and its longitudinal form (Beer et al. 2020).

A batch is a scanner at a site. Each batch shifts every feature and scales its noise. Both are
estimated beside the effects to keep, and are shrunk towards the batch's usual ones over features.
The noise is the mean squared residual, which longCombat calls MSR. neuroCombat has no
longitudinal form, and combatlearn's takes no missing values. A test holds this to neuroCombat.
"""

from dataclasses import dataclass

import numpy as np

from mcigui.core.progress import Progress, silent
from mcigui.image.volume import Array
from mcigui.stats.design import independent_columns, indicators
from mcigui.stats.mixed import NotConverged, fit_correlation

MIN_FOR_A_SCALE = 3  # scans of a batch; with fewer it is only shifted
MIN_FOR_A_PRIOR = 3  # features; with fewer nothing is shrunk
SHRINKING_STEPS = 30


@dataclass(frozen=True, eq=False)
class Combat:
    """`expected` is by row and feature, and the others by batch and feature."""

    expected: Array
    """What the kept effects and the person's own level predict. NaN where nothing is fitted."""
    shifts: Array
    scales: Array

    def harmonised(self, values: Array, batches: Array) -> Array:
        noise = values - self.expected - self.shifts[batches]
        return self.expected + noise / self.scales[batches]


def fit_combat(
    values: Array,
    batches: Array,
    kept: Array,
    people: Array | None = None,
    progress: Progress = silent,
) -> Combat:
    """`values` has a column for each feature, with NaN where it is unknown. `batches` count from 0.

    `kept` is the design of the effects to keep. With `people`, which are sorted, each person has
    a random intercept.
    """
    expected, sds = np.full(values.shape, np.nan), np.ones(values.shape[1])
    for feature, column in enumerate(values.T):
        progress("Harmonising", feature / values.shape[1])
        if len(rows := np.flatnonzero(~np.isnan(column))):
            owners = rows if people is None else people[rows]
            if fitted := _without_batches(column[rows], batches[rows], kept[rows], owners):
                expected[rows, feature], sds[feature] = fitted
    standardised = (values - expected) / sds
    shifts, variances = np.array(
        [_shrunk(standardised[batches == batch]) for batch in range(batches.max() + 1)]
    ).transpose(1, 0, 2)
    return Combat(expected, shifts * sds, np.sqrt(variances))


def _without_batches(
    values: Array, batches: Array, kept: Array, people: Array
) -> tuple[Array, float] | None:
    """The values that are expected of an average batch, and the noise's SD."""
    of_batches = indicators(batches)
    design = np.column_stack([np.ones(len(values)), kept, of_batches - of_batches.mean(0)])
    is_batch = np.arange(design.shape[1]) > kept.shape[1]
    is_independent = independent_columns(design)
    design, is_batch = design[:, is_independent], is_batch[is_independent]
    if len(values) <= design.shape[1] or not np.ptp(values):
        return None
    columns, correlation = np.column_stack([values, design]), None
    if len(np.unique(people)) < len(people):
        try:
            correlation = fit_correlation(values, design, design[:, :1], people)
        except NotConverged:
            return None
        columns = correlation.decorrelated(columns)
    coefficients = np.linalg.lstsq(columns[:, 1:], columns[:, 0])[0]
    noise = values - design @ coefficients
    if correlation:
        noise = correlation.within_people(noise)
    shifts = design[:, is_batch] @ coefficients[is_batch]
    return values - noise - shifts, float(np.sqrt(np.mean(noise**2)))


def _shrunk(standardised: Array) -> tuple[Array, Array]:
    """One batch's shift and variance in each feature, by parametric empirical Bayes."""
    counts = np.sum(~np.isnan(standardised), axis=0)
    means = np.nansum(standardised, axis=0) / np.maximum(counts, 1)
    squares = np.nansum((standardised - means) ** 2, axis=0)
    has_scale = (counts >= MIN_FOR_A_SCALE) & (squares > 0)
    variances = np.where(has_scale, squares / np.maximum(counts - 1, 1), 1)
    if has_scale.sum() < MIN_FOR_A_PRIOR or not np.ptp(variances[has_scale]):
        return means, variances
    usual_shift, shift_spread = means[has_scale].mean(), means[has_scale].var(ddof=1)
    # The inverse gamma prior of the variances, by its moments.
    usual, spread = variances[has_scale].mean(), variances[has_scale].var(ddof=1)
    shape, scale = 2 + usual**2 / spread, usual + usual**3 / spread
    for _ in range(SHRINKING_STEPS):
        weight = counts * shift_spread / (counts * shift_spread + variances)
        shifts = weight * means + (1 - weight) * usual_shift
        around_shifts = squares + counts * (means - shifts) ** 2
        variances = (scale + around_shifts / 2) / (counts / 2 + shape - 1)
    return shifts, variances
