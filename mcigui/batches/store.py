"""A batch's output folder. Each subject's result.json is the record, and results.csv is derived."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from mcigui.batches.plan import natural_order
from mcigui.batches.rows import Row, Verdict, write_rows
from mcigui.errors import InputError
from mcigui.files import make_folder, write_atomically, write_json
from mcigui.networks.card import Card
from mcigui.options import Heatmap
from mcigui.scans.read import PathLike
from mcigui.scoring.export import SUMMARY

FORMAT_VERSION = 1
SETTINGS, RESULTS, REPORT, VERDICTS = "batch.json", "results.csv", "report.html", "verdicts.json"
PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_+-]{0,79}", re.I)


class Settings(BaseModel):
    """`key` is a digest of all that could change a result, but for the scans."""

    format_version: int = FORMAT_VERSION
    key: str
    card: Card
    heatmap: Heatmap
    software: dict[str, str]
    subjects: list[str] = []


def folder_for(subject: str) -> str:
    """A name that is safe on every system, and cannot be one of the batch's own files."""
    if PLAIN_NAME.fullmatch(subject):
        return subject
    plain = re.sub(r"[^A-Za-z0-9]+", "_", subject).strip("_")[:60] or "subject"
    return f"{plain}_{zlib.crc32(subject.encode(errors='replace')):08x}"


@contextmanager
def claimed(out: Path, settings: Settings) -> Iterator[None]:
    """Hold the folder for one run. The system frees the lock however the run ends."""
    make_folder(out)
    if not (out / SETTINGS).exists() and (
        own := [n for n in (RESULTS, REPORT) if (out / n).exists()]
    ):
        raise InputError(f"{out}: it holds a {own[0]} that is no batch's; choose another folder.")
    with _locked(out / ".run.lock", 0.5):
        for pattern in (".*.partial", "*/.*.partial"):
            for partial in out.glob(pattern):
                partial.unlink(missing_ok=True)
        with suppress(InputError, OSError):  # there may be no earlier run
            earlier = _settings(out)
            if earlier.key != settings.key or set(earlier.subjects) - set(settings.subjects):
                _set_aside(out / RESULTS, out / REPORT)
        write_atomically(out / SETTINGS, settings.model_dump_json(indent=2).encode())
        yield


def _set_aside(table: Path, report: Path) -> None:
    """Keep a table with rows in it, and its report, under names that no subject's folder has."""
    if table.read_bytes().count(b"\n") > 1:
        for path in (table, report):
            path.replace(path.with_name(f"previous.{path.name}"))


def _settings(out: Path) -> Settings:
    try:
        settings = Settings.model_validate_json((out / SETTINGS).read_bytes())
    except (OSError, ValidationError) as error:
        raise InputError(
            f"{out}: it is not a batch's folder, or its {SETTINGS} is damaged."
        ) from error
    if settings.format_version > FORMAT_VERSION:
        raise InputError(f"{out}: it was written by a newer mcigui.")
    return settings


def read_batch(out: PathLike) -> tuple[Settings, list[Row]]:
    """A batch's settings, and the rows of those of its subjects that were scored under them."""
    settings, rows = _settings(out := Path(out)), []
    for subject in settings.subjects:
        with suppress(OSError, ValueError, KeyError, TypeError):  # it will be computed again
            saved = json.loads((out / folder_for(subject) / SUMMARY).read_bytes())
            if (saved["subject"], saved["batch"]["settings"]) == (subject, settings.key):
                rows.append(Row.of(saved, folder_for(subject)))
    return settings, with_verdicts(out, sorted(rows, key=_order))


def save_results(out: Path, rows: Iterable[Row]) -> None:
    with _locked(out / ".results.lock"):
        write_rows(out / RESULTS, with_verdicts(out, sorted(rows, key=_order)))


def review(out: PathLike, verdicts: Mapping[str, Verdict], *, report: bool = True) -> None:
    """Record subjects as accepted, rejected or, with "", neither. It may be done during a run.

    The study's report is written again or, without `report`, removed as out of date.
    """
    out = Path(out)
    with _locked(out / ".results.lock"):
        rows = {row.subject: row for row in read_batch(out)[1]}
        if unknown := verdicts.keys() - rows.keys():
            raise InputError(f"{out}: it has no result for {min(unknown)}.")
        given = {f"{subject}/{rows[subject].scans}": own for subject, own in verdicts.items()}
        write_json(
            out / VERDICTS, {"format_version": FORMAT_VERSION, "verdicts": _verdicts(out) | given}
        )
        write_rows(out / RESULTS, with_verdicts(out, rows.values()))
        (out / REPORT).unlink(missing_ok=True)
    if report and not _is_running(out):
        from mcigui.report.study import save_study_report  # matplotlib is slow to import

        save_study_report(out)


def _is_running(out: Path) -> bool:
    with suppress(InputError), _locked(out / ".run.lock", 0):
        return False
    return True


def export_results(out: PathLike, path: PathLike) -> None:
    """Write a batch's table to another file: CSV, or a workbook if the name ends in .xlsx."""
    write_rows(Path(path), read_batch(out)[1])


def with_verdicts(out: Path, rows: Iterable[Row]) -> list[Row]:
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


def _order(row: Row) -> list[tuple[int, str]]:
    return natural_order(row.subject)


@contextmanager
def _locked(path: Path, seconds: float = 120) -> Iterator[None]:
    lock = FileLock(path, seconds)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{path.parent}: another run is writing to it.") from None
    except OSError as error:
        raise InputError(f"{path.parent} cannot be written to: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()
