"""Close views of the labelled hippocampi and ventricles, cut from the scan at full resolution."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mcigui.core.options import SIDES, Side
from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume, apply
from mcigui.morphometry.labels.in_maps import labels_on
from mcigui.morphometry.labels.table import LABELS, numbers_of
from mcigui.report.labels import MAIN_STRUCTURES, outline_colour
from mcigui.report.maps import GREY_GAMMA

PANEL = 230
"""The side of a view, in pixels."""
SAGITTAL, CORONAL, AXIAL = range(3)
# By the view's axis. Each holds a hippocampus with its neighbours, and ends well short of the face.
HIPPOCAMPUS_FIELD_MM = {SAGITTAL: 70, CORONAL: 50}
VENTRICLES_FIELD_MM = 150
LINE_MM = 0.5
WHITE = 205  # dim enough for a thin yellow line to show on white matter
SEARCHED = Grid.around(template.BRAIN_CENTRE_MM, (44, 56, 44), 3.0)
# Where to look for a structure that has no label.
USUAL_HIPPOCAMPUS_MM: dict[Side, tuple[int, ...]] = {
    "left": (-26, -22, -16),
    "right": (26, -22, -16),
}
USUAL_VENTRICLES_MM = (0, -14, 18)
LEGEND = {name: outline_colour(LABELS[numbers_of(name)[0]]) for name in MAIN_STRUCTURES}


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    axis: int
    pixels: Array


def close_ups(scan: Volume, labels: Volume) -> list[Panel]:
    """Four views of the hippocampi from left to right, and then two of the ventricles.

    Both volumes are in the template's space.
    """
    found = labels_on(labels, SEARCHED)
    left, right = (
        _middle(found, numbers_of("hippocampus", side=side), USUAL_HIPPOCAMPUS_MM[side])
        for side in SIDES
    )
    ventricles = _middle(found, numbers_of("lateral ventricle"), USUAL_VENTRICLES_MM)
    ventricles[0] = 0
    views = [
        (f"{side} hippocampus", axis, centre, HIPPOCAMPUS_FIELD_MM[axis])
        for side, axis, centre in (
            ("left", SAGITTAL, left),
            ("left", CORONAL, left),
            ("right", CORONAL, right),
            ("right", SAGITTAL, right),
        )
    ]
    views += [("ventricles", axis, ventricles, VENTRICLES_FIELD_MM) for axis in (AXIAL, CORONAL)]
    return [
        Panel(title, axis, _outlined(scan, labels, plane_through(centre, axis, field_mm)))
        for title, axis, centre, field_mm in views
    ]


def plane_through(centre_mm: Array, axis: int, field_mm: float) -> Grid:
    """A square slice of the template's space, in rows from the top and columns from the left."""
    across, up = (other for other in range(3) if other != axis)
    affine = np.zeros((4, 4))
    affine[up, 0] = -field_mm / PANEL  # rows run downwards
    affine[across, 1] = field_mm / PANEL
    affine[axis, 2] = 1
    affine[3, 3] = 1
    affine[:3, 3] = centre_mm - affine[:3, :2].sum(axis=1) * PANEL / 2
    return Grid((PANEL, PANEL, 1), affine)


def _middle(found: Array, numbers: tuple[int, ...], usual_mm: tuple[int, ...]) -> Array:
    voxels = np.argwhere(np.isin(found, numbers))
    if not len(voxels):
        return np.array(usual_mm, float)
    return apply(SEARCHED.affine, np.median(voxels, axis=0))


def _outlined(scan: Volume, labels: Volume, plane: Grid) -> Array:
    near = scan.cropped(scan.box_around(plane))
    if not near.data.size:  # the plane is out of view
        return np.zeros((PANEL, PANEL, 3), np.uint8)
    cut = near.resampled(plane).data[..., 0]
    black, white = np.percentile(cut[::3, ::3], (0.5, 99))
    level = np.clip((cut - black) / (white - black or 1), 0, 1)
    grey = (level**GREY_GAMMA * WHITE).astype(np.uint8)
    pixels = np.repeat(grey[..., None], 3, axis=-1)
    line_pixels = max(round(LINE_MM / plane.spacing_mm[0]), 1)
    numbers = labels_on(labels, plane)[..., 0]
    for structure in reversed(MAIN_STRUCTURES):
        inside = np.isin(numbers, numbers_of(structure), kind="sort")
        if inside.any():
            core = ndimage.binary_erosion(inside, iterations=line_pixels, border_value=1)
            pixels[inside & ~core] = LEGEND[structure]
    return pixels
