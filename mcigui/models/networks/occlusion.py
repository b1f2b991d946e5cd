"""Occlusion (Zeiler and Fergus 2014): a heatmap from the network's outputs, without gradients.

Each patch in turn is replaced by a neutral one, and is credited with the fall in the logit.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from mcigui.core.progress import Progress
from mcigui.image import template
from mcigui.image.volume import Array, Volume

STEP = 8  # voxels between patches, whose triangular ("tent") weights overlap and sum to one
FIRST = (45 % STEP, 4, 4)  # one row lies on the midline, so that the sides are treated alike
MIN_BRAIN = 0.15
BATCH = 8


def occlude(
    logits: Callable[[Sequence[Array]], Array],
    visits: Sequence[Volume],
    sees_change: bool,
    progress: Progress,
) -> list[Volume]:
    """Each visit's map of logit per voxel.

    For a change network, the patch is replaced by the visits' mean, which removes the change in it.
    For any other network it is replaced by the template's tissue, one visit at a time.
    """
    data = [visit.data for visit in visits]
    if sees_change:
        mean = (data[0] + data[1]) / 2
        return [visits[0].with_data(_sweep(logits, data, [mean, mean], progress))] * 2
    maps = []
    for n, visit in enumerate(visits):
        normal = template.brain().data
        normal = normal * np.float32(visit.data.sum() / normal.sum())
        replaced = list(data)
        replaced[n] = normal
        maps.append(visit.with_data(_sweep(logits, data, replaced, progress)))
    return maps


def _sweep(
    logits: Callable[[Sequence[Array]], Array],
    visits: Sequence[Array],
    replacements: Sequence[Array],
    progress: Progress,
) -> Array:
    patches = [(box, tent) for box, tent in _tents() if _share(visits[0][box], tent) > MIN_BRAIN]
    batches = [np.repeat(visit[None], BATCH, axis=0) for visit in visits]
    unoccluded = logits(batches)[0]
    credit = np.zeros_like(visits[0])
    for start in range(0, len(patches), BATCH):
        progress("Occluding", start / len(patches))
        some = patches[start : start + BATCH]
        for batch, visit, other in zip(batches, visits, replacements, strict=True):
            batch[:] = visit
            for row, (box, tent) in enumerate(some):
                batch[row][box] += tent * (other[box] - visit[box])
        for (box, tent), logit in zip(some, logits(batches), strict=False):
            credit[box] += (unoccluded - logit) * tent / tent.sum()
    return credit


def _share(part: Array, tent: Array) -> float:
    return float(tent[part > 0].sum() / STEP**3)


def _tents() -> list[tuple[tuple[slice, ...], Array]]:
    """Each patch's box on the template's grid, and its weights, which peak at its centre."""
    axes = []
    for first, size in zip(FIRST, template.GRID.shape, strict=True):
        profiles = []
        for centre in range(first, size, STEP):
            span = slice(max(centre - STEP + 1, 0), centre + STEP)
            distance = np.abs(np.arange(size, dtype="f")[span] - centre)
            profiles.append((span, 1 - distance / STEP))
        axes.append(profiles)
    tents = []
    for profiles_xyz in product(*axes):
        box, weights = zip(*profiles_xyz, strict=True)
        tents.append((box, np.einsum("i,j,k->ijk", *weights)))
    return tents
