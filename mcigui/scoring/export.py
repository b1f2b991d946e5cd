"""Write a result's files, and read them again."""

import json
from collections.abc import Mapping
from os.path import realpath
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from mcigui.change.measured import MeasuredChange
from mcigui.errors import InputError
from mcigui.files import encode_json, make_folder, replace_set
from mcigui.findings import Finding
from mcigui.networks.card import Card
from mcigui.networks.heatmaps import RegionShare
from mcigui.options import VISITS
from mcigui.parallel import each
from mcigui.scans.nifti import encode_volume, write_volume
from mcigui.scans.read import PathLike, read_scan
from mcigui.scans.volume import Grid, Volume
from mcigui.scoring.result import FORMAT_VERSION, Result, VisitResult

SUMMARY, REPORT, CHANGE_MAP = "result.json", "report.html", "change.nii.gz"
REPORT_PDF = "report.pdf"
VOLUMES = {"mni": "mni.nii.gz", "heatmap": "gradcam.nii.gz", "aligned": "aligned.nii.gz"}
FILES = (
    SUMMARY,
    REPORT,
    REPORT_PDF,
    CHANGE_MAP,
    *(f"{visit}_{name}" for visit in VISITS for name in (*VOLUMES.values(), "qc.png")),
    *(f"{visit}_{name}_native.nii.gz" for visit in VISITS for name in ("gradcam", "change")),
)


def save_result(result: Result, out: PathLike) -> None:
    """Write into `out`, where result.json always describes the files beside it.

    An earlier result is replaced, except that a failure moves an earlier score to `previous/`.
    """
    make_folder(out := Path(out))
    if clashes := {realpath(out / name) for name in FILES} & set(map(realpath, result.sources)):
        name = Path(clashes.pop()).name
        raise InputError(f"{name} is an input, so choose another output folder.")
    write_result(out, result_files(result))


def result_files(result: Result, more: Mapping[str, object] = {}) -> dict[str, bytes]:
    """Each file's content. `more` is added to result.json."""
    from mcigui.report.subject import subject_page  # opening a result needs no templates

    files = {
        SUMMARY: encode_json({**result.summary(), **more}),
        REPORT: subject_page(result).encode(),
    }
    volumes = {CHANGE_MAP: result.change_map} if result.change_map else {}
    for visit, part in result.visits.items():
        files[f"{visit}_qc.png"] = part.picture_png
        volumes |= {
            f"{visit}_{n}": v for field, n in VOLUMES.items() if (v := getattr(part, field))
        }
    encoded = each(lambda volume: encode_volume(volume, standard_space=True), volumes.values())
    return files | dict(zip(volumes, encoded, strict=True))


def write_result(out: Path, files: Mapping[str, bytes]) -> None:
    scored = any(name.endswith(".gz") for name in files)

    if not (out / SUMMARY).exists():  # then no map or report here belongs to an earlier result
        replace_set(out, files, lambda: None)
        return

    def remove() -> None:
        for name in FILES:
            (out / name).unlink(missing_ok=True)

    replace_set(out, files, remove if scored else lambda: retire_result(out))


def retire_result(out: Path) -> None:
    """Clear the folder of a result that no longer holds. A score moves to `previous/`."""
    earlier = [out / name for name in FILES if (out / name).exists()]
    if keep := any(path.suffix == ".gz" for path in earlier):
        make_folder(out / "previous")
        for name in FILES:
            (out / "previous" / name).unlink(missing_ok=True)
    for path in earlier:
        path.replace(out / "previous" / path.name) if keep else path.unlink()


def save_native_maps(result: Result, out: PathLike) -> list[Path]:
    """Write each map on its scan's own grid, to overlay on the original in any viewer."""
    written = []
    for visit, part in result.visits.items():
        for name, volume in (("gradcam", part.heatmap), ("change", result.change_map)):
            if volume and part.scan_grid and part.to_scan:
                moved = Volume(volume.data, np.array(part.to_scan) @ volume.affine)
                written.append(Path(out) / f"{visit}_{name}_native.nii.gz")
                write_volume(written[-1], moved.resampled(part.scan_grid), standard_space=False)
    return written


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
            {v: _visit(folder, v, saved["visits"][v]) for v in VISITS if v in saved["visits"]},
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
        **{field: _volume(folder / f"{visit}_{name}") for field, name in VOLUMES.items()},
    )


def _volume(path: Path) -> Volume | None:
    return read_scan(path).volume if path.exists() else None
