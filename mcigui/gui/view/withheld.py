"""Where in the anatomy a change is withheld, so that no map or read-out gives it away."""

import numpy as np

from mcigui.gui.view.anatomy import Anatomy
from mcigui.image import template
from mcigui.image.volume import Array
from mcigui.morphometry.labels.table import REGION_LABELS
from mcigui.morphometry.measured import REGIONS
from mcigui.results.result import Result


def withheld_voxels(result: Result, anatomy: list[Anatomy]) -> Array:
    """On the maps' grid, for the change from the baseline to the follow-up.

    A label follows the smallest measured region that holds it, so one hippocampus can be shown
    while the other, and with it their sum, is withheld.
    """
    is_withheld, voxels = _verdicts(result), np.zeros(template.GRID.shape, bool)
    for visit in anatomy if any(is_withheld.values()) else ():
        numbers = [
            number
            for number, region in visit.regions.items()
            if next((is_withheld[name] for name in region.part_of if name in is_withheld), False)
        ]
        voxels |= np.isin(visit.on_maps, numbers)
    return voxels


def is_brain_withheld(result: Result) -> bool:
    """Then there is no change map at all."""
    return _verdicts(result).get("brain", False)


def _verdicts(result: Result) -> dict[str, bool]:
    """Whether each region is withheld. A result without a course has only the main regions."""
    if result.course:
        pair = [list(result.visits).index(name) for name in ("baseline", "followup")]
        return {name: bool(result.course.why_withheld(name, *pair)) for name in REGION_LABELS}
    return {name: name in result.change.withheld for name in REGIONS} if result.change else {}
