"""The one reader of data sets: a folder in any layout, or a manifest, into subjects."""

import logging
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from mcigui.core.errors import InputError, refuse_if_any
from mcigui.core.files import PathLike
from mcigui.core.progress import Progress, silent
from mcigui.core.subjects import Covariates, Subject
from mcigui.datasets import bids
from mcigui.datasets.candidates import Candidate
from mcigui.datasets.choice import scans_of
from mcigui.datasets.covariates import outcome_in
from mcigui.datasets.identifiers import natural_order, some_names
from mcigui.datasets.manifest import ManifestEntry, folder_of, read_manifest
from mcigui.datasets.visit_times import Ambiguous
from mcigui.io.scans.bids_files import study_name_in, study_of, subject_folder
from mcigui.io.scans.bids_tables import BidsTables, TableOutOfBounds
from mcigui.io.tables import TableSource, as_frame

if TYPE_CHECKING:
    from pandas import DataFrame

UNPLACED = "nothing says when it was taken"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    """The subjects of a study.

    Attributes
    ----------
    source : Path
        The folder or the manifest.
    subjects : list of Subject
        Everyone. One who is left out has no visits.
    left_out : dict
        The reason, by the subject's name.
    set_aside : dict
        By the subject's name, each scan that is none of their visits', with the reason.
    shown : dict
        What outputs call each scan of a folder: its path without any patient's details.
    notes : list of str
        What was assumed.
    scored : dict
        By the subject's name, the follow-up that a manifest marks as the one to score.
    """

    source: Path
    subjects: list[Subject] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    set_aside: dict[str, dict[Path, str]] = field(default_factory=dict, repr=False)
    shown: dict[Path, str] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list)
    scored: dict[str, Path] = field(default_factory=dict, repr=False)

    def to_frame(self) -> "DataFrame":
        """A row for each visit, with the subject's covariates and then the visit's own."""
        rows = [
            {
                **subject.covariates,
                **visit.covariates,
                "subject": subject.name,
                "visit": number,
                "months": visit.months,
                "scan": str(visit.scan),
                "field_strength_t": visit.protocol.field_strength_t,
            }
            for subject in self.subjects
            for number, visit in enumerate(subject.visits, 1)
        ]
        first = ("subject", "visit", "months", "scan", "field_strength_t")
        headings = list(dict.fromkeys([*first, *(heading for row in rows for heading in row)]))
        return as_frame(headings, ([row.get(heading) for heading in headings] for row in rows))


def read_dataset(
    source: TableSource, *, columns: Mapping[str, str] | None = None, progress: Progress = silent
) -> Dataset:
    """Read a study's subjects, with all their visits and covariates. No voxel is read.

    Parameters
    ----------
    source : path or DataFrame
        A folder (BIDS, an ADNI download, FreeSurfer's subjects, DICOM or plain files), or a
        manifest with `subject`, `baseline`, and optionally `followup`, `months` and covariates.
    columns : mapping, optional
        Your own heading for a role in BIDS sessions tables, such as ``{"date": "scan_date"}``.
    progress : callable, optional
        Called with the stage and the fraction done.

    Returns
    -------
    Dataset
        A subject is left out only for a doubt about who or when, or for having no T1.

    Raises
    ------
    InputError
        If the folder holds no scan, or the manifest has faults, which are all listed.

    Examples
    --------
    >>> subject = mcigui.read_dataset("study/").subjects[0]
    >>> subject.covariates["age"], [visit.months for visit in subject.visits]
    (74.0, [0.0, 6.2, 12.5])
    """
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        return read_folder(source, columns or {}, BidsTables(), progress)
    return _logged(_read_manifest(source))


def _logged(dataset: Dataset) -> Dataset:
    logger.info(
        "Read %d subjects, of whom %d are left out.", len(dataset.subjects), len(dataset.left_out)
    )
    return dataset


def _read_manifest(source: TableSource) -> Dataset:
    """A file that is missing fails its subject later, and does not hold up the others."""
    entries, problems = read_manifest(source)
    refuse_if_any(problems)
    return Dataset(
        Path(os.path.abspath(source))
        if isinstance(source, str | os.PathLike)
        else folder_of(source) / "DataFrame",
        [replace(entry.subject, name=entry.unique_name) for entry in entries],
        {
            e.unique_name: f"line {e.row.line} has no baseline"
            for e in entries
            if not e.subject.visits
        },
        notes=_disagreements(entries),
        scored={entry.unique_name: entry.scored for entry in entries if entry.scored},
    )


def _disagreements(entries: Sequence[ManifestEntry]) -> list[str]:
    notes = []
    for name in ("age", "sex"):
        if who := [entry.unique_name for entry in entries if name in entry.varying]:
            notes.append(
                f"The rows of {some_names(who)} disagree on the {name}, so it "
                f"is not used. Give the {name} at baseline on each row."
            )
    varying = dict.fromkeys(name for entry in entries for name in entry.varying)
    if columns := [name for name in varying if name not in ("age", "sex")]:
        notes.append(
            f"These columns differ between a subject's rows, and the first row's value is taken: "
            f"{', '.join(columns)}."
        )
    return notes


def read_folder(
    source: PathLike, columns: Mapping[str, str], tables: BidsTables, progress: Progress
) -> Dataset:
    """As `read_dataset`, for a caller that goes on to use the same `tables`."""
    from mcigui.datasets.discover import find_candidates  # a manifest needs no DICOM library
    from mcigui.datasets.grouping import visits_of

    root, by_subject = Path(os.path.abspath(source)), defaultdict(list)
    for scan in find_candidates(root, tables, progress):
        by_subject[scan.subject].append(scan)
    if not by_subject:
        raise InputError(f"{root}: no NIfTI, Analyze, MGZ or DICOM scan was found in it.")

    dataset, name_in = Dataset(root), cache(study_name_in)

    @cache
    def participants_in(folder: Path) -> dict[str, Covariates]:
        try:
            return bids.read_participants(tables, folder)
        except TableOutOfBounds:
            raise
        except InputError as error:
            dataset.notes.append(f"No covariates were read from {error}")
            return {}

    for name in sorted(by_subject, key=natural_order):
        found = by_subject[name]
        usable, subject = [scan for scan in found if not scan.unfit], Subject(name)
        if folder := subject_folder(found[0].path):
            covariates = participants_in(folder.parent).get(folder.name.casefold(), {})
            study = study_of(found[0].path, name_in)
            subject = Subject(name, (), covariates, outcome_in(covariates), study)
            try:
                usable = bids.with_sessions(usable, bids.read_sessions(tables, folder, columns))
            except InputError as error:
                dataset.notes.append(f"{name} goes by the sessions' names alone, since {error}")
            flaws = (tables.flaws_met(scan.path).get("scans") for scan in usable)
            for flaw in dict.fromkeys(filter(None, flaws)):
                dataset.notes.append(f"For {name}, no dates were read from {flaw}")
        try:
            if not usable:
                raise Ambiguous("it has no T1 scan")
            dataset.notes.extend(_check_spellings(name, usable))
            subject = replace(subject, visits=visits_of(usable))
        except Ambiguous as doubt:
            dataset.left_out[name] = str(doubt)
        placed = {scan.scan for visit in subject.visits for scan in scans_of(visit)}
        dataset.subjects.append(subject)
        dataset.set_aside[name] = {
            scan.path: scan.unfit or dataset.left_out.get(name, UNPLACED)
            for scan in found
            if scan.path not in placed
        }
        dataset.shown.update({scan.path: scan.shown for scan in found})
    return _logged(dataset)


def _check_spellings(name: str, scans: Sequence[Candidate]) -> list[str]:
    """Letter case slips easily in files' names, but two folders were made on purpose."""
    if len({scan.spelling for scan in scans}) < 2:
        return []
    if all(scan.spelling in scan.path.parent.parts for scan in scans):
        raise Ambiguous(
            "two folders have this name in different letter case, and may be two people's; "
            "merge them or rename one"
        )
    return [f"Files that spell {name} in different letter case are taken for one person's."]
