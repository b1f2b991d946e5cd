"""The files that training, evaluation and the paper's study share."""

from collections.abc import Sequence

from mcigui.datasets.cohort_file import Refused
from mcigui.io.tables import encode_table
from mcigui.models.card import Card
from mcigui.models.networks.folder import METRICS, ROC_PLOT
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
