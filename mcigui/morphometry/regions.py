"""Fit the atlas's regions to one person's brain."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume
from mcigui.morphometry import flow
from mcigui.morphometry.lattice import BOX, GRID

# Voxel size in mm, steps, and stiffness. The last level covers only the middle of the brain.
LEVELS = ((6, 6, 0.018), (4, 5, 0.018), (2, 5, 0.036))
MIDDLE = np.s_[17:65, 24:72, 14:41]
# On a scale where fluid is 0, grey matter 1 and white matter 2. The ventricles' limit is above 0.5
# because they contain choroid plexus.
TISSUE_ABOVE, VENTRICLE_BELOW, HIPPOCAMPUS_BELOW = 0.5, 0.62, 1.75


@dataclass(frozen=True, eq=False)
class Regions:
    """Each voxel's share in each region, on the lattice."""

    brain: Array
    ventricles: Array
    left_hippocampus: Array
    right_hippocampus: Array


def fit_regions(mean: Array, mask: Array) -> Regions:
    """Warp the atlas onto the bias-corrected brain, and trim each region by intensity."""
    tissue = _graded(mean) * mask
    template_indices = _warp(Volume(tissue, GRID.affine))
    zones = _zones()

    def zone(name: str, within: str) -> Array:
        """The atlas zone `name` warped onto this brain, computed only inside the zone `within`."""
        share = np.zeros(GRID.shape, np.float32)
        where = zones[within]
        share[where] = ndimage.map_coordinates(zones[name], template_indices[:, where], order=1)
        return share

    def above(level: float) -> Array:
        return np.clip((tissue - level) * 3 + 0.5, 0, 1)

    solid = above(TISSUE_ABOVE)
    ventricles = (1 - above(VENTRICLE_BELOW)) * (zone("ventricles", "deep") > 0.5) * mask
    grey = solid * (1 - above(HIPPOCAMPUS_BELOW))
    left, right = (zone(side, "temporal") * grey for side in template.SIDES)
    return Regions(solid, ventricles, left, right)


def _graded(image: Array) -> Array:
    """Fluid becomes 0, grey matter 1 and white matter 2, whatever the scanner's contrast."""
    percentile_by_zone = {"core": 5, "grey": 55, "deep": 85}
    levels = [np.percentile(image[_zones()[name]], p) for name, p in percentile_by_zone.items()]
    rising = np.maximum.accumulate(levels) + np.arange(3) * 1e-6
    return np.interp(image, rising, (0, 1, 2)).astype(np.float32)


def _warp(person: Volume) -> Array:
    """For each of the person's voxels, the indices of its counterpart in the template."""
    field = np.zeros((3, *GRID.shape), np.float32)
    for size_mm, steps, stiffness in LEVELS:
        box = MIDDLE if size_mm == 2 else np.s_[:, :, :]
        fixed, moving = person.cropped(box).binned(size_mm), _template(size_mm)
        start = _carried(field, GRID, fixed.grid)
        to_index = np.linalg.inv(moving.affine) @ fixed.affine
        lattice = np.indices(fixed.data.shape, np.float32) + to_index[:3, 3, None, None, None]
        level_field = start.copy()
        fixed_slope = np.array(np.gradient(fixed.data, size_mm))
        for _ in range(steps):
            moved = ndimage.map_coordinates(moving.data, lattice + level_field / size_mm, order=1)
            slope = (np.array(np.gradient(moved, size_mm)) + fixed_slope) / 2
            difference = moved - fixed.data
            weights = 1 / (1 + np.square(difference / 2))
            tensor, force = flow.evidence(slope, difference, weights)
            level_field += flow.solve(tensor, force, stiffness, 4 * stiffness, 5)
        update = _carried(level_field - start, fixed.grid, person.cropped(box).grid)
        field[(slice(None), *box)] += update
    return np.indices(GRID.shape, np.float32) + field / 2


def _carried(field: Array, source: Grid, target: Grid) -> Array:
    return np.array([Volume(f, source.affine).resampled(target, extend=True).data for f in field])


@cache
def _template(size_mm: int) -> Volume:
    brain = template.brain().cropped(BOX)
    return brain.with_data(_graded(brain.data)).binned(size_mm)


@cache
def _zones() -> dict[str, Array]:
    ventricles = template.region(*template.VENTRICLES)
    others = template.region("Third Ventricle")
    around = template.surround_of(ventricles, 4) & ~template.surround_of(others, 3) | ventricles
    zones = {
        "core": template.region("Lateral Ventricle"),
        "grey": template.region("Hippocampus", "Amygdala"),
        "deep": template.depth_mm() > 6,
        "temporal": template.surround_of(template.region("Hippocampus"), 14),
        "ventricles": around.astype(np.float32),
    } | {side: template.share_of("Hippocampus", side) for side in template.SIDES}
    return {name: np.ascontiguousarray(zone[BOX]) for name, zone in zones.items()}
