"""The main job: from a baseline and a follow-up file to a score and its heatmaps."""

import re
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from mcigui.core.bundled import SINGLE_SCAN, STARTER
from mcigui.core.errors import InputError
from mcigui.core.findings import Finding
from mcigui.core.options import DEFAULT_HEATMAP, TIMEPOINT_WORDS, TIMEPOINTS, Heatmap, Timepoint
from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.intervals import months_between
from mcigui.image import template
from mcigui.image.fingerprint import fingerprint
from mcigui.io.scans.read import PathLike, read_scan, shown_name, stem
from mcigui.io.scans.scan import Scan
from mcigui.models.card import folder_for_scans, model_key
from mcigui.models.networks.choices import check_options
from mcigui.models.networks.eligibility import reason_for_no_score
from mcigui.morphometry.measure import Measurement, measure
from mcigui.preprocess.pair_checks import check_pair
from mcigui.preprocess.pipeline import preprocess_scan, working_volume
from mcigui.preprocess.preprocessed import VERSION, Preprocessed
from mcigui.report.alignment import alignment_picture
from mcigui.results.result import Result, VisitResult
from mcigui.results.result_folder import ResultFolder
from mcigui.runtime.parallel import both, each
from mcigui.workflows.explain import explain, is_known
from mcigui.workflows.result_files import optional_files, write_result
from mcigui.workflows.system import Device, gpu_advice

SUBJECT_IN_NAME = re.compile(r"sub-[A-Za-z0-9]+|\d{3}_S_\d{4}")  # BIDS and ADNI
OTHER_PREPROCESSING = Finding(
    "warning",
    "preprocessing_version",
    "The model was trained with another version of the preprocessing, so its scores may shift.",
)


def score(
    baseline: PathLike,
    followup: PathLike | None = None,
    out: PathLike | None = None,
    *,
    months: float | None = None,
    model: PathLike | None = None,
    subject: str | None = None,
    heatmap: Heatmap = DEFAULT_HEATMAP,
    layer: int | None = None,
    pdf: bool = False,
    native: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Result:
    """Measure a pair's change, and score it with the starter or the model in the folder `model`.

    A scan or pair that is refused gives a result with status `failed`, its reasons and no score.
    One that is no reliable input for the model has a warning with the reason, and no `score`.
    `InputError` is for a model, option or output folder that cannot be used.

    `pdf` and `native` add the report as PDF and the maps on the scans' grids to `out`. With
    `overwrite`, another subject's or model's result there, or anyone's file, may be replaced.
    """
    model = Path(model or STARTER)
    folder = folder_for_scans(model, has_followup=followup is not None)
    card = check_options(folder, heatmap, layer)
    if followup is None and len(card.architecture.inputs) > 1:
        raise InputError(f"The model '{card.name}' compares two visits, so it needs a follow-up.")
    paths = {
        v: Path(p) for v, p in zip(TIMEPOINTS, (baseline, followup), strict=True) if p is not None
    }
    name = stem(shown_name(baseline))
    result = Result(
        subject or (found[0] if (found := SUBJECT_IN_NAME.search(name)) else name),
        card,
        findings=(),
        sources=tuple(paths.values()),
        heatmap=heatmap,
        layer=layer,
        model_key=model_key(model),
    )
    with nullcontext() if out is None else claimed(Path(out)):
        progress("Reading", 0)
        scans, unreadable = _read(paths)
        if unreadable:
            result = replace(result, findings=tuple(unreadable))
        else:
            result = _score_scans(result, scans, months, folder, progress)
        progress("Done", 1)
        if out is not None:
            extra = optional_files(result, pdf, native)
            write_result(ResultFolder(Path(out), overwrite), result, extra)
    return result


def warm_up(*, progress: Progress = silent) -> Device:
    """Do now what would slow the first pair, and say what device will compute."""
    from mcigui.models.networks.model import load_model
    from mcigui.runtime.backend import device_name

    progress("Starting", 0)
    head = template.load("t1_2mm")
    aligned = preprocess_scan(Scan("template", head), progress=progress, cached=False)
    load_model(STARTER).explain([aligned.volume()] * len(TIMEPOINTS))
    load_model(STARTER / SINGLE_SCAN).logits([aligned.volume()])
    measure([head] * 2, [aligned] * 2, None)
    return Device(device_name(), gpu_advice(device_name()))


def _read(paths: dict[Timepoint, Path]) -> tuple[dict[Timepoint, Scan], list[Finding]]:
    def read(visit: Timepoint) -> Scan | Finding:
        try:
            return read_scan(paths[visit])
        except InputError as error:
            return Finding("failed", "unreadable", f"{TIMEPOINT_WORDS[visit]} {error}")

    outcomes = dict(zip(paths, each(read, paths), strict=True))
    scans = {visit: own for visit, own in outcomes.items() if isinstance(own, Scan)}
    return scans, [own for own in outcomes.values() if isinstance(own, Finding)]


def _score_scans(
    result: Result,
    scans: dict[Timepoint, Scan],
    months: float | None,
    folder: Path,
    progress: Progress,
) -> Result:
    result, preprocessed = _preprocess(result, scans, span(progress, 0.05, 0.45, "Preprocessing: "))
    architecture, in_order, no_score = result.card.architecture, list(scans.values()), None
    if len(scans) > 1:
        progress("Checking the pair", 0.45)
        pair = check_pair(
            (in_order[0], in_order[1]),
            (preprocessed[0], preprocessed[1]),
            stated_months=months,
            # A network that sees change is given a year's worth of it, whatever the interval.
            expected_months=None if architecture.sees_change else result.card.interval_months,
            named_months=months_between(*result.sources),
        )
        findings, months = (*result.findings, *pair.findings), pair.interval_months
        result = replace(result, findings=findings, interval_months=months, likeness=pair.likeness)
    if result.status == "failed":
        return result
    if len(scans) > 1:
        progress("Measuring the change", 0.5)
        measured = measure([scan.volume for scan in in_order], preprocessed, months, findings)
        result = _with_change(result, measured)
        no_score = reason_for_no_score(architecture, months, pair.is_dated, lambda: measured.change)
    progress("Scoring and computing the heatmaps", 0.85)
    fingerprints = [part.fingerprint for part in result.visits.values()]
    result = replace(result, in_training=is_known(result.card, result.subject, fingerprints))
    return explain(result, folder, in_order, preprocessed, no_score, span(progress, 0.85, 1))


def _preprocess(
    result: Result, scans: dict[Timepoint, Scan], progress: Progress
) -> tuple[Result, list[Preprocessed]]:
    """Preprocess and check each scan."""

    def one(scan: Scan, progress: Progress = silent) -> tuple[Preprocessed, VisitResult]:
        done = preprocess_scan(scan, card.preprocessing.backend, progress)
        head = working_volume(scan.volume)
        return done, VisitResult(
            scan.name,
            alignment_picture(head, done),
            done.measures,
            scan_grid=scan.volume.grid,
            to_scan=done.transform.tolist(),
            head=head,
            mask=done.mask,
            fingerprint=fingerprint(scan.volume),
        )

    card, (first, *others) = result.card, scans.values()
    baseline, rest = both(lambda: one(first, progress), lambda: [one(scan) for scan in others])
    preprocessed, parts = map(list, zip(baseline, *rest, strict=True))
    findings = [] if card.preprocessing.version == VERSION else [OTHER_PREPROCESSING]
    for (visit, scan), done in zip(scans.items(), preprocessed, strict=True):
        findings += [f.about(f"{TIMEPOINT_WORDS[visit]} {scan.name}") for f in done.findings]
    visits = dict(zip(scans, parts, strict=True))
    return replace(result, visits=visits, findings=tuple(findings)), preprocessed


def _with_change(result: Result, measured: Measurement) -> Result:
    compared = zip(TIMEPOINTS, measured.volumes, measured.transforms, strict=False)
    visits = result.visits | {
        visit: replace(result.visits[visit], aligned=volume, to_scan=transform.tolist())
        for visit, volume, transform in compared
    }
    findings = (*result.findings, *measured.findings)
    return replace(
        result, findings=findings, visits=visits, change=measured.change, change_map=measured.map
    )
