"""Run a plan, or go on with one that was stopped."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from mcigui.core.bundled import STARTER
from mcigui.core.errors import InputError, refuse_if_any
from mcigui.core.files import PathLike
from mcigui.core.options import DEFAULT_HEATMAP, Heatmap
from mcigui.core.output_names import RESULT_FILE
from mcigui.core.outputs import claimed, digest_of
from mcigui.core.progress import Control, Progress, silent
from mcigui.datasets.dataset import Dataset
from mcigui.datasets.identifiers import person_key
from mcigui.datasets.plan import Plan, PlannedPair
from mcigui.io.tables import TableSource
from mcigui.models.card import folder_for_scans, model_key, software_versions, weights_bytes
from mcigui.models.networks.choices import check_options
from mcigui.morphometry import measured
from mcigui.morphometry.labels.weights import labeller_digest
from mcigui.morphometry.norms import Norms, read_norms
from mcigui.morphometry.rescan_errors import RescanErrors, read_errors
from mcigui.preprocess import preprocessed
from mcigui.results import batch_folder
from mcigui.results.batch_folder import BatchFile
from mcigui.results.batch_rows import Batch, ResultRow
from mcigui.results.result_file import ResultFile
from mcigui.results.result_folder import ResultFolder
from mcigui.runtime.calls import TimedOut, WorkerError
from mcigui.runtime.pool import run_each
from mcigui.workflows import batch_resume
from mcigui.workflows.batch_plan import find_pairs
from mcigui.workflows.batch_review import save_study_report
from mcigui.workflows.batch_subject import (
    SubjectInputs,
    failure,
    inputs_of,
    left_out_of,
    score_subject,
)

TABLE_SHARE = 0.05  # of the time, at most, goes to rewriting results.csv
# A subject takes seconds. Occlusion runs each of a model's networks several hundred times.
TIME_LIMIT_MINUTES, OCCLUSION_TIME_LIMIT_MINUTES = 15, 240
MINUTES_PER_FURTHER_VISIT = 5

logger = logging.getLogger(__name__)


def batch(
    source: TableSource | Dataset | Plan,
    out: PathLike,
    *,
    model: PathLike | None = None,
    heatmap: Heatmap = DEFAULT_HEATMAP,
    layer: int | None = None,
    norms: PathLike | None = None,
    errors: PathLike | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    time_limit_minutes: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    on_rows: Callable[[Sequence[ResultRow]], None] = lambda rows: None,
    control: Control | None = None,
) -> Batch:
    """Measure every visit and score every subject of a study. Call it again to resume.

    Parameters
    ----------
    source : path, DataFrame, Dataset or Plan
        A study's folder, a manifest, or what `read_dataset` or `find_pairs` returned.
    out : path
        A folder for results.csv, volumes.csv, rates.csv, the report and each subject's files.
    model, heatmap, layer, norms, errors : optional
        As for `score`. Other norms or errors update the stored results, and measure nothing again.
    scheduler : str, optional
        A Dask scheduler's address. Without one, the workers start on this computer.
    workers : int, optional
        How many. By default there is one for each core, as far as the memory allows.
    time_limit_minutes : float, optional
        A subject who takes longer fails. By default it is 15, or 240 with occlusion, and 5 more for
        each further visit of the subject who has the most.
    overwrite : bool
        Replace another model's results in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.
    on_rows : callable, optional
        Called with the rows that were kept from an earlier run, and then with each new one.
    control : Control, optional
        For pausing or cancelling from another thread.

    Returns
    -------
    Batch
        A subject who fails does not stop the others.

    Raises
    ------
    InputError
        For a source, a model, an option or an output folder that cannot be used.

    Examples
    --------
    >>> table = mcigui.batch("study/", "results/").to_frame()
    """
    out, folder = Path(os.path.abspath(out)), Path(os.path.abspath(model or STARTER))
    check_options(folder, heatmap, layer)
    reference, own_errors = read_norms(norms), read_errors(errors)
    plan = (
        source if isinstance(source, Plan) else find_pairs(source, model=folder, progress=progress)
    )
    entries = checked_entries(plan, out)
    limit_seconds = time_limit_seconds(time_limit_minutes, heatmap, entries)
    with claimed(out):
        earlier = batch_folder.earlier_settings(out)
        settings = settings_for(plan, folder, heatmap, layer, reference, own_errors)
        batch_folder.check_folder(out, settings, overwrite)
        subjects = inputs_of(entries)
        found = batch_resume.sort_out(out, subjects, settings, earlier, overwrite, progress)
        rows, waiting = found.rows, found.waiting
        batch_folder.begin_run(out, settings, plan, overwrite)
        batch_folder.save_results(out, rows.values(), overwrite)
        with _saving_tables(out, rows):
            for number, inputs in enumerate(found.to_update):
                progress(f"Updating results: {number} of {len(found.to_update)} done", 0)
                rows[inputs.entry.subject] = batch_resume.update(out, inputs, settings, overwrite)
        on_rows(batch_folder.with_verdicts(out, rows.values()))
        logger.info("%d results are kept, and %d are to be computed.", len(rows), len(waiting))

        clock, due = _Clock(len(waiting), len(entries), progress), 0.0
        scored = score_and_save(
            waiting,
            out,
            folder,
            settings,
            overwrite,
            layer=layer,
            scheduler=scheduler,
            workers=workers,
            limit_seconds=limit_seconds,
            on_wait=clock.say,
            control=control,
        )
        with _saving_tables(out, rows), closing(scored):
            for row in scored:
                rows[row.subject] = row
                logger.info("Subject %d of %d: %s.", len(rows), len(entries), row.status)
                if (began := time.monotonic()) > due:
                    batch_folder.save_results(out, rows.values())
                    due = began + (time.monotonic() - began) / TABLE_SHARE
                on_rows(batch_folder.with_verdicts(out, [row]))
                clock.tick(control.paused_seconds if control else 0)
        batch_folder.save_long_tables(out, rows.values(), overwrite)
        progress("Writing the report", 1)
        save_study_report(out, overwrite=overwrite)
    judged = batch_folder.with_verdicts(out, (rows[entry.subject] for entry in entries))
    return Batch(out, judged, len(waiting), found.notes)


@contextmanager
def _saving_tables(out: Path, rows: Mapping[str, ResultRow]) -> Iterator[None]:
    """Write results.csv after a stage, and the long tables too if the run ends in it."""
    try:
        yield
    except BaseException:
        with suppress(InputError):  # on a full disk, the first error is the one to show
            batch_folder.save_results(out, rows.values())
            batch_folder.save_long_tables(out, rows.values())
        raise
    batch_folder.save_results(out, rows.values())


def score_and_save(
    subjects: Sequence[SubjectInputs],
    out: Path,
    model: Path,
    settings: BatchFile,
    overwrite: bool,
    *,
    layer: int | None = None,
    **running: Any,
) -> Generator[ResultRow]:
    """Each subject's row as its folder is written. `running` is passed on to `run_each`."""
    outcomes = run_each(
        [partial(score_subject, inputs, model, settings, layer) for inputs in subjects],
        model_bytes=weights_bytes(model),
        further_visits=max((len(inputs.entry.further) for inputs in subjects), default=0),
        **running,
    )
    with closing(outcomes):
        for number, outcome in outcomes:
            yield _save_subject(out, subjects[number], settings, outcome, overwrite)


def _save_subject(
    out: Path,
    inputs: SubjectInputs,
    settings: BatchFile,
    outcome: Mapping[str, bytes] | WorkerError,
    overwrite: bool,
) -> ResultRow:
    if isinstance(outcome, WorkerError):
        code = "time_limit" if isinstance(outcome, TimedOut) else "crashed"
        outcome = failure(inputs, settings, code, f"{outcome} {outcome.cause}".strip())
    saved = ResultFile.model_validate_json(outcome[RESULT_FILE])
    row = ResultRow.of(saved, batch_folder.folder_for(inputs.entry.subject))
    with claimed(out / row.folder):
        ResultFolder(out / row.folder, overwrite).replace(outcome, row.status == "failed")
    return row


def time_limit_seconds(
    minutes: float | None, heatmap: Heatmap, entries: Sequence[PlannedPair]
) -> float:
    if minutes is None:
        minutes = OCCLUSION_TIME_LIMIT_MINUTES if heatmap == "occlusion" else TIME_LIMIT_MINUTES
        minutes += MINUTES_PER_FURTHER_VISIT * max(len(entry.further) for entry in entries)
    if not minutes > 0:
        raise InputError(f"The time limit must be more than 0 minutes, not {minutes:g}.")
    return 60 * minutes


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


def settings_for(
    plan: Plan,
    model: Path,
    heatmap: Heatmap,
    layer: int | None,
    norms: Norms,
    errors: RescanErrors | None,
) -> BatchFile:
    """The card is that of the one network whose scores fill the column `score`."""
    has_pairs = any(entry.followup for entry in plan.chosen)
    card = check_options(folder_for_scans(model, has_pairs), heatmap, layer)
    software, key = software_versions(), model_key(model)
    versions = software["mcigui"], preprocessed.VERSION, measured.VERSION, labeller_digest()
    return BatchFile(
        key=digest_of(versions, key, card.name, heatmap, layer),
        card=card.model_copy(update={"people": []}),
        heatmap=heatmap,
        software=software,
        subjects=[entry.subject for entry in plan.chosen],
        model_key=key,
        norms=norms,
        errors=errors,
        has_rates=True,
        left_out=left_out_of(plan),
        paths={entry.subject: batch_resume.paths_key(entry, plan.source) for entry in plan.chosen},
    )


def checked_entries(plan: Plan, out: Path) -> list[PlannedPair]:
    """Refuse a plan that would write among its inputs, or give two subjects one folder."""
    if not (entries := plan.chosen):
        raise InputError(f"Nobody is left to score.\n{plan}")
    names = Counter(person_key(entry.subject) for entry in entries)
    refuse_if_any([f"Subject {name} is listed {n} times." for name, n in names.items() if n > 1])
    real, source = out.resolve(), plan.source.resolve()
    ours = {real / batch_folder.folder_for(entry.subject) for entry in entries}
    scans = [visit.scan.resolve() for entry in entries for visit in entry.visits]
    table_names = batch_folder.RESULTS, batch_folder.LEFT_OVER, *batch_folder.LONG_TABLES
    tables = (real / name for name in table_names)
    if source in (real, *tables) or any(
        ours.intersection((scan, *scan.parents)) or real.is_relative_to(scan) for scan in scans
    ):
        raise InputError(
            f"{out}: the results would be written among the inputs; choose another folder."
        )
    return entries
