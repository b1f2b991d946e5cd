"""Train one network, with checkpoints from which a killed run resumes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from mcigui.core.errors import InputError
from mcigui.core.progress import Progress, silent
from mcigui.image import template
from mcigui.image.volume import Volume
from mcigui.models.card import Architecture
from mcigui.models.networks.network import Network, Weights, build
from mcigui.models.networks.training.batches import Batches
from mcigui.models.networks.training.checkpoint import Checkpoint
from mcigui.models.networks.training.samples import Sample, augment, labels_of
from mcigui.models.networks.training.schedule import Epoch, Schedule
from mcigui.runtime.backend import as_array, engine, keras, naming_memory, training_scope
from mcigui.stats.metrics import auc, balanced_accuracy, log_loss

SETTLING_BATCHES = 5


@dataclass(frozen=True, eq=False)
class Fitted:
    """The weights of the epoch with the lowest validation loss, and the curves."""

    weights: Weights
    history: list[Epoch]


@dataclass(frozen=True)
class Pace:
    """Seconds for one person."""

    step: float
    scoring: float
    settled: int
    """How many people the batch statistics are measured on, after each epoch."""

    def of_epoch(self, training: int, validation: int) -> float:
        return self.step * training + self.scoring * (validation + min(self.settled, training))


class Trainer:
    """Compiled once, and then reset for each fold."""

    @naming_memory()
    def __init__(self, architecture: Architecture, schedule: Schedule) -> None:
        self._architecture, self._schedule = architecture, schedule
        with training_scope() as self._devices:
            self.network = build(architecture, l2=schedule.l2, for_training=True)
            compile_for_training(self.network, schedule)
        self._model = self.network.model
        self._fresh_optimiser = [variable.numpy() for variable in self._model.optimizer.variables]

    @naming_memory()
    def fit(
        self,
        training: Sequence[Sample],
        validation: Sequence[Sample],
        checkpoint: Path,
        *,
        seed: int = 0,
        start: Weights | None = None,
        progress: Progress = silent,
        on_epoch: Callable[[list[Epoch]], None] = lambda history: None,
    ) -> Fitted:
        """Train, or go on from `checkpoint`. `start` may hold some of the weights or all."""
        stored = Checkpoint(checkpoint, self._model.variables, self._model.optimizer.variables)
        if checkpoint.exists():
            best, history = stored.restore()
            on_epoch(history)
        else:
            best, history = {}, []
            self._reset(seed, start or {})
        while not _finished(history, self._schedule):
            history.append(self._epoch(len(history), training, validation, seed, progress))
            if best_epoch(history) is history[-1]:
                with engine.without_gradients():  # the copy stays on the device, which is quicker
                    best = {weight.path: keras.ops.copy(weight) for weight in self._model.weights}
            stored.save(best, history, is_last=_finished(history, self._schedule))
            on_epoch(history)
        return Fitted({name: as_array(weight) for name, weight in best.items()}, history)

    @naming_memory()
    def pace(self) -> Pace:
        """Timed on one batch of the template, with its augmentation. It spoils the weights."""
        count = self._schedule.batch_size * self._devices
        shape = self._model.inputs[0].shape[1:4]
        brain = Volume(np.resize(template.brain().data, shape), template.GRID.affine)
        labels, rng = np.arange(count, dtype=np.float32)[:, None] % 2, np.random.default_rng(0)
        for _ in range(2):  # the first round compiles
            began = time.perf_counter()
            people = [augment([brain] * len(self._model.inputs), rng) for _ in range(count)]
            batch = tuple(
                np.stack([v.data for v in scans])[..., None] for scans in zip(*people, strict=True)
            )
            self._model.fit(batch, labels, count, verbose=0)
            stepped = time.perf_counter()
            self._model.predict(batch, count, verbose=0)
        seconds = stepped - began, time.perf_counter() - stepped
        return Pace(
            seconds[0] / count, seconds[1] / count, SETTLING_BATCHES * self._schedule.batch_size
        )

    def _reset(self, seed: int, start: Weights) -> None:
        keras.utils.set_random_seed(seed)
        fresh = build(self._architecture)
        fresh.set_weights(fresh.weights() | start)
        # Variables and not weights, so that dropout's random state starts afresh too.
        values = [variable.numpy() for variable in fresh.model.variables] + self._fresh_optimiser
        variables = [*self._model.variables, *self._model.optimizer.variables]
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)

    def _settle_statistics(self, batches: Batches) -> None:
        """Re-estimate the batch normalisation statistics for the current weights.

        Running averages lag behind the weights, and on a small cohort by enough to shift every
        score to one side of the threshold.
        """
        kind = keras.layers.BatchNormalization
        norms = [
            layer for layer in self._model.layers if isinstance(layer, kind) and layer.trainable
        ]
        if not norms:
            return
        for n in range(min(len(batches), SETTLING_BATCHES)):
            for norm in norms:
                norm.momentum = n / (n + 1)  # makes the running average a plain mean
            with engine.without_gradients():
                self._model(batches[n][0], training=True)

    def _epoch(
        self,
        done: int,
        training: Sequence[Sample],
        validation: Sequence[Sample],
        seed: int,
        progress: Progress,
    ) -> Epoch:
        began = time.perf_counter()
        schedule, architecture = self._schedule, self._architecture
        in_batches_of = partial(
            Batches, training, architecture, seed=(seed, done), thickened=schedule.thickened
        )
        batches = in_batches_of(schedule.batch_size * self._devices)

        def report(batch: int, logs: Any) -> None:
            stage = f"epoch {done + 1} of {schedule.epochs}"
            progress(stage, (done + batch / len(batches)) / schedule.epochs)

        self._model.optimizer.learning_rate = schedule.rate(done)
        callback = keras.callbacks.LambdaCallback(on_train_batch_begin=report)
        logs = self._model.fit(batches, shuffle=False, verbose=0, callbacks=[callback]).history
        self._settle_statistics(in_batches_of(schedule.batch_size))  # on one device
        validation_batches = Batches(validation, architecture, schedule.batch_size)
        logits = self._model.predict(validation_batches, verbose=0)[:, 0].astype(float)
        positive = labels_of(validation)
        if not np.isfinite(logits).all():
            raise InputError(f"Training diverged in epoch {done + 1}; lower the learning rate.")
        return Epoch(
            done + 1,
            logs["cross_entropy"][0],
            log_loss(positive, logits),
            balanced_accuracy(positive, expit(logits)),
            auc(positive, logits),
            time.perf_counter() - began,
        )


def best_epoch(history: Sequence[Epoch]) -> Epoch:
    return min(history, key=lambda epoch: epoch.validation_loss)


def compile_for_training(network: Network, schedule: Schedule) -> None:
    model = network.model
    last_block = f"_block{len(network.stages)}_"
    for layer in model.layers:
        if layer.weights and schedule.trains != "all":
            in_last = schedule.trains == "last_block" and last_block in layer.name
            layer.trainable = in_last or layer.name.startswith("head_")
    optimiser = (
        keras.optimizers.Adam(schedule.rate_start)
        if schedule.optimiser == "adam"
        else keras.optimizers.SGD(schedule.rate_start, momentum=0.9, nesterov=True)
    )
    if keras.config.dtype_policy().compute_dtype == "float16":
        optimiser = engine.with_loss_scaling(optimiser)
    model.compile(
        optimiser,
        keras.losses.BinaryCrossentropy(from_logits=True),
        metrics=[keras.metrics.BinaryCrossentropy("cross_entropy", from_logits=True)],
        jit_compile=False,
    )
    model.optimizer.build(model.trainable_variables)


def _finished(history: Sequence[Epoch], schedule: Schedule) -> bool:
    if not history:
        return False
    stale = len(history) - best_epoch(history).number
    return len(history) >= schedule.epochs or stale >= schedule.patience
