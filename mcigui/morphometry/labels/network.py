"""The labeller's U-Net. scripts/labeller trains it."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from mcigui.image.volume import Array
from mcigui.morphometry.labels.network_input import CLASSES, MIN_SHARE, position_features
from mcigui.morphometry.labels.table import PARCELS
from mcigui.morphometry.labels.weights import WEIGHTS
from mcigui.runtime.backend import as_array, compiled, device_name, keras, on_gpu_or_cpu

_ONE_AT_A_TIME = threading.Lock()  # or each thread would build the graph for itself

# The logits become probabilities this many planes at a time, which keeps the peak memory down.
SLAB_PLANES = 8

Weight = Callable[[str, tuple[int, ...]], Any]
"""Gives the weight of this name and shape. Kernels are kept as matrices."""


def predict(image: Array) -> tuple[Array, Array]:
    """For an image on the network's grid: each voxel's probabilities, and its likeliest parcel.

    The probabilities run along the first axis, in the order of `forward`'s logits.
    """
    with _ONE_AT_A_TIME:
        return on_gpu_or_cpu(lambda: _shipped(device_name())(image))


@cache
def _shipped(device: str) -> Callable[[Array], tuple[Array, Array]]:
    ops = keras.ops
    with np.load(WEIGHTS) as archive:
        weights = {name: ops.convert_to_tensor(w.astype(np.float32)) for name, w in archive.items()}
    position = ops.convert_to_tensor(position_features()[None])

    @compiled
    def logits(image: Any) -> tuple[Any, Any]:
        batch = image[None, ..., None], position
        voxels, parcels = (part[0] for part in forward(*batch, lambda name, _: weights[name]))
        return voxels, _with_twice_the_planes(parcels)

    @compiled
    def probabilities(voxels: Any, parcels: Any) -> tuple[Any, Any]:
        classes, others = ops.split(voxels, [len(CLASSES)], axis=-1)
        shares = ops.softmax(classes)
        shares = ops.where(shares > MIN_SHARE, shares, 0)
        shares /= ops.sum(shares, axis=-1, keepdims=True)
        parcels = ops.image.resize(parcels, voxels.shape[1:3])
        voxels = ops.concatenate([shares, ops.sigmoid(others)], axis=-1)
        return ops.moveaxis(voxels, -1, 0), ops.argmax(parcels, axis=-1)

    def in_slabs(image: Array) -> tuple[Array, Array]:
        voxels, parcels = logits(image)
        shares = np.empty((voxels.shape[-1], *image.shape), np.float32)
        likeliest = np.empty(image.shape, np.uint8)
        for start in range(0, len(image), SLAB_PLANES):
            slab = slice(start, start + SLAB_PLANES)
            found = probabilities(voxels[slab], parcels[slab])
            shares[:, slab], likeliest[slab] = map(as_array, found)
        return shares, likeliest

    return in_slabs


def _with_twice_the_planes(x: Any) -> Any:
    """Linear interpolation along the first axis, which Keras takes for a batch's."""
    planes = keras.ops.image.resize(keras.ops.reshape(x, (x.shape[0], 1, -1)), (2 * x.shape[0], 1))
    return keras.ops.reshape(planes, (-1, *x.shape[1:]))


def _convolve(x: Any, kernel: Any) -> Any:
    return keras.ops.conv(x, kernel, padding="same")


def forward(
    image: Any, position: Any, weight: Weight, convolve: Callable[[Any, Any], Any] = _convolve
) -> tuple[Any, Any]:
    """The logits of each voxel, and those of the cortex's parcels at half the resolution.

    A voxel's logits are those of `CLASSES`, of lying inside the skull, and of lying on the left.
    Most of the work is done at half the resolution, on blocks of eight voxels.
    """
    ops = keras.ops

    def dense(name: str, x: Any, width: int) -> Any:
        rows = ops.reshape(x, (-1, x.shape[-1]))
        rows = ops.matmul(rows, weight(name, (x.shape[-1], width)))
        return ops.reshape(rows + weight(f"{name}_bias", (width,)), (*x.shape[:-1], width))

    def convolved(name: str, x: Any, width: int) -> Any:
        kernel = ops.reshape(weight(name, (27 * x.shape[-1], width)), (3, 3, 3, -1, width))
        return convolve(x, kernel) + weight(f"{name}_bias", (width,))

    def residual(name: str, x: Any) -> Any:
        x = ops.relu(x)
        return ops.relu(x + convolved(name, x, x.shape[-1]))

    def up(name: str, x: Any, width: int) -> Any:
        return _from_blocks(dense(name, x, 8 * width))

    half = convolved("in_2", _to_blocks(image), 32) + dense("position_2", position, 32)
    half = residual("down_2", half)
    quarter = dense("in_4", _to_blocks(half), 64)
    quarter = residual("down_4", quarter + dense("position_4", position[:, ::2, ::2, ::2], 64))
    eighth = residual("up_8", residual("down_8", dense("in_8", _to_blocks(quarter), 96)))
    quarter = residual("up_4", quarter + up("out_8", eighth, 64))
    half = residual("up_2", half + up("out_4", quarter, 32))
    whole = residual("up_1", convolved("in_1", image, 16) + up("out_2", half, 16))

    outputs = len(CLASSES) + 2
    voxels = dense("logits_1", whole, outputs) + up("logits_2", half, outputs)
    parcels = dense("logits_parcels_2", half, len(PARCELS))
    return voxels, parcels + up("logits_parcels_4", quarter, len(PARCELS))


def _to_blocks(x: Any) -> Any:
    """Halve each side of a batch of one, with a block's eight voxels as channels."""
    _, a, b, c, width = x.shape
    x = keras.ops.reshape(x, (a // 2, 2, b // 2, 2, c // 2, 2 * width))
    x = keras.ops.transpose(x, (0, 2, 4, 1, 3, 5))
    return keras.ops.reshape(x, (1, a // 2, b // 2, c // 2, 8 * width))


def _from_blocks(x: Any) -> Any:
    _, a, b, c, width = x.shape
    x = keras.ops.reshape(x, (a, b, c, 2, 2, width // 4))
    x = keras.ops.transpose(x, (0, 3, 1, 4, 2, 5))
    return keras.ops.reshape(x, (1, a * 2, b * 2, c * 2, width // 8))
