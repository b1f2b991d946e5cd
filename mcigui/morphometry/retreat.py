"""Read a hippocampus's change from its whole surface, which a smooth field alone understates.

A hippocampus is about as thick as the field is smooth, so the penalty hides a fifth of its loss,
and a weaker penalty would let in noise. The same evidence is therefore fitted once more: by an even
retreat of its surface, which has no penalty, on top of a much stiffer field.
"""

from functools import partial

import numpy as np
from scipy import fft, ndimage

from mcigui.image.volume import Array
from mcigui.morphometry import flow
from mcigui.morphometry.lattice import GRID

SURFACE_SD_VOXELS, BROAD_SD_VOXELS = 1.25, 3.0
MARGIN_VOXELS = 7
STIFFNESS, BENDING, ITERATIONS = 10.0, 100.0, 12
EXPECTED_CHANGE = 0.1  # of its volume. It matters only where the scans say next to nothing.


def retreat_to_add(
    share: Array, tensor: list[Array], force: Array, so_far: Array, smooth: Array
) -> Array:
    """The movement that takes a structure's change in the field `smooth` to the one fitted here.

    `tensor` and `force` are the evidence that was left after the movement `so_far`.
    """
    added = np.zeros_like(force)
    if not share.any():
        return added
    box = tuple(map(_padded, ndimage.find_objects((share > 0).view(np.uint8))[0]))
    share, tensor = share[box], [entry[box] for entry in tensor]
    force, so_far, smooth = (field[:, *box] for field in (force, so_far, smooth))
    solve = partial(flow.solve, stiffness=STIFFNESS, bending=BENDING, iterations=ITERATIONS)

    def change(field: Array) -> float:
        slopes = [np.gradient(part, GRID.spacing_mm[0], axis=n) for n, part in enumerate(field)]
        return float(np.average(sum(slopes), weights=share))

    growth = -np.array(np.gradient(ndimage.gaussian_filter(share, SURFACE_SD_VOXELS)))
    growth /= change(growth)
    pull = flow.product(tensor, growth)
    missed = growth - solve(tensor, pull)
    broad = ndimage.gaussian_filter(so_far, BROAD_SD_VOXELS, axes=(1, 2, 3), mode="nearest")
    force = force + flow.product(tensor, so_far - broad)
    amount = np.vdot(missed, force) / (np.vdot(missed, pull) + EXPECTED_CHANGE**-2)
    fitted = broad + solve(tensor, force) + amount * missed
    added[:, *box] = growth * change(fitted - smooth)
    return added


def _padded(span: slice) -> slice:
    start = max(span.start - MARGIN_VOXELS, 0)
    return slice(start, start + fft.next_fast_len(span.stop + MARGIN_VOXELS - start, real=True))
