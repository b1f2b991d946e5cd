"""Our network, which compares two aligned visits from its first layer.

That layer is fixed: it reads the visits' difference as a movement of edges. The movement then flows
through linear layers, and the anatomy only opens and closes gates on the way. So the logit is a
constant plus a weighted sum of local changes: a brain that does not change gets the same score
whatever its age, and noise is as likely to lower a score as to raise it.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mcigui.image.volume import Array
from mcigui.models.networks.blocks import Parts
from mcigui.runtime.backend import keras

layers, ops = keras.layers, keras.ops

AXES = (1, 2, 3)
ANATOMY_WIDTHS = (4, 8)
L2 = 1e-4
LARGEST_DIFFERENCE = 0.25  # of white matter's intensity; a lesion or a vessel counts for no more
FAINTEST_EDGE = 0.002  # as a squared difference between neighbours
# So that one learning rate suits every weight.
REFINING_GAIN, MAP_GAIN, CONSTANT_GAIN = 0.1, 0.03, 10.0
# Swelling counts for less, since it also shows how tissue far from any loss gives way.
SWELLING_GAIN, RECEDING_GAIN = 10.0, 45.0


class LocalChange(layers.Layer):  # type: ignore[name-defined]
    """At 4 mm: how much each place swelled and how far its edges receded; and its anatomy.

    Both are divided by the edges' strength, so that a scanner's contrast cancels.
    """

    def call(self, visits: Sequence[Any]) -> tuple[Any, Any]:
        first, second = (visit[..., 0] for visit in visits)
        mean = (first + second) / 2
        darkening = ops.clip(first - second, -LARGEST_DIFFERENCE, LARGEST_DIFFERENCE)
        # The mask's own edge is no tissue's, so a slope that meets it becomes huge and is dropped.
        walled = ops.where(mean > 0, mean, 1e4)
        slopes = [_along(walled, axis, _slope) for axis in AXES]
        slopes = [ops.where(ops.abs(slope) < 1, slope, 0.0) for slope in slopes]
        squared = sum(slope * slope for slope in slopes)
        strength = _filtered(squared, _halving)
        *moved, receded = (
            _filtered(darkening * slope, _halving) / (strength + FAINTEST_EDGE)
            for slope in (*slopes, ops.sqrt(squared))
        )
        swelling = sum(_along(part, axis, _slope) for part, axis in zip(moved, AXES, strict=True))
        anatomy = [_filtered(mean, _halving), 4 * ops.sqrt(strength)]
        return ops.stack([SWELLING_GAIN * swelling, RECEDING_GAIN * receded], -1), ops.stack(
            anatomy, -1
        )


class Pooled(layers.Layer):  # type: ignore[name-defined]
    def call(self, x: Any) -> Any:
        return _filtered(x, _pooling)


class PlaceWeights(layers.Layer):  # type: ignore[name-defined]
    """The head: a smooth map of how much change counts in each place, alike on both sides."""

    def __init__(self, l2: float, **options: Any) -> None:
        super().__init__(**options)
        self._l2 = l2

    def build(self, shape: Any) -> None:
        self.kernel = self.add_weight(
            (1, *shape[1:]),
            keras.initializers.RandomNormal(stddev=0.01),
            regularizer=keras.regularizers.L2(self._l2),
            name="kernel",
        )
        self.bias = self.add_weight((1,), "zeros", name="bias")

    def call(self, change: Any) -> Any:
        weights = _filtered(self.kernel + ops.flip(self.kernel, 1), _softening) / 2
        total = ops.sum(change * weights, axis=(*AXES, 4))
        return MAP_GAIN * total[:, None] + CONSTANT_GAIN * self.bias


def change_network(
    visits: Sequence[Any], width: float, l2: float | None
) -> tuple[Any, list[Any], list[Any]]:
    """The logit, each block's change, and the gates of the blocks after the first."""
    change, anatomy = LocalChange(dtype="float32")(visits)
    penalty = L2 if l2 is None else l2
    coarse = Parts("pair_block3", penalty, "float32")
    sizes = [max(round(channels * width), 2) for channels in ANATOMY_WIDTHS]

    def pointwise(name: str, x: Any, size: int, activation: str | None = None) -> Any:
        return layers.Dense(size, activation, name=name, dtype="float32")(x)

    # Block 2 weighs each 4 mm voxel by its kind of tissue and edge.
    anatomy = pointwise("pair_block2_anatomy", anatomy, sizes[0], "relu")
    gates = [2 * ops.sigmoid(pointwise("pair_block2_gate", anatomy, 2) / 2)]
    changes = [change, change * gates[0]]
    # Block 3, at 8 mm, looks at its neighbours too.
    anatomy, change = (Pooled(dtype="float32")(x) for x in (anatomy, changes[-1]))
    anatomy = coarse.conv("anatomy", sizes[1], activation="relu")(anatomy)
    gates.append(2 * ops.sigmoid(pointwise("pair_block3_gate", anatomy, 2) / 2))
    change = (change + REFINING_GAIN * coarse.conv("change", 2, use_bias=False)(change)) * gates[1]
    changes.append(change)
    return PlaceWeights(penalty, name="head_logit", dtype="float32")(change), changes, gates


def _along(x: Any, axis: int, matrix: Callable[[int], Array]) -> Any:
    """Filter one axis by a matrix product: a convolution of so few channels is far slower."""
    weights, shape = matrix(size := x.shape[axis]), [-1, *x.shape[1:]]
    shape[axis], after = len(weights), math.prod(x.shape[axis + 1 :])
    if after == 1:
        return ops.reshape(ops.matmul(ops.reshape(x, (-1, size)), weights.T), shape)
    return ops.reshape(ops.matmul(weights, ops.reshape(x, (-1, size, after))), shape)


def _filtered(x: Any, matrix: Callable[[int], Array]) -> Any:
    for axis in AXES:
        x = _along(x, axis, matrix)
    return x


def _slope(size: int) -> Array:
    return (np.eye(size, k=1, dtype="f") - np.eye(size, k=-1, dtype="f")) / 2


def _smoothing(size: int) -> Array:
    return (np.abs(_slope(size)) + np.eye(size, dtype="f")) / 2


def _softening(size: int) -> Array:
    return (_smoothing(size) + np.eye(size, dtype="f")) / 2


def _halving(size: int) -> Array:
    """Every second voxel, smoothed before and after."""
    return _smoothing((size + 1) // 2) @ _smoothing(size)[::2]


def _pooling(size: int) -> Array:
    return np.eye(size // 2, (size + 1) // 2, dtype="f").repeat(2, axis=1)[:, :size] / 2
