"""Our network, which compares two aligned visits from its first layer.

That layer has no trainable weights: it converts the visits' difference into a movement of edges.
The movement then passes through linear layers only, and is multiplied on the way by attention gates
that are computed from the anatomy. So the logit is a constant plus a weighted sum of local changes:
a brain that does not change gets the same score whatever its age, and noise is as likely to lower a
score as to raise it.
"""

from collections.abc import Sequence
from typing import Any

from mcigui.models.networks.blocks import Parts
from mcigui.models.networks.filters import (
    AXES,
    along,
    differencing,
    filtered,
    halving,
    pooling,
    symmetric_map,
)
from mcigui.runtime.backend import keras

layers, ops = keras.layers, keras.ops

ANATOMY_WIDTHS = (4, 8)
L2 = 1e-4
LARGEST_DIFFERENCE = 0.25  # of white matter's intensity; a lesion or a vessel counts for no more
FAINTEST_EDGE = 0.002  # as a squared difference between neighbours
# These gains scale the layers so that one learning rate suits every weight.
REFINING_GAIN, MAP_GAIN, CONSTANT_GAIN = 0.1, 0.03, 10.0
# Swelling has the lower gain, since it also picks up tissue that is displaced by distant atrophy.
SWELLING_GAIN, RECEDING_GAIN = 10.0, 45.0


class LocalChange(layers.Layer):  # type: ignore[name-defined]
    """Compute two change channels and two anatomy channels from the visits, at 4 mm.

    The change channels are swelling (the divergence of the edges' movement) and how far edges
    receded. Both are divided by the edges' strength, so that a scanner's contrast cancels. The
    anatomy channels are the mean intensity and the edges' strength.
    """

    def call(self, visits: Sequence[Any]) -> tuple[Any, Any]:
        first, second = (visit[..., 0] for visit in visits)
        mean = (first + second) / 2
        darkening = ops.clip(first - second, -LARGEST_DIFFERENCE, LARGEST_DIFFERENCE)
        # The mask's edge is not a tissue boundary. A huge value outside the mask makes every
        # gradient across that edge huge too, and those gradients are then set to zero.
        walled = ops.where(mean > 0, mean, 1e4)
        slopes = [along(walled, axis, differencing) for axis in AXES]
        slopes = [ops.where(ops.abs(slope) < 1, slope, 0.0) for slope in slopes]
        squared = sum(slope * slope for slope in slopes)
        strength = filtered(squared, halving)

        def movement(slope: Any) -> Any:
            return filtered(darkening * slope, halving) / (strength + FAINTEST_EDGE)

        moved = [movement(slope) for slope in slopes]
        receded = movement(ops.sqrt(squared))
        swelling = sum(
            along(part, axis, differencing) for part, axis in zip(moved, AXES, strict=True)
        )
        anatomy = [filtered(mean, halving), 4 * ops.sqrt(strength)]
        change = [SWELLING_GAIN * swelling, RECEDING_GAIN * receded]
        return ops.stack(change, -1), ops.stack(anatomy, -1)


class Pooled(layers.Layer):  # type: ignore[name-defined]
    def call(self, x: Any) -> Any:
        return filtered(x, pooling)


class PlaceWeights(layers.Layer):  # type: ignore[name-defined]
    """The output layer: a weighted sum of the change, with smooth, left-right symmetric weights."""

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
        weights = symmetric_map(self.kernel)
        total = ops.sum(change * weights, axis=(*AXES, 4))
        return MAP_GAIN * total[:, None] + CONSTANT_GAIN * self.bias


def change_network(
    visits: Sequence[Any], width: float, l2: float | None
) -> tuple[Any, list[Any], list[Any]]:
    """Return the logit, each block's change channels, and the attention gates of blocks 2 and 3."""
    change, anatomy = LocalChange(dtype="float32")(visits)
    penalty = L2 if l2 is None else l2
    coarse = Parts("pair_block3", penalty, "float32")
    sizes = [max(round(channels * width), 2) for channels in ANATOMY_WIDTHS]

    def pointwise(name: str, x: Any, size: int, activation: str | None = None) -> Any:
        return layers.Dense(size, activation, name=name, dtype="float32")(x)

    # Block 2 applies attention to each 4 mm voxel, from that voxel's intensity and edge strength.
    anatomy = pointwise("pair_block2_anatomy", anatomy, sizes[0], "relu")
    gates = [2 * ops.sigmoid(pointwise("pair_block2_gate", anatomy, 2) / 2)]
    changes = [change, change * gates[0]]
    # Block 3 does the same at 8 mm, with convolutions that take in the neighbouring voxels.
    anatomy, change = (Pooled(dtype="float32")(x) for x in (anatomy, changes[-1]))
    anatomy = coarse.conv("anatomy", sizes[1], activation="relu")(anatomy)
    gates.append(2 * ops.sigmoid(pointwise("pair_block3_gate", anatomy, 2) / 2))
    change = (change + REFINING_GAIN * coarse.conv("change", 2, use_bias=False)(change)) * gates[1]
    changes.append(change)
    return PlaceWeights(penalty, name="head_logit", dtype="float32")(change), changes, gates
