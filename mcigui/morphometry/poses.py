"""Bring a person's visits into one space at their mean.

Every step's movements sum to zero, so the order of the visits cannot matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement

import numpy as np
from scipy import ndimage
from scipy.linalg import expm

from mcigui.image import template
from mcigui.image.register import interpolate
from mcigui.image.volume import Array, Volume, apply
from mcigui.morphometry.alike import from_the_mean, with_the_rest
from mcigui.morphometry.harmonics import ORDERS, RADIUS_MM, harmonics

SMOOTHING_MM = 1.4
GAIN_DEGREE = 5  # at a lower degree, the residual bias field is mistaken for a change of scale
STEPS, TOLERANCE_MM = 15, 0.004
POINTS_THAT_ERR_TOGETHER = 20
SPOILT_PATCH = 1.8  # times the usual misfit, at which a patch counts half
# On a shell the gain's terms are nearly alike, so that without this, rounding would sway the fit.
RIDGE = 1e-5
BLUR_STEP_MM = 2

_UNIT = np.eye(4)
_SHIFTS = [np.outer(_UNIT[a], _UNIT[3]) for a in range(3)]
_PAIRS = [np.outer(_UNIT[a], _UNIT[b]) for a, b in combinations_with_replacement(range(3), 2)]
RIGID = np.array(_SHIFTS + [(m - m.T) / RADIUS_MM for m in _PAIRS if (m != m.T).any()])


@dataclass(frozen=True, eq=False)
class Pose:
    """From the person's space to one scan's millimetres: a bend, and then an affine transform."""

    matrix: Array
    bend_mm: Array = field(default_factory=lambda: np.zeros((3, len(ORDERS)), np.float32))
    """For each axis, the amount of each harmonic."""
    errors_mm: Array = field(default_factory=lambda: np.zeros((0, 3, len(ORDERS))))
    """How much each patch of the skull swayed those amounts, the affine ones included."""


def equally_scaled(transforms: Sequence[Array]) -> tuple[list[Pose], Array]:
    """Split the visits' template-to-scan transforms into a shared scaling and a rigid pose each.

    The scaling leads from the template to the person's space.
    """
    scales = np.array([np.linalg.norm(transform[:3, :3], axis=0) for transform in transforms])
    to_person = np.diag([*np.exp(np.log(scales).mean(axis=0)), 1])
    to_person[:3, 3] = -to_person[:3, :3] @ template.BRAIN_CENTRE_MM
    poses = []
    for transform, scale in zip(transforms, scales, strict=True):
        matrix = np.eye(4)
        matrix[:3, :3] = transform[:3, :3] / scale
        matrix[:3, 3] = apply(transform, template.BRAIN_CENTRE_MM)
        poses.append(Pose(matrix))
    return poses, to_person


def rigidly_aligned(heads: Sequence[Volume], poses: Sequence[Pose], sample: Sample) -> list[Pose]:
    """By Gauss-Newton steps."""
    moves = RIGID[:, :3].astype(np.float32) @ sample.points

    def step(rest: Array, visit: Array) -> Array:
        slope = (rest[1:4] + visit[1:4]) / 2
        return sample.fit(rest, visit, (moves * slope).sum(axis=1))[0]

    poses = list(poses)
    for _ in range(STEPS):
        steps = from_the_mean([step(*pair) for pair in with_the_rest(sample.read(heads, poses))])
        poses = [
            replace(pose, matrix=pose.matrix @ expm(-np.tensordot(own, RIGID, 1)))
            for pose, own in zip(poses, steps, strict=True)
        ]
        if np.abs(steps).max() < TOLERANCE_MM / 2:
            break
    return poses


class Sample:
    """Points in the person's space, at which the visits are compared."""

    def __init__(self, points_mm: Array) -> None:
        self.points = np.vstack([points_mm.T, np.ones(len(points_mm))]).astype(np.float32)
        self.harmonics = harmonics(self.points[:3])
        factors = [self.points[3], *(self.points[:3] / RADIUS_MM)]
        monomials = combinations_with_replacement(factors, GAIN_DEGREE)
        self._gains = np.array([np.prod(monomial, 0) for monomial in monomials])

    def read(
        self, heads: Sequence[Volume], poses: Sequence[Pose], moves_mm: Sequence[Array] = ()
    ) -> list[Array]:
        """Rows for each visit: its values and slopes, over its mean value, and 1 where in view."""
        readings = []
        for n, (head, pose) in enumerate(zip(heads, poses, strict=True)):
            points = self.points.copy()
            points[:3] += pose.bend_mm @ self.harmonics + (moves_mm[n] if moves_mm else 0)
            to_index = (np.linalg.inv(head.affine) @ pose.matrix)[:3].astype(np.float32)
            indices = to_index @ points
            last = np.array(head.data.shape, np.float32)[:, None] - 1
            in_view = ((indices >= 1) & (indices < last - 1)).all(axis=0)
            values, slope = interpolate(head.data, np.clip(indices, 0, last - 0.01))
            level = values.mean() + np.float32(1e-9)
            readings.append(np.vstack([values / level, to_index[:, :3].T @ slope / level, in_view]))
        return readings

    def laplacians(self, heads: Sequence[Volume], poses: Sequence[Pose]) -> list[Array]:
        """What a little more blur would add to each visit, over its mean value."""
        found = []
        for head, pose in zip(heads, poses, strict=True):
            indices = (np.linalg.inv(head.affine) @ pose.matrix)[:3] @ self.points
            steps = np.diag(BLUR_STEP_MM / head.grid.spacing_mm)[..., None]
            centre, *around = (
                ndimage.map_coordinates(head.data, indices + step, order=1, mode="nearest")
                for step in (0, *steps, *-steps)
            )
            found.append((np.mean(around, axis=0) - centre) / (centre.mean() + np.float32(1e-9)))
        return found

    def fit(
        self,
        rest: Array,
        visit: Array,
        terms: Array,
        firmness: Array | float = 0,
        so_far: Array | float = 0,
        in_patch: Array | None = None,
    ) -> tuple[Array, Array]:
        """How much of each term is in the difference, beside a smooth gain and another contrast.

        `firmness` holds the total, with what was moved `so_far`, near zero. Also returns how much
        each patch of the points swayed the answer.
        """
        mean, difference = (rest[0] + visit[0]) / 2, visit[0] - rest[0]
        design = np.vstack([terms, self._gains * mean, mean**2, self.points[3]])
        weights = (rest[4] + visit[4] > 1.999).astype(np.float32)
        held, others = np.split(np.arange(len(design)), [len(terms)])
        misfit = difference
        for _ in range(2 if in_patch is None else 3):  # each fit discounts the last one's outliers
            weighted = design * weights
            normal, target = (weighted @ design.T).astype(float), weighted @ difference
            variance = POINTS_THAT_ERR_TOGETHER * np.square(1.48 * np.median(np.abs(misfit)))
            normal[others, others] *= 1 + RIDGE
            normal[held, held] += firmness * variance
            target[held] += firmness * variance * so_far
            inverse = np.linalg.pinv(normal, hermitian=True)
            amounts = inverse @ target
            misfit = difference - amounts.astype(np.float32) @ design
            weights = weights / (1 + np.square(misfit / (5 * np.median(np.abs(misfit)) + 1e-9)))
            if in_patch is not None:  # such as one that a face has folded over
                typical = (np.abs(misfit) @ in_patch) / in_patch.sum(axis=0)
                weights /= in_patch @ (
                    1 + (typical / (SPOILT_PATCH * np.median(typical) + 1e-9)) ** 6
                )
        if in_patch is None:
            return amounts[held], np.empty(0)
        return amounts[held], (inverse[held] @ ((weighted * misfit) @ in_patch)).T
