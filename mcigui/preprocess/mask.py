"""Tell brain from the rest of the head."""

from functools import cache

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume

# DeepBrain is misled by bias fields, bright voxels and odd fields of view, so it only ever sees a
# corrected, upright head of one size, brightness and contrast. The values were chosen against
# deepbet's masks.
VIEW_GRID = Grid.around(template.BRAIN_CENTRE_MM - (0, 0, 4), (88, 104, 88), 2.2)
TISSUE_LEVEL = 0.4
VIEWS = (((2, 1, 0), (1,)), ((1, 2, 0), (0, 1, 2)))  # axis order and flips
DARK_TO_BRIGHT = 0.47  # the brain's 10th percentile over its 90th, in a usual MPRAGE
# Depths below the template's surface in mm, and what is added to the logit at each. The prior is
# weak near the surface, where people differ, and decisive far from it.
PRIOR = ((-18, -8, 2, 14), (-30, 0.2, 1.2, 26))
ENHANCED = 1.25  # times the brain's 90th percentile
ROUGHNESS = (0.03, 0.05)  # from where smoothing begins to where it is full
FAINT = 0.05  # of the brain's intensity


def find_brain(head: Volume, pose: Array) -> Volume:
    """The brain's share of each voxel of a bias-corrected head, from 0 to 1."""
    from mcigui.preprocess.deepbrain import brain_logits  # a cached scan needs no TensorFlow

    grid, depth = VIEW_GRID.moved(pose), _depth_mm()
    view = head.resampled(grid, extend=True).data
    inside = view[(depth > 4) & (view > 0) & head.grid.covers(grid)]
    dark, middle, bright = np.percentile(inside, [10, 50, 90])
    # Contrast-enhanced dura and vessels would be mistaken for scalp.
    view[(depth > -6) & (view > ENHANCED * bright)] = dark
    gamma = np.clip(np.log(DARK_TO_BRIGHT) / min(np.log(dark / bright), -1e-3), 1, 2.5)
    view = np.minimum((view / np.float32(middle)) ** np.float32(gamma) * TISSUE_LEVEL, 1)
    view = _denoised(view)
    logits = np.zeros_like(view)
    for order, flips in VIEWS:
        turned = brain_logits(np.flip(view, flips).transpose(order))
        logits += np.flip(turned.transpose(np.argsort(order)), flips) / len(VIEWS)
    logits = ndimage.gaussian_filter(logits, 1, truncate=2) + _prior()

    solid = fill_holes(_largest_part(logits > 0))
    # Logits are kept where they can be, since they place the edge to a fraction of a voxel.
    logits = np.where(solid == (logits > 0), logits, np.where(solid, 4, -4))
    share = np.clip(0.5 + logits / 8, 0, 1).astype(np.float32)
    return Volume(share, grid.affine).resampled(head.grid)


def _denoised(view: Array) -> Array:
    """Smooth in proportion to the noise.

    Noise makes DeepBrain drop the cortex, but smoothing a clean scan shrinks its mask.
    """
    smooth = ndimage.gaussian_filter(view, 0.6)
    white = (_depth_mm() > 14) & (smooth > TISSUE_LEVEL)
    roughness = np.median(np.abs(view - smooth)[white]) / TISSUE_LEVEL if white.any() else 0
    return view + (smooth - view) * np.float32(np.interp(roughness, ROUGHNESS, (0, 1)))


def own_mask(head: Volume, pose: Array) -> Array | None:
    """The mask of a scan that is already skull-stripped, or `None` if it shows a scalp."""
    grid = template.GRID.moved(pose)
    aligned, seen = head.resampled(grid).data, head.grid.covers(grid)
    scalp, brain = aligned[_scalp() & seen], aligned[template.mask() & seen]
    if not (scalp.size and brain.size):
        return None
    background, faint = np.median(scalp), FAINT * np.percentile(brain, 90)
    if np.mean(np.abs(scalp - background) > faint) > 0.3:
        return None
    if background == 0 and np.mean((head.data > 0) & (head.data < faint)) < 0.02:
        return fill_holes(head.data > 0)
    # Resampling leaves ripples around the brain, and z-scoring lifts the background to its mean.
    differs = _largest_part(np.abs(head.data - background) > faint)
    return fill_holes(differs | ndimage.binary_closing(differs))


def fill_holes(mask: Array) -> Array:
    """Add every enclosed cavity to a mask."""
    parts = _parts(np.pad(~mask, 1, constant_values=True))
    return (parts != parts[0, 0, 0])[1:-1, 1:-1, 1:-1]


def _largest_part(mask: Array) -> Array:
    parts = _parts(mask)
    return parts == np.bincount(parts[mask], minlength=2)[1:].argmax() + 1


def _parts(mask: Array) -> Array:
    image = sitk.GetImageFromArray(mask.view(np.uint8))
    return sitk.GetArrayFromImage(sitk.ConnectedComponent(image))


@cache
def _depth_mm() -> Array:
    depth = Volume(template.depth_mm(), template.GRID.affine)
    return depth.resampled(VIEW_GRID, extend=True).data


@cache
def _prior() -> Array:
    return np.interp(_depth_mm(), *PRIOR).astype(np.float32)


@cache
def _scalp() -> Array:
    z = template.coordinates_mm()[2]
    return template.surround(18) & ~template.surround(10) & (z > 18)
