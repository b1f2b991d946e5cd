"""A model's figures: for each fold's network, and for the folds as an ensemble."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from mcigui.image.volume import Array
from mcigui.io.tables import aligned_text
from mcigui.stats import metrics

FOLD_COLUMNS = ("validation BA", "validation AUC", "test BA", "test AUC")
ENSEMBLE_COLUMNS = ("ensemble test BA (95% CI)", "ensemble test AUC (95% CI)")


@dataclass(frozen=True)
class Spread:
    """Over the folds."""

    mean: float
    sd: float

    @staticmethod
    def of(values: Sequence[float]) -> "Spread":
        return Spread(float(np.mean(values)), float(np.std(values, ddof=len(values) > 1)))

    def __str__(self) -> str:
        return f"{self.mean:.3f} ({self.sd:.3f})"


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None

    def __str__(self) -> str:
        limits = "{:.3f} to {:.3f}".format(*self.interval) if self.interval else "not estimable"
        return f"{self.value:.3f} ({limits})"


@dataclass(frozen=True, eq=False)
class Scores:
    """`members` has a row for each network and a column for each person."""

    positive: Array
    members: Array
    ensemble: Array

    @property
    def spread(self) -> Array:
        return self.members.std(axis=0, ddof=len(self.members) > 1)


@dataclass(frozen=True)
class Performance:
    """Validation figures are optimistic, since each fold's epoch was chosen by them."""

    validation_balanced_accuracy: Spread | None
    validation_auc: Spread | None
    test_balanced_accuracy: Spread
    test_auc: Spread
    ensemble_test_balanced_accuracy: Estimate
    ensemble_test_auc: Estimate
    test_people: int

    @staticmethod
    def of(validation: Sequence[Scores], test: Scores, threshold: float = 0.5) -> "Performance":
        """`validation` holds each fold's own people, scored by that fold's network."""

        def over_folds(folds: list[tuple[Array, Array]]) -> tuple[Spread, Spread]:
            accuracies = [metrics.balanced_accuracy(*fold, threshold) for fold in folds]
            return Spread.of(accuracies), Spread.of([metrics.auc(*fold) for fold in folds])

        own = [(fold.positive, fold.ensemble) for fold in validation]
        together = test.positive, test.ensemble
        accuracy, area = over_folds(own) if own else (None, None)
        return Performance(
            accuracy,
            area,
            *over_folds([(test.positive, member) for member in test.members]),
            Estimate(
                metrics.balanced_accuracy(*together, threshold),
                metrics.balanced_accuracy_interval(*together, threshold),
            ),
            Estimate(metrics.auc(*together), metrics.auc_interval(*together)),
            len(test.positive),
        )

    def cells(self) -> list[str]:
        """Under `FOLD_COLUMNS` and `ENSEMBLE_COLUMNS`."""
        return [str(figure or "") for figure in list(vars(self).values())[:-1]]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_dict(figures: dict[str, Any]) -> "Performance":
        return TypeAdapter(Performance).validate_python(figures)

    def __str__(self) -> str:
        names = [f"{name}, mean (SD) of the folds" for name in FOLD_COLUMNS] + [*ENSEMBLE_COLUMNS]
        rows = [row for row in zip(names, self.cells(), strict=True) if row[1]]
        return aligned_text((f"{self.test_people} people in the test set", "value"), rows)
