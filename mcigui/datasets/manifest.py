"""A manifest or a cohort file: a row for each subject, or for each of a subject's follow-ups."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.subjects import Covariates, Outcome, Subject, Visit
from mcigui.datasets.covariates import columns_of_words, covariates_in, outcome_in
from mcigui.datasets.demographics import CONFLICTING, from_covariates
from mcigui.datasets.identifiers import person_key, study_key
from mcigui.datasets.manifest_headings import (
    CHOSEN,
    EVENT_HEADINGS,
    NEAREST,
    PAIR_HEADINGS,
    SCORED_PAIR,
    role_of,
)
from mcigui.datasets.manifest_table import read_pair_table
from mcigui.datasets.visit_times import in_time_order, months_between
from mcigui.io.scans.bids_files import study_name_in, study_of
from mcigui.io.tables import Row, TableSource


@dataclass(frozen=True)
class ManifestEntry:
    subject: Subject
    rows: Sequence[Row]
    unique_name: str
    """The subject's name, after that of their study if another study's subject has it too."""
    scored: Path | None = None
    """The follow-up whose row is marked as the pair to score."""
    varying: Sequence[str] = ()
    """The covariates and outcome columns on which the rows disagree."""

    @property
    def row(self) -> Row:
        return self.rows[0]


def folder_of(source: TableSource) -> Path:
    """What the table's paths are relative to."""
    return (
        Path(os.path.abspath(source)).parent
        if isinstance(source, str | os.PathLike)
        else Path.cwd()
    )


def read_manifest(
    source: TableSource, *, labelled: bool = False
) -> tuple[list[ManifestEntry], list[str]]:
    """The subjects, and every problem with the table's rows."""
    folder, problems = folder_of(source), []
    by_person: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in read_pair_table(source, folder, labelled=labelled):
        earlier = by_person[person_key(row["subject"]), study_key(row["subject"], row["study"])]
        if not row["subject"]:
            problems.append(str(row.refusal("it has no subject")))
        elif earlier and not _adds_a_followup(row, earlier):
            problem = (
                f"subject {row['subject']} is also on line {earlier[0].line}; only a row that adds "
                "a follow-up to the same baseline, or names another `study`, may repeat a subject"
            )
            problems.append(str(row.refusal(problem)))
        else:
            earlier.append(row)

    entries, counts = [], Counter(person for person, _ in by_person)
    name_in = cache(study_name_in)
    in_words = columns_of_words(row for rows in by_person.values() for row in rows)
    for (person, _), rows in by_person.items():
        try:
            if rows:
                covariates, varying = _covariates(rows, in_words)
                varying += _varying_outcome(rows)
                subject = _subject(rows, covariates, folder, name_in)
                is_shared = counts[person] > 1 and rows[0]["study"]
                name = f"{subject.study}_{subject.name}" if is_shared else subject.name
                entries.append(ManifestEntry(subject, rows, name, _scored(rows, folder), varying))
        except InputError as error:
            problems.append(str(error))
    return entries, problems


def manifest_table(
    subjects: Iterable[Subject],
    labels: Sequence[str] = (),
    first_headings: Sequence[str] = PAIR_HEADINGS,
    decimals: int = 2,
    marks: Sequence[Mapping[Path, str]] = (),
) -> tuple[list[str], list[list[object]]]:
    """The headings and rows that `read_manifest` reads back. `labels` make it a cohort file.

    `marks` are each subject's cells under `SCORED_PAIR`, by the follow-up's scan.
    """
    rows: list[dict[str, object]] = []
    for number, subject in enumerate(subjects):
        about: dict[str, object] = {"label": labels[number]} if labels else {}
        about |= {name: value for name, value in subject.covariates.items() if not role_of(name)}
        if subject.outcome:
            outcome = subject.outcome.word, round(subject.outcome.months, 1)
            about |= zip(EVENT_HEADINGS, outcome, strict=True)
        if subject.study:
            about["study"] = subject.study
        first = subject.visits[0] if subject.visits else None
        about |= {"subject": subject.name, "baseline": str(first.scan) if first else ""}
        if first and first.labels:
            about["baseline_labels"] = str(first.labels)
        marked = marks[number] if marks else {}
        followups = [
            {"followup": str(visit.scan), "months": first.months_until(visit, decimals)}
            | ({SCORED_PAIR: marked[visit.scan]} if visit.scan in marked else {})
            | ({"followup_labels": str(visit.labels)} if visit.labels else {})
            for visit in subject.visits[1:]
            if first
        ]
        rows += [about | followup for followup in followups] or [about]
    headings = list(dict.fromkeys([*first_headings, *(heading for row in rows for heading in row)]))
    return headings, [[row.get(heading) for heading in headings] for row in rows]


def _adds_a_followup(row: Row, earlier: Sequence[Row]) -> bool:
    followups = [other["followup"] for other in (*earlier, row)]
    return (
        row["baseline"] == earlier[0]["baseline"]
        and row["label"].casefold() == earlier[0]["label"].casefold()
        and all(followups)
        and len(set(followups)) == len(followups)
    )


def _subject(
    rows: Sequence[Row], covariates: Covariates, folder: Path, name_in: Callable[[Path], str]
) -> Subject:
    first = rows[0]
    subject = Subject(first["subject"], (), covariates, _outcome(first), first["study"])
    stated_months = [row.number("months") for row in rows]
    if not first["baseline"]:
        return subject

    def path_in(cell: str) -> Path | None:
        return folder / os.path.expanduser(cell) if cell else None

    label_files = {path_in(row["baseline_labels"]) for row in rows} - {None}
    if len(label_files) > 1:
        raise first.refusal(f"the rows of {first['subject']} give different baseline_labels")
    if first["followup_labels"] and not first["followup"]:
        raise first.refusal("it has followup_labels, but no follow-up")
    baseline = Visit(
        folder / os.path.expanduser(first["baseline"]), 0, labels=next(iter(label_files), None)
    )
    followups = [
        Visit(
            folder / os.path.expanduser(row["followup"]),
            months,
            covariates=covariates_in(row.others),
            labels=path_in(row["followup_labels"]),
        )
        for row, months in zip(rows, stated_months, strict=True)
        if row["followup"]
    ]

    # An interval that is not stated stays unknown until the scans' dates are read.
    def expected_months(visit: Visit) -> float | None:
        return months_between(baseline.scan, visit.scan) if visit.months is None else visit.months

    if len(followups) > 1:
        followups = in_time_order(followups, expected_months)
    study = subject.study or study_of(baseline.scan, name_in)
    return replace(subject, visits=(baseline, *followups), study=study)


def _scored(rows: Sequence[Row], folder: Path) -> Path | None:
    for row in rows:
        if row[SCORED_PAIR].casefold() not in (CHOSEN, NEAREST, "no", ""):
            raise row.refusal(f"write {CHOSEN} under {SCORED_PAIR}, or leave the cell empty")
    marked = [row for row in rows if row[SCORED_PAIR].casefold() == CHOSEN and row["followup"]]
    if len(marked) > 1:
        raise marked[1].refusal(
            f"only one pair of {rows[0]['subject']} can be scored, and line {marked[0].line} has "
            f"{CHOSEN} under {SCORED_PAIR} too"
        )
    return folder / os.path.expanduser(marked[0]["followup"]) if marked else None


def _covariates(rows: Sequence[Row], in_words: Container[str]) -> tuple[Covariates, list[str]]:
    """The first row's, and the names of those on which the rows disagree.

    Age and sex decide the centiles, so they come from any row that has them, and only if all agree.
    """
    first, *others = each_row = [dict(covariates_in(row.others, in_words)) for row in rows]
    varying = [
        name
        for name, value in first.items()
        if name not in ("age", "sex") and any(row.get(name, value) != value for row in others)
    ]
    for name in ("age", "sex") if others else ():
        stated = [row for row in each_row if name in row]
        # As they are read, so that 70 and "70 y" agree.
        values = {getattr(from_covariates(row), name) for row in stated}
        if len(values) > 1:
            first[name] = CONFLICTING
            varying.append(name)
        elif stated:
            first[name] = stated[0][name]
    return first, varying


def _varying_outcome(rows: Sequence[Row]) -> list[str]:
    """The first row's outcome is taken, so a conversion on a later row must not pass unnoticed."""
    first, *others = ({heading: row[heading] for heading in EVENT_HEADINGS} for row in rows)
    stated = {outcome_in(covariates_in(cells)) for cells in others if any(cells.values())}
    return list(EVENT_HEADINGS) if stated - {outcome_in(covariates_in(first))} else []


def _outcome(row: Row) -> Outcome | None:
    outcome = outcome_in(covariates_in({heading: row[heading] for heading in EVENT_HEADINGS}))
    if outcome is None and row["event_months"]:
        raise row.refusal("its event must be yes, no or died, and its event_months a number")
    return outcome
