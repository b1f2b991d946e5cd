"""The part of the template's grid that holds the brain, and cubic resampling onto it."""

import numpy as np
from scipy import ndimage

from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume

BOX = np.s_[5:86, 6:102, 0:81]  # symmetric about the midline, with sides that suit an FFT
GRID = template.brain().cropped(BOX).grid


def subdivided(parts: int) -> Grid:
    """`GRID` with each voxel cut into `parts` along each axis."""
    cut = np.diag([*[1 / parts] * 3, 1])
    cut[:3, 3] = (1 / parts - 1) / 2
    return Grid(tuple(n * parts for n in GRID.shape), GRID.affine @ cut)


def on_template(data: Array) -> Volume:
    """An array on `GRID`, padded to the template's whole grid."""
    whole = np.zeros(template.GRID.shape, np.float32)
    whole[BOX] = data
    return Volume(whole, template.GRID.affine)


class Spline:
    """A scan, sampled by cubic interpolation. Linear would blur some positions more than others."""

    def __init__(self, scan: Volume, to_scan: Array) -> None:
        self._coefficients = ndimage.spline_filter(scan.data, output=np.float32)
        self._to_index = np.linalg.inv(scan.affine) @ to_scan

    def read(self, grid: Grid, where: Array, shift_mm: Array | None = None) -> Array:
        """The values at `grid`'s voxels in the mask `where`, each moved by `shift_mm`."""
        matrix = (self._to_index @ grid.affine).astype(np.float32)
        indices = matrix[:3, :3] @ np.array(np.nonzero(where), np.float32) + matrix[:3, 3:]
        if shift_mm is not None:
            indices += self._to_index[:3, :3].astype(np.float32) @ shift_mm[:, where]
        values = np.zeros(grid.shape, np.float32)
        values[where] = ndimage.map_coordinates(
            self._coefficients, indices, order=3, mode="mirror", prefilter=False
        )
        return values
