"""One subject's line of results.csv, and a batch's tables."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mcigui.core.findings import Status
from mcigui.core.options import Sex
from mcigui.core.output_names import RESULT_FILE
from mcigui.core.subjects import Covariates
from mcigui.io.tables import as_frame, encode_table, plain
from mcigui.morphometry.measured import COLUMNS
from mcigui.results import rate_rows, volume_rows
from mcigui.results.change_columns import CHANGE_COLUMNS, INTERVAL_COLUMNS, RATE_COLUMNS
from mcigui.results.result_file import ResultFile
from mcigui.results.visit_quality import (
    ARTEFACT_COLUMNS,
    VisitQuality,
    excesses,
    visits_in,
    worst_artefacts,
)
from mcigui.results.volume_rows import VOLUME_COLUMNS

if TYPE_CHECKING:
    from pandas import DataFrame

Verdict = Literal["accepted", "rejected", ""]
HEADINGS = (
    *("subject", "status", "reasons", "score", "score_kind", "label", "interval_months"),
    *COLUMNS,
    *("model", "in_training", "alignment", "verdict", "folder", "single_scan_score"),
    *("age", "sex", *VOLUME_COLUMNS, "volume_source"),
    *INTERVAL_COLUMNS,
    *RATE_COLUMNS,
    *("visits", "visits_left_out", "scored_at_months"),
    *ARTEFACT_COLUMNS.values(),
    "starter_version",
)
"""The covariates follow these."""


@dataclass(frozen=True)
class ResultRow:
    """One subject of a batch. Its attributes are the columns of results.csv, with the changes of
    volume, their intervals and the rates together under `change`, the baseline's volumes and
    centiles under `volumes`, the worst figures under `artefacts`, and the rest under
    `covariates`."""

    subject: str
    folder: str
    status: Status = "failed"
    reasons: str = ""
    score: float | None = None
    score_kind: str = ""
    label: str | None = None
    interval_months: float | None = None
    change: Mapping[str, float | None] = field(
        default_factory=lambda: dict.fromkeys(CHANGE_COLUMNS)
    )
    model: str = ""
    in_training: bool = False
    alignment: float | None = None
    """The lowest correlation with the template, among the visits that are used."""
    verdict: Verdict = ""
    scans: str = ""
    """A digest of the inputs. A verdict holds only for the scans that it was given on."""
    stated_months: float | None = None
    single_scan_score: float | None = None
    starter_version: int | None = None
    settings: str = ""
    """The key of the settings that it was computed with."""
    steps: Counter[str] = field(default_factory=Counter)
    """What was run, for the methods paragraph."""
    age: float | None = None
    sex: Sex | None = None
    volumes: Mapping[str, float | None] = field(
        default_factory=lambda: dict.fromkeys(VOLUME_COLUMNS)
    )
    volume_source: str = ""
    covariates: Covariates = field(default_factory=dict)
    norms: str = ""
    """A digest of the norms that its centiles are from."""
    has_doubtful_labels: bool = False
    """Whether any visit's labelling failed its check."""
    quality: Sequence[VisitQuality] = ()
    """Of every visit, in time order."""
    errors: str | None = None
    """A digest of the lab's errors that set its intervals, if any. `None` without intervals."""

    @property
    def visits(self) -> int:
        """How many are used."""
        return 0 if self.status == "failed" else len(self.quality) - self.visits_left_out

    @property
    def visits_left_out(self) -> int:
        return sum(bool(visit.left_out) for visit in self.quality)

    @property
    def scored_at_months(self) -> float | None:
        """From the first visit to the last scan that is scored.

        It is more than `interval_months` where the first visit is left out.
        """
        months = {visit.name: visit.months for visit in self.quality}
        if not self.quality or self.quality[0].months is None:
            return None
        return months.get("followup", months.get("baseline"))

    @property
    def artefacts(self) -> dict[str, float]:
        return worst_artefacts(self.quality)

    @staticmethod
    def of(saved: ResultFile, folder: str) -> ResultRow:
        """From a result that a batch wrote."""
        assert saved.batch and saved.model
        quality = visits_in(saved)
        used = [visit for visit in quality if not visit.left_out] or quality
        fits = [visit.alignment for visit in used if visit.alignment is not None]
        errors = saved.errors.digest if saved.errors else ""
        baseline = saved.visits.get("baseline")
        return ResultRow(
            saved.subject,
            folder,
            saved.status,
            " ".join(saved.reasons),
            saved.score,
            saved.model.score_kind,
            saved.label,
            saved.interval_months,
            change=saved.change_columns(),
            model=saved.model.name,
            in_training=saved.in_training,
            alignment=min(fits, default=None),
            scans=saved.batch.scans,
            stated_months=saved.batch.stated_months,
            single_scan_score=saved.single_scan_score,
            starter_version=None if saved.status == "failed" else saved.starter_version,
            settings=saved.batch.settings,
            steps=saved.steps(),
            age=saved.age,
            sex=saved.sex,
            volumes=saved.main_volumes(),
            volume_source=baseline.volumes.source if baseline and baseline.volumes else "",
            covariates=saved.covariates,
            norms=saved.batch.norms,
            has_doubtful_labels=any(finding.code == "labelling" for finding in saved.findings),
            quality=quality,
            errors=errors if saved.course else None,
        )

    def cells(self) -> list[object]:
        """Under `HEADINGS`."""
        values = {**vars(self), **self.change, **self.volumes}
        values["in_training"] = "yes" if self.in_training else "no"
        values["visits"], values["visits_left_out"] = self.visits, self.visits_left_out
        values["scored_at_months"], worst = self.scored_at_months, self.artefacts
        values |= {column: worst.get(name) for name, column in ARTEFACT_COLUMNS.items()}
        return [values[heading] for heading in HEADINGS]


def worst_first(rows: Sequence[ResultRow]) -> list[ResultRow]:
    """Failures, doubtful labels, other warnings and then the rest.

    Each group goes by the figure, of artefacts or alignment, in which a subject stands out most.
    """
    figures = [
        row.artefacts | ({} if row.alignment is None else {"misalignment": -row.alignment})
        for row in rows
    ]
    worst = [max(excess.values(), default=math.inf) for excess in excesses(figures)]

    def order(n: int) -> tuple[int, bool, float]:
        status = ("failed", "warning", "ok").index(rows[n].status)
        return status, not rows[n].has_doubtful_labels, -worst[n]

    return [rows[n] for n in sorted(range(len(rows)), key=order)]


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
    notes : tuple of str
        What became of verdicts on subjects whose scans have changed.
    """

    folder: Path
    rows: list[ResultRow]
    computed: int
    notes: tuple[str, ...] = ()

    def to_frame(self) -> "DataFrame":
        """With the columns of results.csv."""
        return results_frame(self.rows)

    def volumes_frame(self) -> "DataFrame":
        """With the rows and columns of volumes.csv, read from the batch's folder."""
        return as_frame(volume_rows.HEADINGS, all_volume_rows(self.folder, self.rows))

    def rates_frame(self) -> "DataFrame":
        """With the rows and columns of rates.csv, read from the batch's folder."""
        return as_frame(rate_rows.HEADINGS, all_rate_rows(self.folder, self.rows))

    def __str__(self) -> str:
        count = Counter(row.status for row in self.rows)
        summary = (
            f"{count['ok']} ok, {count['warning']} with warnings, {count['failed']} failed; "
            f"{len(self.rows) - self.computed} were kept from an earlier run."
        )
        return " ".join((summary, *self.notes))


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
    return as_frame(*results_table(rows))


def encode_rows(rows: Iterable[ResultRow], suffix: str = ".csv") -> bytes:
    return encode_table(*results_table(rows), suffix)


def all_volume_rows(out: Path, rows: Iterable[ResultRow]) -> Iterator[list[object]]:
    """The rows of a batch's volumes.csv."""
    for saved, is_rejected in _saved_results(out, rows):
        yield from saved.volume_rows(is_rejected=is_rejected)


def all_rate_rows(out: Path, rows: Iterable[ResultRow]) -> Iterator[list[object]]:
    """The rows of a batch's rates.csv."""
    for saved, is_rejected in _saved_results(out, rows):
        yield from saved.rate_rows(is_rejected=is_rejected)


def _saved_results(out: Path, rows: Iterable[ResultRow]) -> Iterator[tuple[ResultFile, bool]]:
    """One subject's is in memory at a time."""
    for row in rows:
        if saved := ResultFile.read_if_valid(out / row.folder / RESULT_FILE):
            yield saved, row.verdict == "rejected"


def results_table(rows: Iterable[ResultRow]) -> tuple[list[str], Iterator[list[object]]]:
    """A covariate that is called like another column gets `covariate_` before its name."""
    rows = list(rows)
    names = list(dict.fromkeys(name for row in rows for name in row.covariates))
    headings, taken = list(HEADINGS), set(map(plain, HEADINGS))
    for name in names:
        heading = name
        while plain(heading) in taken or heading in headings:
            heading = f"covariate_{heading}"
        headings.append(heading)
    return headings, (
        [*row.cells(), *(_without_decimals(row.covariates.get(name)) for name in names)]
        for row in rows
    )


def _without_decimals(value: float | str | None) -> float | str | None:
    """So that site 12 does not become 12.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
