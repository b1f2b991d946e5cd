"""Simulate scanning a head again: a new position, bias field, contrast and noise."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mcigui.image.volume import Array, Volume, apply


@dataclass(frozen=True)
class Scanner:
    """How much one scan of a head differs from the next."""

    tilt_degrees: float = 4.0
    shift_mm: float = 4.0
    bias: float = 0.08  # standard deviation of the field's logarithm
    gamma: float = 1.0
    noise: float = 0.025  # as a share of the typical tissue intensity
    scale: float = 1.0  # of lengths, as from a drift of the gradients' calibration
    blur_mm: float = 0.0  # as from motion


def rescan(
    head: Volume, rng: np.random.Generator, scanner: Scanner, displacement_mm: Array | None = None
) -> Volume:
    """A new scan on the same grid, with exactly one interpolation whatever else is asked for.

    With `displacement_mm` (3 x the head's shape, along its axes), each point first takes the
    tissue that lies that far from it.
    """
    grid = head.grid
    motion = random_motion(rng, scanner.tilt_degrees, scanner.shift_mm, grid.centre_mm)
    zoom = np.diag([*[1 / scanner.scale] * 3, 1])
    zoom[:3, 3] = grid.centre_mm * (1 - 1 / scanner.scale)
    motion = motion @ zoom
    to_source = (np.linalg.inv(grid.affine) @ motion @ grid.affine).astype(np.float32)
    lattice = np.indices(grid.shape, np.float32)
    indices = np.moveaxis(apply(to_source, np.moveaxis(lattice, 0, -1)), -1, 0)
    if displacement_mm is not None:
        for axis, spacing in enumerate(grid.spacing_mm):
            moved = head.with_data(displacement_mm[axis]).resampled(grid.moved(motion))
            indices[axis] += moved.data / spacing
    # Cubic, so that a simulated scan stays as sharp as a real one.
    data = ndimage.map_coordinates(head.data, indices, np.float32, order=3, mode="grid-constant")
    return degrade(head.with_data(data), rng, scanner)


def degrade(head: Volume, rng: np.random.Generator, scanner: Scanner) -> Volume:
    """Blur, change the contrast, then add a smooth bias field and Rician noise."""
    data = np.maximum(head.smoothed(scanner.blur_mm).data, 0)
    level = np.median(data[data > data.mean()])
    coarse = ndimage.zoom(rng.normal(0, scanner.bias, (3, 3, 3)), 6, order=2, mode="nearest")
    cell = np.diag([*((np.array(data.shape) - 1) / (len(coarse) - 1)), 1])
    bias = Volume(np.exp(coarse), head.affine @ cell).resampled(head.grid).data
    noise = rng.standard_normal((2, *data.shape), np.float32) * scanner.noise
    signal = (data / level) ** scanner.gamma * bias
    return head.with_data(np.hypot(signal + noise[0], noise[1]) * level)


def random_motion(
    rng: np.random.Generator, tilt_degrees: float, shift_mm: float, centre_mm: Array
) -> Array:
    """A turn about `centre_mm` and a shift, each in any direction and of half to full size."""
    turn, shift = (
        direction / np.linalg.norm(direction) * size * rng.uniform(0.5, 1)
        for direction, size in zip(rng.normal(size=(2, 3)), (tilt_degrees, shift_mm), strict=True)
    )
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    motion[:3, 3] = centre_mm + shift - motion[:3, :3] @ centre_mm
    return motion
