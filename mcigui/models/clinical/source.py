"""A table made ready for a model: who each row is, its preset applied, and MRI results joined."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mcigui.core.errors import InputError, LeakageError
from mcigui.datasets.identifiers import person_key
from mcigui.io.tables import Table, TableSource, as_frame, cell_text, open_table, plain
from mcigui.io.tables.table import MISSING
from mcigui.models.clinical import adnimerge, mri, subject_column
from mcigui.models.clinical.named_codes import NamedCodes
from mcigui.models.clinical.options import Codes, TableOptions, TablePreset, VisitRule
from mcigui.models.leakage import listed

if TYPE_CHECKING:
    from pandas import DataFrame

SIMULATED = "simulated"
MAX_HORIZON_YEARS = 50  # a larger number was surely meant as months

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ClinicalTable:
    """What `open_clinical_table` returns. The other clinical functions take it as their table.

    Attributes
    ----------
    table : Table
        The headings and cells as text, with derived labels and joined MRI results.
    subject : str or None
        The heading of the column that says who a row is.
    notes : tuple of str
        What was decided in reading it.
    """

    table: Table
    subject: str | None = None
    preset: TablePreset = "none"
    codes: Codes | None = None
    joined: mri.JoinedMri | None = None
    notes: tuple[str, ...] = ()
    named_codes: NamedCodes = field(default_factory=NamedCodes)
    visits: VisitRule = "first"
    order_by: str | None = None
    suspect: str | None = None
    """A column that seems to mark one person's rows, though it is not the subject column."""
    frame: DataFrame | None = field(default=None, repr=False)
    """The DataFrame that it was read from, if any, for its index and its values' types."""
    path: Path | None = field(default=None, repr=False)
    """The file that it was read from, if any, as an absolute path without links."""
    all_visits: Table | None = field(default=None, repr=False)
    """Every row, where a preset has kept only the baseline's."""

    def to_frame(self) -> "DataFrame":
        """The cells as text, as the models read them."""
        return as_frame(self.table.headings, self.table.rows)

    @property
    def subjects(self) -> list[str]:
        """As they are written; empty where there is none."""
        cells = self.table.column(self.subject) if self.subject else [""] * len(self.table.rows)
        return ["" if cell.casefold() in MISSING else cell for cell in cells]

    @property
    def keys(self) -> list[list[str]]:
        """For each row, the spellings of its person's identifier. An RID also stands for a PTID."""
        is_rid = plain(self.subject or "") == "rid"

        def spellings(name: str) -> list[str]:
            if not name:
                return []
            if is_rid and name.isdecimal():
                return [person_key(f"000_S_{int(name):04}"), person_key(name)]
            return [person_key(name)]

        return [spellings(name) for name in self.subjects]

    @property
    def simulated(self) -> bool:
        heading = self.table.find(SIMULATED)
        marks = self.table.column(heading) if heading else []
        return any(mark.casefold() in ("yes", "true", "1") for mark in marks)

    @property
    def identity(self) -> object:
        """What tells it from another table. A DataFrame has no path, so its cells do."""
        return str(self.path) if self.path else (self.table.headings, self.table.rows)

    def months_to_later_scans(self, predictors: Iterable[str]) -> dict[int, float]:
        """By line, for those whose predictors come from a follow-up scan."""
        if not (self.joined and set(mri.OF_FOLLOWUP) & set(predictors)):
            return {}
        intervals, lone_scans = self.joined.interval_months.items(), self.joined.lone_scans
        return {line: months for line, months in intervals if months and line not in lone_scans}

    def take(self, rows: list[int]) -> ClinicalTable:
        return replace(self, table=self.table.take(rows))

    def names(self, rows: Iterable[int]) -> list[str]:
        """For messages: each person once, or the line where there is no identifier."""
        subjects = self.subjects
        return list(dict.fromkeys(subjects[n] or f"line {self.table.lines[n]}" for n in rows))

    def refuse_networks_people(self, predictors: Iterable[str]) -> None:
        """A network's score for someone it learnt from gives their label away."""
        if not (self.joined and (used := [p for p in predictors if p in mri.OF_THE_NETWORK])):
            return
        in_training = self.joined.in_network_training
        if names := self.names(n for n, line in enumerate(self.table.lines) if line in in_training):
            raise LeakageError(
                f"The network was trained on {len(names)} of these people, so their {used[0]} "
                f"cannot be a predictor: {listed(names)}. Remove them, or leave that predictor out."
            )


def read_clinical_table(
    table: TableSource | ClinicalTable,
    reading: TableOptions,
    expected: Iterable[str] = (),
    usual_subject: str | None = None,
) -> ClinicalTable:
    """`expected` headings help to find the header. `usual_subject` is used if it is there."""
    if isinstance(table, ClinicalTable):
        if not reading.are_defaults:
            logger.warning("The table is already open, so the options for reading it are ignored.")
        return table
    _check_options(reading)
    subject = None if reading.subject is None else cell_text(reading.subject)
    order_by = "" if reading.order_by is None else cell_text(reading.order_by)
    read = open_table(table, [*expected, subject or ""])
    logger.info("Read %d rows and %d columns.", len(read.rows), len(read.headings))
    if subject is None:
        found = subject_column.find_subject(read, usual_subject)
    else:
        found = subject_column.SubjectColumn(read.require(subject) if subject else None)
    named_codes = NamedCodes.parse(read, reading.missing_codes)
    read, notes = named_codes.empty_coded_cells(read, found.subject)
    source = ClinicalTable(
        read,
        found.subject,
        preset=reading.preset or ("adnimerge" if adnimerge.is_adnimerge(read) else "none"),
        codes=reading.codes or ("missing" if adnimerge.is_adni(read) else None),
        notes=(*read.notes, *notes),
        named_codes=named_codes,
        visits=reading.visits,
        order_by=read.require(order_by) if order_by else None,
        suspect=found.suspect,
        frame=None if isinstance(table, str | os.PathLike) else table.copy(),
        path=Path(table).resolve() if isinstance(table, str | os.PathLike) else None,
    )
    if reading.mri is not None and not source.subject:
        raise InputError(f"{read.name}: joining MRI results needs a subject column.")
    results = None if reading.mri is None else mri.read_results(reading.mri)
    if source.preset == "adnimerge":
        keys = [spellings[0] if spellings else "" for spellings in source.keys]
        scan_months = results.interval_months(source.keys) if results else [0.0] * len(keys)
        read, notes = adnimerge.baselines(read, keys, reading.horizon_years, scan_months)
        source = replace(source, table=read, all_visits=source.table, notes=(*source.notes, *notes))
    if results:
        network = Path(reading.network) if reading.network else None
        read, joined, notes = mri.join(read, source.keys, results, network)
        source = replace(source, table=read, joined=joined, notes=(*source.notes, *notes))
        logger.info("Joined the MRI results of %d people.", len(results.by_key))
    return source


def _check_options(reading: TableOptions) -> None:
    if not 0 < reading.horizon_years <= MAX_HORIZON_YEARS:
        raise InputError(f"The horizon must be above 0 and at most {MAX_HORIZON_YEARS} years.")
    if reading.network and reading.mri is None:
        raise InputError("The network's folder (--network) needs that network's results (--mri).")
    if reading.visits not in ("first", "all"):
        raise InputError(f"The visits must be first or all, not {reading.visits}.")
