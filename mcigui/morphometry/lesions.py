"""Find what is in one visit and not in the others, such as a new infarct or a folded-over face."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mcigui.image.volume import Array
from mcigui.morphometry.matching import Compared

# A lesion differs by this share of the brain's intensity, and by this many SDs of the difference,
# after any movement has been fitted. Both are judgements.
MIN_DIFFERENCE, MIN_SDS = 0.15, 3
MIN_VOXELS = 12
MARGIN_VOXELS = 2


def find_lesions(registered: Sequence[Compared], brain: Array) -> list[Array]:
    """A mask for each comparison, with a margin. A vessel or a misfitted edge is too thin."""
    masks = []
    for pair in registered:
        limit = max(MIN_DIFFERENCE, MIN_SDS * pair.noise)
        cores = np.zeros(brain.shape, bool)
        for sign in (-1, 1):
            cores |= ndimage.minimum_filter(sign * pair.difference > limit, 2)
        numbers, _ = ndimage.label(cores & brain, np.ones((3, 3, 3)))
        is_large = np.bincount(numbers.ravel()) >= MIN_VOXELS
        is_large[0] = False
        masks.append(ndimage.maximum_filter(is_large[numbers], 2 * MARGIN_VOXELS + 1))
    return masks
