"""Assemble blocks, a merge and a head into a network that outputs one logit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcigui.image.template import GRID
from mcigui.image.volume import Array, Grid
from mcigui.models.card import Architecture
from mcigui.models.networks import region_maps
from mcigui.models.networks.blocks import BUILDERS, DROPOUT, L2, WIDTHS, Block, Parts
from mcigui.models.networks.change_network import change_network
from mcigui.models.networks.region_network import region_network
from mcigui.runtime.backend import as_array, device_name, has_bfloat16, keras

layers = keras.layers
Weights = dict[str, Array]

HIDDEN_UNITS = 512
WIDE = 0.5
# These do nine tenths of the arithmetic. Rounding the first block too would move scores by 0.02.
HEAVY_BLOCKS = (2, 3, 4)


@dataclass(frozen=True, eq=False)
class Stage:
    """One block's activations, as a tensor for each branch, and where their voxels lie."""

    tensors: list[Any]
    grid: Grid
    beside: Sequence[Any] = ()
    """Other tensors that the later blocks take as input: the change network's attention gates."""


@dataclass(frozen=True, eq=False)
class Network:
    """A flat Keras model, always built from its architecture so that its stages stay in reach."""

    model: Any
    stages: list[Stage]

    def logit(self, visits: Sequence[Array]) -> float:
        return self.logits([visit[None] for visit in visits]).item()

    def logits(self, batches: Sequence[Array]) -> Array:
        """`batches` has an array for each input, with a row for each person."""
        return self.model.predict_on_batch([batch[..., None] for batch in batches])[:, 0]

    def weights(self) -> Weights:
        return {variable.path: variable.numpy() for variable in self.model.weights}

    def set_weights(self, weights: Weights) -> None:
        for variable in self.model.weights:
            variable.assign(weights[variable.path])


def strongest_features(network: Network, count: int) -> Callable[[Sequence[Array]], list[float]]:
    """From a person's visits to those inputs of the last layer that have the largest weights."""
    head = network.model.get_layer("head_logit")
    chosen = np.argsort(-np.abs(as_array(head.kernel)[:, 0]), kind="stable")[:count]
    body = keras.Model(network.model.inputs, head.input)

    def features(visits: Sequence[Array]) -> list[float]:
        found = body.predict_on_batch([visit[None, ..., None] for visit in visits])
        return list(map(float, found[0, chosen]))

    return features


def build_for_scoring(architecture: Architecture) -> Network:
    """A wide network computes in bfloat16 on a CPU that has it. A narrow one is quick anyway."""
    wide = architecture.width >= WIDE and architecture.is_papers
    half = wide and device_name() == "CPU" and has_bfloat16()
    return build(architecture, bfloat16_blocks=HEAVY_BLOCKS if half else ())


def build(
    architecture: Architecture,
    l2: float | None = None,
    bfloat16_blocks: Sequence[int] = (),
    for_training: bool = False,
) -> Network:
    """A network with fresh weights. `l2` replaces the paper's penalty.

    One that is `for_training` has the same weights and logits, but its stages suit no Grad-CAM.
    """
    if architecture.regions:
        return _build_for_regions(architecture, l2)
    visits = architecture.inputs
    inputs = [keras.Input((*GRID.shape, 1), dtype="float32", name=visit) for visit in visits]
    if architecture.sees_change:
        logit, changes, gates = change_network(inputs, architecture.width, l2)
        stages, grid = [], GRID
        for n, change in enumerate(changes):
            grid = _reduced(grid, change, pooled=n > 0)
            stages.append(Stage([change], grid, gates[n:]))
        return Network(keras.Model(inputs, logit), stages)
    kind = architecture.blocks
    widths = [max(round(width * architecture.width), 2) for width in WIDTHS[kind]]

    def branch(name: str) -> list[Block]:
        penalty = L2[kind] if l2 is None else l2
        blocks = []
        for number, width in enumerate(widths, 1):
            dtype = "bfloat16" if number in bfloat16_blocks else None
            parts = Parts(f"{name}_block{number}", penalty, dtype, for_training)
            blocks.append(BUILDERS[kind](parts, width, first=number == 1))
        return blocks

    twin = architecture.visits == "twin"
    branches = [branch(visit) for visit in visits] if twin else [branch("scan")]
    # Siamese visits form one batch: separate batch normalisation would remove their difference.
    stacked = len(inputs) > len(branches)
    flowing = (keras.ops.concatenate(inputs, axis=0),) if stacked else tuple(inputs)
    stages, grid = [], GRID
    for blocks in zip(*branches, strict=True):
        results = [block(x) for block, x in zip(blocks, flowing, strict=True)]
        activations, flowing = zip(*results, strict=True)
        grid = _reduced(grid, activations[0], pooled=False)
        stages.append(Stage(list(activations), grid))
        grid = _reduced(grid, flowing[0], pooled=True)
    return Network(keras.Model(inputs, _head(architecture, flowing, stacked)), stages)


def _build_for_regions(architecture: Architecture, l2: float | None) -> Network:
    shape = (*region_maps.GRID.shape, 1)
    inputs = [keras.Input(shape, dtype="float32", name=name) for name in architecture.region_names]
    logit, outputs = region_network(inputs, l2)
    stages = [Stage([x], _reduced(region_maps.GRID, x, pooled=True)) for x in outputs]
    return Network(keras.Model(inputs, logit), stages)


def _head(architecture: Architecture, outputs: Any, stacked: bool) -> Any:
    gather = {
        "max": layers.GlobalMaxPooling3D,
        "average": layers.GlobalAveragePooling3D,
        "dense": layers.Flatten,
    }[architecture.head]
    features = [gather()(output) for output in outputs]
    if stacked:
        features = keras.ops.split(features[0], 2, axis=0)
    if architecture.visits == "siamese_subtract":
        x = layers.Subtract()(features[::-1])
    else:
        x = layers.Concatenate()(features) if len(features) > 1 else features[0]
    # Adam moves every weight by a similar step. Without this scaling, each step would move the
    # logit further in a wider network.
    x = layers.Rescaling(min(3 / x.shape[-1] ** 0.5, 1))(x)
    if architecture.head == "dense":
        units = max(round(HIDDEN_UNITS * architecture.width), 8)
        x = layers.Dropout(DROPOUT)(layers.Dense(units, activation="relu", name="head_hidden")(x))
    # The sigmoid is applied outside, so that the loss and Grad-CAM both see the logit.
    return layers.Dense(1, name="head_logit", dtype="float32")(x)


def _reduced(grid: Grid, tensor: Any, pooled: bool) -> Grid:
    """The grid of `tensor`, which is either `grid` or a halving of it."""
    shape = tuple(tensor.shape[1:4])
    if shape == grid.shape:
        return grid
    halving = np.diag([2.0, 2, 2, 1])
    # A pooled voxel is centred between two input voxels. A strided convolution pads an axis of even
    # length only at its far end, which shifts the centres by one voxel.
    halving[:3, 3] = 0.5 if pooled else 1 - np.array(grid.shape) % 2
    return Grid(shape, grid.affine @ halving)
