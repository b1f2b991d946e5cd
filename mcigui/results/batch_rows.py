"""One subject's line of results.csv."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mcigui.core.findings import Status
from mcigui.io.tables import encode_table
from mcigui.morphometry.measured import COLUMNS
from mcigui.report.methods import steps_in
from mcigui.results.result import single_scan_score_in

Verdict = Literal["accepted", "rejected", ""]
HEADINGS = (
    *("subject", "status", "reasons", "score", "score_kind", "label", "interval_months"),
    *COLUMNS,
    *("model", "in_training", "alignment", "verdict", "folder", "single_scan_score"),
)


@dataclass(frozen=True)
class ResultRow:
    subject: str
    folder: str
    status: Status = "failed"
    reasons: str = ""
    score: float | None = None
    score_kind: str = ""
    label: str | None = None
    interval_months: float | None = None
    change: Mapping[str, float | None] = field(default_factory=lambda: dict.fromkeys(COLUMNS))
    model: str = ""
    in_training: bool = False
    alignment: float | None = None
    """The lower of the visits' correlations with the template."""
    verdict: Verdict = ""
    scans: str = ""
    """A digest of the inputs. A verdict holds only for the scans that it was given on."""
    stated_months: float | None = None
    single_scan_score: float | None = None
    settings: str = ""
    """The key of the settings that it was computed with."""
    steps: Counter[str] = field(default_factory=Counter)
    """What was run, for the methods paragraph."""

    @staticmethod
    def of(summary: Mapping[str, Any], folder: str) -> "ResultRow":
        """From the content of a batch's result.json."""
        fits = [visit.get("template_correlation", 0) for visit in summary["visits"].values()]
        same = (
            "subject",
            "status",
            "score",
            "score_kind",
            "label",
            "interval_months",
            "in_training",
        )
        return ResultRow(
            **{name: summary[name] for name in same},
            folder=folder,
            reasons=" ".join(summary["reasons"]),
            change={name: summary[name] for name in COLUMNS},
            model=summary["model"]["name"],
            alignment=min(fits, default=None),
            scans=summary["batch"]["scans"],
            stated_months=summary["batch"]["stated_months"],
            single_scan_score=single_scan_score_in(summary),
            settings=summary["batch"]["settings"],
            steps=steps_in(summary),
        )

    def cells(self) -> list[object]:
        values = {**vars(self), **self.change, "in_training": "yes" if self.in_training else "no"}
        return [values[heading] for heading in HEADINGS]

    def suspicion(self) -> tuple[int, float]:
        """Sorts the worst first."""
        return ("failed", "warning", "ok").index(self.status), self.alignment or 0


def encode_rows(rows: Iterable[ResultRow], suffix: str = ".csv") -> bytes:
    return encode_table(HEADINGS, (row.cells() for row in rows), suffix)
