"""Train one network, with a checkpoint after each epoch from which a killed run resumes."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from mcigui.core.errors import InputError
from mcigui.core.progress import Progress, silent
from mcigui.image.volume import Array, Volume
from mcigui.models.card import Architecture
from mcigui.models.networks.model import read_weights, write_weights
from mcigui.models.networks.network import Network, Weights, build
from mcigui.models.networks.training.samples import Sample, augment, labels_of
from mcigui.models.networks.training.schedule import Epoch, Schedule
from mcigui.runtime.backend import keras, naming_memory, training_scope
from mcigui.runtime.parallel import each
from mcigui.stats.metrics import auc, balanced_accuracy, log_loss

SETTLING_BATCHES = 5


@dataclass(frozen=True, eq=False)
class Fitted:
    """The weights of the epoch with the lowest validation loss, and the curves."""

    weights: Weights
    history: list[Epoch]


class Trainer:
    """Compiled once, and then reset for each fold."""

    def __init__(self, architecture: Architecture, schedule: Schedule) -> None:
        self._architecture, self._schedule = architecture, schedule
        with training_scope() as self._devices:
            self.network = build(architecture, l2=schedule.l2)
            _compile(self.network, schedule)
        self._model = self.network.model
        self._fresh_optimiser = [variable.numpy() for variable in self._model.optimizer.variables]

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
        state = [*self._model.variables, *self._model.optimizer.variables]
        if checkpoint.exists():
            best, history = _restore(checkpoint, state)
            on_epoch(history)
        else:
            best, history = {}, []
            self._reset(seed, start or {})
        while not _finished(history, self._schedule):
            history.append(self._epoch(len(history), training, validation, seed, progress))
            if best_epoch(history) is history[-1]:
                best = self.network.weights()
            state_to_resume = [] if _finished(history, self._schedule) else state
            _save(checkpoint, state_to_resume, best, history)
            on_epoch(history)
        return Fitted(best, history)

    def _reset(self, seed: int, start: Weights) -> None:
        keras.utils.set_random_seed(seed)
        fresh = build(self._architecture)
        fresh.set_weights(fresh.weights() | start)
        # Variables and not weights, so that dropout's random state starts afresh too.
        values = [variable.numpy() for variable in fresh.model.variables] + self._fresh_optimiser
        variables = [*self._model.variables, *self._model.optimizer.variables]
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)

    def _settle_statistics(self, batches: "Batches") -> None:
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
            self._model(batches[n][0], training=True)

    @naming_memory()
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
        batch_size = schedule.batch_size * self._devices
        batches = Batches(training, architecture, batch_size, (seed, done), schedule.thickened)

        def report(batch: int, logs: Any) -> None:
            stage = f"epoch {done + 1} of {schedule.epochs}"
            progress(stage, (done + batch / len(batches)) / schedule.epochs)

        self._model.optimizer.learning_rate = schedule.rate(done)
        callback = keras.callbacks.LambdaCallback(on_train_batch_begin=report)
        logs = self._model.fit(batches, shuffle=False, verbose=0, callbacks=[callback]).history
        self._settle_statistics(batches)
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


class Batches(keras.utils.PyDataset):
    """Samples, read as they are needed. With a `seed` they are shuffled and augmented."""

    def __init__(
        self,
        samples: Sequence[Sample],
        architecture: Architecture,
        size: int,
        seed: tuple[int, ...] | None = None,
        thickened: float = 0,
    ) -> None:
        super().__init__()
        self._samples, self._architecture = samples, architecture
        self._seed, self._thickened = seed, thickened
        order = np.arange(len(samples))
        if seed:
            # Stratify: each class is spread evenly, so that every batch has the cohort's balance.
            rng = np.random.default_rng(seed)
            positive = labels_of(samples)
            place = np.zeros(len(samples))
            for group in (positive, ~positive):
                place[group] = (rng.permutation(group.sum()) + 0.5) / max(group.sum(), 1)
            order = np.argsort(place)
        # Batch sizes are nearly equal, since a batch of one would upset the batch statistics.
        self._batches = np.array_split(order, math.ceil(len(order) / size))

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> tuple[tuple[Array, ...], Array]:
        members = self._batches[index]
        by_visit = zip(*each(self._load, members), strict=True)
        inputs = tuple(np.stack([v.data for v in volumes])[..., None] for volumes in by_visit)
        return inputs, np.array([[self._samples[n].positive] for n in members], np.float32)

    def _load(self, number: int) -> list[Volume]:
        volumes = self._samples[number].inputs(self._architecture)
        if self._seed is None:
            return volumes
        return augment(volumes, np.random.default_rng([*self._seed, number + 1]), self._thickened)


def _compile(network: Network, schedule: Schedule) -> None:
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


def _save(path: Path, state: list[Any], best: Weights, history: list[Epoch]) -> None:
    """One file, so that the weights, the optimiser and the curves can never be out of step."""
    arrays = {f"state/{n}": variable.numpy() for n, variable in enumerate(state)}
    arrays |= {f"best/{name}": array for name, array in best.items()}
    write_weights(path, arrays | {"history": np.array(json.dumps([asdict(e) for e in history]))})


def _restore(path: Path, state: list[Any]) -> tuple[Weights, list[Epoch]]:
    arrays = read_weights(path)
    if "state/0" in arrays:  # a finished fold keeps only its best weights and its curves
        for n, variable in enumerate(state):
            variable.assign(arrays[f"state/{n}"])
    best = {name[len("best/") :]: a for name, a in arrays.items() if name.startswith("best/")}
    return best, [Epoch(**epoch) for epoch in json.loads(str(arrays["history"]))]
