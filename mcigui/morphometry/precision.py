"""How far off each region's measured change may be, judged from the scans themselves.

What is left of the difference after registration shows each source of error. How much of it
reaches a volume was fitted on simulated rescans of the tuning people (docs/change.md).
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mcigui.image.volume import Array
from mcigui.morphometry.harmonics import mean_slopes
from mcigui.morphometry.matching import Compared, robust_sd
from mcigui.morphometry.regions import NAMES, Regions

BORDER_GAIN, SKULL_GAIN = 2.0, 2.2
BLUR_GAIN, CONTRAST_GAIN = 0.15, 0.33
# Over the whole brain, much of a ghost's or a ripple's effect cancels.
UNEXPLAINED_GAINS = np.array([0.6 if name == "brain" else 1 for name in NAMES])
LEAST_SD = np.array([0.00025 if name == "brain" else 0.001 for name in NAMES])
# The registration follows only the difference's coarser detail. Of pure noise, this much is left.
SMOOTHING_VOXELS, SMOOTHED_NOISE = 0.8, 0.24
FAINTEST_EDGE = 0.001  # as a squared slope per mm
UNIFORM_PERCENTILE = 25


@dataclass(frozen=True, eq=False)
class Residual:
    """What movement does not explain of a comparison, in shares of the brain's intensity."""

    unexplained: float
    """The part that noise does not explain either, as from motion or ghosts."""
    unmatched: float
    """What matching the blur and the contrast may have missed."""
    edge_variances: Array
    """For each voxel, how much an edge there could seem to have moved."""


def residual_of(registered: Compared, brain: Array, usable: Array) -> Residual:
    difference, tissue = registered.difference * usable, brain & usable
    coarse = ndimage.gaussian_filter(difference, SMOOTHING_VOXELS)
    edges = ndimage.uniform_filter(np.square(registered.slope).sum(axis=0), 3)
    uniform = tissue & (edges <= np.percentile(edges[tissue][::5], UNIFORM_PERCENTILE))
    excess = (
        coarse[tissue].var(dtype=float) - (SMOOTHED_NOISE * robust_sd(difference[uniform])) ** 2
    )
    unexplained = float(np.sqrt(max(excess, 0)))
    unmatched = np.hypot(
        BLUR_GAIN * registered.blur_removed, CONTRAST_GAIN * registered.contrast_removed
    )
    variances = np.maximum(ndimage.uniform_filter(np.square(coarse), 3), 0) / (
        edges + FAINTEST_EDGE
    )
    return Residual(unexplained, float(unmatched), variances)


def error_sds(
    residual: Residual, skull_errors_mm: Array, regions: Regions, usable: Array, points_mm: Array
) -> Array:
    """For each region, the SD of the comparison's change in log volume."""
    inside = usable.ravel().astype(float)
    voxels = np.maximum(regions.shares @ inside, 1)
    at_borders = np.sqrt(regions.borders @ (residual.edge_variances.ravel() * inside)) / voxels
    edge_shifts = np.hypot(UNEXPLAINED_GAINS * residual.unexplained, residual.unmatched)
    of_all_edges = edge_shifts * (regions.borders @ inside) / voxels
    slopes = mean_slopes(points_mm[:, ::7], regions.shares[:, ::7])
    by_the_skull = np.linalg.norm(np.einsum("pah,rah->rp", skull_errors_mm, slopes), axis=1)
    parts = BORDER_GAIN * at_borders, of_all_edges, SKULL_GAIN * by_the_skull, LEAST_SD
    return np.linalg.norm(parts, axis=0)
