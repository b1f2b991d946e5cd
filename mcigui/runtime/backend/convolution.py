"""A 3D convolution that can be trained at speed on any device."""

from typing import Any

from mcigui.runtime.backend import has_slow_3d_kernels, keras

ops = keras.ops


def trainable_convolution(inputs: Any, kernel: Any, stride: int = 1) -> Any:
    """The result of `keras.ops.conv` with "same" padding."""
    if has_slow_3d_kernels():
        return _plane_by_plane(inputs, kernel, stride)
    return ops.conv(inputs, kernel, stride, padding="same")


def _plane_by_plane(inputs: Any, kernel: Any, stride: int) -> Any:
    """A 2D convolution, with the planes that the kernel spans stacked as channels."""
    size, filters = kernel.shape[0], kernel.shape[-1]
    shape = [-(-length // stride) for length in inputs.shape[1:4]]
    span = (shape[0] - 1) * stride + 1
    margin = max(span + size - 1 - inputs.shape[1], 0)
    padded = ops.pad(inputs, [(0, 0), (margin // 2, margin - margin // 2), *[(0, 0)] * 3])
    stacked = ops.concatenate([padded[:, k : k + span : stride] for k in range(size)], axis=-1)
    planes = ops.reshape(stacked, (-1, *stacked.shape[2:]))
    flat = ops.reshape(ops.transpose(kernel, (1, 2, 0, 3, 4)), (size, size, -1, filters))
    return ops.reshape(ops.conv(planes, flat, stride, padding="same"), (-1, *shape, filters))
