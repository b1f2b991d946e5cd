"""The starters' network, which reads what was measured in a person's regions, not their scans.

It thus inherits the measurement's corrections, and cannot learn how a simulator's scans look.
Blocks 2 and 3 begin by changing nothing. They learn where in a region atrophy matters, and how one
region qualifies another, which only patients' scans can teach.
"""

from collections.abc import Sequence
from typing import Any

from mcigui.models.networks.filters import AXES, filtered, pooling, symmetric_map
from mcigui.runtime.backend import keras

layers, ops = keras.layers, keras.ops

L2 = 1e-4
HEAD_GAIN = 10.0  # so that one learning rate suits every weight
FIRST_WEIGHT, FIRST_BIAS = 1.0, -2.5
BEND = 2.0


class PlaceGains(layers.Layer):  # type: ignore[name-defined]
    """Multiply each region's atrophy by a smooth, left-right symmetric map."""

    def __init__(self, l2: float, **options: Any) -> None:
        super().__init__(**options)
        self._l2 = l2

    def build(self, shape: Any) -> None:
        penalty = keras.regularizers.L2(self._l2)
        self.kernel = self.add_weight((1, *shape[1:]), "zeros", regularizer=penalty, name="kernel")

    def call(self, atrophy: Any) -> Any:
        return atrophy * (1 + symmetric_map(self.kernel))


class Summed(layers.Layer):  # type: ignore[name-defined]
    """Over blocks of 2 x 2 x 2."""

    def call(self, atrophy: Any) -> Any:
        return 8 * filtered(atrophy, pooling)


class BeyondNormal(layers.Layer):  # type: ignore[name-defined]
    """Sum each region on each side, and keep what lies beyond the normal range, by a softplus.

    So a healthy region does not cancel an atrophied one, nor one side the other.
    """

    def call(self, atrophy: Any) -> Any:
        sides = [2 * ops.sum(half, axis=AXES) for half in ops.split(atrophy, 2, axis=1)]
        return sum(ops.softplus(BEND * side) / BEND for side in sides) / 2


def region_network(regions: Sequence[Any], l2: float | None) -> tuple[Any, list[Any]]:
    """Return the logit and each block's output, which has a channel for each region."""
    penalty = keras.regularizers.L2(L2 if l2 is None else l2)
    atrophy = layers.Concatenate(dtype="float32")(list(regions))
    placed = PlaceGains(penalty.l2, name="regions_block2_places", dtype="float32")(atrophy)
    coarse = Summed(dtype="float32")(placed)
    mixing = layers.Dense(
        len(regions),
        use_bias=False,
        kernel_initializer="zeros",
        kernel_regularizer=penalty,
        name="regions_block3_mixing",
        dtype="float32",
    )
    mixed = coarse + mixing(coarse)
    head = layers.Dense(
        1,
        kernel_initializer=keras.initializers.Constant(FIRST_WEIGHT / HEAD_GAIN),
        bias_initializer=keras.initializers.Constant(FIRST_BIAS / HEAD_GAIN),
        name="head_logit",
        dtype="float32",
    )
    return HEAD_GAIN * head(BeyondNormal(dtype="float32")(mixed)), [atrophy, placed, mixed]
