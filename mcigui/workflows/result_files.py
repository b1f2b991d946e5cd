"""Write a result's files, and read them again."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.files import encode_json
from mcigui.core.findings import Finding
from mcigui.core.options import TIMEPOINTS
from mcigui.core.outputs import claimed, save_file
from mcigui.image.volume import Grid, Volume
from mcigui.io.scans.nifti import encode_volume
from mcigui.io.scans.read import PathLike, read_scan
from mcigui.models.card import Card
from mcigui.models.networks.heatmaps import RegionShare
from mcigui.morphometry.measured import MeasuredChange
from mcigui.results.result import FORMAT_VERSION, Result, VisitResult, single_scan_score_in
from mcigui.results.result_folder import (
    CHANGE_MAP,
    FILES,
    REPORT,
    REPORT_PDF,
    SUMMARY,
    VOLUMES,
    ResultFolder,
)
from mcigui.runtime.parallel import each


def save_result(result: Result, out: PathLike, *, overwrite: bool = False) -> None:
    """Write into `out`, where result.json always describes the files beside it.

    An earlier result of the same subject and model is replaced, except that a failure moves it to
    `previous/`. Anything else in the way raises `WouldOverwrite`, unless `overwrite` is set.
    """
    with claimed(Path(out)):
        write_result(ResultFolder(Path(out), overwrite), result)


def write_result(folder: ResultFolder, result: Result, extra: Mapping[str, bytes] = {}) -> None:
    """Write the usual files and any `extra` ones into a folder whose lock is held."""
    files, failed = result_files(result) | dict(extra), result.status == "failed"
    try:
        folder.check(result, list(files))
    except WouldOverwrite as error:
        if failed:  # its reasons will be in no file
            raise WouldOverwrite("\n".join([*result.reasons, str(error)])) from None
        raise
    folder.replace(files, failed)


def result_files(result: Result, more: Mapping[str, object] = {}) -> dict[str, bytes]:
    """Each file's content. `more` is added to result.json."""
    from mcigui.report.subject import subject_page  # opening a result needs no templates

    files = {
        SUMMARY: encode_json({**result.summary(), **more}),
        REPORT: subject_page(result, REPORT),
    }
    volumes = {CHANGE_MAP: result.change_map} if result.change_map else {}
    for visit, part in result.visits.items():
        files[f"{visit}_qc.png"] = part.picture_png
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
            if volume and part.scan_grid and part.to_scan:
                moved = Volume(volume.data, np.array(part.to_scan) @ volume.affine)
                files[f"{visit}_{name}_native.nii.gz"] = encode_volume(
                    moved.resampled(part.scan_grid), standard_space=False
                )
    return files


def save_native_maps(result: Result, out: PathLike, *, overwrite: bool = False) -> list[Path]:
    """Write each map on its scan's own grid, to overlay on the original in any viewer."""
    files = optional_files(result, pdf=False, native=True)
    for name, content in files.items():
        _export(result, Path(out, name), content, overwrite)
    return [Path(out, name) for name in files]


def save_report(result: Result, path: PathLike, *, overwrite: bool = False) -> None:
    """Write the report as one HTML file, or as a PDF if the name ends in .pdf."""
    from mcigui.report.subject import subject_page

    _export(result, Path(path), subject_page(result, Path(path).name), overwrite)


def _export(result: Result, path: Path, content: bytes, overwrite: bool) -> None:
    """In the result's own folder it joins the result's files, so that it goes when they do."""
    if path.name in FILES and (folder := ResultFolder(path.parent, overwrite)).holds(result):
        with claimed(path.parent):
            folder.files.write({path.name: content})
    else:
        save_file(path, content, f"result:{result.key}", overwrite)


def load_result(folder: PathLike) -> Result:
    """Open what `save_result` wrote, from its folder or its result.json."""
    folder = Path(folder).parent if Path(folder).is_file() else Path(folder)
    try:
        saved = json.loads((folder / SUMMARY).read_bytes())
        if saved["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder}: its result was saved by a newer mcigui.")
        return Result(
            saved["subject"],
            Card.model_validate(saved["model"]),
            TypeAdapter(tuple[Finding, ...]).validate_python(saved["findings"]),
            {v: _visit(folder, v, saved["visits"][v]) for v in TIMEPOINTS if v in saved["visits"]},
            single_scan_score=single_scan_score_in(saved),
            model_key=saved.get("model_key", ""),
            spread=saved["score_spread"],
            heatmap=saved["heatmap_method"],
            layer=saved["heatmap_layer"],
            change=saved["change"] and MeasuredChange.model_validate(saved["change"]),
            change_map=_volume(folder / CHANGE_MAP),
            **{
                name: saved[name]
                for name in [
                    "score",
                    "interval_months",
                    "likeness",
                    "device",
                    "simulated",
                    "in_training",
                    "software",
                ]
            },
        )
    except OSError as error:
        raise InputError(f"{error.filename}: it cannot be read ({error.strerror}).") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / SUMMARY}: it is damaged, or is not a result.") from error


def _visit(folder: Path, visit: str, saved: dict[str, Any]) -> VisitResult:
    grid = saved["scan_grid"]
    return VisitResult(
        saved["scan"],
        (folder / f"{visit}_qc.png").read_bytes(),
        {name: value for name, value in saved.items() if isinstance(value, float)},
        regions=TypeAdapter(tuple[RegionShare, ...]).validate_python(saved["regions"]),
        scan_grid=grid and Grid(tuple(grid["shape"]), np.array(grid["affine"])),
        to_scan=saved["mni_to_scan"],
        fingerprint=saved.get("fingerprint", ""),
        **{field: _volume(folder / f"{visit}_{name}") for field, name in VOLUMES.items()},
    )


def _volume(path: Path) -> Volume | None:
    return read_scan(path).volume if path.exists() else None
