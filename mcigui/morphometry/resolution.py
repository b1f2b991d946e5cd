"""Give visits that were scanned with different voxels the same sharpness."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mcigui.image.volume import Array, Grid, Volume
from mcigui.preprocess.pipeline import WORKING_MM, working_volume
from mcigui.runtime.parallel import each

# The variance of a voxel's blur, over the square of its size. A plain average has a twelfth.
VOXEL_VARIANCE = 1 / 12
# That of the smoothing before voxels are averaged, which alone would alias each visit differently.
SMOOTHING_VARIANCE = 0.42


def at_working_size(scans: Sequence[Volume]) -> list[Volume]:
    """The scans at about 2 mm. Their axes must be in one order."""
    spacings = np.array([scan.grid.spacing_mm for scan in scans])
    factors = np.maximum(np.floor(WORKING_MM / spacings + 1e-3), 1)
    binned = VOXEL_VARIANCE * np.square(spacings * factors)
    smoothing = SMOOTHING_VARIANCE * np.square(spacings) * (factors > 1)
    to_add = (binned + smoothing).max(axis=0) - binned
    return list(each(lambda n: working_volume(blurred(scans[n], to_add[n])), range(len(scans))))


def blurs_to_match(grids: Sequence[Grid]) -> Array:
    """For each scan and axis, the variance that makes it as blurred as the coarsest scan."""
    own = VOXEL_VARIANCE * np.square([grid.spacing_mm for grid in grids])
    return own.max(axis=0) - own


def blurred(scan: Volume, variance_mm2: Array) -> Volume:
    """By kernels of three voxels, since a sampled Gaussian this narrow has too little variance."""
    data = scan.data
    for axis, variance in enumerate(variance_mm2 / np.square(scan.grid.spacing_mm)):
        passes = int(np.ceil(variance / 0.5 - 0.01))
        for _ in range(passes):
            side = variance / passes / 2
            data = ndimage.correlate1d(data, (side, 1 - 2 * side, side), axis)
    return scan.with_data(data)
