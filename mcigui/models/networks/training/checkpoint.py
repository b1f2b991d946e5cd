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
    def __init__(self, path: Path, state: list[Any]) -> None:
        """`state` is the model's variables and the optimiser's."""
        self._path, self._state = path, state
        is_large = 4 * sum(math.prod(variable.shape) for variable in state) > LARGE_BYTES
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
        if "state/0" in arrays:
            for n, variable in enumerate(self._state):
                variable.assign(arrays[f"state/{n}"])
        best_names = [name for name in arrays if name.startswith("best/")]
        best = {name.removeprefix("best/"): arrays[name] for name in best_names}
        return best, [Epoch(**epoch) for epoch in json.loads(str(arrays["history"]))]
