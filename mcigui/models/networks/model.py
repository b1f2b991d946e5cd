"""A model folder: a card, and weights as plain arrays that cannot run code when loaded."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import replacing
from mcigui.core.options import DEFAULT_HEATMAP, Heatmap
from mcigui.core.outputs import Content
from mcigui.core.progress import Progress, silent
from mcigui.image.volume import Array, Volume
from mcigui.models.card import CARD_FILE, Card, read_card
from mcigui.models.networks.gradcam import GradCam
from mcigui.models.networks.heatmaps import heatmap, weight_of_logit
from mcigui.models.networks.network import Network, Weights, build_for_scoring
from mcigui.models.networks.occlusion import occlude
from mcigui.runtime.backend import device_name


@dataclass(frozen=True, eq=False)
class Model:
    """One network or several, whose logits are averaged. A card with a formula has none."""

    card: Card
    networks: Sequence[Network]
    weights: Callable[[int], Weights]
    """Returns the nth network's weights at full precision. It may hold them in bfloat16 itself."""

    _cams: dict[int | None, list[GradCam]] = field(default_factory=dict, init=False)

    def logits(self, visits: Sequence[Volume]) -> Array:
        """Each network's logit."""
        return self._logits([visit.data[None] for visit in visits])[:, 0]

    def files(self) -> dict[str, Content]:
        return model_files(self.card, map(self.weights, range(len(self.networks))))

    def explain(
        self,
        inputs: Sequence[Volume],
        method: Heatmap = DEFAULT_HEATMAP,
        layer: int | None = None,
        progress: Progress = silent,
        brains: Sequence[Volume] = (),
    ) -> tuple[Array, list[Volume]]:
        """Each network's logit, and each visit's heatmap over all the networks.

        `layer` counts blocks from 1. A network that sees change has one map for both visits. The
        maps are drawn within `brains`, which a region network needs since its inputs are no scans.
        """
        architecture, brains = self.card.architecture, brains or inputs
        if method == "occlusion":
            maps = occlude(
                lambda batch: self._logits(batch).mean(0), inputs, architecture, progress
            )
            logits = self.logits(inputs)
            signed = [[visit_map] for visit_map in maps]
        else:
            logits, signed = self._grad_cam(inputs, method, layer)
        weight = weight_of_logit(self.card, float(logits.mean()))
        maps = [
            heatmap(evidence, brain, weight)
            for evidence, brain in zip(signed, brains, strict=False)
        ]
        return logits, maps * len(brains) if len(maps) == 1 else maps

    def _grad_cam(
        self, visits: Sequence[Volume], method: Heatmap, layer: int | None
    ) -> tuple[Array, list[list[Volume]]]:
        """Each network's logit and, for each branch, its ensemble-mean map in each mirror image."""
        if layer not in self._cams:
            self._cams[layer] = [
                GradCam(network, network.stages[layer - 1] if layer else None)
                for network in self.networks
            ]
        logits, signed = [], []
        for step in self._steps:
            view = [visit.data[::step] for visit in visits]
            results = [cam(view, method) for cam in self._cams[layer]]
            view_logits, maps_by_network = zip(*results, strict=True)
            logits.append(view_logits)
            unmirrored_affine = np.diag([step, 1, 1, 1]) @ maps_by_network[0][0].affine
            arrays = []
            for branch_maps in maps_by_network:
                arrays.append([branch_map.data for branch_map in branch_maps])
            signed.append([Volume(mean, unmirrored_affine) for mean in np.mean(arrays, 0)])
        by_branch = [list(mirror_images) for mirror_images in zip(*signed, strict=True)]
        return np.mean(logits, axis=0), by_branch

    def _logits(self, batches: Sequence[Array]) -> Array:
        """A row for each network and a column for each person."""
        views = []
        for step in self._steps:
            views.append([batch[:, ::step] for batch in batches])
        rows = []
        for network in self.networks:
            rows.append(np.mean([network.logits(view) for view in views], axis=0, dtype=float))
        return np.array(rows)

    @property
    def _steps(self) -> tuple[int, ...]:
        """Slice steps along x: -1 mirrors a brain, since the grid is symmetric about x = 0."""
        return (1, -1) if self.card.mirrored else (1,)


def model_files(card: Card, members: Iterable[Weights]) -> dict[str, Content]:
    """A model's files. The card is listed first and so written last, marking a complete folder."""
    files: dict[str, Content] = {CARD_FILE: card.model_dump_json(indent=2).encode() + b"\n"}
    for name, weights in zip(card.weight_files, members, strict=True):
        files[name] = partial(_save_arrays, weights)
    return files


def load_model(folder: Path) -> Model:
    """The model in `folder`. The last two stay in memory until their files change."""
    card = read_card(folder)
    stamps = tuple((p.name, p.stat().st_mtime_ns) for p in sorted(folder.glob("weights_*.npz")))
    return _load(folder.resolve(), card.model_dump_json(), (stamps, device_name()))


def write_weights(path: Path, weights: Weights) -> None:
    with replacing(path) as file:
        _save_arrays(weights, file)


def _save_arrays(weights: Weights, file: BinaryIO) -> None:
    np.savez(file, allow_pickle=False, **weights)


def read_weights(path: Path) -> Weights:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except Exception as error:  # NumPy and zipfile raise many types for a damaged archive
        raise InputError(f"{path}: the model's weights are missing or damaged.") from error


def assemble(card: Card, weights: Callable[[int], Weights]) -> Model:
    """Raises `ValueError` for weights that do not belong to the card's architecture."""
    networks = []
    for member in map(weights, range(len(card.weight_files))):
        network = build_for_scoring(card.architecture)
        expected = {variable.path: tuple(variable.shape) for variable in network.model.weights}
        if expected != {name: array.shape for name, array in member.items()}:
            raise ValueError("its weights do not fit the architecture on its card")
        if not all(np.isfinite(array).all() for array in member.values()):
            raise ValueError("some of its weights are not numbers")
        network.set_weights(member)
        networks.append(network)
    return Model(card, networks, weights)


@lru_cache(maxsize=2)
def _load(folder: Path, card_json: str, stamps: object) -> Model:
    card = Card.model_validate_json(card_json)
    try:
        return assemble(card, lambda n: read_weights(folder / card.weight_files[n]))
    except (ValueError, TypeError) as error:
        raise InputError(f"{folder}: {error}.") from error
