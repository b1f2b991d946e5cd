"""A cohort as batches for Keras."""

import math
from collections.abc import Sequence

import numpy as np

from mcigui.image.volume import Array, Volume
from mcigui.models.card import Architecture
from mcigui.models.networks.training.samples import Sample, augment, labels_of
from mcigui.runtime.backend import keras
from mcigui.runtime.parallel import each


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
        members = self._batches[index].tolist()
        by_visit = zip(*each(self._load, members), strict=True)
        inputs = tuple(np.stack([v.data for v in volumes])[..., None] for volumes in by_visit)
        return inputs, np.array([[self._samples[n].positive] for n in members], np.float32)

    def _load(self, number: int) -> list[Volume]:
        volumes = self._samples[number].inputs(self._architecture)
        if self._seed is None:
            return volumes
        return augment(volumes, np.random.default_rng([*self._seed, number + 1]), self._thickened)
