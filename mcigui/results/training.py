"""What training and evaluation return: plain data, which the window reads without TensorFlow."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from mcigui.core.records import StoredRecord
from mcigui.datasets.cohort_file import Refused
from mcigui.io.tables import as_frame
from mcigui.models.card import Architecture, Card, Classes, ScoreKind
from mcigui.models.networks.training.schedule import Schedule
from mcigui.stats.performance import Estimate, Performance, Spread

if TYPE_CHECKING:
    from pandas import DataFrame

CHECKPOINTS, STUDY_MODELS = "unfinished_run", "models"
PREDICTION_HEADINGS = ("subject", "label", "score", "score_spread", "score_kind")


class MetricsFile(StoredRecord):
    """metrics.json."""

    DESCRIPTION: ClassVar[str] = "a model's figures"

    model: str
    score_kind: ScoreKind
    validation_balanced_accuracy: Spread | None
    validation_auc: Spread | None
    test_balanced_accuracy: Spread
    test_auc: Spread
    ensemble_test_balanced_accuracy: Estimate
    ensemble_test_auc: Estimate
    test_people: int


class RunFile(StoredRecord):
    """Beside an unfinished run's checkpoints, to tell the user which settings resume it."""

    DESCRIPTION: ClassVar[str] = "a run's settings"

    architecture: Architecture
    schedule: Schedule
    classes: Classes
    folds: int
    seed: int


@dataclass(frozen=True)
class Report:
    """What training or an evaluation found.

    Attributes
    ----------
    folder : Path
        Where its files are.
    card : Card
        The model's.
    performance : Performance
        Balanced accuracy and AUC, for each fold and for the folds together.
    refused : sequence of Refused
        Those who were left out, with the reasons.
    """

    folder: Path
    card: Card
    performance: Performance
    refused: Sequence[Refused] = ()
    predictions: Sequence[Sequence[object]] = field(default=(), repr=False)
    notes: Sequence[str] = ()

    def to_frame(self) -> "DataFrame":
        """Each test person's label and score."""
        return as_frame(PREDICTION_HEADINGS, self.predictions)

    def __str__(self) -> str:
        lines = [f"{self.card.name}: {self.card.score_kind}", str(self.performance)]
        if self.card.formula:
            lines += ["", str(self.card.formula), "", self.card.meaning]
        lines += self.notes
        return "\n".join([*lines, *(f"Left out: {person}" for person in self.refused)])


@dataclass(frozen=True)
class PaperStudy:
    """What `study` returns: the paper's tables as `text`, and its folder and best model."""

    folder: Path
    text: str
    conversion_model: Path | None
    refused: list[Refused]

    def __str__(self) -> str:
        return "\n".join([self.text, *(f"Left out: {person}" for person in self.refused)])


def can_resume(out: Path) -> bool:
    """Whether a run or a study has been begun in this folder."""
    return (out / CHECKPOINTS).exists() or (out / STUDY_MODELS).exists()
