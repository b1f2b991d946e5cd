"""A person's labels in the space of the maps."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume
from mcigui.morphometry.labels.table import REGION_LABELS


def in_map_space(volume: Volume, to_scan: ArrayLike) -> Volume:
    """The same voxels, placed in the maps' millimetres instead of the scan's."""
    return Volume(volume.data, np.linalg.inv(np.asarray(to_scan)) @ volume.affine)


def labels_on(labels: Volume, grid: Grid) -> Array:
    """The nearest label to each voxel. Unlike `Volume.resampled`, it does not copy the labels."""
    to_labels = np.linalg.inv(labels.affine) @ grid.affine
    return ndimage.affine_transform(
        labels.data, to_labels, output_shape=grid.shape, order=0, mode="grid-constant"
    )


def part_of(number: int) -> tuple[str, ...]:
    """The regions of volumes.csv that hold a label, from the smallest."""
    names = [name for name, numbers in REGION_LABELS.items() if number in numbers]
    return tuple(sorted(names, key=lambda name: len(REGION_LABELS[name])))


def atlas_part_of(number: int) -> tuple[str, ...]:
    """The same for the template's atlas, which stands in where a result has no labels."""
    name, side = template.names()[number]
    whole = "ventricles" if name in template.VENTRICLES else "brain"
    return f"{side} {name.lower()}".replace(" ", "_"), whole
