"""A batch's output folder. Each subject's result.json is the record, and the tables are derived."""

import re
import shutil
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, ClassVar

from pydantic import BaseModel

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.files import PathLike
from mcigui.core.options import Heatmap
from mcigui.core.output_names import BATCH_FILE, RATES_TABLE, REPORT, RESULT_FILE, VOLUMES_TABLE
from mcigui.core.outputs import KEPT, Content, OutputFolder, digest_of, locked
from mcigui.core.records import StoredRecord
from mcigui.datasets.identifiers import natural_order
from mcigui.datasets.plan import Plan
from mcigui.io.tables import encode_table, write_text_table
from mcigui.models.card import Card
from mcigui.morphometry.norms import Norms
from mcigui.morphometry.rescan_errors import RescanErrors
from mcigui.results import rate_rows, volume_rows
from mcigui.results.batch_rows import (
    ResultRow,
    Verdict,
    all_rate_rows,
    all_volume_rows,
    encode_rows,
)
from mcigui.results.result_file import ResultFile

RESULTS, VERDICTS = "results.csv", "verdicts.json"
LEFT_OVER, LEFT_OVER_HEADINGS = "left_over.csv", ("subject", "scan", "reason")
LONG_TABLES = (VOLUMES_TABLE, RATES_TABLE)
PREVIOUS = {name: f"previous.{name}" for name in (RESULTS, REPORT, *LONG_TABLES)}
VOLUME_FILES = (VOLUMES_TABLE, PREVIOUS[VOLUMES_TABLE])
RATE_FILES = (RATES_TABLE, PREVIOUS[RATES_TABLE])
FILES = (BATCH_FILE, RESULTS, REPORT, VERDICTS, LEFT_OVER, *LONG_TABLES, *PREVIOUS.values())
PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_+-]{0,79}", re.I)


class LeftOut(BaseModel):
    """A subject of the study who was not scored. An analysis counts them by group."""

    reason: str
    covariates: dict[str, float | str]


class BatchFile(StoredRecord):
    """batch.json. `key` is a digest of all that could change a score or a volume, but for the scans
    and their corrected labels."""

    DESCRIPTION: ClassVar[str] = "a batch's settings"

    key: str
    card: Card
    heatmap: Heatmap
    software: dict[str, str]
    subjects: list[str] = []
    model_key: str = ""
    paths: dict[str, str] = {}
    """For each subject, a hash of where their scans were."""
    norms: Norms | None = None
    """`None` in a batch of release 0.1.0, which has no volumes."""
    errors: RescanErrors | None = None
    """The lab's own rescans, if they set the intervals."""
    has_rates: bool = False
    """Beside a batch from before 0.4.0, a rates.csv is the user's."""
    left_out: dict[str, LeftOut] = {}

    def sets_intervals_of(self, row: ResultRow) -> bool:
        """Whether the row's intervals, if it has any, are by these settings' errors."""
        return row.errors in (None, self.errors.digest if self.errors else "")

    @property
    def norms_key(self) -> str:
        return digest_of(self.norms.encode()) if self.norms else ""


class VerdictsFile(StoredRecord):
    """verdicts.json. Each is under its subject's name and the digest of their scans."""

    DESCRIPTION: ClassVar[str] = "a batch's verdicts; mend it, or delete it to start afresh"

    verdicts: dict[str, Verdict]


def folder_for(subject: str) -> str:
    """A name that is safe on every system, and cannot be one of the batch's own files."""
    if PLAIN_NAME.fullmatch(subject):
        return subject
    plain = re.sub(r"[^A-Za-z0-9]+", "_", subject).strip("_")[:60] or "subject"
    return f"{plain}_{zlib.crc32(subject.encode(errors='replace')):08x}"


def batch_files(out: Path, overwrite: bool = False) -> OutputFolder:
    """The files at the top of a batch's folder."""
    unlisted: tuple[str, ...] = ()
    if earlier := earlier_settings(out):
        unknown = (() if earlier.norms else VOLUME_FILES) + (
            () if earlier.has_rates else RATE_FILES
        )
        unlisted = tuple(name for name in FILES if name not in unknown)
    elif (left_over := out / LEFT_OVER).is_file():  # from a dry run
        with suppress(OSError), left_over.open("rb") as file:
            if file.readline(100) == encode_table(LEFT_OVER_HEADINGS, []):
                unlisted = (LEFT_OVER,)
    return OutputFolder(out, "batch", overwrite, unlisted)


def check_folder(out: Path, settings: BatchFile, overwrite: bool) -> None:
    """Refuse a run that would replace someone's file, or the results of another model."""
    if not overwrite and (earlier := earlier_settings(out)):
        _refuse_another_model(out, settings, earlier)
    batch_files(out, overwrite).check(FILES)


def _refuse_another_model(out: Path, settings: BatchFile, earlier: BatchFile) -> None:
    BatchFile.read(out / BATCH_FILE)  # refuses a newer release's
    if earlier.model_key:
        same_model = earlier.model_key == settings.model_key
    else:  # release 0.1.0 kept only the card, and always the pair's
        same_model = earlier.card == settings.card or settings.card.is_single_scan_starter
    if same_model or settings.card.succeeds(earlier.card):
        return
    if any(row.status != "failed" for row in read_batch(out)[1]):
        raise WouldOverwrite(
            f"{out}: it holds a study that was scored by another model, '{earlier.card.name}', "
            f"which {KEPT}."
        )


def begin_run(out: Path, settings: BatchFile, plan: Plan, overwrite: bool) -> None:
    """Record the settings. Tables that would lose rows are kept, with their report."""
    with writing(out):
        folder, earlier = batch_files(out, overwrite), earlier_settings(out)
        files: dict[str, Content] = {
            BATCH_FILE: settings.encode(),
            LEFT_OVER: encode_table(LEFT_OVER_HEADINGS, plan.left_over()),
        }
        if earlier and _loses_rows(earlier, settings):
            found = [name for name in PREVIOUS if (out / name).is_file()]
            if RESULTS in found and (out / RESULTS).read_bytes().count(b"\n") > 1:
                folder.remove(PREVIOUS.values())
                files |= {PREVIOUS[name]: partial(_copy, out / name) for name in found}
        folder.write(files)
        folder.remove([REPORT, *LONG_TABLES])


def _loses_rows(earlier: BatchFile, settings: BatchFile) -> bool:
    is_alike = earlier.key == settings.key and earlier.norms == settings.norms
    is_alike = is_alike and earlier.errors == settings.errors
    return not is_alike or not {*earlier.subjects} <= {*settings.subjects}


def _copy(source: Path, file: BinaryIO) -> None:
    with source.open("rb") as content:
        shutil.copyfileobj(content, file)


def earlier_settings(out: Path) -> BatchFile | None:
    """`None` where there is no batch, or its settings are damaged."""
    return BatchFile.read_if_valid(out / BATCH_FILE)


def read_batch(out: PathLike) -> tuple[BatchFile, list[ResultRow]]:
    """Open a batch that has run, or is running.

    Parameters
    ----------
    out : path
        The batch's folder.

    Returns
    -------
    settings : BatchFile
        With the model's `card`.
    rows : list of ResultRow
        Of the subjects that were scored under those settings. `results_frame` makes a DataFrame.

    Raises
    ------
    InputError
        If the folder is no batch's, or is damaged or from a newer release.

    Examples
    --------
    >>> settings, rows = mcigui.read_batch("results/")
    """
    out = Path(out)
    settings = BatchFile.read(out / BATCH_FILE)
    rows, keys = [], (settings.key, settings.norms_key)
    for subject in settings.subjects:
        row = row_of(ResultFile.read_if_valid(out / folder_for(subject) / RESULT_FILE), subject)
        if row and (row.settings, row.norms) == keys and settings.sets_intervals_of(row):
            rows.append(row)
    if len({row.model for row in rows if row.score is not None}) > 1:
        # Release 0.1.0 put the single-scan starter's scores in the same column.
        rows = [r if r.model == settings.card.name else replace(r, score=None) for r in rows]
    return settings, with_verdicts(out, sorted(rows, key=_order))


def row_of(saved: ResultFile | None, subject: str) -> ResultRow | None:
    """`None` unless the result is a batch's, and of this subject."""
    if saved and saved.batch and saved.model and saved.subject == subject:
        return ResultRow.of(saved, folder_for(subject))
    return None


def save_results(out: Path, rows: Iterable[ResultRow], overwrite: bool = False) -> None:
    with writing(out):
        table = encode_rows(with_verdicts(out, sorted(rows, key=_order)))
        batch_files(out, overwrite).write({RESULTS: table})


def save_long_tables(out: Path, rows: Iterable[ResultRow], overwrite: bool = False) -> None:
    """volumes.csv and rates.csv."""
    with writing(out):
        tables = _long_tables(out, with_verdicts(out, sorted(rows, key=_order)))
        batch_files(out, overwrite).write(tables)


def _long_tables(out: Path, rows: Sequence[ResultRow]) -> dict[str, Content]:
    def volumes(file: BinaryIO) -> None:
        write_text_table(file, volume_rows.HEADINGS, all_volume_rows(out, rows))

    def rates(file: BinaryIO) -> None:
        write_text_table(file, rate_rows.HEADINGS, all_rate_rows(out, rows))

    return {VOLUMES_TABLE: volumes, RATES_TABLE: rates}


def save_verdicts(out: Path, verdicts: Mapping[str, Verdict], overwrite: bool) -> None:
    """The report is removed, as it is out of date."""
    with writing(out):
        settings, listed = read_batch(out)
        rows = {row.subject: row for row in listed}
        if unknown := verdicts.keys() - rows.keys():
            raise InputError(f"{out}: it has no result for {min(unknown)}.")
        given = {f"{name}/{rows[name].scans}": verdict for name, verdict in verdicts.items()}
        folder = batch_files(out, overwrite)
        # The long tables are written only if they change. A run writes them at its end.
        rejects = any("rejected" in (rows[name].verdict, verdicts[name]) for name in verdicts)
        ours = {VOLUMES_TABLE: bool(settings.norms), RATES_TABLE: settings.has_rates}
        renewed = [name for name in LONG_TABLES if rejects and ours[name] and (out / name).exists()]
        folder.write({VERDICTS: VerdictsFile(verdicts=_verdicts(out) | given).encode()})
        judged = with_verdicts(out, listed)
        folder.write({RESULTS: encode_rows(judged)})
        if renewed:
            tables = _long_tables(out, judged)
            folder.write({name: tables[name] for name in renewed})
        folder.remove([REPORT])


def carry_verdicts(out: Path, rows: Iterable[ResultRow], overwrite: bool) -> None:
    """Record each row's verdict for its scans, which have no result yet."""
    if carried := {f"{row.subject}/{row.scans}": row.verdict for row in rows}:
        with writing(out):
            verdicts = VerdictsFile(verdicts=_verdicts(out) | carried)
            batch_files(out, overwrite).write({VERDICTS: verdicts.encode()})


def with_verdicts(out: Path, rows: Iterable[ResultRow]) -> list[ResultRow]:
    given = _verdicts(out)
    return [replace(row, verdict=given.get(f"{row.subject}/{row.scans}", "")) for row in rows]


def _verdicts(out: Path) -> dict[str, Verdict]:
    return VerdictsFile.read(out / VERDICTS).verdicts if (out / VERDICTS).exists() else {}


def _order(row: ResultRow) -> list[tuple[int, str]]:
    return natural_order(row.subject)


def writing(out: Path) -> AbstractContextManager[None]:
    """Held briefly for each write at the top of the folder, since a review may go on in a run."""
    return locked(out / ".results.lock", wait_seconds=120)
