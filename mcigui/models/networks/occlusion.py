"""Occlusion (Zeiler and Fergus 2014): a heatmap from the network's outputs, without gradients.

Each patch in turn is replaced by a neutral one, and is credited with the fall in the logit.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from mcigui.core.progress import Progress
from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume
from mcigui.models.card import Architecture

STEP_MM = 16  # between patches, whose triangular ("tent") weights overlap and sum to one
MIN_BRAIN = 0.15
BATCH = 8

Patch = tuple[tuple[slice, ...], Array]
"""A box on the inputs' grid, and its weights, which peak at its centre."""


def occlude(
    logits: Callable[[Sequence[Array]], Array],
    inputs: Sequence[Volume],
    architecture: Architecture,
    progress: Progress,
) -> list[Volume]:
    """Maps of logit per voxel: one for each visit under the paper's networks, and otherwise one.

    A region network's patch loses its atrophy. A change network's is replaced by the visits' mean,
    which removes the change in it. Any other's is replaced by the template's tissue.
    """
    first, data = inputs[0], [volume.data for volume in inputs]
    inside = np.any(data, axis=0)
    least = MIN_BRAIN * np.prod(STEP_MM / first.grid.spacing_mm)  # of a whole patch's weights
    patches = [(box, tent) for box, tent in _tents(first.grid) if tent[inside[box]].sum() > least]
    if not architecture.is_papers:
        neutral = np.zeros_like(first.data) if architecture.regions else (data[0] + data[1]) / 2
        return [first.with_data(_sweep(logits, data, [neutral] * len(data), patches, progress))]
    maps = []
    for n, visit in enumerate(inputs):
        normal = template.brain().data
        normal = normal * np.float32(visit.data.sum() / normal.sum())
        replaced = list(data)
        replaced[n] = normal
        maps.append(visit.with_data(_sweep(logits, data, replaced, patches, progress)))
    return maps


def _sweep(
    logits: Callable[[Sequence[Array]], Array],
    visits: Sequence[Array],
    replacements: Sequence[Array],
    patches: Sequence[Patch],
    progress: Progress,
) -> Array:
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


def _tents(grid: Grid) -> list[Patch]:
    """One row lies on the midline, so that the sides are treated alike."""
    axes = []
    for size, step in zip(grid.shape, STEP_MM / grid.spacing_mm, strict=True):
        profiles = []
        for centre in np.arange((size - 1) / 2 % step, size, step):
            profile = 1 - np.abs(np.arange(size) - centre) / step
            covered = np.flatnonzero(profile > 0)
            profiles.append((slice(covered[0], covered[-1] + 1), profile[covered].astype("f")))
        axes.append(profiles)
    tents = []
    for profiles_xyz in product(*axes):
        box, weights = zip(*profiles_xyz, strict=True)
        tents.append((box, np.einsum("i,j,k->ijk", *weights)))
    return tents
