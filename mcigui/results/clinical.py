"""What the clinical functions return. Printing one gives its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mcigui.io.tables import aligned_text, as_frame
from mcigui.io.tables.frames import FIRST_LINE
from mcigui.models.clinical.card import ScoredPeople, marked_if_simulated
from mcigui.stats.operating import OperatingPoint
from mcigui.stats.performance import Estimate

if TYPE_CHECKING:
    from pandas import CategoricalDtype, DataFrame, Index, Series


@dataclass(frozen=True, eq=False)
class FrameLayout:
    """What scores keep of the DataFrame that was scored."""

    index: Index[Any]
    subjects: Series | None
    """The subject column in its original type."""
    categories: CategoricalDtype | None
    """The label column's type, if it is categorical and has both of the model's classes."""


@dataclass(frozen=True)
class ClinicalScores:
    """What `score_clinical` returns.

    Attributes
    ----------
    headings : sequence of str
        The subject column if there is one, and then line, score, score_kind, prediction, imputed,
        out_of_range, notes, in_training and simulated.
    rows : list of list
        One for each row that was read, as in the saved file. A prediction is text here.
    notes : list of str
        What the score means, and what was decided in reading the table.
    """

    headings: Sequence[str]
    rows: list[list[Any]]
    notes: list[str]
    labels: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """For each prediction's text, the label in its original type where that is known."""
    layout: FrameLayout | None = field(default=None, repr=False, compare=False)

    def column(self, heading: str) -> list[Any]:
        place = self.headings.index(heading)
        return [row[place] for row in self.rows]

    def to_frame(self) -> "DataFrame":
        """The scores, with each prediction in the labels' type.

        A DataFrame's scores have its index, so they can be assigned to it or joined with it.
        """
        frame = as_frame(self.headings, self.rows).astype({"score": float})
        if layout := self.layout:
            # An empty row was not read, and comes back as a row of missing values.
            frame = frame.set_axis([line - FIRST_LINE for line in self.column("line")])
            frame = frame.reindex(range(len(layout.index))).set_axis(layout.index)
            if layout.subjects is not None:
                frame[self.headings[0]] = layout.subjects.array
                if self.headings[0] in layout.index.names:  # pandas cannot merge on both
                    frame = frame.drop(columns=self.headings[0])
        if self.labels:
            frame["prediction"] = self._typed(frame["prediction"]).array
        return frame

    def _typed(self, predictions: Series) -> Series:
        from pandas import Series
        from pandas.api.types import infer_dtype

        typed = Series([self.labels.get(text) for text in predictions], dtype=object)
        if self.layout and self.layout.categories is not None:
            return typed.astype(self.layout.categories)
        if typed.hasnans and infer_dtype(typed) in ("integer", "boolean"):
            return typed.convert_dtypes()  # NumPy's integers and booleans cannot be missing
        return typed.infer_objects()

    def __str__(self) -> str:
        in_training = self.column("in_training")
        counts = {
            "have a score": sum(score is not None for score in self.column("score")),
            "have imputed values": sum(map(bool, self.column("imputed"))),
            "have values out of range": sum(map(bool, self.column("out_of_range"))),
            "were in training, so their scores are optimistic": in_training.count("yes"),
            "may have been in training": in_training.count("possibly"),
        }
        summary = "; ".join(f"{count} {what}" for what, count in counts.items() if count)
        last_line = f"Of {len(self.rows)} rows, {summary or 'none has a score'}."
        return "\n".join([*self.notes, last_line])


@dataclass(frozen=True)
class PersonScore:
    """What `score_person` returns.

    Attributes
    ----------
    score : float
        From 0 to 1.
    prediction : str
        The class at the model's threshold.
    typical_score : float
        The score of someone with the training data's median of every predictor.
    contributions : dict of str to float
        Each predictor's Shapley value, the largest first. They add up to the gap in log odds
        between `score` and `typical_score`.
    notes : list of str
        What was imputed or out of range, and what the score means.
    """

    score: float
    prediction: str
    typical_score: float
    contributions: dict[str, float]
    notes: list[str]

    def to_frame(self) -> "DataFrame":
        """A row for each predictor, with its contribution."""
        return as_frame(("predictor", "log_odds"), self.contributions.items())

    def __str__(self) -> str:
        rows = [(name, f"{size:+.3f}") for name, size in self.contributions.items()]
        head = (
            f"Score {self.score:.3f}: {self.prediction}. Median person: {self.typical_score:.3f}."
        )
        return "\n".join([head, aligned_text(("predictor", "log odds"), rows), *self.notes])


@dataclass(frozen=True)
class ClinicalEvaluation:
    """What `evaluate_clinical` returns.

    Attributes
    ----------
    classes, people : tuple
        The names of the positive and the negative class, and how many people each has.
    auc : Estimate
        With its 95% BCa interval.
    scored : ScoredPeople
        The scores and true classes, without identifiers.
    at_threshold : OperatingPoint
        At the model's threshold, which came from its training data.
    at_sensitivities, best
        The paper's Table 2: the points at given sensitivities, and at the best balanced accuracy.
        These thresholds are chosen on the test data, so their figures are optimistic.
    simulated : bool
        Whether the model or the table is simulated.
    notes : list of str
        Who was left out, and what was imputed.
    """

    classes: tuple[str, str]
    people: tuple[int, int]
    auc: Estimate
    scored: ScoredPeople
    at_threshold: OperatingPoint
    at_sensitivities: dict[float, OperatingPoint]
    best: OperatingPoint
    simulated: bool
    notes: list[str]

    def to_frame(self) -> "DataFrame":
        """A row for each threshold. `optimistic` marks those chosen on the test data."""
        figures = "threshold", "sensitivity", "specificity", "balanced_accuracy"
        rows = [("model", *_figures(self.at_threshold), False)]
        rows += [(name, *_figures(point), True) for name, point in self._table_2().items()]
        return as_frame(("rule", *figures, "optimistic"), rows)

    def _table_2(self) -> dict[str, OperatingPoint]:
        points = {f"sensitivity of {s:.2f}": point for s, point in self.at_sensitivities.items()}
        return points | {"best balanced accuracy": self.best}

    def __str__(self) -> str:
        points = {"the model's, from its training data": self.at_threshold}
        points |= {f"{name} *": point for name, point in self._table_2().items()}
        rows = [[name, *(f"{n:.3f}" for n in _figures(point))] for name, point in points.items()]
        headings = "threshold", "at", "sensitivity", "specificity", "balanced accuracy"
        lines = [
            f"Tested on {self.people[0]} {self.classes[0]} and {self.people[1]} {self.classes[1]}: "
            f"AUC {self.auc}, with its 95% BCa interval.",
            "",
            aligned_text(headings, rows),
            "",
            "* Chosen on the test data, as in the paper's Table 2, and so optimistic.",
            *self.notes,
        ]
        return "\n".join(marked_if_simulated(lines, self.simulated))


@dataclass(frozen=True)
class ComparedModel:
    """One of a comparison's three models, with its nested AUC."""

    predictors: list[str]
    auc: Estimate
    gain: Estimate | None
    """In AUC, over the clinical model. `None` for that model itself."""
    scored: ScoredPeople


@dataclass(frozen=True)
class ClinicalComparison:
    """What `compare_clinical` returns.

    Attributes
    ----------
    classes, people : tuple
        The names of the positive and the negative class, and how many people each has.
    models : dict of str to ComparedModel
        Under "clinical", "MRI" and "combined".
    simulated : bool
        Whether the table is simulated.
    notes : list of str
        Who was left out, and what was imputed.
    """

    classes: tuple[str, str]
    people: tuple[int, int]
    models: dict[str, ComparedModel]
    simulated: bool
    notes: list[str]

    def to_frame(self) -> "DataFrame":
        """A row for each model: its AUC and its gain over the clinical one, with 95% intervals."""
        figures = "auc", "auc_low", "auc_high", "gain", "gain_low", "gain_high"
        rows = [
            (name, *_with_limits(model.auc), *_with_limits(model.gain))
            for name, model in self.models.items()
        ]
        return as_frame(("model", *figures), rows).astype(dict.fromkeys(figures, float))

    def __str__(self) -> str:
        rows = [(name, str(m.auc), str(m.gain or "")) for name, m in self.models.items()]
        lines = [
            f"The same {self.people[0]} {self.classes[0]} and {self.people[1]} {self.classes[1]}, "
            "in the same folds:",
            "",
            aligned_text(("model", "nested AUC (95% BCa interval)", "gain over clinical"), rows),
            "",
            *(
                f"{name}: {', '.join(self.models[name].predictors)}."
                for name in ("clinical", "MRI")
            ),
            *self.notes,
        ]
        return "\n".join(marked_if_simulated(lines, self.simulated))


def _figures(point: OperatingPoint) -> tuple[float, float, float, float]:
    return point.threshold, point.sensitivity, point.specificity, point.balanced_accuracy


def _with_limits(estimate: Estimate | None) -> tuple[float | None, ...]:
    if estimate is None:
        return None, None, None
    return estimate.value, *(estimate.interval or (None, None))
