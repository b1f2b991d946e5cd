"""Write a result's files."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mcigui.core.errors import WouldOverwrite
from mcigui.core.files import PathLike
from mcigui.core.options import TIMEPOINTS
from mcigui.core.output_names import (
    ALL_RESULT_FILES,
    CHANGE_MAP,
    DETAIL,
    LABELS_FILES,
    RATES_TABLE,
    REPORT,
    REPORT_PDF,
    RESULT_FILE,
    VOLUMES,
    VOLUMES_TABLE,
)
from mcigui.core.outputs import claimed, save_file
from mcigui.image.volume import Volume
from mcigui.io.scans.nifti import encode_volume
from mcigui.io.tables import encode_table
from mcigui.results import rate_rows, volume_rows
from mcigui.results.colour_tables import colour_tables
from mcigui.results.result import Result
from mcigui.results.result_file import BatchStamp
from mcigui.results.result_folder import ResultFolder
from mcigui.runtime.parallel import each


def save_result(result: Result, out: PathLike, *, overwrite: bool = False) -> None:
    """Save a result, with its maps, labels, volumes and report.

    Parameters
    ----------
    result : Result
    out : path
        A folder. An earlier result of the same subject and model there is replaced. It moves to
        previous/ if one of its scans was another, or if the new result failed. Labels that you
        have corrected there are kept.
    overwrite : bool
        Replace another subject's or model's result, or a file of yours that is in the way.

    Raises
    ------
    WouldOverwrite
        If something else is in the way.

    Examples
    --------
    >>> mcigui.save_result(mcigui.score("bl.nii.gz", "m12.nii.gz"), "s01")
    """
    with saving_to(out, overwrite=overwrite) as save:
        save(result)


@contextmanager
def saving_to(
    out: PathLike | None, *, pdf: bool = False, native: bool = False, overwrite: bool = False
) -> Iterator[Callable[[Result], None]]:
    """Hold the folder, if there is one, while a result is computed. Yields what saves it."""
    if out is None:
        yield lambda result: None
        return
    with claimed(folder := Path(out)):
        yield lambda result: write_result(
            ResultFolder(folder, overwrite), result, optional_files(result, pdf, native)
        )


def write_result(folder: ResultFolder, result: Result, extra: Mapping[str, bytes] = {}) -> None:
    """Write the usual files and any `extra` ones into a folder whose lock is held."""
    if folder.saved and folder.is_unchanged(result):  # so its other files still hold
        folder.update(result_files(result, folder.saved.batch) | dict(extra))
        return
    files, failed = result_files(result) | dict(extra), result.status == "failed"
    try:
        folder.check(result)
        is_replaced = folder.holds(result) or folder.files.overwrite
        keep_earlier = failed or folder.is_renamed(result) or not is_replaced
        folder.replace(files, keep_earlier)
    except WouldOverwrite as error:
        if failed:  # its reasons will be in no file
            raise WouldOverwrite("\n".join([*result.reasons, str(error)])) from None
        raise


def text_files(result: Result, batch: BatchStamp | None = None) -> dict[str, bytes]:
    """The content of the files that show age, sex, centiles or intervals."""
    from mcigui.report.subject import subject_page  # matplotlib is slow to import

    stored = result.stored(batch)
    files = {RESULT_FILE: stored.encode(), REPORT: subject_page(result, REPORT)}
    if stored.has_volumes:
        files[VOLUMES_TABLE] = encode_table(volume_rows.HEADINGS, stored.volume_rows())
    if stored.course:
        files[RATES_TABLE] = encode_table(rate_rows.HEADINGS, stored.rate_rows())
    return files


def result_files(result: Result, batch: BatchStamp | None = None) -> dict[str, bytes]:
    """Each file's content."""
    files = text_files(result, batch)
    volumes = {CHANGE_MAP: result.change_map} if result.change_map else {}
    for visit, part in result.visits.items():
        if part.picture_png or not part.left_out:
            files[f"{visit}_qc.png"] = part.picture_png
        if part.labels:
            labels = encode_volume(part.labels, standard_space=False, is_labels=True)
            files |= {LABELS_FILES[visit]: labels, **colour_tables()}
        if part.detail:
            files[f"{visit}_{DETAIL}"] = encode_volume(part.detail, standard_space=False)
        volumes |= {
            f"{visit}_{n}": v for field, n in VOLUMES.items() if (v := getattr(part, field))
        }
    encoded = each(lambda volume: encode_volume(volume, standard_space=True), volumes.values())
    return files | dict(zip(volumes, encoded, strict=True))


def optional_files(result: Result, pdf: bool, native: bool) -> dict[str, bytes]:
    """The report as PDF, and each map on its scan's own grid."""
    from mcigui.report.subject import subject_page

    files = {REPORT_PDF: subject_page(result, REPORT_PDF)} if pdf else {}
    for visit, part in result.visits.items() if native else ():
        for name, volume in (("gradcam", part.heatmap), ("change", result.change_map)):
            if visit in TIMEPOINTS and volume and part.scan_grid and part.to_scan:
                moved = Volume(volume.data, np.array(part.to_scan) @ volume.affine)
                files[f"{visit}_{name}_native.nii.gz"] = encode_volume(
                    moved.resampled(part.scan_grid), standard_space=False
                )
    return files


def save_native_maps(result: Result, out: PathLike, *, overwrite: bool = False) -> list[Path]:
    """Write each map on its scan's own grid, to overlay on the original in any viewer.

    Parameters
    ----------
    result : Result
    out : path
        A folder.
    overwrite : bool
        Replace another result's maps, or a file of yours that is in the way.

    Returns
    -------
    list of Path
        The files.

    Raises
    ------
    WouldOverwrite
        If something else is in the way.

    Examples
    --------
    >>> mcigui.save_native_maps(mcigui.load_result("s01"), "s01")
    """
    files = optional_files(result, pdf=False, native=True)
    for name, content in files.items():
        _export(result, Path(out, name), content, overwrite)
    return [Path(out, name) for name in files]


def save_report(result: Result, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a result's report.

    Parameters
    ----------
    result : Result
    path : path
        A PDF if it ends in .pdf, and otherwise one self-contained HTML file.
    overwrite : bool
        Replace another result's report, or a file of yours.

    Raises
    ------
    WouldOverwrite
        If something else is in the way.

    Examples
    --------
    >>> mcigui.save_report(mcigui.load_result("s01"), "s01.pdf")
    """
    from mcigui.report.subject import subject_page

    _export(result, Path(path), subject_page(result, Path(path).name), overwrite)


def _export(result: Result, path: Path, content: bytes, overwrite: bool) -> None:
    """In the result's own folder it joins the result's files, so that it goes when they do."""
    if path.name in ALL_RESULT_FILES and (folder := ResultFolder(path.parent, overwrite)).holds(
        result
    ):
        with claimed(path.parent):
            folder.files.write({path.name: content})
    else:
        save_file(path, content, f"result:{result.key}", overwrite)
