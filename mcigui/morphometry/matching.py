"""Remove scanner effects (bias field, contrast, blur) from the difference between two visits."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mcigui.image.volume import Array, Grid, Volume

BIAS_MM = 14.0
EDGE_MM = 0.5  # how far an edge may have moved
SAMPLES = 60_000
SECOND_DIFFERENCE = (1, -2, 1)


@dataclass(frozen=True, eq=False)
class Compared:
    """Two visits as their mean and difference (later minus earlier), with tissue scaled to 1."""

    mean: Array
    difference: Array
    slope: Array
    """The mean's gradient, per mm."""
    noise: float
    """The difference's robust SD in the brain."""
    blur_removed: float
    contrast_removed: float
    """The root mean square, in the brain, of what was taken out of the difference as each."""


def compare(first: Array, second: Array, usable: Array, brain: Array, grid: Grid) -> Compared:
    """Match two aligned visits' intensities. `usable` is where both have data, less one voxel."""
    tissue = usable & brain
    first, second = (visit / np.mean(visit[tissue]) for visit in (first, second))
    imbalance = smooth_ratio((second - first) * tissue, (first + second) * tissue, grid)
    gain = np.exp(np.arctanh(np.clip(imbalance, -0.9, 0.9)))
    first, second = first * gain, second / gain
    mean, difference = (first + second) / 2, second - first
    slope = np.array(np.gradient(mean, float(grid.spacing_mm[0])))
    steepness = np.sqrt(np.square(slope).sum(0))

    # A moved edge changes intensities too, so uniform areas get the most weight.
    noise = np.float32(robust_sd(difference[tissue][::7]))
    weights = usable / (1 + np.square(steepness * (EDGE_MM / noise)))
    weights /= 1 + np.square(difference / (4 * noise))
    support = weights * mean**2

    def less_bias(values: Array) -> Array:
        return values - mean * smooth_ratio(weights * mean * values, support, grid)

    # Part of a change of contrast looks like a bias field, so only the remainder is a regressor.
    contrasts = [mean, *map(less_bias, _contrasts(mean))]
    blurs = _blurs(mean)
    stride = max(np.count_nonzero(usable) // SAMPLES, 1)
    sampled = np.flatnonzero(usable)[::stride]
    # Atrophy darkens the brain's edges. It gets two regressors so that it is not mistaken for blur,
    # but they are not subtracted.
    edges = (steepness * brain).ravel()[sampled]
    scanner_rows = [term.ravel()[sampled] for term in (*contrasts, *blurs)]
    design = np.array([*scanner_rows, edges, edges * mean.ravel()[sampled]], float)
    weighted = design * weights.ravel()[sampled]
    total = np.zeros(len(design))
    for _ in range(2):
        difference = less_bias(difference)
        fit = np.linalg.lstsq(weighted @ design.T, weighted @ difference.ravel()[sampled])[0]
        for factor, term in zip(fit.astype(np.float32), (*contrasts, *blurs), strict=False):
            difference -= factor * term
        total += fit
    difference *= usable
    parts = (total[:, None] * design[:, brain.ravel()[sampled]])[: len(scanner_rows)]
    contrast, blur = (part.sum(axis=0).std() for part in np.split(parts, [len(contrasts)]))
    noise_left = robust_sd(difference[tissue][::7])
    return Compared(mean, difference, slope, noise_left, float(blur), float(contrast))


def _contrasts(mean: Array) -> list[Array]:
    """What another gamma, brighter grey matter and a higher floor of noise would add."""
    return [
        mean * np.log(np.maximum(mean, 1e-3)),
        np.exp(-np.square((mean - 0.9) / 0.22)),
        np.exp(-np.square(mean / 0.25)),
    ]


def _blurs(mean: Array) -> list[Array]:
    """What a blur along each axis, and a cubic interpolation, would add."""
    blur = [ndimage.correlate1d(mean, SECOND_DIFFERENCE, axis) for axis in range(3)]
    x, y, z = (ndimage.correlate1d(b, SECOND_DIFFERENCE, axis) for axis, b in enumerate(blur))
    return [*blur, x + y + z]


def smooth_ratio(above: Array, below: Array, grid: Grid) -> Array:
    """The ratio of two arrays, with no more detail than a bias field has."""
    top, bottom = (Volume(array, grid.affine).binned(6) for array in (above, below))
    support = bottom.smoothed(BIAS_MM).data
    support += np.float32(1e-4) * support.max()
    ratio = np.full_like(support, top.data.sum() / bottom.data.sum())
    for _ in range(3):  # smoothing flattens the field's peaks; refitting the residual restores them
        ratio += top.with_data(top.data - ratio * bottom.data).smoothed(BIAS_MM).data / support
    return top.with_data(ratio).resampled(grid, extend=True).data


def robust_sd(values: Array) -> float:
    return max(float(1.4826 * np.median(np.abs(values))), 1e-3)
