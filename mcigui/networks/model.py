"""A model folder: a card, and weights as plain arrays that cannot run code when loaded."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from io import BytesIO
from pathlib import Path

import numpy as np

from mcigui.errors import InputError
from mcigui.files import write_atomically
from mcigui.networks.card import CARD_FILE, Card, read_card
from mcigui.networks.gradcam import GradCam, heatmap
from mcigui.networks.network import Network, Weights, build
from mcigui.scans.volume import Volume


class Model:
    """One network or several, whose logits are averaged."""

    def __init__(self, card: Card, networks: Sequence[Network]) -> None:
        self.card, self.networks = card, networks

    def explain(self, visits: Sequence[Volume]) -> tuple[list[float], list[Volume]]:
        """Each network's logit, and for each visit the Grad-CAM of their mean."""
        logits, maps = zip(*(cam([v.data for v in visits]) for cam in self._cams), strict=True)
        means = [
            own[0].with_data(np.mean([m.data for m in own], 0)) for own in zip(*maps, strict=True)
        ]
        return list(logits), [heatmap(m, visit) for m, visit in zip(means, visits, strict=True)]

    @cached_property
    def _cams(self) -> list[GradCam]:
        return [GradCam(network) for network in self.networks]


def save_model(folder: Path, card: Card, members: Sequence[Weights]) -> None:
    """The card goes last, so that a folder with a card is whole."""
    (folder / CARD_FILE).unlink(missing_ok=True)
    for number, weights in enumerate(members, 1):
        write_weights(folder / f"weights_{number}.npz", weights)
    card = card.model_copy(update={"members": len(members)})
    write_atomically(folder / CARD_FILE, card.model_dump_json(indent=2).encode() + b"\n")


def load_model(folder: Path) -> Model:
    """The model in `folder`. The last one stays in memory until its files change."""
    card = read_card(folder)
    stamps = tuple((p.name, p.stat().st_mtime_ns) for p in sorted(folder.glob("weights_*.npz")))
    return _load(folder.resolve(), card.model_dump_json(), stamps)


def write_weights(path: Path, weights: Weights) -> None:
    np.savez(buffer := BytesIO(), allow_pickle=False, **weights)
    write_atomically(path, buffer.getvalue())


def read_weights(path: Path) -> Weights:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except Exception as error:  # NumPy and zipfile raise many types for a damaged archive
        raise InputError(f"{path}: the model's weights are missing or damaged.") from error


@lru_cache(maxsize=1)
def _load(folder: Path, card_json: str, stamps: object) -> Model:
    card = Card.model_validate_json(card_json)
    networks = []
    for number in range(1, card.members + 1):
        weights = read_weights(path := folder / f"weights_{number}.npz")
        network = build(card.architecture)
        expected = {variable.path: tuple(variable.shape) for variable in network.model.weights}
        if expected != {name: array.shape for name, array in weights.items()}:
            raise InputError(f"{path}: the weights do not fit the architecture on the card.")
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise InputError(f"{path}: some of the weights are not numbers.")
        network.set_weights(weights)
        networks.append(network)
    return Model(card, networks)
