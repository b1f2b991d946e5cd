"""What a region network reads: the person's own regions, each with what was measured in it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from mcigui.core.options import SIDES
from mcigui.image.volume import Array, Grid, Volume
from mcigui.models.card import RegionNorm
from mcigui.morphometry import lattice
from mcigui.morphometry.labels.in_maps import in_map_space, labels_on
from mcigui.morphometry.labels.table import LABELS, REGION_LABELS
from mcigui.morphometry.labels.volumes import OUT_OF_VIEW, TOO_THICK, Volumes
from mcigui.morphometry.measured import MIN_MONTHS, MeasuredChange, Region

VERSION = 2
"""Raise this with any change to the maps. It keys the cache."""

# Its voxels are 4 mm wide, and the midline runs between two of them.
GRID = Grid.around(lattice.GRID.centre_mm + np.array([0, 1, 0]), (40, 48, 40), 4.0)
NORMAL_RANGE_SD = 1.0
"""Atrophy is counted from this far past the normal mean, so that usual ageing draws no map."""
GROWS_WITH_ATROPHY = ("ventricles",)
# Both from healthy IXI people: how the hippocampi's volume grows with the brain's, and the volume
# of a brain that is scaled to the template.
BRAIN_EXPONENT, BRAIN_ON_TEMPLATE_ML = 0.75, 1550.0
# The SD, in percent, that thick slices add to a labelled volume. It is rough, being from two real
# people with two such scans each, between which their hippocampi differed by 4 and by 21.
THICK_SLICE_ERROR = 11.0
IS_LEFT = (np.arange(GRID.shape[0]) < GRID.shape[0] / 2)[:, None, None]


@dataclass(frozen=True, eq=False)
class RegionMap:
    """Arrays on `GRID`. Measures are 100 times a logarithm, and so close to percent."""

    weights: Array
    """How much of the region lies in each voxel. They sum to 1."""
    weighted: Array | None
    """The measure times those weights, or `None` if the scan does not show the region whole."""
    error: float = 0
    """An SD of the measure that this scan adds to the spread between normal people."""

    def mean(self, where: Array | bool = True) -> float:
        """The measure in a part of the grid, such as `IS_LEFT`."""
        assert self.weighted is not None
        share = float(self.weights.sum(dtype=float, where=where))
        return float(self.weighted.sum(dtype=float, where=where)) / share if share else 0


RegionMaps = Mapping[str, RegionMap]


def size_maps(
    regions: Sequence[str], labels: Volume, volumes: Volumes, to_scan: Array
) -> RegionMaps:
    """Each region's volume for the size of the brain.

    Among healthy people the brain predicts the hippocampi's volume better than the head, age and
    sex together do. Where part of it is out of view, its size is judged from `to_scan`.
    """
    counts = np.bincount(labels.data[labels.data > 0], minlength=max(LABELS) + 1)

    def log_ml(region: str) -> float:
        voxels = int(counts.take(REGION_LABELS[region]).sum())
        return float(np.log(max(voxels, 1) * labels.grid.voxel_ml))

    log_brain = log_ml("brain")
    if volumes.withheld.get("brain") == OUT_OF_VIEW:
        log_brain = np.log(BRAIN_ON_TEMPLATE_ML * abs(np.linalg.det(to_scan)))
    sampled, maps = labels_on(in_map_space(labels, to_scan), lattice.GRID), {}
    for region in regions:
        parts, weighted = _parts(region, sampled), None
        if volumes.withheld.get(region) != OUT_OF_VIEW:
            sizes = [100 * (log_ml(part) - BRAIN_EXPONENT * log_brain) for part in parts]
            weighted = _at_4mm(np.tensordot(sizes, list(parts.values()), 1))
        error = THICK_SLICE_ERROR * volumes.withheld.get(region, "").endswith(TOO_THICK)
        maps[region] = RegionMap(_at_4mm(np.sum(list(parts.values()), axis=0)), weighted, error)
    return maps


def rate_maps(
    regions: Sequence[str],
    labels: Volume,
    change: MeasuredChange,
    change_map: Volume,
    months: float,
) -> RegionMaps:
    """Each region's yearly change. An interval under 6 months counts as 6, to keep noise down.

    The `labels` are in the maps' space. The change map says where in a region its change lies. It
    is too smooth to say how much there is, so each region's mean is set to its measured figure.
    """
    sampled, maps = labels_on(labels, lattice.GRID), {}
    local = 100 * np.log1p(np.maximum(change_map.data[lattice.BOX] / 100, -0.9))
    for region in regions:
        parts = _parts(region, sampled)
        measures = np.zeros(lattice.GRID.shape, np.float32)
        for part, weights in parts.items():
            figure = 100 * np.log1p(change.figures[cast(Region, part)].percent / 100)
            measures += weights * (local - len(parts) * np.vdot(local, weights) + figure)
        yearly = measures * np.float32(12 / max(months, MIN_MONTHS))
        maps[region] = RegionMap(_at_4mm(np.sum(list(parts.values()), axis=0)), _at_4mm(yearly))
    return maps


def excess_atrophy(norms: Sequence[RegionNorm], maps: RegionMaps) -> list[Volume]:
    """The network's inputs. Each sums to how many SDs its region lies beyond the normal range.

    A region that was not measured counts as being at the normal mean.
    """
    inputs = []
    for norm in norms:
        found = maps[norm.region]
        excess = -NORMAL_RANGE_SD * found.weights
        if found.weighted is not None:
            sign = 1 if norm.region in GROWS_WITH_ATROPHY else -1
            mean = norm.mean + np.where(IS_LEFT, norm.asymmetry, -norm.asymmetry)
            sd = math.hypot(norm.sd, found.error)
            excess += sign * (found.weighted - mean * found.weights) / sd
        inputs.append(Volume(excess, GRID.affine))
    return inputs


def as_volumes(maps: RegionMaps) -> dict[str, Volume]:
    """For the cache. `from_volumes` undoes it, given any errors."""
    volumes = {}
    for region, found in maps.items():
        volumes[region] = Volume(found.weights, GRID.affine)
        if found.weighted is not None:
            volumes[f"weighted_{region}"] = Volume(found.weighted, GRID.affine)
    return volumes


def from_volumes(volumes: Mapping[str, Volume], errors: Mapping[str, float] = {}) -> RegionMaps:
    arrays = {name: volume.data for name, volume in volumes.items()}
    return {
        name: RegionMap(arrays[name], arrays.get(f"weighted_{name}"), errors.get(name, 0))
        for name in arrays.keys() & REGION_LABELS.keys()
    }


def _parts(region: str, labels: Array) -> dict[str, Array]:
    """The weights of each side, if the region is measured by sides, or else of the whole."""
    sides = [f"{side}_{region}" for side in SIDES]
    names = sides if sides[0] in REGION_LABELS else [region]
    masks = {name: np.isin(labels, REGION_LABELS[name]) for name in names}
    return {
        name: mask / np.float32(max(int(mask.sum()), 1) * len(names))
        for name, mask in masks.items()
    }


def _at_4mm(data: Array) -> Array:
    """Every second voxel takes half of each neighbour's amount, so that sums are kept."""
    for axis in range(3):
        rows = np.moveaxis(data, axis, 0)
        kept, between = rows[1::2].copy(), rows[::2] / 2
        kept += between[: len(kept)]
        kept[: len(between) - 1] += between[1:]
        data = np.moveaxis(kept, 0, axis)
    return np.ascontiguousarray(data, np.float32)
