"""Measure a person's scans. It needs no model, and scoring begins with it."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace

from mcigui.core.files import PathLike
from mcigui.core.options import DEFAULT_BACKEND, TIMEPOINT_WORDS, TIMEPOINTS, Backend, Timepoint
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.baseline_covariates import BidsDemographics
from mcigui.datasets.demographics import Demographics, from_options
from mcigui.image.fingerprint import fingerprint
from mcigui.io.scans.file_names import stem
from mcigui.io.scans.read import ScanSource, name_of, path_of
from mcigui.morphometry import measure as morphometry
from mcigui.morphometry.labels.labelled import Labelled
from mcigui.morphometry.norms import read_norms
from mcigui.preprocess.pipeline import require_backend, working_volume
from mcigui.preprocess.prepare import PreparedScans, prepare_scans
from mcigui.report.alignment import alignment_picture
from mcigui.results.result import Result, VisitResult
from mcigui.runtime.parallel import each
from mcigui.workflows.centiles import with_centiles
from mcigui.workflows.corrections import LabelFiles, label_files, label_visits
from mcigui.workflows.saving import saving_to

SUBJECT_IN_NAME = re.compile(r"sub-[A-Za-z0-9]+|\d{3}_S_\d{4}")  # BIDS and ADNI

logger = logging.getLogger(__name__)


def measure(
    baseline: ScanSource,
    followup: ScanSource | None = None,
    out: PathLike | None = None,
    *,
    months: float | None = None,
    age: float | str | None = None,
    sex: str | None = None,
    norms: PathLike | None = None,
    baseline_labels: PathLike | None = None,
    followup_labels: PathLike | None = None,
    subject: str | None = None,
    backend: Backend = DEFAULT_BACKEND,
    pdf: bool = False,
    native: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Result:
    """Check and label a person's scans, and measure their volumes and change, without a model.

    Parameters
    ----------
    baseline, followup : path, nibabel image or Scan
        With one scan there is no change to measure, and it gets only its labels and volumes.
    out : path, optional
        A folder to save the result in.
    months : float, optional
        The interval. By default it comes from the scans' dates, or else from their names.
    age : float, optional
        In years at baseline, for the centiles. By default it comes from the tables of the scan's
        BIDS data set, or else from its DICOM header.
    sex : {"F", "M"}, optional
        Likewise. "female" and "male" will do, in any letter case.
    norms : path, optional
        A file of norms. By default they are the shipped ones.
    baseline_labels, followup_labels : path, optional
        Corrected labels, to compute the volumes and the change from. Those that you have corrected
        in `out` are used without being named.
    subject : str, optional
        The name for the result. By default it comes from the baseline's name.
    backend : {"simpleitk", "fsl"}
        What registers each scan to the template.
    pdf, native : bool
        Also save the report as PDF, and the maps on the scans' own grids.
    overwrite : bool
        Replace another subject's result in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    Result
        Without a card or a score. A scan that is refused gives the status "failed".

    Raises
    ------
    InputError
        For an option, a label file or an output folder that cannot be used.

    Examples
    --------
    >>> result = mcigui.measure("bl.nii.gz", "m12.nii.gz", months=12)
    >>> result.change.figures["hippocampus"].percent_per_year
    -3.18
    """
    require_backend(backend)
    sources = by_timepoint(baseline, followup)
    stated, reference = stated_about(baseline, age, sex), read_norms(norms)
    with saving_to(out, pdf=pdf, native=native, overwrite=overwrite) as save:
        labels = label_files(baseline_labels, followup_labels, followup is not None, out)
        result, _ = measure_scans(sources, subject, backend, months, labels, progress=progress)
        result = with_centiles(result, stated, reference)
        progress("Done", 1)
        save(result)
    return result


def by_timepoint(baseline: ScanSource, followup: ScanSource | None) -> dict[Timepoint, ScanSource]:
    scans = zip(TIMEPOINTS, (baseline, followup), strict=True)
    return {timepoint: scan for timepoint, scan in scans if scan is not None}


def stated_about(baseline: ScanSource, age: float | str | None, sex: str | None) -> Demographics:
    return BidsDemographics().complete(from_options(age, sex), path_of(baseline))


def measure_scans(
    sources: Mapping[Timepoint, ScanSource],
    subject: str | None,
    backend: Backend,
    months: float | None,
    labels: LabelFiles,
    expected_months: float | None = None,
    progress: Progress = silent,
) -> tuple[Result, PreparedScans]:
    prepared = prepare_scans(sources, backend, months, expected_months, span(progress, 0, 0.45))
    pair = prepared.pair
    labelled: dict[Timepoint, Labelled] = {}
    if prepared.status != "failed":
        progress("Labelling the anatomy", 0.45)
        labelled = label_visits(prepared, labels)
    remarks = (
        finding.about(f"{TIMEPOINT_WORDS[timepoint]} {prepared.scans[timepoint].name}")
        for timepoint, done in labelled.items()
        for finding in done.findings
    )
    visits = each(lambda name: _visit(prepared, name, labelled.get(name)), prepared.scans)
    result = Result(
        subject or _subject_in(sources["baseline"]),
        findings=(*prepared.findings, *remarks),
        visits=dict(zip(prepared.scans, visits, strict=True)),
        sources=tuple(filter(None, map(path_of, sources.values()))),
        interval_months=pair.interval_months if pair else None,
        likeness=pair.likeness if pair else None,
        backend=backend,
    )
    if pair and result.status != "failed":
        progress("Measuring the change", 0.6)
        result = _with_change(result, prepared, list(labelled.values()))
    codes = ", ".join(finding.code for finding in result.findings) or "no findings"
    logger.info("Measured %d scan(s): %s (%s).", len(sources), result.status, codes)
    return result, prepared


def _subject_in(scan: ScanSource) -> str:
    name = stem(name_of(scan))
    return found[0] if (found := SUBJECT_IN_NAME.search(name)) else name


def _visit(prepared: PreparedScans, timepoint: Timepoint, labelled: Labelled | None) -> VisitResult:
    scan, done = prepared.scans[timepoint], prepared.preprocessed[timepoint]
    head = working_volume(scan.volume)
    return VisitResult(
        scan.name,
        alignment_picture(head, done, scan.volume, labelled.labels if labelled else None),
        done.measures | (labelled.measures if labelled else {}),
        mni=None if prepared.status == "failed" else done.mni,
        scan_grid=scan.volume.grid,
        to_scan=done.transform.tolist(),
        head=head,
        mask=done.mask,
        fingerprint=fingerprint(scan.volume),
        labels=labelled.labels if labelled else None,
        volumes=labelled.volumes if labelled else None,
        header_age=scan.age_years,
        header_sex=scan.sex,
    )


def _with_change(result: Result, prepared: PreparedScans, labelled: list[Labelled]) -> Result:
    measurement = morphometry.measure(
        [scan.volume for scan in prepared.scans.values()],
        list(prepared.preprocessed.values()),
        [0, result.interval_months],
        labelled,
    )
    measured = measurement.pair()
    compared = zip(result.visits, measured.volumes, measurement.transforms.values(), strict=False)
    visits = result.visits | {
        timepoint: replace(result.visits[timepoint], aligned=volume, to_scan=transform.tolist())
        for timepoint, volume, transform in compared
    }
    findings = (*result.findings, *measured.findings)
    return replace(
        result, findings=findings, visits=visits, change=measured.change, change_map=measured.map
    )
