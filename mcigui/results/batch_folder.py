"""A batch's output folder. Each subject's result.json is the record, and results.csv is derived."""

import json
import re
import zlib
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.files import encode_json
from mcigui.core.options import Heatmap
from mcigui.core.outputs import KEPT, RUN_LOCK, OutputFolder, claimed, free_name, locked, save_file
from mcigui.datasets.manifest_headings import PAIR_HEADINGS
from mcigui.datasets.plan import Plan, natural_order
from mcigui.io.scans.read import PathLike
from mcigui.io.tables import encode_table
from mcigui.models.card import Card
from mcigui.results.batch_rows import ResultRow, Verdict, encode_rows
from mcigui.results.result_folder import read_summary

FORMAT_VERSION = 1
SETTINGS, RESULTS, REPORT, VERDICTS = "batch.json", "results.csv", "report.html", "verdicts.json"
LEFT_OVER, LEFT_OVER_HEADINGS = "left_over.csv", ("subject", "scan", "reason")
PREVIOUS = {RESULTS: "previous.results.csv", REPORT: "previous.report.html"}
FILES = (SETTINGS, RESULTS, REPORT, VERDICTS, LEFT_OVER, *PREVIOUS.values())
PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_+-]{0,79}", re.I)


class Settings(BaseModel):
    """`key` is a digest of all that could change a result, but for the scans."""

    format_version: int = FORMAT_VERSION
    key: str
    card: Card
    heatmap: Heatmap
    software: dict[str, str]
    subjects: list[str] = []
    model_key: str = ""
    paths: dict[str, str] = {}
    """For each subject, a hash of where their scans were."""
    salt: str = ""


def folder_for(subject: str) -> str:
    """A name that is safe on every system, and cannot be one of the batch's own files."""
    if PLAIN_NAME.fullmatch(subject):
        return subject
    plain = re.sub(r"[^A-Za-z0-9]+", "_", subject).strip("_")[:60] or "subject"
    return f"{plain}_{zlib.crc32(subject.encode(errors='replace')):08x}"


def batch_files(out: Path, overwrite: bool = False) -> OutputFolder:
    """The files at the top of a batch's folder."""
    unlisted: tuple[str, ...] = ()
    if earlier_settings(out):
        unlisted = FILES
    elif (left_over := out / LEFT_OVER).is_file():  # from a dry run
        with suppress(OSError), left_over.open("rb") as file:
            if file.readline(100) == encode_table(LEFT_OVER_HEADINGS, []):
                unlisted = (LEFT_OVER,)
    return OutputFolder(out, "batch", overwrite, unlisted)


def check_folder(out: Path, settings: Settings, overwrite: bool) -> None:
    """Refuse a run that would replace someone's file, or the results of another model."""
    batch_files(out, overwrite).check(FILES)
    earlier = earlier_settings(out)
    if overwrite or not earlier:
        return
    if earlier.format_version > FORMAT_VERSION:
        raise InputError(f"{out}: it was written by a newer mcigui.")
    if earlier.model_key:
        same_model = earlier.model_key == settings.model_key
    else:  # release 0.1.0 kept only the card, and always the pair's
        same_model = earlier.card == settings.card or settings.card.is_single_scan_starter
    if not same_model and any(row.status != "failed" for row in read_batch(out)[1]):
        raise WouldOverwrite(
            f"{out}: it holds a study that was scored by another model, '{earlier.card.name}', "
            f"which {KEPT}."
        )


def begin_run(out: Path, settings: Settings, plan: Plan, overwrite: bool) -> None:
    """Record the settings. A table that would lose rows is kept, with its report."""
    with _writing(out):
        folder, earlier = batch_files(out, overwrite), earlier_settings(out)
        files = {
            SETTINGS: settings.model_dump_json(indent=2).encode(),
            LEFT_OVER: encode_table(LEFT_OVER_HEADINGS, plan.left_over()),
        }
        if earlier and (earlier.key != settings.key or {*earlier.subjects} - {*settings.subjects}):
            found = {name: (out / name).read_bytes() for name in PREVIOUS if (out / name).is_file()}
            if found.get(RESULTS, b"").count(b"\n") > 1:
                folder.remove(PREVIOUS.values())
                files |= {PREVIOUS[name]: content for name, content in found.items()}
        folder.write(files)
        folder.remove([REPORT])


def save_manifest(plan: Plan, out: PathLike, *, overwrite: bool = False) -> Path:
    """Write the plan as a manifest to correct and run. An earlier one may hold edits, and stays."""
    if (out := Path(out)).resolve() == plan.source.resolve():
        raise InputError(f"{out}: that is the folder of scans; choose another to write to.")
    rows = [
        (e.subject, str(e.baseline or ""), str(e.followup or ""), e.months) for e in plan.entries
    ]
    with claimed(out), _writing(out):
        path = free_name(out, "manifest{}.csv")
        batch_files(out, overwrite).write(
            {
                path.name: encode_table(PAIR_HEADINGS, rows),
                LEFT_OVER: encode_table(LEFT_OVER_HEADINGS, plan.left_over()),
            }
        )
    return path


def earlier_settings(out: Path) -> Settings | None:
    """`None` where there is no batch, or its settings are damaged."""
    with suppress(OSError, ValidationError):
        if (path := out / SETTINGS).is_file():
            return Settings.model_validate_json(path.read_bytes())
    return None


def read_batch(out: PathLike) -> tuple[Settings, list[ResultRow]]:
    """A batch's settings, and the rows of those of its subjects that were scored under them."""
    if not (settings := earlier_settings(out := Path(out))):
        raise InputError(f"{out}: it is not a batch's folder, or its {SETTINGS} is damaged.")
    if settings.format_version > FORMAT_VERSION:
        raise InputError(f"{out}: it was written by a newer mcigui.")
    rows = []
    for subject in settings.subjects:
        row = row_of(read_summary(out / folder_for(subject)), subject, folder_for(subject))
        if row and row.settings == settings.key:
            rows.append(row)
    if len({row.model for row in rows if row.score is not None}) > 1:
        # Release 0.1.0 put the single-scan starter's scores in the same column.
        rows = [r if r.model == settings.card.name else replace(r, score=None) for r in rows]
    return settings, with_verdicts(out, sorted(rows, key=_order))


def row_of(summary: Mapping[str, Any] | None, subject: str, folder: str) -> ResultRow | None:
    """`None` unless the content of this result.json is a batch's, whole, and of this subject."""
    with suppress(ValueError, KeyError, TypeError):
        if summary and summary["subject"] == subject:
            return ResultRow.of(summary, folder)
    return None


def save_results(out: Path, rows: Iterable[ResultRow], overwrite: bool = False) -> None:
    with _writing(out):
        table = encode_rows(with_verdicts(out, sorted(rows, key=_order)))
        batch_files(out, overwrite).write({RESULTS: table})


def review(
    out: PathLike, verdicts: Mapping[str, Verdict], *, report: bool = True, overwrite: bool = False
) -> None:
    """Record subjects as accepted, rejected or, with "", neither. It may be done during a run.

    The study's report is written again or, without `report`, removed as out of date.
    """
    out = Path(out)
    with _writing(out):
        rows = {row.subject: row for row in read_batch(out)[1]}
        if unknown := verdicts.keys() - rows.keys():
            raise InputError(f"{out}: it has no result for {min(unknown)}.")
        given = {f"{name}/{rows[name].scans}": verdict for name, verdict in verdicts.items()}
        saved = {"format_version": FORMAT_VERSION, "verdicts": _verdicts(out) | given}
        folder = batch_files(out, overwrite)
        folder.write({VERDICTS: encode_json(saved)})
        folder.write({RESULTS: encode_rows(with_verdicts(out, rows.values()))})
        folder.remove([REPORT])
    if report and not _is_running(out):
        save_study_report(out, overwrite=overwrite)


def _is_running(out: Path) -> bool:
    with suppress(InputError), locked(out / RUN_LOCK, wait_seconds=0):
        return False
    return True


def export_results(out: PathLike, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a batch's table to another file: CSV, or a workbook if the name ends in .xlsx."""
    settings, rows = read_batch(out)
    _export(Path(out), settings, Path(path), encode_rows(rows, Path(path).suffix), overwrite)


def save_study_report(
    out: PathLike, path: PathLike | None = None, *, overwrite: bool = False
) -> None:
    """Write a batch's report.html again, or write it to `path` as HTML or PDF."""
    from mcigui.report.study import study_page  # matplotlib is slow to import

    out, path = Path(out), Path(path or Path(out, REPORT))
    settings, rows = read_batch(out)
    page = study_page(out, settings.card, settings.heatmap, settings.software, rows, path.name)
    _export(out, settings, path, page, overwrite)


def _export(out: Path, settings: Settings, path: Path, content: bytes, overwrite: bool) -> None:
    if path.name in (RESULTS, REPORT) and path.parent.resolve() == out.resolve():
        with _writing(out):
            batch_files(out, overwrite).write({path.name: content})
    else:
        save_file(path, content, f"batch:{out.resolve()}:{settings.model_key}", overwrite)


def with_verdicts(out: Path, rows: Iterable[ResultRow]) -> list[ResultRow]:
    given = _verdicts(out)
    return [replace(row, verdict=given.get(f"{row.subject}/{row.scans}", "")) for row in rows]


def _verdicts(out: Path) -> dict[str, Verdict]:
    if not (path := out / VERDICTS).exists():
        return {}
    try:
        saved = json.loads(path.read_bytes())["verdicts"]
        return TypeAdapter(dict[str, Verdict]).validate_python(saved)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: it is damaged; mend it, or delete it to start afresh."
        ) from error


def _order(row: ResultRow) -> list[tuple[int, str]]:
    return natural_order(row.subject)


def _writing(out: Path) -> AbstractContextManager[None]:
    """Held briefly for each write at the top of the folder, since a review may go on in a run."""
    return locked(out / ".results.lock", wait_seconds=120)
