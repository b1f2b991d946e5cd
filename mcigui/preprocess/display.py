"""A scan at its own resolution, small enough to keep for the viewer."""

import numpy as np
from scipy import ndimage

from mcigui.image.volume import Array, Volume
from mcigui.preprocess.pipeline import BRIGHTEST_PERCENTILE
from mcigui.preprocess.preprocessed import Preprocessed

# A scan with no finer side than this shows nothing that its copy on the template's grid does not.
FINE_MM = 1.8


def is_fine(scan: Volume) -> bool:
    return bool(scan.grid.spacing_mm.min() < FINE_MM)


def whole_head(scan: Volume) -> Volume:
    return scan.with_data(_as_bytes(scan.data, np.percentile(scan.data[::4, ::4, ::4], 99)))


def brain_alone(scan: Volume, aligned: Preprocessed) -> Volume:
    """Without the face, and with the greys of the brain on the template's grid."""
    inside = aligned.mask_for(scan)
    (box,) = ndimage.find_objects(inside.data)
    brain = aligned.corrected(scan.cropped(box))
    data = brain.data * inside.data[box]
    some = data[::2, ::2, ::2]
    return brain.with_data(_as_bytes(data, np.percentile(some[some > 0], BRIGHTEST_PERCENTILE)))


def _as_bytes(data: Array, white: np.floating) -> Array:
    return np.clip(data * np.float32(255 / (white or 1)), 0, 255).astype(np.uint8)
