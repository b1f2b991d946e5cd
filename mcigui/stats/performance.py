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
    """A figure's mean and standard deviation over the folds."""

    mean: float
    sd: float

    @staticmethod
    def of(values: Sequence[float]) -> Spread:
        ddof = 1 if len(values) > 1 else 0  # a single fold gets an SD of 0, not NaN
        return Spread(float(np.mean(values)), float(np.std(values, ddof=ddof)))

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
        """Each person's standard deviation over the networks; 0 if there is only one."""
        ddof = 1 if len(self.members) > 1 else 0
        return self.members.std(axis=0, ddof=ddof)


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
    def of(validation: Sequence[Scores], test: Scores, threshold: float = 0.5) -> Performance:
        """`validation` holds each fold's own people, scored by that fold's network."""

        def over_folds(folds: list[tuple[Array, Array]]) -> tuple[Spread, Spread]:
            accuracies = [metrics.balanced_accuracy(*fold, threshold) for fold in folds]
            return Spread.of(accuracies), Spread.of([metrics.auc(*fold) for fold in folds])

        validation_folds = [(fold.positive, fold.ensemble) for fold in validation]
        test_folds = [(test.positive, member) for member in test.members]
        together = test.positive, test.ensemble
        accuracy, area = over_folds(validation_folds) if validation_folds else (None, None)
        return Performance(
            accuracy,
            area,
            *over_folds(test_folds),
            Estimate(
                metrics.balanced_accuracy(*together, threshold),
                metrics.balanced_accuracy_interval(*together, threshold),
            ),
            Estimate(metrics.auc(*together), metrics.auc_interval(*together)),
            len(test.positive),
        )

    def cells(self) -> list[str]:
        """The figures as text, in the order of `FOLD_COLUMNS` and then `ENSEMBLE_COLUMNS`."""
        figures = (
            self.validation_balanced_accuracy,
            self.validation_auc,
            self.test_balanced_accuracy,
            self.test_auc,
            self.ensemble_test_balanced_accuracy,
            self.ensemble_test_auc,
        )
        return ["" if figure is None else str(figure) for figure in figures]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_dict(figures: dict[str, Any]) -> Performance:
        return TypeAdapter(Performance).validate_python(figures)

    def __str__(self) -> str:
        names = [f"{name}, mean (SD) of the folds" for name in FOLD_COLUMNS] + [*ENSEMBLE_COLUMNS]
        rows = [(name, cell) for name, cell in zip(names, self.cells(), strict=True) if cell]
        return aligned_text((f"{self.test_people} people in the test set", "value"), rows)
