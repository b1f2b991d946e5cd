"""Rigid and 9-degree-of-freedom registration, by Gauss-Newton steps on the correlation.

A transform takes the fixed image's millimetres to the moving image's. It is kept as a rotation
times three scales along the fixed image's axes, plus a shift, so it can never shear. The sample
points are a fixed lattice, so the same input gives the same transform on every run.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from mcigui.image.volume import Array, Volume, apply, correlation

MIN_POINTS = 100
SCALE_LIMITS = (0.6, 1.4)


@dataclass(frozen=True, eq=False)
class Target:
    """The fixed image, as values at points."""

    points_mm: Array
    values: Array

    @staticmethod
    def sample(volume: Volume, where: Array, step: int) -> Target:
        """Take every `step`th voxel along each axis, inside the mask `where`."""
        indices = np.argwhere(where[::step, ::step, ::step]) * step
        values = volume.data[tuple(indices.T)]
        return Target(apply(volume.affine, indices).astype(np.float32), values)


@dataclass(frozen=True, eq=False)
class Fit:
    """A transform, its correlation, and the share of the target that the moving image covers."""

    transform: Array
    correlation: float
    overlap: float


def register(
    target: Target,
    moving: Volume,
    start: Array,
    *,
    rigid: bool = False,
    steps: int = 20,
    tolerance_mm: float = 0.02,
) -> Fit:
    """Refine `start`, using only the points that fall in the moving image's field of view."""
    centre = target.points_mm.mean(axis=0, dtype=float)
    offsets = np.ascontiguousarray((target.points_mm - centre).T, np.float32)
    radius_mm = np.abs(offsets).mean() * 2
    to_index = np.linalg.inv(moving.affine)
    last = np.array(moving.data.shape, np.float32)[:, None] - 1
    scales = np.linalg.norm(start[:3, :3], axis=0)
    rotation, position = start[:3, :3] / scales, apply(start, centre)
    best = Fit(start, correlation=-1.0, overlap=0.0)
    accepted = rotation, scales, position
    update = np.zeros(9)
    damping = 1.0

    for _ in range(steps):
        linear = rotation * scales
        indices = (to_index[:3, :3] @ linear).astype(np.float32) @ offsets
        indices += apply(to_index, position).astype(np.float32)[:, None]
        inside = ((indices >= 0) & (indices < last)).all(axis=0)
        if np.count_nonzero(inside) < MIN_POINTS:
            break
        values, gradient = interpolate(moving.data, indices.compress(inside, axis=1))
        fixed = target.values[inside]
        match = correlation(fixed, values)

        if match > best.correlation:
            transform = np.eye(4)
            transform[:3] = np.column_stack([linear, position - linear @ centre])
            best = Fit(transform, match, float(inside.mean()))
            accepted = rotation, scales, position
            # Gradients and lever arms in the rotated frame, where the nine parameters decouple.
            slope = (to_index[:3, :3] @ rotation).T.astype(np.float32) @ gradient
            arm = offsets.compress(inside, axis=1) * scales.astype(np.float32)[:, None]
            update = _solve(fixed, values, slope, arm, rigid)
            # Gauss-Newton undershoots if the images differ in more than position, so step further.
            damping = min(damping * 1.5, 3.0)
        else:
            damping /= 3
        step = update * damping
        if np.abs(step * np.repeat([1, radius_mm, radius_mm], 3)).max() < tolerance_mm:
            break
        rotation, scales, position = accepted
        position = position + rotation @ step[:3]
        rotation = rotation @ Rotation.from_rotvec(step[3:6]).as_matrix()
        if not rigid:
            scales = np.clip(scales * (1 + step[6:]), *SCALE_LIMITS)
    return best


def _solve(fixed: Array, values: Array, slope: Array, arm: Array, rigid: bool) -> Array:
    """The shift, rotation vector and relative scaling that best explain `fixed`."""
    if not values.std() > 0:
        return np.zeros(9)
    turn = [arm[a] * slope[b] - arm[b] * slope[a] for a, b in ((1, 2), (2, 0), (0, 1))]
    # Gain and offset are fitted with the motion: fixed = gain * (values + J @ step) + offset.
    scaling = () if rigid else slope * arm
    rows = np.stack([values, *slope, *turn, *scaling, fixed])
    rows -= rows.mean(axis=1, keepdims=True)
    products = (rows @ rows.T).astype(float)
    normal = products[:-1, :-1]
    normal = normal + np.diag(np.diag(normal) * 1e-4 + 1e-12)
    gain, *motion = np.linalg.solve(normal, products[:-1, -1])
    if gain <= 0:
        return np.zeros(9)
    return np.pad(np.array(motion) / gain, (0, 9 - len(motion)))


def interpolate(data: Array, indices: Array) -> tuple[Array, Array]:
    """Trilinear values and their exact gradients, which no library returns in one pass."""
    floor = np.floor(indices)
    x, y, z = indices - floor
    row, plane = data.shape[2], data.shape[1] * data.shape[2]
    i, j, k = floor.astype(np.intp)
    corners = np.array([0, row, plane, plane + row])[:, None] + (i * plane + j * row + k)
    flat = data.ravel()
    near = flat.take(corners)
    along_z = flat.take(corners + 1) - near
    edges = near + z * along_z
    along_y = edges[1::2] - edges[::2]
    faces = edges[::2] + y * along_y
    along_z = along_z[::2] + y * (along_z[1::2] - along_z[::2])
    along_x = faces[1] - faces[0]
    gradient = [along_x]
    for slopes in (along_y, along_z):
        gradient.append(slopes[0] + x * (slopes[1] - slopes[0]))
    return faces[0] + x * along_x, np.stack(gradient)
