"""Our network, which compares two aligned visits from its first layer.

The visits' difference flows through linear layers, and their mean only opens and closes gates on
the way. So the logit is a constant plus a weighted sum of local changes: a brain that does not
change gets the same score whatever its age, and noise is as likely to lower a score as to raise it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mcigui.networks.backend import keras
from mcigui.networks.blocks import Parts

layers, ops = keras.layers, keras.ops

WIDTHS = (8, 16, 16)
POOLED_BLOCK = 2
L2 = 1e-4
LARGEST_DIFFERENCE = 0.25  # of white matter's intensity; a lesion or a vessel counts for no more
# The evidence is sparse, so its mean is tiny. The second gain lets the constant learn as fast.
EVIDENCE_GAIN, LOGIT_GAIN = 30.0, 10.0


class WithPosition(layers.Layer):  # type: ignore[name-defined]
    """Adds each voxel's distance from the midline, and its place from back to front and upwards."""

    def call(self, x: Any) -> Any:
        axes = [np.linspace(-1, 1, n) for n in x.shape[1:4]]
        across, *others = np.meshgrid(*axes, indexing="ij")
        place = ops.cast(2 * np.stack([2 * np.abs(across) - 0.5, *others], -1), x.dtype)
        return ops.concatenate([x, ops.ones_like(x[..., :1]) * place], axis=-1)


def change_network(
    visits: Sequence[Any], width: float, l2: float | None
) -> tuple[Any, list[Any], list[Any]]:
    """The logit, and each block's gated change and gate."""
    first, second = visits
    anatomy = (first + second) / 2
    change = ops.tanh((second - first) / LARGEST_DIFFERENCE)
    changes, gates = [], []
    for n, full in enumerate(WIDTHS, 1):
        parts, size = Parts(f"pair_block{n}", L2 if l2 is None else l2), max(round(full * width), 2)
        stride = 1 if n == POOLED_BLOCK else 2
        if n == POOLED_BLOCK:
            anatomy, change = (layers.AveragePooling3D(2)(x) for x in (anatomy, change))
            anatomy = WithPosition()(anatomy)
        anatomy = parts.norm("norm")(parts.conv("anatomy", size, 3, stride)(anatomy))
        # The first gate sees which way an edge faces, and the later ones where in the brain it is.
        gate = anatomy if n == 1 else parts.conv("gate", size, 1)(ops.relu(anatomy))
        anatomy = ops.relu(anatomy)
        if n == len(WIDTHS):  # a rate in percent depends on the size of the whole structure
            overall = layers.GlobalAveragePooling3D(keepdims=True)(anatomy)
            gate = gate + parts.conv("overall", size, 1)(overall)
        gates.append(ops.tanh(gate) if n == 1 else 2 * ops.sigmoid(gate))
        reach = 1 if n == POOLED_BLOCK else 3
        change = parts.conv("change", size, reach, stride, use_bias=False)(change) * gates[-1]
        changes.append(change)
    evidence = layers.GlobalAveragePooling3D(dtype="float32")(change)
    logit = layers.Dense(1, name="head_logit", dtype="float32")(evidence * EVIDENCE_GAIN)
    return logit * LOGIT_GAIN, changes, gates
