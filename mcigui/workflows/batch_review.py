"""Review a batch, and export its table and its report."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.output_names import REPORT
from mcigui.core.outputs import RUN_LOCK, locked, save_file
from mcigui.results.batch_folder import (
    RESULTS,
    BatchFile,
    batch_files,
    read_batch,
    save_verdicts,
    writing,
)
from mcigui.results.batch_rows import Verdict, encode_rows


def review(
    out: PathLike, verdicts: Mapping[str, Verdict], *, report: bool = True, overwrite: bool = False
) -> None:
    """Record subjects of a batch as accepted or rejected. It may be done while the batch runs.

    Parameters
    ----------
    out : path
        The batch's folder.
    verdicts : mapping
        For each subject, "accepted", "rejected" or, to undo either, "". A rejected subject's rows
        in volumes.csv and rates.csv are emptied.
    report : bool
        Write the batch's report again. Otherwise it is removed, as out of date.
    overwrite : bool
        Replace a file of yours that is in the way.

    Raises
    ------
    InputError
        If the batch cannot be read, or has no result for one of the subjects.

    Examples
    --------
    >>> mcigui.review("results/", {"s01": "rejected"})
    """
    save_verdicts(Path(out), verdicts, overwrite)
    if report and not _is_running(Path(out)):
        save_study_report(out, overwrite=overwrite)


def export_results(out: PathLike, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a batch's table to another file.

    Parameters
    ----------
    out : path
        The batch's folder.
    path : path
        A workbook if it ends in .xlsx, TSV if in .tsv, and otherwise CSV.
    overwrite : bool
        Replace a file of yours that is in the way.

    Raises
    ------
    InputError
        If the batch cannot be read, or the file cannot be written.

    Examples
    --------
    >>> mcigui.export_results("results/", "results.xlsx")
    """
    settings, rows = read_batch(out)
    _export(Path(out), settings, Path(path), encode_rows(rows, Path(path).suffix), overwrite)


def save_study_report(
    out: PathLike, path: PathLike | None = None, *, overwrite: bool = False
) -> None:
    """Write a batch's report.

    Parameters
    ----------
    out : path
        The batch's folder.
    path : path, optional
        A PDF if it ends in .pdf, and otherwise HTML. By default it is the batch's own report.html.
    overwrite : bool
        Replace a file of yours that is in the way.

    Raises
    ------
    InputError
        If the batch cannot be read, or the file cannot be written.

    Examples
    --------
    >>> mcigui.save_study_report("results/", "study.pdf")
    """
    from mcigui.report.study import study_page  # matplotlib is slow to import

    out, path = Path(out), Path(path or Path(out, REPORT))
    settings, rows = read_batch(out)
    page = study_page(out, settings, rows, path.name)
    _export(out, settings, path, page, overwrite)


def _is_running(out: Path) -> bool:
    with suppress(InputError), locked(out / RUN_LOCK, wait_seconds=0):
        return False
    return True


def _export(out: Path, settings: BatchFile, path: Path, content: bytes, overwrite: bool) -> None:
    if path.name in (RESULTS, REPORT) and path.parent.resolve() == out.resolve():
        with writing(out):
            batch_files(out, overwrite).write({path.name: content})
    else:
        save_file(path, content, f"batch:{out.resolve()}:{settings.model_key}", overwrite)
