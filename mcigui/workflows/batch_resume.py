"""Which of a batch's earlier results still hold."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from mcigui.core.options import MAX_VISITS, numbered_visit
from mcigui.core.output_names import (
    ANATOMY_FILES,
    LABELS_FILES,
    RATES_TABLE,
    REPORT_PDF,
    RESULT_FILE,
    USUAL_FILES,
    pictures_of,
)
from mcigui.core.outputs import claimed, private_digest, remove_partial_files
from mcigui.core.progress import Progress
from mcigui.datasets.identifiers import some_names
from mcigui.datasets.plan import PlannedPair
from mcigui.results import batch_folder
from mcigui.results.batch_folder import BatchFile
from mcigui.results.batch_rows import ResultRow
from mcigui.results.loading import load_result
from mcigui.results.result_file import ResultFile
from mcigui.results.result_folder import ResultFolder
from mcigui.runtime.parallel import each
from mcigui.workflows.batch_scans import RETRY, ScanDigests, digests_of
from mcigui.workflows.batch_subject import SubjectInputs
from mcigui.workflows.corrections import LabelFiles
from mcigui.workflows.saving import text_files

State = Literal["holds", "to update", "replaceable", "set aside"]
_Examined = tuple[ResultFolder, SubjectInputs, State, ResultRow | None, ScanDigests | None]


def paths_key(entry: PlannedPair, source: Path) -> str:
    """Stands for where a subject's scans are, since a path may hold a patient's name.

    Paths beside or inside `source` count from there, so that a study may move.
    """
    root = source if source.is_dir() else source.parent
    paths = [Path(os.path.abspath(visit.scan)) for visit in entry.visits]
    places = [path.relative_to(root) if path.is_relative_to(root) else path for path in paths]
    return private_digest([place.as_posix() for place in places])


@dataclass
class SortedOut:
    rows: dict[str, ResultRow] = field(default_factory=dict)
    """Of the results that still hold."""
    to_update: list[SubjectInputs] = field(default_factory=list)
    """Their results hold, but for the age, sex, covariates, norms or errors."""
    waiting: list[SubjectInputs] = field(default_factory=list)
    """They are to be computed."""
    notes: tuple[str, ...] = ()
    """What became of the verdicts on those whose scans have changed."""


def sort_out(
    out: Path,
    subjects: Sequence[SubjectInputs],
    settings: BatchFile,
    earlier: BatchFile | None,
    overwrite: bool,
    progress: Progress,
) -> SortedOut:
    """Nothing is changed until every folder is known to be free. Then each result that no longer
    holds moves to its `previous/`, unless it will only be computed again with other settings or
    labels.
    """
    listed = set(earlier.subjects if earlier and not earlier.model_key else ())  # by release 0.1.0

    def folder_of(subject: str) -> ResultFolder:
        name = batch_folder.folder_for(subject)
        return ResultFolder(out / name, overwrite, is_a_result=subject in listed)

    def state_of(
        folder: ResultFolder, inputs: SubjectInputs, row: ResultRow, scans: ScanDigests
    ) -> State:
        entry, saved = inputs.entry, folder.saved
        assert saved
        # The same paths, on a drive that is not mounted, lead to the same scans.
        paths = earlier.paths.get(entry.subject) if earlier else None
        is_away = scans.is_away(row.scans) and paths == settings.paths[entry.subject]
        if not (str(scans) == row.scans or is_away) or entry.months != row.stated_months:
            return "set aside"
        # Without the visits that are away, the new result would hold less than this one.
        outdated: State = "set aside" if is_away and entry.further else "replaceable"
        if row.settings != settings.key:
            same_model = saved.model_key == settings.model_key
            return outdated if same_model or overwrite else "set aside"
        stamp = inputs.stamp(settings, row.scans)
        is_current = (saved.batch, saved.covariates) == (stamp, inputs.covariates)
        is_current = is_current and settings.sets_intervals_of(row)
        if is_away and is_current:
            return "holds"
        if not _is_whole(folder):
            return "set aside"
        # Label files on that drive are away too, but the folder has their copies.
        labels = replace(inputs.labels, named={}) if is_away else inputs.labels
        if not _has_these_labels(folder, labels):
            return outdated
        return "holds" if is_current else "to update"

    def examine(inputs: SubjectInputs) -> _Examined:
        folder = folder_of(inputs.entry.subject)
        inputs = replace(inputs, labels=replace(inputs.labels, in_place=folder.corrections()))
        row = batch_folder.row_of(folder.saved, inputs.entry.subject)
        if row is None or row.scans == RETRY:
            return folder, inputs, "set aside", None, None
        scans = digests_of(inputs.entry)
        return folder, inputs, state_of(folder, inputs, row, scans), row, scans

    found, outdated, changed = SortedOut(), [], []
    for folder, inputs, state, row, scans in each(examine, subjects):
        progress("Checking earlier results", 0)
        subject, labels = inputs.entry.subject, inputs.labels
        if state == "holds" and row:
            found.rows[subject] = row
            remove_partial_files(folder.files.path)
            continue
        in_use = [*labels.named.values(), *(edit.path for edit in labels.in_place.values())]
        folder.check_names(_file_names(inputs.entry), in_use)
        (found.to_update if state == "to update" else found.waiting).append(inputs)
        if state == "set aside":
            outdated.append(subject)
            if row and scans and str(scans) != row.scans:
                changed.append((row, scans))
    found.notes = _carry_verdicts(out, changed, overwrite)
    for subject in outdated:
        folder_of(subject).retire()
    return found


def update(out: Path, inputs: SubjectInputs, settings: BatchFile, overwrite: bool) -> ResultRow:
    """Give a result new centiles, intervals and covariates, without reading any scan."""
    name = batch_folder.folder_for(inputs.entry.subject)
    with claimed(out / name):
        folder = ResultFolder(out / name, overwrite)
        assert folder.saved and folder.saved.batch
        stamp = inputs.stamp(settings, folder.saved.batch.scans)
        has_its_intervals = settings.sets_intervals_of(ResultRow.of(folder.saved, name))
        if stamp == folder.saved.batch and has_its_intervals:  # only result.json has the covariates
            stored = folder.saved.model_copy(update={"covariates": dict(inputs.covariates)})
            files = {RESULT_FILE: stored.encode()}
        else:
            files = text_files(inputs.described(load_result(out / name), settings), stamp)
            folder.files.remove([REPORT_PDF])
        folder.update(files)
    return ResultRow.of(ResultFile.model_validate_json(files[RESULT_FILE]), name)


def _carry_verdicts(
    out: Path, changed: Sequence[tuple[ResultRow, ScanDigests]], overwrite: bool
) -> tuple[str, ...]:
    """A rejection holds while its scans are still used, since a new visit mends none of them.

    An acceptance holds while there is no scan that the reviewer has not seen. Returns the notes.
    """
    judged = batch_folder.with_verdicts(out, (row for row, _ in changed))
    carried, lapsed = [], []
    for row, (_, scans) in zip(judged, changed, strict=True):
        holds = scans.includes if row.verdict == "rejected" else scans.is_within
        if row.verdict and holds(row.scans):
            carried.append(replace(row, scans=str(scans)))
        elif row.verdict:
            lapsed.append(row.subject)
    batch_folder.carry_verdicts(out, carried, overwrite)
    rejected = [row.subject for row in carried if row.verdict == "rejected"]
    notes = {
        "Still rejected, since the rejected scans are still used": rejected,
        "To review again, since their scans have changed": lapsed,
    }
    return tuple(f"{words}: {some_names(who)}." for words, who in notes.items() if who)


def _file_names(entry: PlannedPair) -> list[str]:
    """Those that the subject's result may have."""
    names = [*USUAL_FILES, *ANATOMY_FILES, *([RATES_TABLE] if entry.followup else [])]
    if entry.further:
        numbered = list(map(numbered_visit, range(min(len(entry.visits), MAX_VISITS))))
        names += [*pictures_of(numbered), *(LABELS_FILES[name] for name in numbered)]
    return names


def _is_whole(folder: ResultFolder) -> bool:
    """Whether each map and picture is as it was written. One that was deleted is not."""
    images = [name for name in folder.files.own_files() if name.endswith((".gz", ".png"))]
    usual = {*USUAL_FILES, *pictures_of(folder.saved.visits if folder.saved else ())}
    return all(folder.files.is_intact(name) for name in images if name in usual)


def _has_these_labels(folder: ResultFolder, labels: LabelFiles) -> bool:
    """Whether each visit's volumes are from the labels that would be used now."""
    for timepoint, visit in folder.saved.visits.items() if folder.saved else ():
        if visit.volumes is None:
            continue
        is_there = (folder.files.path / LABELS_FILES[timepoint]).is_file()
        counted = visit.labels_digest if visit.is_corrected else None
        if not is_there or labels.digest_for(visit) != counted:
            return False
    return True
