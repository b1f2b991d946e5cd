"""Measure a person's scans. It needs no model, and scoring begins with it."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

from mcigui.core.files import PathLike
from mcigui.core.options import DEFAULT_BACKEND, TIMEPOINTS, Backend
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.baseline_covariates import BidsDemographics
from mcigui.datasets.demographics import Demographics, from_options
from mcigui.io.scans.file_names import EXTENSION, stem
from mcigui.io.scans.read import ScanSource, name_of, path_of
from mcigui.morphometry.labels.labelled import Labelled
from mcigui.morphometry.norms import read_norms
from mcigui.morphometry.rescan_errors import read_errors
from mcigui.preprocess.pipeline import require_backend
from mcigui.preprocess.prepare import PreparedScans
from mcigui.preprocess.series import prepare_series, two_at_a_time
from mcigui.results.result import Result
from mcigui.workflows.centiles import with_centiles
from mcigui.workflows.corrections import OF_ANOTHER_SCAN, LabelFiles, label_files, label_visits
from mcigui.workflows.given_visits import FollowupMonths, Followups, GivenVisits, given_visits
from mcigui.workflows.intervals import with_errors
from mcigui.workflows.saving import saving_to
from mcigui.workflows.visit_results import (
    measure_series,
    name_visits,
    visit_findings,
    visit_result,
    with_change,
)

SUBJECT_IN_NAME = re.compile(r"sub-[A-Za-z0-9]+|\d{3}_S_\d{4}")  # BIDS and ADNI
FOLDERS_TO_SUBJECT = 3  # from a series' folder, in an ADNI download

logger = logging.getLogger(__name__)


def measure(
    baseline: ScanSource,
    followup: Followups = None,
    out: PathLike | None = None,
    *,
    months: FollowupMonths = None,
    age: float | str | None = None,
    sex: str | None = None,
    norms: PathLike | None = None,
    errors: PathLike | None = None,
    baseline_labels: PathLike | None = None,
    followup_labels: PathLike | Sequence[PathLike | None] | None = None,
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
    baseline : path, nibabel image or Scan
        Alone it has no change to measure, and gets only its labels and volumes.
    followup : path, nibabel image or Scan, or a sequence of up to 49, optional
        Several are sorted by time, and the one nearest a year after the baseline is "followup".
    out : path, optional
        A folder to save the result in.
    months : float or sequence of float, optional
        Each follow-up's time since the baseline. By default it comes from the scans' dates, or else
        from their names.
    age : float, optional
        In years at baseline, for the centiles. By default it comes from the tables of the scan's
        BIDS data set, or else from its DICOM header.
    sex : {"F", "M"}, optional
        Likewise. "female" and "male" will do, in any letter case.
    norms : path, optional
        A file of norms. By default they are the shipped ones.
    errors : path, optional
        A file of your own scan-rescan errors, to set the intervals.
    baseline_labels, followup_labels : path, optional
        Corrected labels, to compute the volumes and the change from. Those that you have corrected
        in `out` are used without being named. For several follow-ups, give a list with `None` for
        each that has none.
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
        Without a card or a score. A scan that is refused gives the status "failed", but of
        three or more it is left out with a warning.

    Raises
    ------
    InputError
        For an option, a label file or an output folder that cannot be used.

    Examples
    --------
    >>> result = mcigui.measure("bl.nii.gz", "m12.nii.gz", months=12)
    >>> result.change.figures["hippocampus"].percent_per_year
    -4.09
    """
    require_backend(backend)
    given = given_visits(baseline, followup, months)
    options, reference, rescans = from_options(age, sex), read_norms(norms), read_errors(errors)
    with saving_to(out, pdf=pdf, native=native, overwrite=overwrite) as save:
        labels = label_files(baseline_labels, followup_labels, len(given.scans) - 1, out)
        result, _ = measure_scans(given, labels, subject, backend, progress=progress)
        stated = stated_about(result, given, options)
        result = with_centiles(with_errors(result, rescans), stated, reference)
        progress("Done", 1)
        save(result)
    return result


def stated_about(result: Result, given: GivenVisits, options: Demographics) -> Demographics:
    """The age at the first visit and the sex, by the options or else the BIDS tables.

    The tables are read for the baseline, since a first scan that is left out may be a stranger's.
    """
    baseline = result.visits.get("baseline")
    position, months = (baseline.position, baseline.months) if baseline else (0, 0)
    stated = BidsDemographics().complete(options, path_of(given.scans[position or 0]))
    if options.age is None and stated.age is not None and months:
        return replace(stated, age=round(stated.age - months / 12, 1))
    return stated


def measure_scans(
    given: GivenVisits,
    labels: LabelFiles,
    subject: str | None,
    backend: Backend,
    expected_months: float | None = None,
    progress: Progress = silent,
) -> tuple[Result, PreparedScans]:
    """All of `measure` but the centiles, a lab's errors and the saving.

    Also returns the pair that a network would score. `expected_months` is the interval that the
    pair is checked against.
    """
    preparing = span(progress, 0, 0.45)
    series = prepare_series(given.scans, backend, given.months, expected_months, preparing)
    labelled: dict[int, Labelled] = {}
    measurement, pair = None, series.pair
    if series.status != "failed":
        progress("Labelling the anatomy", 0.45)
        labelled = label_visits(series, labels)
    if len(labelled) > 1:
        progress("Measuring the change", 0.6)
        measurement = measure_series(series, labelled)
    names = name_visits(series, given, measurement)
    visits = dict(zip(names, series.visits, strict=True))
    parts = list(
        two_at_a_time(lambda n: visit_result(series.visits[n], labelled.get(n)), range(len(names)))
    )

    findings = list(series.findings)
    for n, name in enumerate(names if labelled else ()):
        remarks = list(labelled[n].findings) if n in labelled else []
        if labels.is_set_aside(name, [part.fingerprint for part in parts]):
            remarks.append(OF_ANOTHER_SCAN)
        findings += visit_findings(name, visits[name], remarks)
    if measurement:
        pair = series.check_of(names.index("baseline"), names.index("followup"), expected_months)
        findings += pair.findings
    sources = [visit.source for visit in series.visits] or given.scans
    result = Result(
        subject or _subject_in(visits["baseline"].source if labelled else sources[0]),
        findings=tuple(findings),
        visits=dict(zip(names, parts, strict=True)),
        sources=tuple(filter(None, map(path_of, sources))),
        interval_months=pair.interval_months if pair else None,
        likeness=pair.likeness if pair else None,
        backend=backend,
    )
    if measurement:
        result = with_change(result, series, measurement)
    codes = ", ".join(finding.code for finding in result.findings) or "no findings"
    logger.info("Measured %d scan(s): %s (%s).", len(sources), result.status, codes)
    scored = {name: visits[name].read() for name in TIMEPOINTS if name in visits}
    scans = {name: scan for name, (scan, _) in scored.items()}
    preprocessed = {name: done for name, (_, done) in scored.items()}
    return result, PreparedScans(series.findings, scans, preprocessed, pair)


def _subject_in(scan: ScanSource) -> str:
    """One file of a DICOM series, such as 00000001, stands for its folder."""
    path, names = path_of(scan), [stem(name_of(scan))]
    if path and path.is_file() and not EXTENSION.search(path.name):
        folder, *above = path.absolute().parents[: FOLDERS_TO_SUBJECT + 1]
        names += [name_of(one) for one in above if SUBJECT_IN_NAME.fullmatch(one.name)]
        names.append(name_of(folder))
    found = filter(None, map(SUBJECT_IN_NAME.search, names))
    return next((match[0] for match in found), names[-1])
