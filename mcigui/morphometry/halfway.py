"""Bring two visits into one space, halfway between them, with the skull setting their scale.

Every step moves both visits by equal and opposite amounts, so their order cannot matter.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import expm

from mcigui.image import template
from mcigui.image.register import interpolate
from mcigui.image.volume import Array, Volume, apply

SKULL_MM = (5, 14)  # from the brain's mask outwards: the bone, and the fat that lies on it
SMOOTHING_MM = 1.4
GAIN_DEGREE = 5  # at a lower degree, the residual bias field is mistaken for a change of scale
STEPS, TOLERANCE_MM, RADIUS_MM = 15, 0.004, 80

_UNIT = np.eye(4)
_SHIFTS = [np.outer(_UNIT[a], _UNIT[3]) for a in range(3)]
_PAIRS = [np.outer(_UNIT[a], _UNIT[b]) for a, b in combinations_with_replacement(range(3), 2)]
RIGID = np.array(_SHIFTS + [(m - m.T) / RADIUS_MM for m in _PAIRS if (m != m.T).any()])
# Scanners scale along their own axes, which for a turned head is any symmetric stretch.
AFFINE = np.array([*RIGID, *((m + m.T) / RADIUS_MM for m in _PAIRS)])


def skull_zone(brain: Array) -> Array:
    """A shell around the cranial vault. It omits the eyes, jaw and neck, which move separately."""
    _, y, z = template.coordinates_mm()
    outside = -template.depth_in(brain)
    vault = z > np.interp(y, (-70, -30, 20, 50), (-35, -10, 0, 15))
    return (outside > SKULL_MM[0]) & (outside < SKULL_MM[1]) & vault


def equally_scaled(transforms: Sequence[Array]) -> tuple[list[Array], Array]:
    """Split the visits' template-to-scan transforms into a shared scaling and a rigid pose each.

    Returns the poses (halfway space to scan) and the scaling (template to halfway space).
    """
    scales = [np.linalg.norm(transform[:3, :3], axis=0) for transform in transforms]
    to_halfway = np.diag([*np.sqrt(scales[0] * scales[1]), 1])
    to_halfway[:3, 3] = -to_halfway[:3, :3] @ template.BRAIN_CENTRE_MM
    poses = [np.eye(4), np.eye(4)]
    for pose, transform, scale in zip(poses, transforms, scales, strict=True):
        pose[:3, :3] = transform[:3, :3] / scale
        pose[:3, 3] = apply(transform, template.BRAIN_CENTRE_MM)
    return poses, to_halfway


def refine(
    heads: Sequence[Volume], poses: Sequence[Array], points_mm: Array, motions: Array
) -> list[Array]:
    """Improve both poses by Gauss-Newton steps along `motions`, which is `RIGID` or `AFFINE`.

    A smooth gain and a change of contrast between the visits are fitted at the same time.
    """
    points = np.vstack([points_mm.T, np.ones(len(points_mm))]).astype(np.float32)
    x = points[:3] / RADIUS_MM
    monomials = combinations_with_replacement([points[3], *x], GAIN_DEGREE)
    gain_basis = np.array([np.prod(factors, 0) for factors in monomials])
    moves = (motions[:, :3].astype(np.float32) @ points).transpose(1, 0, 2)
    poses = list(poses)
    for _ in range(STEPS):
        first, slope1, in_view1 = _read(heads[0], poses[0], points)
        second, slope2, in_view2 = _read(heads[1], poses[1], points)
        mean, difference = (first + second) / 2, second - first
        slope = (slope1 + slope2) / 2
        motion_terms = (moves * slope[:, None]).sum(0)
        design = np.vstack([motion_terms, gain_basis * mean, mean**2, points[3]])
        weights = (in_view1 & in_view2).astype(np.float32)
        for _ in range(2):  # the second fit gives less weight to the outliers of the first
            weighted = design * weights
            fit = np.linalg.lstsq((weighted @ design.T).astype(float), weighted @ difference)[0]
            misfit = np.abs(difference - fit.astype(np.float32) @ design)
            weights = weights / (1 + np.square(misfit / (5 * np.median(misfit) + 1e-9)))
        step = np.tensordot(fit[: len(motions)], motions, 1) / 2
        poses = [poses[0] @ expm(step), poses[1] @ expm(-step)]
        if np.abs(fit[: len(motions)]).max() < TOLERANCE_MM:
            break
    return poses


def _read(head: Volume, pose: Array, points: Array) -> tuple[Array, Array, Array]:
    """Values and gradients, both relative to the mean value, and which points are in view."""
    to_index = (np.linalg.inv(head.affine) @ pose)[:3].astype(np.float32)
    indices = to_index @ points
    last = np.array(head.data.shape, np.float32)[:, None] - 1
    inside = np.asarray(((indices >= 1) & (indices < last - 1)).all(axis=0))
    values, slope = interpolate(head.data, np.clip(indices, 0, last - 0.01))
    level = values.mean() + 1e-9
    return values / level, to_index[:, :3].T @ slope / level, inside
