"""Let a hippocampus's surface move as a whole, which a smooth field alone understates.

A hippocampus is about as thick as the field is smooth, so the penalty hides a fifth of its loss.
One more movement is therefore fitted with the field, free of the penalty: its whole surface
retreating evenly. How far it retreats is read from the scans alone.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft, ndimage

from mcigui.image.volume import Array
from mcigui.morphometry import flow

SURFACE_SD_VOXELS = 1.25
MARGIN_VOXELS = 7
EXPECTED_CHANGE = 0.05  # of its volume. It matters only where the scans say next to nothing.

Solver = Callable[[list[Array], Array], Array]


def unsmoothed_retreat(share: Array, tensor: list[Array], force: Array, solve: Solver) -> Array:
    """What must be added to the smooth field, `solve(tensor, force)`, for this one structure."""
    added = np.zeros_like(force)
    if not share.any():
        return added
    box = tuple(
        slice(start := max(span.start - MARGIN_VOXELS, 0), start + _fast_length(span))
        for span in ndimage.find_objects((share > 0).view(np.uint8))[0]
    )
    share, tensor, force = share[box], [entry[box] for entry in tensor], force[:, *box]
    growth = -np.array(np.gradient(ndimage.gaussian_filter(share, SURFACE_SD_VOXELS)))
    divergence = sum(np.gradient(part, 2, axis=axis) for axis, part in enumerate(growth))
    growth /= np.average(divergence, weights=share)
    pull = flow.product(tensor, growth)
    missed = growth - solve(tensor, pull)
    added[:, *box] = missed * np.vdot(missed, force) / (np.vdot(missed, pull) + EXPECTED_CHANGE**-2)
    return added


def _fast_length(span: slice) -> int:
    return int(fft.next_fast_len(span.stop - span.start + 2 * MARGIN_VOXELS, real=True))
