"""Keras's 3D convolution and pooling, with the same results by quicker routes."""

from typing import Any

import numpy as np

from mcigui.runtime.backend import device_name, has_slow_3d_kernels, keras
from mcigui.runtime.backend.convolution import trainable_convolution

ops = keras.ops

FEW_VOXELS = 200

# Which of a kernel's 27 weights falls on each of a patch's 64 voxels, in each of its 8 places.
_ALONG_AN_AXIS = np.stack([np.eye(4, 3), np.eye(4, 3, k=-1)], axis=1).astype(np.float32)
_PLACES = np.einsum("api,bqj,crk->abcpqrijk", *[_ALONG_AN_AXIS] * 3).reshape(64 * 8, 27)


class Conv(keras.layers.Conv3D):
    """With "same" padding, and one size and stride along every axis."""

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        _, x, y, z, _ = inputs.shape
        if self.kernel_size == (3, 3, 3) and self.strides == (1, 1, 1) and x * y * z <= FEW_VOXELS:
            return _as_matrix_product(inputs, kernel)
        return trainable_convolution(inputs, kernel, self.strides[0])


class MaxPool(keras.layers.MaxPooling3D):
    """Over blocks of 2 x 2 x 2."""

    def call(self, inputs: Any) -> Any:
        return _pooled(inputs)


class PooledConv(Conv):
    """`Conv` and then `MaxPool`, for training, which has no use for what lies between them.

    Neither a bias nor a ReLU changes which voxel is the largest, so they wait for the pooling
    and have an eighth as much to do.
    """

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        if inputs.shape[-1] == 1 and not device_name().startswith("CPU"):
            return _pooled_from_one_channel(inputs, kernel)
        return _pooled(super().convolution_op(inputs, kernel))

    def compute_output_shape(self, shape: Any) -> tuple[int, ...]:
        return shape[0], *(length // 2 for length in shape[1:4]), self.filters


def _pooled(inputs: Any) -> Any:
    if not has_slow_3d_kernels():
        return ops.max_pool(inputs, 2)
    _, x, y, z, channels = inputs.shape
    planes = ops.max_pool(ops.reshape(inputs, (-1, y, z, channels)), 2)
    columns = ops.reshape(planes, (-1, x, 1, (y // 2) * (z // 2) * channels))
    return ops.reshape(ops.max_pool(columns, (2, 1)), (-1, x // 2, y // 2, z // 2, channels))


def _pooled_from_one_channel(inputs: Any, kernel: Any) -> Any:
    """A GPU convolves a single channel poorly, so this is one matrix product.

    Each pooled voxel depends on a patch of 4 x 4 x 4, in which the kernel has eight places.
    """
    patches, filters = inputs, kernel.shape[-1]
    for axis in (3, 2, 1):
        patches = _with_neighbours(patches, axis, step=2)
    placed = ops.matmul(ops.cast(_PLACES, kernel.dtype), ops.reshape(kernel, (27, filters)))
    product = ops.matmul(ops.reshape(patches, (-1, 64)), ops.reshape(placed, (64, 8 * filters)))
    _, x, y, z, _ = patches.shape
    largest = ops.max_pool(ops.reshape(product, (-1, y * z, 8, filters)), (1, 8))
    return ops.reshape(largest, (-1, x, y, z, filters))


def _as_matrix_product(inputs: Any, kernel: Any) -> Any:
    """For the deepest blocks, which have most of the weights and few voxels.

    A CPU's convolution spends its time there rearranging the kernel, on every call.
    """
    patches, filters = inputs, kernel.shape[-1]
    for axis in (3, 2, 1):  # in the order of the kernel
        patches = _with_neighbours(patches, axis)
    rows = ops.reshape(patches, (-1, patches.shape[-1]))
    product = ops.matmul(rows, ops.reshape(kernel, (-1, filters)))
    return ops.reshape(product, (-1, *inputs.shape[1:4], filters))


def _with_neighbours(x: Any, axis: int, step: int = 1) -> Any:
    """Stack each run of `step` voxels between its two neighbours along an axis, as channels."""
    length = x.shape[axis] // step * step
    padded = ops.pad(x, [(1, 1) if n == axis else (0, 0) for n in range(5)])
    before = (slice(None),) * axis
    shifted = [padded[(*before, slice(k, k + length, step))] for k in range(step + 2)]
    return ops.concatenate(shifted, axis=-1)
