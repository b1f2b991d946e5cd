"""Let a lab check the measurement of change on its own rescans, or on its own study."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.options import DEFAULT_RESCAN_DAYS, MAX_RESCAN_DAYS
from mcigui.core.output_names import BATCH_FILE, RESULT_FILE
from mcigui.core.outputs import OutputFolder, claimed, private_digest
from mcigui.core.progress import Control, Progress, silent, span
from mcigui.datasets.dataset import Dataset
from mcigui.datasets.plan import Plan
from mcigui.io.tables import TableSource
from mcigui.morphometry.course import Course
from mcigui.morphometry.measured import REGIONS
from mcigui.morphometry.rescan_errors import RescanErrors
from mcigui.report.reliability import reliability_page
from mcigui.results.batch_folder import read_batch
from mcigui.results.reliability import ERRORS_FILE, FILES, PAGE, Reliability
from mcigui.results.result_file import ResultFile
from mcigui.stats.rescans import RegionError, Rescan, RescanRule, region_error, rescans_of
from mcigui.stats.visit_order import OrderedPair, order_accuracies, ordered_pairs
from mcigui.workflows.batch import batch

BATCH_FOLDER, OWNER = "batch", "check of reliability"
UNKNOWN_TIMES = "with visits at unknown times (say that they are rescans, or give their months)"


def check_reliability(
    source: TableSource | Dataset | Plan,
    out: PathLike,
    *,
    within_days: float | None = None,
    rescans: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    control: Control | None = None,
) -> Reliability:
    """Find the scan-rescan error on your own scans, and how often change tells visits' order.

    Failed and rejected subjects stay out.

    Parameters
    ----------
    source : path, DataFrame, Dataset or Plan
        A batch's folder, or anything that `batch` takes. That is then run, or resumed, in the
        folder batch under `out`.
    out : path
        A folder for reliability.html, reliability.csv, visit_order.csv and, with enough rescans,
        errors.json for the `errors` option of `score` and `batch`.
    within_days : float, optional
        Visits at most this far apart are rescans. It is 42 by default, and at most 180.
    rescans : bool
        Take visits at unknown times, such as a test and a retest, for rescans too.
    scheduler, workers, control : optional
        As for `batch`, if one is run.
    overwrite : bool
        Replace another batch's check in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    Reliability

    Raises
    ------
    InputError
        If nobody has two visits to compare, another release ran the batch, or the source, an
        option or the output folder cannot be used.

    Examples
    --------
    >>> print(mcigui.check_reliability("test_retest/", "check/", rescans=True))
    """
    if within_days is None:
        within_days = DEFAULT_RESCAN_DAYS
    if not 0 <= within_days <= MAX_RESCAN_DAYS:
        raise InputError(
            f"Rescans must be from 0 to {MAX_RESCAN_DAYS} days apart, not {within_days:g}: in a "
            "longer time the brain really changes."
        )
    out = Path(os.path.abspath(out))
    given = _as_batch_folder(source)
    folder = given or out / BATCH_FOLDER
    # A check of its own batch has no path in its name, so that its folder can be moved.
    which = BATCH_FOLDER if folder == out / BATCH_FOLDER else private_digest(str(folder.resolve()))
    files = OutputFolder(out, f"{OWNER}:{which}", overwrite)
    with claimed(out):
        files.check(FILES)
        if not given:
            batch(
                source,
                folder,
                scheduler=scheduler,
                workers=workers,
                overwrite=overwrite,
                progress=span(progress, 0, 0.9),
                control=control,
            )
            progress = span(progress, 0.9, 1)
        left_out = Counter[str]()
        courses = _courses(folder, left_out, progress)
        found = summarise(courses, RescanRule(within_days, rescans), left_out)
        _save(found, files)
    progress("Done", 1)
    return found


def summarise(
    courses: Iterable[tuple[Course, bool]], rule: RescanRule, left_out: Counter[str]
) -> Reliability:
    """From each person's course, and whether it is simulated. One is in memory at a time."""
    rescans: dict[str, list[Rescan]] = defaultdict(list, {region: [] for region in REGIONS})
    ordered: list[OrderedPair] = []
    count = Counter[str]()
    for person, (course, is_simulated) in enumerate(courses):
        pairs = rule.pairs(course, range(len(course.visits)))
        apart = list(ordered_pairs(course, person, rule))
        if not pairs and not apart:
            left_out[UNKNOWN_TIMES] += 1
            continue
        ordered += apart
        for region in dict.fromkeys(name for visit in course.visits for name in visit.levels):
            rescans[region] += rescans_of(course, region, person, rule)
        has_unknown_time = any(visit.months is None for visit in course.visits)
        count.update(people=1, rescans=len(pairs), simulated=is_simulated, undated=has_unknown_time)
    if not count["people"]:
        reasons = "".join(f" Left out, {reason}: {n}." for reason, n in left_out.items())
        raise InputError(f"Nobody has two visits to compare.{reasons}")

    errors = []
    if count["rescans"]:
        errors = [region_error(name, found, count["rescans"]) for name, found in rescans.items()]
    notes = []
    if count["undated"]:
        fate = "taken for rescans" if rule.includes_unknown else "not used"
        notes.append(f"Visits at unknown times were {fate}, in {count['undated']} of the people.")
    if count["simulated"]:
        notes.append(f"The scans of {count['simulated']} of the people are simulated.")
    return Reliability(
        rescans=errors,
        order=list(order_accuracies(ordered)),
        errors=_factors(errors, count["simulated"] > 0),
        people=count["people"],
        within_days=rule.within_days,
        left_out=dict(left_out),
        notes=notes,
    )


def _factors(errors: list[RegionError], has_simulated: bool) -> RescanErrors | None:
    factors = {error.region: error.factor for error in errors if error.factor is not None}
    if not factors:
        return None
    fullest = max(errors, key=lambda error: error.pairs)
    description = (
        f"The intervals are set by a lab's own {fullest.pairs} rescans of {fullest.people} people"
        f"{', some or all of them simulated' if has_simulated else ''}."
    )
    return RescanErrors(description=description, factors=factors, people=fullest.people)


def _as_batch_folder(source: object) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    folder = Path(os.path.abspath(source))
    return folder if os.path.isfile(folder / BATCH_FILE) else None


def _courses(
    folder: Path, left_out: Counter[str], progress: Progress
) -> Iterator[tuple[Course, bool]]:
    """The subjects who have none are counted in `left_out`."""
    settings, rows = read_batch(folder)
    another_release = InputError(
        f"{folder}: another release of mcigui measured it, whose errors differ from this one's. "
        "Run `mcigui batch` on its scans again."
    )
    if settings.software.get("mcigui") != version("mcigui"):
        raise another_release
    if missing := len(settings.subjects) - len(rows):
        left_out["without a result (run the batch again to finish it)"] = missing
    for number, row in enumerate(rows):
        progress("Reading the results", number / len(rows))
        if row.status == "failed":
            left_out["failed their checks"] += 1
        elif row.verdict == "rejected":
            left_out["rejected in review"] += 1
        elif not any(visit.name == "followup" for visit in row.quality):
            left_out["with one usable visit"] += 1
        elif (saved := ResultFile.read(folder / row.folder / RESULT_FILE)).course is None:
            raise another_release
        else:
            yield saved.course, saved.simulated


def _save(found: Reliability, files: OutputFolder) -> None:
    """An earlier check's errors.json goes if this one has none, so that it is not taken for new."""
    contents = {PAGE: reliability_page(found), **found.tables()}
    if found.errors:
        contents[ERRORS_FILE] = found.errors.encode()
    files.write(contents)
    if not found.errors and files.owner_of(ERRORS_FILE).startswith(OWNER):
        files.hand_over(ERRORS_FILE, files.owner)
        files.remove([ERRORS_FILE])
