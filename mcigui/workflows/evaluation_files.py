"""The files that training, evaluation and the paper's study share."""

from collections.abc import Sequence

from mcigui.datasets.cohort_file import Refused
from mcigui.io.tables import encode_table
from mcigui.models.card import Card
from mcigui.models.networks.folder import METRICS, ROC_PLOT
from mcigui.models.networks.training.splits import Split
from mcigui.report.figures import roc_and_calibration
from mcigui.results.training import MetricsFile
from mcigui.stats.performance import Performance, Scores

LEFT_OUT = "left_out.csv"


def figure_files(card: Card, performance: Performance, test: Scores) -> dict[str, bytes]:
    metrics = MetricsFile(model=card.name, score_kind=card.score_kind, **performance.as_dict())
    return {METRICS: metrics.encode(), ROC_PLOT: roc_and_calibration(test, card)}


def left_out_table(refused: Sequence[Refused]) -> bytes:
    rows = [(person.member.subject.name, person.reason) for person in refused]
    return encode_table(("subject", "reason"), rows)


def training_files(
    card: Card,
    performance: Performance,
    split: Split,
    validation: list[Scores],
    test: Scores,
    refused: Sequence[Refused],
) -> dict[str, bytes]:
    left_out = [(p.member.line, f.code) for p in refused for f in p.findings if f.level == "failed"]
    return figure_files(card, performance, test) | {
        "predictions.csv": _predictions_table(split, validation, test),
        "left_out_lines.csv": encode_table(("cohort_line", "failed_check"), left_out),
    }


def held_out_predictions(card: Card, split: Split, test: Scores) -> list[Sequence[object]]:
    """Under `PREDICTION_HEADINGS`."""
    labels = {True: split.classes.positive, False: split.classes.negative}
    return [
        (sample.name, labels[sample.positive], score, spread, card.score_kind)
        for sample, score, spread in zip(split.test, test.ensemble, test.spread, strict=True)
    ]


def _predictions_table(split: Split, validation: list[Scores], test: Scores) -> bytes:
    """People are named by their line in the cohort file, so that a model can be shared whole."""
    parts = [(f"validation {n}", fold.validation) for n, fold in enumerate(split.folds, 1)]
    rows = [
        (sample.member.line, name, int(sample.positive), score, spread if name == "test" else None)
        for (name, samples), scores in zip(
            [*parts, ("test", split.test)], [*validation, test], strict=True
        )
        for sample, score, spread in zip(samples, scores.ensemble, scores.spread, strict=True)
    ]
    headings = ("cohort_line", "set", "positive", "score", "score_spread")
    return encode_table(headings, sorted(rows))
