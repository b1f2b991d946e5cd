"""A batch in the BIDS Apps' two levels, so that a cluster can give each participant a job."""

import json
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from mcigui.core.bundled import STARTER
from mcigui.core.errors import InputError, WouldOverwrite, refuse_if_any
from mcigui.core.files import PathLike, make_folder, write_atomically
from mcigui.core.options import DEFAULT_HEATMAP, AnalysisLevel
from mcigui.core.outputs import KEPT
from mcigui.core.progress import Progress, silent
from mcigui.datasets.identifiers import person_key
from mcigui.datasets.plan import Plan
from mcigui.io.scans.bids_files import DESCRIPTION_FILE, description_in
from mcigui.models.card import software_versions
from mcigui.morphometry.norms import read_norms
from mcigui.morphometry.rescan_errors import read_errors
from mcigui.results import batch_folder
from mcigui.results.batch_folder import BatchFile
from mcigui.results.batch_rows import Batch
from mcigui.workflows import batch_resume
from mcigui.workflows.batch import (
    batch,
    checked_entries,
    score_and_save,
    settings_for,
    time_limit_seconds,
)
from mcigui.workflows.batch_plan import find_pairs
from mcigui.workflows.batch_subject import inputs_of

BIDS_VERSION = "1.10.0"


def bids_app(
    bids_dir: PathLike,
    out: PathLike,
    level: AnalysisLevel,
    *,
    participants: Sequence[str] = (),
    model: PathLike | None = None,
    norms: PathLike | None = None,
    errors: PathLike | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Batch:
    """Score a BIDS data set's participants, or gather their results into a study's tables.

    Parameters
    ----------
    bids_dir : path
    out : path
        A folder for the derivative.
    level : {"participant", "group"}
        "participant" writes each one's folder, and several runs may share `out` at once. "group"
        is `batch`: it scores whoever is left, and writes the tables and the report.
    participants : sequence of str, optional
        Their labels, with or without "sub-". By default they are all.
    model, norms, errors, workers, overwrite, progress : optional
        As for `batch`. Give both levels the same model.

    Returns
    -------
    Batch
        With a row for each of those participants.

    Raises
    ------
    InputError
        For a participant who is not there or has nothing to score, and as `batch` does.

    Examples
    --------
    >>> mcigui.bids_app("bids", "bids/derivatives/mcigui", "participant", participants=["01"])
    """
    if level not in ("participant", "group"):
        raise InputError(f"The level is participant or group, not {level}.")
    out, folder = Path(os.path.abspath(out)), Path(os.path.abspath(model or STARTER))
    whole = find_pairs(bids_dir, model=folder, progress=progress)
    plan = _only(whole, [participants] if isinstance(participants, str) else participants)
    checked_entries(plan, out)
    # From everyone, so that each job's are those that the group level will look for.
    settings = settings_for(
        whole, folder, DEFAULT_HEATMAP, None, read_norms(norms), read_errors(errors)
    )
    batch_folder.check_folder(out, settings, overwrite)
    _describe(out, overwrite)
    if level == "participant":
        done = _score_each(plan, out, folder, settings, workers, overwrite, progress)
    else:
        done = batch(
            plan,
            out,
            model=folder,
            norms=norms,
            errors=errors,
            workers=workers,
            overwrite=overwrite,
            progress=progress,
        )
    left_out = [f"Left out: {e.subject}: {e.problem}." for e in plan.entries if not e.baseline]
    return replace(done, notes=(*done.notes, *left_out))


def _only(plan: Plan, labels: Sequence[str]) -> Plan:
    if not labels:
        return plan
    found = {person_key(entry.subject): entry for entry in plan.entries}
    wanted = {person_key(label): label for label in labels}
    refuse_if_any(
        [f"There is no participant {label}." for key, label in wanted.items() if key not in found]
    )
    return replace(plan, entries=[entry for key, entry in found.items() if key in wanted])


def _describe(out: Path, overwrite: bool) -> None:
    """What a user has added to the description, such as its authors, stays."""
    path, earlier = out / DESCRIPTION_FILE, description_in(out)
    makers = earlier.get("GeneratedBy")
    match makers:
        case [{"Name": "mcigui"}, *others]:
            pass
        case _ if path.exists() and not overwrite:
            raise WouldOverwrite(f"{path}: it describes another data set, so it {KEPT}.")
        case _:
            earlier, others = {}, []
    described = {"Name": "mcigui", "BIDSVersion": BIDS_VERSION, "DatasetType": "derivative"}
    ours = {"Name": "mcigui", "Version": software_versions()["mcigui"]}
    described_now = described | earlier | {"GeneratedBy": [ours, *others]}
    if described_now != earlier:
        make_folder(out)
        write_atomically(path, json.dumps(described_now, indent=2).encode())


def _score_each(
    plan: Plan,
    out: Path,
    model: Path,
    settings: BatchFile,
    workers: int | None,
    overwrite: bool,
    progress: Progress,
) -> Batch:
    """It writes to the subjects' own folders, and so needs no lock on `out`."""
    earlier, subjects = batch_folder.earlier_settings(out), inputs_of(plan.chosen)
    found = batch_resume.sort_out(out, subjects, settings, earlier, overwrite, progress)
    rows, waiting = found.rows, found.waiting
    for inputs in found.to_update:
        rows[inputs.entry.subject] = batch_resume.update(out, inputs, settings, overwrite)
    limit = time_limit_seconds(None, settings.heatmap, plan.chosen)
    scored = score_and_save(
        waiting, out, model, settings, overwrite, workers=workers, limit_seconds=limit
    )
    with closing(scored):
        for row in scored:
            rows[row.subject] = row
            progress(f"{len(rows)} of {len(subjects)} done", len(rows) / len(subjects))
    judged = batch_folder.with_verdicts(out, (rows[entry.subject] for entry in plan.chosen))
    return Batch(out, judged, len(waiting), found.notes)
