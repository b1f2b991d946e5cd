"""Run a plan, or go on with one that was stopped."""

import json
import os
import secrets
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from mcigui.core.bundled import STARTER
from mcigui.core.errors import InputError, refuse_if_any
from mcigui.core.options import DEFAULT_HEATMAP, Heatmap
from mcigui.core.outputs import claimed, digest_of
from mcigui.core.progress import Control, Progress, silent
from mcigui.datasets.cohort_file import person_key
from mcigui.datasets.plan import Entry, Plan, find_pairs
from mcigui.io.scans.read import PathLike
from mcigui.models.card import folder_for_scans, model_key, software_versions
from mcigui.models.networks.choices import check_options
from mcigui.morphometry import measured
from mcigui.preprocess import preprocessed
from mcigui.results import batch_folder as store
from mcigui.results.batch_rows import ResultRow
from mcigui.results.result_folder import SUMMARY, ResultFolder
from mcigui.runtime.pool import run_each
from mcigui.runtime.worker import TimedOut, WorkerError
from mcigui.workflows import batch_resume as resume
from mcigui.workflows.batch_subject import failure

JOB = "mcigui.workflows.batch_subject:score_subject"
TABLE_SHARE = 0.05  # of the time, at most, goes to rewriting results.csv
# A subject takes seconds. Occlusion runs each of a model's networks several hundred times.
TIME_LIMIT_MINUTES, OCCLUSION_TIME_LIMIT_MINUTES = 15, 240


@dataclass(frozen=True)
class Batch:
    folder: Path
    rows: list[ResultRow]
    """Of the plan's subjects, in its order."""
    computed: int

    def __str__(self) -> str:
        count = Counter(row.status for row in self.rows)
        return (
            f"{count['ok']} ok, {count['warning']} with warnings, {count['failed']} failed; "
            f"{len(self.rows) - self.computed} were kept from an earlier run."
        )


def batch(
    source: PathLike | Plan,
    out: PathLike,
    *,
    model: PathLike | None = None,
    heatmap: Heatmap = DEFAULT_HEATMAP,
    layer: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    time_limit_minutes: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    on_rows: Callable[[Sequence[ResultRow]], None] = lambda rows: None,
    control: Control | None = None,
) -> Batch:
    """Score a folder, a manifest or a `Plan`. Call it again to resume.

    `scheduler` is a Dask scheduler's address. Without one, `workers` processes start here. A
    subject who takes longer than `time_limit_minutes` fails. With `overwrite`, another model's
    results in `out`, or anyone's file that is in the way, may be replaced.
    """
    out, folder = Path(os.path.abspath(out)), Path(os.path.abspath(model or STARTER))
    check_options(folder, heatmap, layer)
    limit_seconds = 60 * _time_limit_minutes(time_limit_minutes, heatmap)
    plan = (
        source if isinstance(source, Plan) else find_pairs(source, model=folder, progress=progress)
    )
    entries = _checked(plan, out)
    with claimed(out):
        earlier = store.earlier_settings(out)
        settings = _settings(plan, folder, heatmap, layer, earlier)
        store.check_folder(out, settings, overwrite)
        rows, waiting = resume.sort_out(out, entries, settings, earlier, overwrite, progress)
        store.begin_run(out, settings, plan, overwrite)
        store.save_results(out, rows.values(), overwrite)
        on_rows(store.with_verdicts(out, rows.values()))

        jobs = [
            {"entry": e, "model": folder, "settings": settings, "layer": layer} for e in waiting
        ]
        clock, due = _Clock(len(waiting), len(entries), progress), 0.0
        outcomes = run_each(
            JOB,
            jobs,
            scheduler=scheduler,
            workers=workers,
            limit_seconds=limit_seconds,
            on_wait=clock.say,
            control=control,
        )
        try:
            with closing(outcomes):
                for number, outcome in outcomes:
                    row = _save_subject(out, waiting[number], settings, outcome, overwrite)
                    rows[row.subject] = row
                    if (began := time.monotonic()) > due:
                        store.save_results(out, rows.values())
                        due = began + (time.monotonic() - began) / TABLE_SHARE
                    on_rows(store.with_verdicts(out, [row]))
                    clock.tick(control.paused_seconds if control else 0)
        except BaseException:
            with suppress(InputError):  # on a full disk, the first error is the one to show
                store.save_results(out, rows.values())
            raise
        store.save_results(out, rows.values())
        progress("Writing the report", 1)
        store.save_study_report(out, overwrite=overwrite)
    return Batch(out, store.with_verdicts(out, (rows[e.subject] for e in entries)), len(waiting))


def _save_subject(
    out: Path,
    entry: Entry,
    settings: store.Settings,
    outcome: Mapping[str, bytes] | WorkerError,
    overwrite: bool,
) -> ResultRow:
    if isinstance(outcome, WorkerError):
        code = "time_limit" if isinstance(outcome, TimedOut) else "crashed"
        outcome = failure(entry, settings, code, f"{outcome} {outcome.cause}".strip())
    row = ResultRow.of(json.loads(outcome[SUMMARY]), store.folder_for(entry.subject))
    with claimed(out / row.folder):
        ResultFolder(out / row.folder, overwrite).replace(outcome, row.status == "failed")
    return row


def _time_limit_minutes(stated: float | None, heatmap: Heatmap) -> float:
    if stated is None:
        return OCCLUSION_TIME_LIMIT_MINUTES if heatmap == "occlusion" else TIME_LIMIT_MINUTES
    if not stated > 0:
        raise InputError(f"The time limit must be more than 0 minutes, not {stated:g}.")
    return stated


class _Clock:
    """Reports the time left, by the pace since the first result, which waited for the start-up."""

    def __init__(self, waiting: int, total: int, progress: Progress) -> None:
        self._waiting, self._total, self._progress = waiting, total, progress
        self._times: list[float] = []
        progress(f"{total - waiting} of {total} done", 1 - waiting / total)

    def say(self, text: str) -> None:
        self._progress(text, 1 - (self._waiting - len(self._times)) / self._total)

    def tick(self, paused_seconds: float) -> None:
        self._times.append(time.monotonic() - paused_seconds)
        left = self._waiting - len(self._times)
        text = f"{self._total - left} of {self._total} done"
        if left and len(self._times) > 2:
            seconds = left * (self._times[-1] - self._times[0]) / (len(self._times) - 1)
            text += (
                f", about {seconds:.0f} s left"
                if seconds < 90
                else f", about {seconds / 60:.0f} min left"
            )
        self.say(text)


def _settings(
    plan: Plan, model: Path, heatmap: Heatmap, layer: int | None, earlier: store.Settings | None
) -> store.Settings:
    """The card is that of the one network whose scores fill the column `score`."""
    has_pairs = any(entry.followup for entry in plan.chosen)
    card = check_options(folder_for_scans(model, has_pairs), heatmap, layer)
    software, key = software_versions(), model_key(model)
    versions = software["mcigui"], preprocessed.VERSION, measured.VERSION
    salt = (earlier and earlier.salt) or secrets.token_hex(16)
    return store.Settings(
        key=digest_of(versions, key, card.name, heatmap, layer),
        card=card.model_copy(update={"people": []}),
        heatmap=heatmap,
        software=software,
        subjects=[entry.subject for entry in plan.chosen],
        model_key=key,
        paths={entry.subject: resume.paths_key(entry, plan.source, salt) for entry in plan.chosen},
        salt=salt,
    )


def _checked(plan: Plan, out: Path) -> list[Entry]:
    """Refuse a plan that would write among its inputs, or give two subjects one folder."""
    if not (entries := plan.chosen):
        raise InputError(f"Nobody is left to score.\n{plan}")
    names = Counter(person_key(entry.subject) for entry in entries)
    refuse_if_any([f"Subject {name} is there {n} times." for name, n in names.items() if n > 1])
    real, source = out.resolve(), plan.source.resolve()
    ours = {real / store.folder_for(entry.subject) for entry in entries}
    scans = [path.resolve() for e in entries for path in (e.baseline, e.followup) if path]
    if source in (real, real / store.RESULTS, real / store.LEFT_OVER) or any(
        ours.intersection((scan, *scan.parents)) or real.is_relative_to(scan) for scan in scans
    ):
        raise InputError(
            f"{out}: the results would be written among the inputs; choose another folder."
        )
    return entries
