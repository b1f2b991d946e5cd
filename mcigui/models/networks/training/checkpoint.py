"""A fold's training so far. It is one file, so that its parts can never be out of step."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from mcigui.models.networks.model import read_weights, write_weights
from mcigui.models.networks.training.schedule import Epoch
from mcigui.runtime.backend import as_array

# The paper's twin and its optimiser take 2.4 GB, which is slower to write than an epoch on a GPU.
LARGE_BYTES = 100e6
LARGE_EVERY_SECONDS = 300


class Checkpoint:
    def __init__(self, path: Path, of_model: list[Any], of_optimiser: list[Any]) -> None:
        """Both are lists of variables."""
        self._path, self._of_model, self._of_optimiser = path, of_model, of_optimiser
        self._state = [*of_model, *of_optimiser]
        is_large = 4 * sum(math.prod(variable.shape) for variable in self._state) > LARGE_BYTES
        self._every_seconds = LARGE_EVERY_SECONDS if is_large else 0
        self._saved_at = monotonic()

    def save(self, best: dict[str, Any], history: list[Epoch], is_last: bool) -> None:
        """If it is due. A finished fold keeps only its best weights and its curves."""
        if not is_last and monotonic() - self._saved_at < self._every_seconds:
            return
        state = [] if is_last else self._state
        arrays = {f"state/{n}": variable.numpy() for n, variable in enumerate(state)}
        arrays |= {f"best/{name}": as_array(weight) for name, weight in best.items()}
        arrays["history"] = np.array(json.dumps([asdict(epoch) for epoch in history]))
        write_weights(self._path, arrays)
        self._saved_at = monotonic()

    def restore(self) -> tuple[dict[str, Any], list[Epoch]]:
        """Set the state, and return the best weights and the curves."""
        arrays = read_weights(self._path)
        stored = [array for name, array in arrays.items() if name.startswith("state/")]
        for variable, array in zip(self._of_model, stored, strict=False):
            variable.assign(array)
        # From the end: in float16 the loss's scale comes first, and the last GPU may have differed.
        of_optimiser = stored[len(self._of_model) :]
        for variable, array in zip(self._of_optimiser[::-1], of_optimiser[::-1], strict=False):
            variable.assign(array)
        best_names = [name for name in arrays if name.startswith("best/")]
        best = {name.removeprefix("best/"): arrays[name] for name in best_names}
        return best, [Epoch(**epoch) for epoch in json.loads(str(arrays["history"]))]
