"""Take a scanner's drift in scale and its gradients' distortion out of a person's visits.

The brain is the better landmark, so it fixes every part of the distortion that changes no volume.
The rest could be atrophy, so the skull decides it. A real scalp moves by half a millimetre between
scans, and the skull alone would read much of that as distortion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import null_space

from mcigui.image.volume import Array, Volume
from mcigui.morphometry.alike import for_each_visit, from_the_mean, with_the_rest
from mcigui.morphometry.harmonics import (
    MAX_ORDER,
    ORDERS,
    RADIUS_MM,
    harmonics,
    rigid_modes,
    swelling_modes,
)
from mcigui.morphometry.poses import STEPS, TOLERANCE_MM, Pose, Sample

FREE_MM = 100  # the size expected of a mode that nothing holds back
LEAST_EXPECTED_MM = 0.02
# Atrophy changes the brain's shape a little too. The skull may undo that by this share of the
# brain's change in size.
LEEWAY = 0.35
PATCH_MM = 40  # errors in different patches of the skull are taken as independent

_ALL_MODES = np.eye(3 * len(ORDERS)).reshape(-1, 3, len(ORDERS))


@dataclass(frozen=True, eq=False)
class Modes:
    """Ways to bend a visit, each as the amounts of the harmonics for each axis."""

    shapes: Array
    offsets_mm: Array
    """How far each visit starts from where it is expected."""
    expected_mm: Array
    """How far from there it is likely to end."""


def fit_to_brain(heads: Sequence[Volume], poses: Sequence[Pose], brain: Sample) -> list[Pose]:
    """Stretch and bend the visits until their brains agree. This takes out atrophy too."""
    count, no_moves = len(_ALL_MODES), np.zeros((0, *brain.points[:3].shape), np.float32)
    free = Modes(_ALL_MODES, np.zeros((len(poses), count)), np.full(count, FREE_MM))
    return _fit(heads, poses, brain, [free], no_moves)


def fit_to_skull(
    heads: Sequence[Volume], poses: Sequence[Pose], skull: Sample, scalp_moves: Array
) -> list[Pose]:
    """From `fit_to_brain`'s poses, keep only the changes of volume that the skull shares.

    `scalp_moves` are the ways in which the points may move without the skull.
    """

    def amounts(shapes: Array) -> Array:
        return np.tensordot([pose.bend_mm for pose in poses], shapes, ((1, 2), (1, 2)))

    even = np.concatenate([rigid_modes(), swelling_modes(1)])
    uneven = np.concatenate([swelling_modes(order) for order in range(2, MAX_ORDER + 1)])
    taken = np.concatenate([even, uneven]).reshape(-1, len(_ALL_MODES))
    others = null_space(taken).T.reshape(-1, *_ALL_MODES.shape[1:])
    leeway_mm = LEEWAY * np.ptp(amounts(swelling_modes(1))) + LEAST_EXPECTED_MM / 4
    modes = [
        Modes(even, amounts(even), np.full(len(even), FREE_MM)),
        # An uneven change of volume is expected to be no larger than the brain showed it.
        Modes(uneven, amounts(uneven), np.ptp(amounts(uneven), axis=0) + LEAST_EXPECTED_MM),
        Modes(others, np.zeros((len(poses), len(others))), np.full(len(others), leeway_mm)),
    ]
    return _fit(heads, poses, skull, modes, scalp_moves)


def straightened(pose: Pose) -> Pose:
    """The same pose, with the straight part of its bend moved into its matrix."""
    corners = np.eye(4)[:3]  # a step along each axis, and the origin
    moved = (pose.bend_mm * (ORDERS < 2)) @ harmonics(corners * RADIUS_MM)
    straight = np.eye(4)
    straight[:3, :3] += (moved[:, :3] - moved[:, 3:]) / RADIUS_MM
    straight[:3, 3] = moved[:, 3]
    bend = np.linalg.solve(straight[:3, :3], pose.bend_mm * (ORDERS >= 2)).astype(np.float32)
    return Pose(pose.matrix @ straight, bend, pose.errors_mm)


def _fit(
    heads: Sequence[Volume],
    poses: Sequence[Pose],
    sample: Sample,
    groups: Sequence[Modes],
    other_moves: Array,
) -> list[Pose]:
    """Gauss-Newton steps along the modes. `other_moves` and a blur are fitted, and then dropped."""
    modes = np.concatenate([group.shapes for group in groups], dtype=np.float32)
    count, expected_mm = len(modes), np.concatenate([group.expected_mm for group in groups])
    moves = np.concatenate([modes @ sample.harmonics, other_moves])
    firmness = np.concatenate([expected_mm, np.ones(len(other_moves) + 1)]) ** -2.0
    _, patches = np.unique(np.floor(sample.points[:3].T / PATCH_MM), axis=0, return_inverse=True)
    in_patch = (patches.reshape(-1, 1) == np.arange(patches.max() + 1)).astype(np.float32)
    # The skull's shell holds only the foot of the scalp's edge, where blur would pass for movement.
    blur = np.mean(sample.laplacians(heads, poses), axis=0)
    start = np.zeros((len(poses), len(firmness)), np.float32)
    start[:, :count] = np.hstack([group.offsets_mm for group in groups])
    moved = np.zeros_like(start)

    def step(rest: Array, visit: Array, so_far: Array) -> tuple[Array, Array]:
        slope = (rest[1:4] + visit[1:4]) / 2
        terms = np.vstack([np.einsum("map,ap->mp", moves, slope), blur])
        return sample.fit(rest, visit, terms, firmness, so_far, in_patch)

    for _ in range(STEPS):
        readings = sample.read(heads, poses, list(np.tensordot(moved[:, :-1], moves, 1)))
        so_far = [own - rest for rest, own in with_the_rest(list(start + moved))]
        pairs = zip(with_the_rest(readings), so_far, strict=True)
        fits = [step(*pair, total) for pair, total in pairs]
        steps = from_the_mean([amounts for amounts, _ in fits])
        moved[:, :-1] -= steps[:, :-1]  # the blur is not undone, and so is fitted afresh
        if np.abs(steps[:, :count]).max() < TOLERANCE_MM / 2:
            break
    return [
        replace(
            pose,
            bend_mm=pose.bend_mm + np.tensordot(own[:count], modes, 1),
            errors_mm=np.tensordot(errors[:, :count], modes, 1),
        )
        for pose, own, (_, errors) in zip(poses, moved, for_each_visit(fits), strict=True)
    ]
