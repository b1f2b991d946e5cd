"""Small fixed filters for tensors with three spatial axes. Each gives the matrix for one axis."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mcigui.image.volume import Array
from mcigui.runtime.backend import keras

ops = keras.ops

AXES = (1, 2, 3)


def along(x: Any, axis: int, matrix: Callable[[int], Array]) -> Any:
    """Filter one axis by a matrix product: a convolution of so few channels is far slower."""
    size = x.shape[axis]
    weights = matrix(size)
    shape = [-1, *x.shape[1:]]
    shape[axis] = len(weights)
    after = math.prod(x.shape[axis + 1 :])
    if after == 1:
        return ops.reshape(ops.matmul(ops.reshape(x, (-1, size)), weights.T), shape)
    return ops.reshape(ops.matmul(weights, ops.reshape(x, (-1, size, after))), shape)


def filtered(x: Any, matrix: Callable[[int], Array]) -> Any:
    for axis in AXES:
        x = along(x, axis, matrix)
    return x


def differencing(size: int) -> Array:
    return (np.eye(size, k=1, dtype="f") - np.eye(size, k=-1, dtype="f")) / 2


def smoothing(size: int) -> Array:
    return (np.abs(differencing(size)) + np.eye(size, dtype="f")) / 2


def softening(size: int) -> Array:
    return (smoothing(size) + np.eye(size, dtype="f")) / 2


def halving(size: int) -> Array:
    """Every second voxel, smoothed before and after."""
    return smoothing((size + 1) // 2) @ smoothing(size)[::2]


def pooling(size: int) -> Array:
    return np.eye(size // 2, (size + 1) // 2, dtype="f").repeat(2, axis=1)[:, :size] / 2


def symmetric_map(kernel: Any) -> Any:
    """A learnt map made smooth, and the same for left and right."""
    return filtered(kernel + ops.flip(kernel, 1), softening) / 2
