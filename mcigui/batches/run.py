"""Run a plan, or go on with one that was stopped."""

import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from mcigui.batches import store
from mcigui.batches.plan import LEFT_OVER, Entry, Plan, find_pairs, save_left_over
from mcigui.batches.rows import Row
from mcigui.batches.subject import RETRY, digest, failure
from mcigui.bundled import STARTER
from mcigui.change import measured
from mcigui.cohorts.cohort_file import person_key
from mcigui.errors import InputError, refuse_if_any
from mcigui.networks.card import software_versions
from mcigui.options import DEFAULT_HEATMAP, Heatmap
from mcigui.parallel import each
from mcigui.pool import run_each
from mcigui.preprocess import preprocessed
from mcigui.progress import Control, Progress, silent
from mcigui.scans.read import PathLike
from mcigui.scoring.choices import check_options
from mcigui.scoring.export import SUMMARY, retire_result, write_result
from mcigui.worker import WorkerError

JOB = "mcigui.batches.subject:score_subject"
TABLE_SHARE = 0.05  # of the time, at most, goes to rewriting results.csv


@dataclass(frozen=True)
class Batch:
    folder: Path
    rows: list[Row]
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
    progress: Progress = silent,
    on_rows: Callable[[Sequence[Row]], None] = lambda rows: None,
    control: Control | None = None,
) -> Batch:
    """Score a folder, a manifest or a `Plan`. Call it again to resume.

    `scheduler` is a Dask scheduler's address. Without one, `workers` processes start here.
    """
    out, folder = Path(os.path.abspath(out)), Path(os.path.abspath(model or STARTER))
    settings = _settings(folder, heatmap, layer)
    plan = (
        source if isinstance(source, Plan) else find_pairs(source, model=folder, progress=progress)
    )
    entries = _checked(plan, out)
    subjects = [entry.subject for entry in entries]
    with store.claimed(out, settings.model_copy(update={"subjects": subjects})):
        save_left_over(plan, out)
        progress("Checking earlier results", 0)
        rows, waiting = _kept(out, entries, progress)
        (out / store.REPORT).unlink(missing_ok=True)
        store.save_results(out, rows.values())
        on_rows([rows[e.subject] for e in entries if e.subject in rows])

        jobs = [
            {"entry": e, "model": folder, "settings": settings, "layer": layer} for e in waiting
        ]
        clock, due = _Clock(len(waiting), len(entries), progress), 0.0
        outcomes = run_each(JOB, jobs, scheduler=scheduler, workers=workers, control=control)
        try:
            with closing(outcomes):
                for number, files in outcomes:
                    entry = waiting[number]
                    if isinstance(files, WorkerError):
                        files = failure(
                            entry, settings, "crashed", f"{files} {files.cause}".strip()
                        )
                    name = store.folder_for(entry.subject)
                    write_result(out / name, files)
                    rows[entry.subject] = Row.of(json.loads(files[SUMMARY]), name)
                    if (began := time.monotonic()) > due:
                        store.save_results(out, rows.values())
                        due = began + (time.monotonic() - began) / TABLE_SHARE
                    on_rows(store.with_verdicts(out, [rows[entry.subject]]))
                    clock.tick(control.paused_seconds if control else 0)
        except BaseException:
            with suppress(InputError):  # on a full disk, the first error is the one to show
                store.save_results(out, rows.values())
            raise
        store.save_results(out, rows.values())
        progress("Writing the report", 1)
        from mcigui.report.study import save_study_report  # matplotlib is slow to import

        save_study_report(out)
    return Batch(out, store.with_verdicts(out, (rows[e.subject] for e in entries)), len(waiting))


class _Clock:
    """Reports the time left, by the pace since the first result, which waited for the start-up."""

    def __init__(self, waiting: int, total: int, progress: Progress) -> None:
        self._waiting, self._total, self._progress = waiting, total, progress
        self._times: list[float] = []
        progress(f"{total - waiting} of {total} done", 1 - waiting / total)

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
        self._progress(text, 1 - left / self._total)


def _settings(model: Path, heatmap: Heatmap, layer: int | None) -> store.Settings:
    card, software = check_options(model, heatmap, layer), software_versions()
    versions = software["mcigui"], preprocessed.VERSION, measured.VERSION
    key = hashlib.sha256(repr((versions, heatmap, layer)).encode())
    if len(list(model.glob("weights_*.npz"))) < card.members:
        raise InputError(f"{model}: the model's weights are missing.")
    for pattern in ("card.json", "weights_*.npz", "single_scan/*.*"):
        for path in sorted(model.glob(pattern)):
            with path.open("rb") as file:
                key.update(hashlib.file_digest(file, "sha256").digest())
    shown = card.model_copy(update={"people": []})
    return store.Settings(key=key.hexdigest()[:32], card=shown, heatmap=heatmap, software=software)


def _checked(plan: Plan, out: Path) -> list[Entry]:
    """Refuse a plan that would write among its inputs, or give two subjects one folder."""
    if not (entries := plan.chosen):
        raise InputError(f"Nobody is left to score.\n{plan}")
    names = Counter(person_key(entry.subject) for entry in entries)
    refuse_if_any([f"Subject {name} is there {n} times." for name, n in names.items() if n > 1])
    real, source = out.resolve(), plan.source.resolve()
    ours = {real / store.folder_for(entry.subject) for entry in entries}
    scans = [path.resolve() for e in entries for path in (e.baseline, e.followup) if path]
    if source in (real, real / store.RESULTS, real / LEFT_OVER) or any(
        ours.intersection((scan, *scan.parents)) or real.is_relative_to(scan) for scan in scans
    ):
        raise InputError(
            f"{out}: the results would be written among the inputs; choose another folder."
        )
    return entries


def _kept(
    out: Path, entries: list[Entry], progress: Progress
) -> tuple[dict[str, Row], list[Entry]]:
    """The earlier rows that still hold, and who is to be computed."""
    rows = {row.subject: row for row in store.read_batch(out)[1] if row.scans != RETRY}
    known = [entry for entry in entries if entry.subject in rows]
    for entry, scans in zip(known, each(digest, known), strict=True):
        progress("Checking earlier results", 0)
        row = rows[entry.subject]
        # Scans that are out of reach, as on a drive that is not mounted, have not changed.
        if scans not in (row.scans, RETRY) or entry.months != row.stated_months:
            retire_result(out / rows.pop(entry.subject).folder)
    waiting = [entry for entry in entries if entry.subject not in rows]
    for summary in (out / store.folder_for(entry.subject) / SUMMARY for entry in waiting):
        if summary.exists() and b'"batch"' not in summary.read_bytes():  # from `mcigui score`
            retire_result(summary.parent)
    return rows, waiting
