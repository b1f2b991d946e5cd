"""How far each point of the brain moved between aligned visits."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mcigui.image.volume import Array, Volume
from mcigui.morphometry import flow
from mcigui.morphometry.alike import from_the_mean
from mcigui.morphometry.lattice import GRID
from mcigui.morphometry.matching import Compared
from mcigui.morphometry.retreat import unsmoothed_retreat
from mcigui.morphometry.visits import AlignedVisits
from mcigui.runtime.parallel import each

STIFFNESS, BENDING, ITERATIONS, RETREAT_ITERATIONS = 1.0, 3.0, 6, 10
MIN_PASSES, MAX_PASSES, SETTLED_MM = 3, 6, 0.7
# An intensity difference has two errors besides noise: a constant floor, and an interpolation
# error that is proportional to the image gradient.
MIN_ERROR, EDGE_ERROR_MM = 0.02, 0.1
OUTLIER_SD = 5


def find_displacements(visits: AlignedVisits, hippocampi: Sequence[Array], usable: Array) -> Array:
    """For each visit, where each point of the person's template lies in it. They sum to zero.

    The smoothness penalty applies to each pass's update and not to the total, so later passes
    recover movement that it suppressed in earlier ones.
    """

    def steps(pairs: list[Compared]) -> Array:
        return from_the_mean(list(each(lambda pair: _step(pair, hippocampi, usable), pairs)))

    fields = last = steps(visits.as_scanned)
    for passes_done in range(1, MAX_PASSES):
        # For high-resolution scans, the pass at 1 mm below counts.
        may_stop = passes_done + visits.has_fine_detail >= MIN_PASSES
        if may_stop and _is_small(np.ptp(last[..., visits.brain], axis=0)):
            break
        last = steps(visits.compared(fields))
        fields = fields + last
    if visits.has_fine_detail:
        fields = fields + steps(visits.compared_finely(fields))
    return fields


def _is_small(steps_mm: Array) -> bool:
    return bool(np.percentile(np.linalg.norm(steps_mm, axis=0), 99.5) < SETTLED_MM)


def _step(pair: Compared, hippocampi: Sequence[Array], usable: Array) -> Array:
    variance = pair.noise**2 + MIN_ERROR**2 + np.square(pair.slope).sum(0) * EDGE_ERROR_MM**2
    weights = 1 / (variance + np.square(pair.difference / OUTLIER_SD))
    tensor, force = flow.evidence(pair.slope, pair.difference, weights)
    tensor = [_at_2mm(entry) * usable for entry in tensor]
    force = np.array([_at_2mm(component) for component in force]) * usable
    solve = partial(flow.solve, stiffness=STIFFNESS, bending=BENDING)
    field = solve(tensor, force, iterations=ITERATIONS)
    for share in hippocampi:
        field += unsmoothed_retreat(
            share, tensor, force, partial(solve, iterations=RETREAT_ITERATIONS)
        )
    return field


def _at_2mm(data: Array) -> Array:
    return Volume(data, np.eye(4)).binned(len(data) / GRID.shape[0]).data
