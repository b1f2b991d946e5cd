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

from mcigui.errors import InputError
from mcigui.evaluation.metrics import auc, balanced_accuracy, log_loss
from mcigui.networks.backend import keras, training_scope
from mcigui.networks.card import Architecture
from mcigui.networks.model import read_weights, write_weights
from mcigui.networks.network import Network, Weights, build
from mcigui.options import Visit
from mcigui.parallel import each
from mcigui.progress import Progress, silent
from mcigui.scans.volume import Array, Volume
from mcigui.training.samples import Sample, augment, labels_of
from mcigui.training.schedule import Epoch, Schedule

PREDICT_BATCH = 4


@dataclass(frozen=True, eq=False)
class Fitted:
    """The weights of the epoch with the lowest validation loss, and the curves."""

    weights: Weights
    history: list[Epoch]


def fit(
    architecture: Architecture,
    training: Sequence[Sample],
    validation: Sequence[Sample],
    schedule: Schedule,
    folder: Path,
    *,
    seed: int = 0,
    start: Weights | None = None,
    progress: Progress = silent,
    on_epoch: Callable[[list[Epoch]], None] = lambda history: None,
) -> Fitted:
    """Train, or go on from the checkpoint in `folder`."""
    keras.utils.set_random_seed(seed)
    with training_scope() as devices:
        network = build(architecture, l2=schedule.l2)
        if start:
            network.set_weights(start)
        _compile(network, schedule)
    model, visits = network.model, architecture.inputs
    state = [*model.variables, *model.optimizer.variables]
    checkpoint = folder / "checkpoint.npz"
    best, history = _restore(checkpoint, state)

    def report(batch: int, logs: Any) -> None:
        stage = f"epoch {len(history) + 1} of {schedule.epochs}"
        progress(stage, (len(history) + batch / len(batches)) / schedule.epochs)

    while not _finished(history, schedule):
        began, epoch = time.perf_counter(), len(history)
        batches = Batches(training, visits, max(schedule.batch_size, devices), (seed, epoch))
        model.optimizer.learning_rate = schedule.rate(epoch)
        callback = keras.callbacks.LambdaCallback(on_train_batch_begin=report)
        logs = model.fit(batches, shuffle=False, verbose=0, callbacks=[callback]).history
        logits, positive = predict(network, validation, visits), labels_of(validation)
        if not np.isfinite(logits).all():
            raise InputError(f"Training diverged in epoch {epoch + 1}; lower the learning rate.")
        history.append(
            Epoch(
                epoch + 1,
                logs["cross_entropy"][0],
                log_loss(positive, logits),
                balanced_accuracy(positive, expit(logits)),
                auc(positive, logits),
                time.perf_counter() - began,
            )
        )
        if best_epoch(history) is history[-1]:
            best = network.weights()
        _save(checkpoint, state, best, history)
        on_epoch(history)
    return Fitted(best, history)


def predict(network: Network, samples: Sequence[Sample], visits: Sequence[Visit]) -> Array:
    """Each sample's logit."""
    batches = Batches(samples, visits, PREDICT_BATCH)
    return network.model.predict(batches, verbose=0)[:, 0].astype(float)


def best_epoch(history: Sequence[Epoch]) -> Epoch:
    return min(history, key=lambda epoch: epoch.validation_loss)


class Batches(keras.utils.PyDataset):
    """Samples, read as they are needed. With a `seed` they are shuffled and augmented."""

    def __init__(
        self,
        samples: Sequence[Sample],
        visits: Sequence[Visit],
        size: int,
        seed: tuple[int, ...] | None = None,
    ) -> None:
        super().__init__()
        self._samples, self._visits, self._seed = samples, visits, seed
        order = np.arange(len(samples))
        if seed:
            np.random.default_rng(seed).shuffle(order)
        # Of even size, since a last batch of one would upset the batch statistics.
        self._batches = np.array_split(order, math.ceil(len(order) / size))

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> tuple[tuple[Array, ...], Array]:
        members = self._batches[index]
        by_visit = zip(*each(self._load, members), strict=True)
        inputs = tuple(np.stack([v.data for v in volumes])[..., None] for volumes in by_visit)
        return inputs, np.array([[self._samples[n].positive] for n in members], np.float32)

    def _load(self, number: int) -> list[Volume]:
        volumes = self._samples[number].load(self._visits)
        if self._seed is None:
            return volumes
        return augment(volumes, np.random.default_rng([*self._seed, number + 1]))


def _compile(network: Network, schedule: Schedule) -> None:
    model, last = network.model, f"_block{len(network.stages)}_"
    for layer in model.layers:
        if layer.weights and schedule.trains != "all":
            in_last = schedule.trains == "last_block" and last in layer.name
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
    if not path.exists():
        return {}, []
    arrays = read_weights(path)
    for n, variable in enumerate(state):
        variable.assign(arrays[f"state/{n}"])
    best = {name[len("best/") :]: a for name, a in arrays.items() if name.startswith("best/")}
    return best, [Epoch(**epoch) for epoch in json.loads(str(arrays["history"]))]
