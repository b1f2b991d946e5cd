"""A table made ready for a model: who each row is, its preset applied, and MRI results joined."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcigui.clinical import adnimerge, identifiers, mri
from mcigui.clinical.codes import NamedCodes
from mcigui.clinical.options import Codes, Location, TableOptions, TablePreset, VisitRule
from mcigui.cohorts.cohort_file import person_key
from mcigui.errors import InputError, LeakageError
from mcigui.evaluation.leakage import listed
from mcigui.tables import Table, open_table, plain
from mcigui.tables.table import MISSING

SIMULATED = "simulated"


@dataclass(frozen=True, eq=False)
class Source:
    table: Table
    subject: str | None = None
    preset: TablePreset = "none"
    codes: Codes | None = None
    joined: mri.Joined | None = None
    notes: tuple[str, ...] = ()
    named_codes: NamedCodes = field(default_factory=NamedCodes)
    visits: VisitRule = "first"
    order_by: str | None = None
    suspect: str | None = None
    """A column that seems to mark one person's rows, though it is not the subject column."""

    @property
    def subjects(self) -> list[str]:
        """As they are written; empty where there is none."""
        cells = self.table.column(self.subject) if self.subject else [""] * len(self.table.rows)
        return ["" if cell.casefold() in MISSING else cell for cell in cells]

    @property
    def keys(self) -> list[list[str]]:
        """For each row, the spellings of its person's identifier. An RID also stands for a PTID."""
        is_rid = plain(self.subject or "") == "rid"
        return [
            [person_key(f"000_S_{int(name):04}"), person_key(name)]
            if is_rid and name.isdecimal()
            else [person_key(name)] * bool(name)
            for name in self.subjects
        ]

    @property
    def simulated(self) -> bool:
        heading = self.table.find(SIMULATED)
        marks = self.table.column(heading) if heading else []
        return any(mark.casefold() in ("yes", "true", "1") for mark in marks)

    def take(self, rows: list[int]) -> "Source":
        return replace(self, table=self.table.take(rows))

    def names(self, rows: Iterable[int]) -> list[str]:
        """For messages: each person once, or the line where there is no identifier."""
        subjects = self.subjects
        return list(dict.fromkeys(subjects[n] or f"line {self.table.lines[n]}" for n in rows))

    def refuse_networks_people(self, predictors: Iterable[str]) -> None:
        """A network's score for someone it learnt from gives their label away."""
        if not (self.joined and mri.SCORE in predictors):
            return
        learnt = self.joined.learnt
        if names := self.names(n for n, line in enumerate(self.table.lines) if line in learnt):
            raise LeakageError(
                f"The network was trained on {len(names)} of these people, so their {mri.SCORE} "
                f"cannot be a predictor: {listed(names)}. Remove them, or leave that predictor out."
            )


def open_clinical_table(
    table: Location,
    reading: TableOptions = TableOptions(),  # noqa: B008 (it is frozen)
    expected: Iterable[str] = (),
    usual_subject: str | None = None,
) -> Source:
    """`expected` headings help to find the header. `usual_subject` is used if it is there."""
    if not 0 < reading.horizon_years <= 50:
        raise InputError("The horizon must be above 0 and at most 50 years.")
    if reading.network and not reading.mri:
        raise InputError("The network's folder is only of use with its batch's results (--mri).")
    if reading.visits not in ("first", "all"):
        raise InputError(f"The visits must be first or all, not {reading.visits}.")
    read = open_table(Path(table), [*expected, reading.subject or ""])
    if reading.subject is None:
        found = identifiers.find_subject(read, usual_subject)
    else:
        found = identifiers.Found(read.require(reading.subject) if reading.subject else None)
    named_codes = NamedCodes.parse(read, reading.missing_codes)
    read, notes = named_codes.blank(read, found.subject)
    source = Source(
        read,
        found.subject,
        preset=reading.preset or ("adnimerge" if adnimerge.is_adnimerge(read) else "none"),
        codes=reading.codes or ("missing" if adnimerge.is_adni(read) else None),
        notes=(*read.notes, *notes),
        named_codes=named_codes,
        visits=reading.visits,
        order_by=read.require(reading.order_by) if reading.order_by else None,
        suspect=found.suspect,
    )
    if reading.mri and not source.subject:
        raise InputError(f"{read.name}: joining MRI results needs a subject column.")
    results = mri.read_results(Path(reading.mri)) if reading.mri else None
    if source.preset == "adnimerge":
        keys = [spellings[0] if spellings else "" for spellings in source.keys]
        scan_months = results.interval_months(source.keys) if results else [0.0] * len(keys)
        read, notes = adnimerge.baselines(read, keys, reading.horizon_years, scan_months)
        source = replace(source, table=read, notes=(*source.notes, *notes))
    if results:
        network = Path(reading.network) if reading.network else None
        read, joined, notes = mri.join(read, source.keys, results, network)
        source = replace(source, table=read, joined=joined, notes=(*source.notes, *notes))
    return source
