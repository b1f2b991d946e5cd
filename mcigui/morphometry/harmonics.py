"""The shapes that a scanner's gradients can bend an image by.

Inside the bore each gradient's field obeys Laplace's equation, so the displacement along each axis
is a sum of solid harmonics. Their values on a closed surface, such as the skull, fix them inside.
"""

from functools import cache
from itertools import product

import numpy as np
from scipy.linalg import null_space, orth

from mcigui.image.volume import Array

RADIUS_MM = 80
# Coils err by harmonics of the third and fifth order. Moving the head changes those by one less.
MAX_ORDER = 4

_POWERS = np.array([p for p in product(range(MAX_ORDER + 1), repeat=3) if sum(p) <= MAX_ORDER])
ORDERS: Array = np.repeat(range(MAX_ORDER + 1), 2 * np.arange(MAX_ORDER + 1) + 1)
"""Of each harmonic."""


def harmonics(points_mm: Array) -> Array:
    """A row for each harmonic, with its value at each of the points, which are in columns.

    Each has a mean square of 1 on the sphere of `RADIUS_MM`.
    """
    return _coefficients().astype(np.float32) @ _monomials(points_mm / RADIUS_MM)


def mean_slopes(points_mm: Array, weights: Array) -> Array:
    """For each row of `weights`: every harmonic's mean slope along each axis over the points."""
    moments = weights @ _monomials(points_mm / RADIUS_MM).T / (weights.sum(axis=1)[:, None] + 1e-9)
    slopes = [moments @ (_coefficients() @ _derivative(axis)).T for axis in range(3)]
    return np.stack(slopes, axis=1) / RADIUS_MM


@cache
def swelling_modes(order: int) -> Array:
    """The displacements of one order that change volumes, each as amounts for each axis.

    They are orthonormal, and whatever is at right angles to them all changes no volume.
    """
    of_order = np.equal(ORDERS, order)[:, None]
    divergences = np.vstack([_coefficients() @ _derivative(axis) * of_order for axis in range(3)])
    return orth(divergences, rcond=1e-6).T.reshape(-1, 3, len(ORDERS))


@cache
def rigid_modes() -> Array:
    """Shifts and small turns, in the form of `swelling_modes`."""
    corners = np.eye(4)[:3]  # a step along each axis, and the origin
    to_amounts = np.linalg.pinv(harmonics(corners * RADIUS_MM) * (ORDERS < 2)[:, None])
    shifts = [np.outer(axis, np.ones(4)) for axis in np.eye(3)]
    turns = [np.cross(axis, corners, axis=0) for axis in np.eye(3)]
    modes = np.array([*shifts, *turns]) @ to_amounts
    return modes / np.linalg.norm(modes, axis=(1, 2), keepdims=True)


def _monomials(points: Array) -> Array:
    powers, points = [np.ones(points.shape, np.float32)], points.astype(np.float32, order="C")
    for _ in range(MAX_ORDER):
        powers.append(powers[-1] * points)
    monomials = np.empty((len(_POWERS), points.shape[1]), np.float32)
    for row, (i, j, k) in zip(monomials, _POWERS, strict=True):
        np.multiply(powers[i][0] * powers[j][1], powers[k][2], out=row)
    return monomials


def _derivative(axis: int) -> Array:
    """The matrix that differentiates a row of the monomials' coefficients."""
    is_lowered = (_POWERS[:, None] - np.eye(3, dtype=int)[axis] == _POWERS[None]).all(axis=-1)
    return is_lowered * _POWERS[:, axis, None].astype(float)


@cache
def _coefficients() -> Array:
    laplacian = np.sum([_derivative(axis) @ _derivative(axis) for axis in range(3)], axis=0)
    directions = np.random.default_rng(0).normal(size=(3, 20_000))
    on_sphere = _monomials(directions / np.linalg.norm(directions, axis=0))
    rows = []
    for order in range(MAX_ORDER + 1):
        of_order = np.eye(len(_POWERS))[_POWERS.sum(axis=1) == order]
        solutions = null_space((of_order @ laplacian).T).T @ of_order
        products = (solutions @ on_sphere) @ (solutions @ on_sphere).T / on_sphere.shape[1]
        rows.append(np.linalg.solve(np.linalg.cholesky(products), solutions))
    return np.vstack(rows)
