"""MindSnap (Plis 2026, MIT), which labels the training people at 1 mm.

The layout of its weights, its dilations and its input are as in the source of the npm package
@brainchop/core 1.0.0. It expects a cube of 256 mm, seven tenths of which is air. Here it runs on a
box round the brain, with the statistics of one whole cube and with air's features beyond the box.
On the one scan compared, that gave the same label to 97% of the brain in 28% of the time.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import signal

from mcigui.image.volume import Array, Grid, Volume, apply
from mcigui.runtime.backend import has_bfloat16, keras
from mcigui.runtime.backend.on_tensorflow import tf

DILATIONS = (1, 3, 5, 7, 13, 19, 31, 19, 13, 7, 5, 3, 1)
CHANNELS = 24
# FreeSurfer's number for each of MindSnap's classes. Parcel 4, the corpus callosum, has no class.
PARCELS = [n for n in range(1, 36) if n != 4]
NUMBERS = np.array(
    [
        0,
        *(1000 + parcel for parcel in PARCELS),
        *(2000 + parcel for parcel in PARCELS),
        *(10, 49, 11, 50, 12, 51, 13, 52, 17, 53, 18, 54, 26, 58, 28, 60, 2, 41),
        *(4, 5, 43, 44, 14, 15, 24, 16, 7, 46, 8, 47, 251, 252, 253, 254, 255),
    ],
    np.int16,
)
CUBE_CENTRE_MM = np.array([0.0, -18.0, 4.0])
CUBE_TO_UPRIGHT = np.array([[-1, 0, 0, 127.5], [0, 0, 1, -127.5], [0, -1, 0, 127.5], [0, 0, 0, 1]])
# Half of the template's brain along x, y and z, with a margin.
HALF_BOX_MM = np.array([84, 100, 92])


@dataclass(frozen=True)
class Layer:
    kernel: Array
    scale: Array
    bias: Array


def upsampled(head: Volume) -> Volume:
    """The scan with voxels of half the size. Sinc interpolation blurs least."""
    data = head.data
    for axis in range(3):
        data = signal.resample(data, data.shape[axis] * 2, axis=axis)
    return Volume(np.maximum(data, 0), head.affine @ np.diag([0.5, 0.5, 0.5, 1]))


class Teacher:
    def __init__(self, weights: Path, head: Volume, to_scan: Array) -> None:
        """`head` is any one bias-corrected scan, from which the layers' statistics are taken."""
        values, used = np.fromfile(weights, "<f4"), 0

        def take(*shape: int) -> Array:
            nonlocal used
            start, used = used, used + int(np.prod(shape))
            return values[start:used].reshape(shape)

        self._layers = [
            Layer(
                take(3, 3, 3, CHANNELS if n else 1, CHANNELS),
                np.diag(take(CHANNELS, CHANNELS)),
                take(CHANNELS),
            )
            for n in range(len(DILATIONS))
        ]
        self._classifier, self._bias = take(CHANNELS, len(NUMBERS)), take(len(NUMBERS))
        self._statistics: list[tuple[Array, Array]] = []
        self._features(_cube(head, to_scan).data, whole_cube=True)

    def label(self, head: Volume, to_scan: Array) -> Volume:
        """FreeSurfer's numbers, on an upright grid of 1 mm."""
        half = np.ceil(HALF_BOX_MM * np.linalg.norm(to_scan[:3, :3], axis=0)).astype(int)
        box = _cube(head, to_scan).cropped(tuple(slice(128 - n, 128 + n) for n in half[[0, 2, 1]]))
        features, air = self._features(box.data, whole_cube=False)
        bias = self._bias + air @ self._classifier
        classes = [(plane @ self._classifier + bias).argmax(axis=-1) for plane in features]
        return box.with_data(NUMBERS[np.array(classes)])

    def _features(self, image: Array, whole_cube: bool) -> tuple[Any, Array]:
        """The last layer's features less those of air, and those of air."""
        dtype = "bfloat16" if has_bfloat16() else "float32"
        x, air = keras.ops.cast(image[None, ..., None], dtype), np.zeros(1, np.float32)
        for n, (layer, dilation) in enumerate(zip(self._layers, DILATIONS, strict=True)):
            kernel = keras.ops.cast(layer.kernel, dtype)
            x = keras.ops.conv(x, kernel, padding="same", dilation_rate=dilation)
            if whole_cube:
                sample = np.asarray(x[:, ::3, ::3, ::3], np.float64).reshape(-1, CHANNELS)
                self._statistics.append((sample.mean(axis=0), sample.var(axis=0)))
            mean, variance = self._statistics[n]
            gain = (layer.scale / np.sqrt(variance + 1e-5)).astype(np.float32)
            of_air = air @ layer.kernel.sum(axis=(0, 1, 2))
            offset = (layer.bias + (of_air - mean) * gain).astype(np.float32)
            # Beyond the whole cube the features are zero, as when MindSnap was trained.
            air = np.zeros_like(offset) if whole_cube else np.asarray(keras.ops.gelu(offset))
            x = _activated(x, gain, offset, air)
        return (np.asarray(plane, np.float32) for plane in np.asarray(x[0])), air


@tf.function(jit_compile=True)
def _activated(x: Any, gain: Any, offset: Any, air: Any) -> Any:
    activated = keras.ops.gelu(keras.ops.cast(x, "float32") * gain + offset)
    return keras.ops.cast(activated - air, x.dtype)


def _cube(head: Volume, to_scan: Array) -> Volume:
    """The head upright and at its true size, in FreeSurfer's axis order and MindSnap's scale."""
    rigid = np.eye(4)
    rigid[:3, :3] = to_scan[:3, :3] / np.linalg.norm(to_scan[:3, :3], axis=0)
    rigid[:3, 3] = apply(to_scan, CUBE_CENTRE_MM)
    cube = head.resampled(Grid((256, 256, 256), rigid @ CUBE_TO_UPRIGHT))
    sample = cube.data[::2, ::2, ::2]
    ceiling = np.percentile(sample[sample > 0], 98)
    scale = min(np.percentile(sample, 95), ceiling)
    return cube.with_data((np.minimum(cube.data, ceiling) / scale).astype(np.float32))
