"""DeepBrain's U-Net (Itzcovich 2018, MIT), rebuilt in Keras around its published weights."""

import threading
from collections.abc import Callable
from functools import cache, reduce
from itertools import count
from typing import Any

import numpy as np

from mcigui.core.bundled import RESOURCES
from mcigui.image.volume import Array
from mcigui.runtime.backend import as_array, compiled, device_name, keras, on_gpu_or_cpu

_ONE_AT_A_TIME = threading.Lock()  # or each thread would build the graph for itself


def brain_logits(image: Array) -> Array:
    """Positive where there is brain. `image` runs from 0 to 1, with sides that divide by 8."""
    with _ONE_AT_A_TIME:
        batch = image[None, ..., None]
        logits = on_gpu_or_cpu(lambda: as_array(_network(device_name())(batch)))
    return logits[0, ..., 0]


@cache
def _network(device: str) -> Callable[..., Any]:
    with np.load(RESOURCES / "deepbrain" / "weights.npz") as archive:
        weights = dict(archive)

    def named(kind: str, number: int) -> str:
        return f"{kind}_{number}" if number else kind

    def forward(x: Any) -> Any:
        numbers = count()

        def convolve(*parts: Any) -> Any:
            """Convolve the parts as if concatenated by channel, but without the copy in memory."""
            name = named("conv3d", next(numbers))
            kernels = np.split(weights[f"{name}.kernel"], len(parts), axis=3)
            terms = (
                keras.ops.conv(p, k, padding="same") for p, k in zip(parts, kernels, strict=True)
            )
            return keras.ops.add(reduce(keras.ops.add, terms), weights[f"{name}.bias"])

        skips = []
        for _ in range(3):
            x = keras.ops.relu(convolve(keras.ops.relu(convolve(x))))
            skips.append(x)
            x = keras.ops.max_pool(x, 2)
        for level in range(3):
            kernel = weights[f"{named('conv3d_transpose', level)}.kernel"]
            x = keras.ops.conv_transpose(x, kernel, 2, "same")
            x = keras.ops.relu(convolve(x, skips.pop()))
        return convolve(x)

    return compiled(forward)
