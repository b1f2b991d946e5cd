"""The shell of bone round the brain, which neither atrophy nor a change of weight alters."""

import numpy as np
from scipy import ndimage

from mcigui.image import template
from mcigui.image.volume import Array
from mcigui.morphometry.harmonics import ORDERS, harmonics

SHELL_MM = (4, 10.5)  # from the brain's mask outwards. Nearer, it would follow a shrinking brain.
SCALP_FROM_MM, SCALP_ORDER = 6, 1


def skull_zone(depth_mm: Array) -> Array:
    """On the template's grid. It omits the eyes, jaw and neck, which move separately."""
    _, y, z = template.coordinates_mm()
    above_the_face = z > np.interp(y, (-70, -30, 20, 50), (-60, -35, -25, -10))
    return (-depth_mm > SHELL_MM[0]) & (-depth_mm < SHELL_MM[1]) & above_the_face


def scalp_moves(depth_mm: Array, indices: Array, points_mm: Array) -> Array:
    """The ways in which a thicker or thinner scalp moves these voxels: outwards, and unevenly."""
    at = tuple(indices.T)
    outwards = -np.array([s[at] for s in np.gradient(ndimage.gaussian_filter(depth_mm, 2), 2)])
    share = np.clip((-depth_mm[at] - SCALP_FROM_MM) / 6, 0, 1)
    unevenness = harmonics(points_mm.T)[ORDERS <= SCALP_ORDER]
    return (unevenness[:, None] * outwards * share).astype(np.float32)
