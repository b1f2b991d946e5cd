"""A clinical model's card: what it is, what it was trained on, and how well it did."""

import operator
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from mcigui.core.records import StoredRecord
from mcigui.image.volume import Array
from mcigui.io.tables import Table, aligned_text
from mcigui.models.card import Classes, Record
from mcigui.models.clinical import mri
from mcigui.models.clinical.identity import TrainingPeople
from mcigui.models.clinical.options import Validation
from mcigui.models.clinical.predictors import Predictor
from mcigui.models.clinical.sites import Harmonisation
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.clinical.svm import Sigmoid
from mcigui.stats.operating import Roc
from mcigui.stats.performance import Estimate

READING_RULES = 2
PLAIN_FORMAT, HARMONISED_FORMAT = 1, 2
"""A release that cannot harmonise must refuse a model that does, and can open any other."""
SCORE_KIND = "class_probability"
SIMULATED_NOTE = "SIMULATED data: these figures and scores say nothing about real people."


def marked_if_simulated(lines: list[str], simulated: bool) -> list[str]:
    return [SIMULATED_NOTE, *lines] if simulated else lines


class ScoredPeople(Record):
    """Scores and their classes, by rising score and with no identifiers."""

    scores: list[float]
    positive: list[bool]

    @staticmethod
    def of(positive: Array, scores: Array) -> ScoredPeople:
        order = np.argsort(scores)
        return ScoredPeople(scores=scores[order].tolist(), positive=positive[order].tolist())

    def roc(self) -> Roc:
        return Roc(np.array(self.positive), np.array(self.scores))


class Tuning(Record):
    validation: Validation
    folds: int
    configurations: int
    tied: int
    eliminated: list[str]
    seed: int
    cost: float
    gamma: float = Field(gt=0)


class TableCard(Record, StoredRecord):
    """What any model of a table says of how the table was read."""

    reading_rules: int = 1
    """A table is read for a model as it was in training. Under rules 1, a first visit's rows are
    not joined, and a batch of lone scans gives `mri_score`."""
    simulated: bool
    table: str
    subject: str | None
    predictors: list[Predictor] = Field(min_length=1)
    mri_score_kind: str = ""
    mri_starter_version: int = 1
    mri_features_of: str = Field(default="", exclude_if=operator.not_)
    """The network whose learnt features are among the predictors."""
    notes: list[str]
    software: dict[str, str]
    trained: TrainingPeople


def mri_fields(source: ClinicalTable, predictors: Sequence[Predictor]) -> dict[str, Any]:
    """A card's record of the models whose scores and features it learnt from."""
    if not (joined := source.joined):
        return {}
    names = {predictor.name for predictor in predictors}
    return {
        "mri_score_kind": joined.score_kind if mri.SCORE in names else "",
        "mri_starter_version": joined.starter_version,
        "mri_features_of": joined.features_of if names & set(mri.FEATURES) else "",
    }


class ClinicalTest(Record):
    """On people who were set aside before training."""

    people: tuple[int, int]
    auc: Estimate
    scored: ScoredPeople


class ClinicalCard(TableCard):
    """clinical.json."""

    DESCRIPTION: ClassVar[str] = "a clinical model's card"

    format_version: int = HARMONISED_FORMAT
    score_kind: str = SCORE_KIND
    label: str
    classes: Classes
    class_values: tuple[bool | int | float, bool | int | float] | None = None
    """The positive and the negative label, where they were numbers or booleans and not text."""
    people: tuple[int, int]
    rows: int
    harmonisation: Harmonisation | None = None
    tuning: Tuning
    bias: float
    sigmoid: Sigmoid
    threshold: float
    cross_validated_auc: Estimate
    nested_auc: Estimate
    nested: ScoredPeople
    importance: dict[str, float]
    """The mean size of each predictor's contribution to the log odds, the largest first."""
    test: ClinicalTest | None = Field(default=None, exclude_if=operator.not_)

    @property
    def inputs(self) -> list[str]:
        """The columns that a person is scored from."""
        site = [self.harmonisation.site_column] if self.harmonisation else []
        return [*(predictor.name for predictor in self.predictors), *site]

    def harmonised(self, table: Table, values: Array) -> Array:
        """The table's encoded values, as the machine takes them."""
        if self.harmonisation is None:
            return values
        return self.harmonisation.applied(table, self.predictors, values)

    def prediction(self, score: float) -> str:
        return self.classes.positive if score >= self.threshold else self.classes.negative

    @property
    def meaning(self) -> str:
        return (
            f"{SCORE_KIND}: the probability of {self.classes.positive} against "
            f"{self.classes.negative} among people like those it was trained on. For another "
            "group it is a zero-shot prediction and not a calibrated risk."
        )

    def __str__(self) -> str:
        tuning, names = self.tuning, self.classes
        held_out = "pairs left out" if tuning.validation == "pairs" else "folds"
        figures = [
            ("nested: the one to report", str(self.nested_auc)),
            (
                f"best of the search over {tuning.folds} {held_out}: optimistic",
                str(self.cross_validated_auc),
            ),
        ]
        if self.test:
            figures.insert(1, (f"on {sum(self.test.people)} people held out", str(self.test.auc)))
        ties = ""
        if tuning.tied > 1:
            ties = f" {tuning.tied} tied on AUC, so the one with the lowest log loss was chosen."
        lines = [
            f"Trained on {self.people[0]} people with {self.label} {names.positive} and "
            f"{self.people[1]} with {names.negative} ({self.rows} rows of {self.table}).",
            "",
            aligned_text(("estimate", "AUC (95% BCa interval)"), figures),
            "",
            f"Of {tuning.configurations} configurations: C {tuning.cost:.3g}, gamma "
            f"{tuning.gamma:.3g}.{ties}",
            f"Threshold {self.threshold:.3f}, from the training data's out-of-fold scores.",
            self.meaning,
            "",
            aligned_text(
                ("predictor", "mean effect on the log odds"),
                [(name, f"{size:.3f}") for name, size in self.importance.items()],
            ),
            "",
        ]
        if tuning.eliminated:
            lines.append(f"Eliminated: {', '.join(tuning.eliminated)}.")
        return "\n".join(marked_if_simulated([*lines, *self.notes], self.simulated)).strip()
