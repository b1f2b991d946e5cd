"""Open a saved result."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.findings import Finding
from mcigui.core.output_names import CHANGE_MAP, DETAIL, LABELS_FILES, RESULT_FILE, VOLUMES
from mcigui.image.volume import Grid, Volume
from mcigui.io.scans.read import read_scan
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.morphometry.measured import CAUTION, MeasuredChange
from mcigui.results.result import Result, VisitResult
from mcigui.results.result_file import ResultFile, StoredVisit

PUBLISHED = {"published_percent_per_year", "sources"}


def load_result(folder: PathLike) -> Result:
    """Open a saved result, with its maps.

    Parameters
    ----------
    folder : path
        What `score`, `measure` or `save_result` wrote, a subject's folder in a batch, or the
        result.json in either.

    Returns
    -------
    Result
        If a label file has been edited since, it has those labels, a warning, and no volumes for
        that visit.

    Raises
    ------
    InputError
        If a file is missing, damaged or from a newer release.

    Examples
    --------
    >>> mcigui.load_result("results/s01").change.figures["brain"].percent
    -1.54
    """
    folder = Path(folder).parent if Path(folder).is_file() else Path(folder)
    saved, change = ResultFile.read(folder / RESULT_FILE), None
    if saved.change:
        change = MeasuredChange.model_validate(saved.change.model_dump())
    result = Result(
        saved.subject,
        saved.model,
        saved.findings,
        {name: _visit(folder, name, visit) for name, visit in saved.visits.items()},
        score=saved.score,
        single_scan_score=saved.single_scan_score,
        starter_version=saved.starter_version,
        spread=saved.score_spread,
        interval_months=saved.interval_months,
        age=saved.age,
        sex=saved.sex,
        likeness=saved.likeness,
        backend=saved.backend,
        heatmap=saved.heatmap_method,
        layer=saved.heatmap_layer,
        device=saved.device,
        simulated=saved.simulated,
        change=change,
        change_map=_volume(folder / CHANGE_MAP),
        in_training=saved.in_training,
        model_key=saved.model_key,
        software=saved.software,
        norms=saved.norms,
        covariates=saved.covariates,
        course=saved.course,
        errors=saved.errors,
        saved_published=saved.change.model_dump(include=PUBLISHED) if saved.change else {},
        saved_caution=saved.change.caution if saved.change else CAUTION,
    )
    for name, visit in result.visits.items():
        if visit.labels and saved.visits[name].labels_digest not in ("", visit.labels_digest):
            result = _with_edited_labels(result, name)
    return result


def _with_edited_labels(result: Result, name: str) -> Result:
    """The stored volumes are of other labels, so they are withheld."""
    visit = result.visits[name]
    regions = [*visit.volumes.ml, *visit.volumes.withheld] if visit.volumes else []
    reason = "the labels were edited after it was counted"
    volumes = Volumes(withheld=dict.fromkeys(regions, reason), source="corrected")
    change = ", and the change is that in the earlier labels" if result.change else ""
    message = (
        f"{LABELS_FILES[name]} was edited after this result was computed, so its volumes are "
        f"withheld{change}. Measure the scans again to compute them from the edit."
    )
    return replace(
        result,
        findings=(*result.findings, Finding("warning", "labels_edited", message)),
        visits=result.visits | {name: replace(visit, volumes=volumes, centiles=None)},
    )


def _visit(folder: Path, name: str, saved: StoredVisit) -> VisitResult:
    try:
        is_unread = saved.left_out and not saved.fingerprint
        picture = b"" if is_unread else (folder / f"{name}_qc.png").read_bytes()
    except OSError as error:
        raise InputError(f"{error.filename}: it cannot be read ({error.strerror}).") from error
    grid = saved.scan_grid
    return VisitResult(
        saved.scan,
        picture,
        saved.measures,
        mni=_volume(folder / f"{name}_{VOLUMES['mni']}"),
        heatmap=_volume(folder / f"{name}_{VOLUMES['heatmap']}"),
        aligned=_volume(folder / f"{name}_{VOLUMES['aligned']}"),
        detail=_whole_numbers(folder / f"{name}_{DETAIL}", np.uint8),
        regions=saved.regions,
        scan_grid=Grid(grid.shape, np.array(grid.affine)) if grid else None,
        to_scan=saved.mni_to_scan,
        fingerprint=saved.fingerprint,
        labels=_whole_numbers(folder / LABELS_FILES[name], np.int16) if saved.volumes else None,
        volumes=saved.volumes,
        centiles=saved.centiles,
        header_age=saved.header_age,
        header_sex=saved.header_sex,
        months=saved.months,
        position=saved.position,
        left_out=saved.left_out,
        scanner=saved.scanner,
    )


def _whole_numbers(path: Path, kind: type[np.integer]) -> Volume | None:
    volume = _volume(path)
    return volume.with_data(volume.data.astype(kind)) if volume else None


def _volume(path: Path) -> Volume | None:
    return read_scan(path).volume if path.exists() else None
