"""One subject's line of results.csv."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mcigui.core.findings import Status
from mcigui.io.tables import as_frame, encode_table
from mcigui.morphometry.measured import COLUMNS, MeasuredChange
from mcigui.results.result_file import ResultFile

if TYPE_CHECKING:
    from pandas import DataFrame

Verdict = Literal["accepted", "rejected", ""]
HEADINGS = (
    *("subject", "status", "reasons", "score", "score_kind", "label", "interval_months"),
    *COLUMNS,
    *("model", "in_training", "alignment", "verdict", "folder", "single_scan_score"),
)


@dataclass(frozen=True)
class ResultRow:
    """One subject of a batch. Its attributes are the columns of results.csv, with the changes of
    volume together under `change`."""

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
    def of(saved: ResultFile, folder: str) -> "ResultRow":
        """From a result that a batch wrote."""
        assert saved.batch and saved.model
        fits = [visit.measures.get("template_correlation", 0) for visit in saved.visits.values()]
        return ResultRow(
            saved.subject,
            folder,
            saved.status,
            " ".join(saved.reasons),
            saved.score,
            saved.model.score_kind,
            saved.label,
            saved.interval_months,
            change=(saved.change or MeasuredChange()).columns(),
            model=saved.model.name,
            in_training=saved.in_training,
            alignment=min(fits, default=None),
            scans=saved.batch.scans,
            stated_months=saved.batch.stated_months,
            single_scan_score=saved.single_scan_score,
            settings=saved.batch.settings,
            steps=saved.steps(),
        )

    def cells(self) -> list[object]:
        values = {**vars(self), **self.change, "in_training": "yes" if self.in_training else "no"}
        return [values[heading] for heading in HEADINGS]

    def suspicion(self) -> tuple[int, float]:
        """Sorts the worst first."""
        return ("failed", "warning", "ok").index(self.status), self.alignment or 0


@dataclass(frozen=True)
class Batch:
    """What `batch` returns.

    Attributes
    ----------
    folder : Path
        Where its files are.
    rows : list of ResultRow
        Of the plan's subjects, in its order.
    computed : int
        How many were not kept from an earlier run.
    """

    folder: Path
    rows: list[ResultRow]
    computed: int

    def to_frame(self) -> "DataFrame":
        """With the columns of results.csv."""
        return results_frame(self.rows)

    def __str__(self) -> str:
        count = Counter(row.status for row in self.rows)
        return (
            f"{count['ok']} ok, {count['warning']} with warnings, {count['failed']} failed; "
            f"{len(self.rows) - self.computed} were kept from an earlier run."
        )


def results_frame(rows: Iterable[ResultRow]) -> "DataFrame":
    """Put a batch's rows in a DataFrame.

    Parameters
    ----------
    rows : iterable of ResultRow

    Returns
    -------
    DataFrame
        With the columns of results.csv.

    Examples
    --------
    >>> frame = mcigui.results_frame(mcigui.read_batch("results/")[1])
    """
    return as_frame(HEADINGS, (row.cells() for row in rows))


def encode_rows(rows: Iterable[ResultRow], suffix: str = ".csv") -> bytes:
    return encode_table(HEADINGS, (row.cells() for row in rows), suffix)
