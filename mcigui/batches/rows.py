"""One subject's line of results.csv."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from mcigui.change.measured import COLUMNS
from mcigui.findings import Status
from mcigui.tables import write_table

Verdict = Literal["accepted", "rejected", ""]
HEADINGS = (
    *("subject", "status", "reasons", "score", "score_kind", "label", "interval_months"),
    *COLUMNS,
    *("model", "in_training", "alignment", "verdict", "folder"),
)


@dataclass(frozen=True)
class Row:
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

    @staticmethod
    def of(summary: Mapping[str, Any], folder: str) -> "Row":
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
        return Row(
            **{name: summary[name] for name in same},
            folder=folder,
            reasons=" ".join(summary["reasons"]),
            change={name: summary[name] for name in COLUMNS},
            model=summary["model"]["name"],
            alignment=min(fits, default=None),
            scans=summary["batch"]["scans"],
            stated_months=summary["batch"]["stated_months"],
        )

    def cells(self) -> list[object]:
        values = {**vars(self), **self.change, "in_training": "yes" if self.in_training else "no"}
        return [values[heading] for heading in HEADINGS]

    def suspicion(self) -> tuple[int, float]:
        """Sorts the worst first."""
        return ("failed", "warning", "ok").index(self.status), self.alignment or 0


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    """As CSV, or as a workbook if the name ends in .xlsx."""
    write_table(path, HEADINGS, (row.cells() for row in rows))
