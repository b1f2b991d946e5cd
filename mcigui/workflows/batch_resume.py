"""Which of a batch's earlier results still hold."""

import os
from collections.abc import Sequence
from pathlib import Path

from mcigui.core.output_names import USUAL_FILES
from mcigui.core.outputs import private_digest, remove_partial_files
from mcigui.core.progress import Progress
from mcigui.datasets.plan import PlannedPair
from mcigui.results import batch_folder
from mcigui.results.batch_folder import BatchFile
from mcigui.results.batch_rows import ResultRow
from mcigui.results.result_folder import ResultFolder
from mcigui.runtime.parallel import each
from mcigui.workflows.batch_subject import OUT_OF_REACH, RETRY, digest


def paths_key(entry: PlannedPair, source: Path) -> str:
    """Stands for where a subject's scans are, since a path may hold a patient's name.

    Paths beside or inside `source` count from there, so that a study may move.
    """
    root = source if source.is_dir() else source.parent
    paths = [Path(os.path.abspath(path)) for path in (entry.baseline, entry.followup) if path]
    places = [path.relative_to(root) if path.is_relative_to(root) else path for path in paths]
    return private_digest([place.as_posix() for place in places])


def sort_out(
    out: Path,
    entries: Sequence[PlannedPair],
    settings: BatchFile,
    earlier: BatchFile | None,
    overwrite: bool,
    progress: Progress,
) -> tuple[dict[str, ResultRow], list[PlannedPair]]:
    """The rows that still hold, and who is to be computed.

    Nothing is changed until every folder is known to be free. Then each result that no longer holds
    moves to its `previous/`, unless it will only be computed again with other settings.
    """

    listed = set(earlier.subjects if earlier and not earlier.model_key else ())  # by release 0.1.0

    def examine(entry: PlannedPair) -> tuple[ResultFolder, ResultRow | None, bool]:
        """The folder, its row if that holds, and whether its result is of this entry."""
        name = batch_folder.folder_for(entry.subject)
        folder = ResultFolder(out / name, overwrite, is_a_result=entry.subject in listed)
        row = batch_folder.row_of(folder.saved, entry.subject)
        if row is None or row.scans == RETRY:
            return folder, None, False
        scans = digest(entry)
        # The same paths, on a drive that is not mounted, lead to the same scans.
        paths = earlier.paths.get(entry.subject) if earlier else None
        is_away = scans == OUT_OF_REACH and paths == settings.paths[entry.subject]
        if not (scans == row.scans or is_away) or entry.months != row.stated_months:
            return folder, None, False
        if row.settings != settings.key:
            same_model = bool(folder.saved and folder.saved.model_key == settings.model_key)
            return folder, None, same_model or overwrite
        return folder, row if is_away or _is_whole(folder) else None, False

    rows, waiting, outdated = {}, [], []
    for entry, (folder, row, replaceable) in zip(entries, each(examine, entries), strict=True):
        progress("Checking earlier results", 0)
        if row:
            rows[entry.subject] = row
            remove_partial_files(folder.files.path)
            continue
        folder.files.check(USUAL_FILES)
        waiting.append(entry)
        if not replaceable:
            outdated.append(folder)
    for folder in outdated:
        folder.retire()
    return rows, waiting


def _is_whole(folder: ResultFolder) -> bool:
    """Whether each map and picture is as it was written. One that was deleted is not."""
    images = [name for name in folder.files.own_files() if name.endswith((".gz", ".png"))]
    return all(folder.files.is_intact(name) for name in images if name in USUAL_FILES)
