"""The paper's three kinds of convolutional block. docs/training.md lists what is our choice."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcigui.core.options import Blocks
from mcigui.models.networks.layers import Conv, MaxPool, PooledConv
from mcigui.runtime.backend import keras

layers = keras.layers

Block = Callable[[Any], tuple[Any, Any]]
"""A block takes a tensor, and returns its activations (for Grad-CAM) and its output."""

WIDTHS: dict[Blocks, tuple[int, ...]] = {
    "sequential": (64, 128, 256, 512, 1024, 2048),
    "wide_residual": (64, 128, 256, 512, 1024, 2048),
    "bottleneck": (64, 64, 128, 256, 512, 1024, 2048),
}
L2: dict[Blocks, float] = {"sequential": 0.005, "wide_residual": 0.0001, "bottleneck": 0.0001}
DROPOUT = 0.3


@dataclass(frozen=True)
class Parts:
    """Makes one block's layers, under names that stay the same from build to build."""

    prefix: str
    l2: float
    dtype: str | None = None
    """The convolutions' dtype. Batch normalisation stays in float32, to subtract means exactly."""
    is_for_training: bool = False
    """A block may then give its output in place of its activations."""

    def conv(
        self,
        name: str,
        width: int,
        size: int = 3,
        stride: int = 1,
        kind: type = Conv,
        **options: Any,
    ) -> Any:
        return kind(
            width,
            size,
            strides=stride,
            padding="same",
            kernel_initializer="he_normal",
            kernel_regularizer=keras.regularizers.L2(self.l2),
            name=f"{self.prefix}_{name}",
            dtype=self.dtype,
            **options,
        )

    def norm(self, name: str) -> Any:
        return layers.BatchNormalization(name=f"{self.prefix}_{name}")


def sequential(parts: Parts, width: int, first: bool) -> Block:
    """VGG: convolve, then pool. Normalising after the pooling costs an eighth as much."""
    kind = PooledConv if parts.is_for_training else Conv
    conv, norm = parts.conv("conv", width, kind=kind, activation="relu"), parts.norm("norm")

    def block(x: Any) -> tuple[Any, Any]:
        x = conv(x)
        return x, norm(x if parts.is_for_training else MaxPool(2)(x))

    return block


def wide_residual(parts: Parts, width: int, first: bool) -> Block:
    """Two convolutions with dropout between them (Zagoruyko and Komodakis 2016)."""
    down, conv = parts.conv("down", width, stride=2), parts.conv("conv", width)
    norms = parts.norm("norm1"), parts.norm("norm2")
    shortcut, dropout = parts.conv("shortcut", width, 1, 2), layers.Dropout(DROPOUT)

    def block(x: Any) -> tuple[Any, Any]:
        y = norms[1](conv(dropout(keras.ops.relu(norms[0](down(x))))))
        x = keras.ops.relu(y + shortcut(x))
        return x, x

    return block


def bottleneck(parts: Parts, width: int, first: bool) -> Block:
    """Pre-activation, with two narrow layers and 1 x 1 x 1 reduction (He et al. 2016)."""
    narrow = max(width // 4, 2)
    stride = 1 if first else 2
    down, conv = parts.conv("down", narrow, 1, stride), parts.conv("conv", narrow)
    up, shortcut = parts.conv("up", width, 1), parts.conv("shortcut", width, 1, stride)
    norms = [parts.norm(f"norm{n}") for n in (1, 2, 3)]

    def block(x: Any) -> tuple[Any, Any]:
        y = x
        for norm, layer in zip(norms, (down, conv, up), strict=True):
            y = layer(keras.ops.relu(norm(y)))
        x = y + shortcut(x)
        return x, x

    return block


BUILDERS = {"sequential": sequential, "wide_residual": wide_residual, "bottleneck": bottleneck}
