"""How one network is trained."""

from collections.abc import Callable
from dataclasses import dataclass

from mcigui.core.options import Optimiser, Trains


@dataclass(frozen=True)
class Schedule:
    """The defaults are the paper's, but for the batch size and rates, which it does not give."""

    epochs: int = 200
    patience: int = 80
    batch_size: int = 8
    """On each device, since each normalises its own share."""
    rate_start: float = 1e-4
    rate_end: float = 1e-6
    optimiser: Optimiser = "adam"
    l2: float | None = None
    """In place of the paper's penalty for the architecture."""
    trains: Trains = "all"
    mirrored: bool = False
    """See `Card.mirrored`."""
    thickened: float = 0
    """The share of training scans that are averaged into thick slices."""

    def rate(self, epoch: int) -> float:
        """The paper's exponential schedule, with `epoch` counted from zero."""
        return float(self.rate_start * (self.rate_end / self.rate_start) ** (epoch / self.epochs))


@dataclass(frozen=True)
class Epoch:
    """One point of the training curves. Losses are cross-entropy, without the L2 penalty."""

    number: int
    loss: float
    validation_loss: float
    validation_balanced_accuracy: float
    validation_auc: float
    seconds: float


OnEpoch = Callable[[str, list[Epoch]], None]
"""Called after each epoch with the name of the network in training and its curves so far."""


def no_curves(name: str, history: list[Epoch]) -> None:
    """Report nothing."""
