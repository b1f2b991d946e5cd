"""Cut many planes from one volume, quickly enough to follow the pointer."""

from functools import lru_cache

import numpy as np
import SimpleITK as sitk

from mcigui.image.volume import Array, Grid, Volume, resampler_between


def cut(volume: Volume, plane: Grid, *, nearest: bool = False) -> Array:
    """In the volume's own type."""
    order = np.argsort(plane.shape)  # ITK is slow unless its rows, the last axis, are long
    turned = Grid(tuple(plane.shape[axis] for axis in order), plane.affine[:, [*order, 3]])
    resampler = resampler_between(volume.affine, turned, nearest=nearest)
    resampler.SetNumberOfWorkUnits(1)  # starting threads takes longer than a plane does
    return sitk.GetArrayFromImage(resampler.Execute(_as_image(volume))).transpose(np.argsort(order))


def prepare_to_cut(volume: Volume) -> None:
    """So that the first cut is as quick as the others."""
    _as_image(volume)


@lru_cache(maxsize=6)  # two visits' labels, brains and heads
def _as_image(volume: Volume) -> sitk.Image:
    return sitk.GetImageFromArray(volume.data)
