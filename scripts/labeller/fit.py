"""Train the labeller's network: on small boxes, then on pairs of them, then on whole heads."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mcigui.image import template
from mcigui.image.volume import Array, Volume
from mcigui.morphometry.labels.network import forward
from mcigui.morphometry.labels.network_input import GRID, position_features
from mcigui.runtime.backend import compiled, gradients, has_bfloat16, keras
from mcigui.runtime.backend.convolution import trainable_convolution
from mcigui.runtime.parallel import each
from scripts.labeller.deformations import Deformation
from scripts.labeller.examples import Box, draw_example
from scripts.labeller.losses import difference_losses, example_losses
from scripts.labeller.targets import Targets

logger = logging.getLogger(__name__)

WARM_UP_STEPS = 100
CHECKPOINT_STEPS = 250
# The share of small boxes that hold a medial temporal lobe, and the weight of its voxels.
TEMPORAL_SHARE, TEMPORAL_WEIGHT = 0.55, 10


@dataclass(frozen=True)
class Stage:
    """The learning rate goes from the first to the last in a straight line."""

    name: str
    shape: tuple[int, ...]
    steps: int
    first_rate: float
    last_rate: float
    difference_weights: tuple[float, ...] = (0, 0, 0)
    """For each hippocampus and the intracranial volume. With any, each step takes a pair."""


STAGES = (
    Stage("boxes", (48, 48, 48), 1500, 3e-3, 2e-3),
    Stage("pairs of boxes", (48, 48, 48), 1250, 1.6e-3, 1.2e-3, (1, 1, 40)),
    Stage("pairs of boxes", (48, 48, 48), 1500, 1.2e-3, 3e-4, (2.5, 2.5, 120)),
    Stage("pairs of heads", GRID.shape, 450, 5e-4, 1e-5, (0.6, 0.6, 400)),
)
Heads = Sequence[tuple[Targets, Sequence[Deformation]]]
"""Each person, with the deformations that may be applied."""


def fit(heads: Heads, checkpoint: Path, stages: Sequence[Stage] = STAGES) -> dict[str, Array]:
    """A run resumes from `checkpoint`, which holds the weights and the number of steps done."""
    weights = _initial_weights()
    done = 0
    if checkpoint.exists():
        with np.load(checkpoint) as kept:
            done = int(kept["steps"])
            for name, weight in weights.items():
                weight.assign(kept[name])
    optimiser = keras.optimizers.Muon(weight_decay=0.03, exclude_layers=["logits", "position"])
    optimiser.build(list(weights.values()))
    train_on = _training_step(weights, optimiser)

    schedule = [
        (stage, rate)
        for stage in stages
        for rate in np.linspace(stage.first_rate, stage.last_rate, stage.steps)
    ]

    def draw(step: int) -> tuple[Box, list[dict[str, Array]]]:
        stage, rng = schedule[step - 1][0], np.random.default_rng(step)
        targets, deformations = heads[rng.integers(len(heads))]
        box = _draw_box(stage.shape, rng)
        count = 2 if any(stage.difference_weights) else 1
        examples = [
            draw_example(targets, deformations[n], box, np.random.default_rng([step, 1]), rng)
            for n in rng.choice(len(deformations), count, replace=False)
        ]
        return box, [vars(example) for example in examples]

    losses, steps = [], range(done + 1, len(schedule) + 1)
    for step, (box, examples) in zip(steps, each(draw, steps), strict=True):
        stage, rate = schedule[step - 1]
        position = position_features()[tuple(slice(s.start // 2, s.stop // 2) for s in box)]
        optimiser.learning_rate.assign(rate * min((step - done) / WARM_UP_STEPS, 1))
        losses.append(train_on(position, _voxel_weights()[box], examples, stage.difference_weights))
        if step % CHECKPOINT_STEPS == 0 or step == len(schedule):
            np.savez(checkpoint, steps=step, **{n: w.numpy() for n, w in weights.items()})
            logger.info("Step %d, %s: losses %s", step, stage.name, np.mean(losses, 0).round(4))
            losses = []
    return {name: weight.numpy() for name, weight in weights.items()}


def _initial_weights() -> dict[str, Any]:
    rng, weights = np.random.default_rng(0), {}

    def create(name: str, shape: tuple[int, ...]) -> Any:
        values = rng.normal(0, 0.7 / np.sqrt(shape[0]), shape) * (len(shape) > 1)
        weights[name] = keras.Variable(values, dtype="float32", name=name)
        return weights[name].value

    forward(np.zeros((1, 8, 8, 8, 1), np.float32), position_features()[None, :4, :4, :4], create)
    return weights


def _training_step(weights: dict[str, Any], optimiser: Any) -> Callable[..., Any]:
    ops, dtype = keras.ops, "bfloat16" if has_bfloat16() else "float32"

    def step(
        position: Any,
        emphasis: Any,
        examples: list[dict[str, Any]],
        difference_weights: tuple[float, ...],
    ) -> Any:
        is_left = ops.cast(ops.repeat(position[:, :1, :1, 0], 2, axis=0) < 0, "float32")
        losses = []

        def total(values: list[Any]) -> Any:
            named = {n: ops.cast(value, dtype) for n, value in zip(weights, values, strict=True)}

            def judge(example: dict[str, Any]) -> tuple[Any, Any]:
                inputs = example["image"][None, ..., None], position[None]
                image, where = (ops.cast(part, dtype) for part in inputs)
                logits = forward(image, where, lambda name, _: named[name], trainable_convolution)
                voxels, parcels = (ops.cast(ops.squeeze(part, 0), "float32") for part in logits)
                return example_losses(voxels, parcels, example, is_left, emphasis)

            entropies, errors = zip(*map(judge, examples), strict=True)
            losses.append(sum(entropies) / len(examples))
            losses.append(difference_losses(errors[0], errors[-1], difference_weights))
            return sum(map(ops.sum, losses))

        _, slopes = gradients(total, [weight.value for weight in weights.values()])
        size = ops.sqrt(sum(ops.sum(ops.square(slope)) for slope in slopes))
        optimiser.apply([slope / ops.maximum(size, 1) for slope in slopes])
        return ops.concatenate(losses)

    return compiled(step)


def _draw_box(shape: tuple[int, ...], rng: np.random.Generator) -> Box:
    if rng.random() < TEMPORAL_SHARE:
        lobes = np.argwhere(_voxel_weights() > TEMPORAL_WEIGHT / 2)
        centre = lobes[rng.integers(len(lobes))] + rng.normal(0, 4, 3)
    else:
        centre = rng.uniform(8, np.array(GRID.shape) - 8)
    corner = np.clip(centre - np.array(shape) / 2, 0, np.subtract(GRID.shape, shape))
    starts = np.rint(corner / 2).astype(int) * 2
    return tuple(slice(start, start + n) for start, n in zip(starts, shape, strict=True))


@cache
def _voxel_weights() -> Array:
    lobes = template.surround_of(template.region("Hippocampus", "Amygdala"), 6)
    share = Volume(lobes, template.GRID.affine).smoothed(3).resampled(GRID).data
    return 1 + np.float32(TEMPORAL_WEIGHT - 1) * share
