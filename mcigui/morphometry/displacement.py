"""How far each point of the brain moved between aligned visits."""

from collections.abc import Sequence

import numpy as np

from mcigui.image.volume import Array, Volume
from mcigui.morphometry import flow
from mcigui.morphometry.alike import from_the_mean, with_the_rest
from mcigui.morphometry.lattice import GRID
from mcigui.morphometry.matching import Compared
from mcigui.morphometry.retreat import retreat_to_add
from mcigui.morphometry.visits import AlignedVisits
from mcigui.runtime.parallel import each

STIFFNESS, BENDING, ITERATIONS = 1.0, 3.0, 6
MAX_PASSES, SETTLED_MM = 6, 0.7
# An intensity difference has two errors besides noise: a constant floor, and an interpolation
# error that is proportional to the image gradient.
MIN_ERROR, EDGE_ERROR_MM = 0.02, 0.2
OUTLIER_SD = 5


def find_displacements(
    visits: AlignedVisits, hippocampi: Sequence[Array]
) -> tuple[Array, list[Compared]]:
    """For each visit, where each point of the person's template lies in it. These sum to zero.

    Also returns the last comparisons at 2 mm, which show what movement does not explain.

    The smoothness penalty applies to each pass's update and not to the total, so later passes
    recover movement that it suppressed in earlier ones.
    """

    usable = visits.usable

    def step(pair: Compared) -> Array:
        return flow.solve(*_evidence(pair, usable), STIFFNESS, BENDING, ITERATIONS)

    def last_step(job: tuple[Compared, tuple[Array, Array]]) -> Array:
        pair, (rest, own) = job
        tensor, force = _evidence(pair, usable)
        smooth = flow.solve(tensor, force, STIFFNESS, BENDING, ITERATIONS)
        so_far = own - rest
        retreats = (retreat_to_add(h, tensor, force, so_far, so_far + smooth) for h in hippocampi)
        return sum(retreats, smooth)

    pairs, fields = visits.as_scanned, np.zeros_like(visits.bends)
    for _ in range(1, MAX_PASSES):
        steps = from_the_mean(list(each(step, pairs)))
        fields += steps
        pairs = list(visits.compared(fields))
        if _is_small(np.ptp(steps[..., visits.brain & usable], axis=0)):
            break
    final = visits.compared_finely(fields) if visits.has_fine_detail else pairs
    jobs = zip(final, with_the_rest(list(fields)), strict=True)
    return fields + from_the_mean(list(each(last_step, jobs))), pairs


def _is_small(steps_mm: Array) -> bool:
    return bool(np.percentile(np.linalg.norm(steps_mm, axis=0), 99.5) < SETTLED_MM)


def _evidence(pair: Compared, usable: Array) -> tuple[list[Array], Array]:
    variance = pair.noise**2 + MIN_ERROR**2 + np.square(pair.slope).sum(0) * EDGE_ERROR_MM**2
    weights = 1 / (variance + np.square(pair.difference / OUTLIER_SD))
    tensor, force = flow.evidence(pair.slope, pair.difference, weights)
    tensor = [_at_2mm(entry) * usable for entry in tensor]
    force = np.array([_at_2mm(component) for component in force]) * usable
    return tensor, force


def _at_2mm(data: Array) -> Array:
    return Volume(data, np.eye(4)).binned(len(data) / GRID.shape[0]).data
