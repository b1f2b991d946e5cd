"""Where in the anatomy a change is withheld, so that no map or read-out gives it away."""

import numpy as np
from scipy import ndimage

from mcigui.core.options import TIMEPOINTS
from mcigui.image import template
from mcigui.image.volume import Array, Volume
from mcigui.morphometry.labels.in_maps import (
    atlas_part_of,
    in_map_space,
    labels_on,
    part_of,
)
from mcigui.morphometry.labels.table import LABELS, REGION_LABELS
from mcigui.morphometry.measured import REGIONS
from mcigui.results.result import Result

RIM_VOXELS = 2


def shown_change(result: Result) -> tuple[Volume | None, Array]:
    """The change map as it may be drawn, and the voxels in which it is blank since withheld.

    There is no map at all if the brain's change is withheld.
    """
    is_withheld = _verdicts(result)
    voxels, change = _withheld_voxels(result, is_withheld), result.change_map
    if change is None or is_withheld.get("brain"):
        return None, voxels
    return change.with_data(change.data * ~voxels) if voxels.any() else change, voxels


def _withheld_voxels(result: Result, is_withheld: dict[str, bool]) -> Array:
    """On the maps' grid, for the change from the baseline to the follow-up.

    A label follows the smallest measured region that holds it, so one hippocampus can be shown
    while the other, and with it their sum, is withheld.
    """
    voxels = np.zeros(template.GRID.shape, bool)
    for name, visit in result.visits.items():
        if name not in TIMEPOINTS or not any(is_withheld.values()):
            continue
        if visit.labels and visit.to_scan:
            labels = labels_on(in_map_space(visit.labels, visit.to_scan), template.GRID)
            regions = {number: part_of(number) for number in LABELS}
        else:
            labels = template.atlas()
            regions = {number: atlas_part_of(number) for number in template.names()}
        numbers = [
            number
            for number, holders in regions.items()
            if next((is_withheld[holder] for holder in holders if holder in is_withheld), False)
        ]
        voxels |= np.isin(labels, numbers)
    # The map is smoothed, so a region's change shows a little way beyond it.
    return ndimage.binary_dilation(voxels, iterations=RIM_VOXELS) if voxels.any() else voxels


def _verdicts(result: Result) -> dict[str, bool]:
    """Whether each region is withheld. A result without a course has only the main regions."""
    if result.course:
        pair = [list(result.visits).index(name) for name in TIMEPOINTS]
        return {name: bool(result.course.why_withheld(name, *pair)) for name in REGION_LABELS}
    return {name: name in result.change.withheld for name in REGIONS} if result.change else {}
