"""The main job: from a baseline and a follow-up file to a score and its heatmaps."""

import re
from dataclasses import replace
from pathlib import Path

from mcigui.bundled import SINGLE_SCAN, STARTER
from mcigui.change.measure import Measurement, measure
from mcigui.errors import InputError
from mcigui.files import make_folder
from mcigui.findings import Finding
from mcigui.networks.card import CARD_FILE
from mcigui.options import DEFAULT_HEATMAP, VISIT_WORDS, VISITS, Heatmap, Visit
from mcigui.parallel import both, each
from mcigui.preprocess import pair_checks, template
from mcigui.preprocess.pipeline import preprocess_scan, working_volume
from mcigui.preprocess.preprocessed import VERSION, Preprocessed
from mcigui.progress import Progress, silent, span
from mcigui.report.alignment import alignment_picture
from mcigui.scans.read import PathLike, read_scan, shown_name, stem
from mcigui.scans.scan import Scan
from mcigui.scoring.choices import check_options
from mcigui.scoring.explain import explain, is_known
from mcigui.scoring.export import save_result
from mcigui.scoring.result import Result, VisitResult
from mcigui.system import Device, gpu_advice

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
    progress: Progress = silent,
) -> Result:
    """Measure a pair's change, and score it with the starter or the model in the folder `model`.

    A scan or pair that is refused gives a result with status `failed`, its reasons and no score.
    `InputError` is for a model, option or output folder that cannot be used.
    """
    folder = Path(model or STARTER)
    if followup is None and (folder / SINGLE_SCAN / CARD_FILE).exists():
        folder /= SINGLE_SCAN
    card = check_options(folder, heatmap, layer)
    if followup is None and len(card.architecture.inputs) > 1:
        raise InputError(f"The model '{card.name}' compares two visits, so it needs a follow-up.")
    if out is not None:
        make_folder(Path(out))
    paths = {v: Path(p) for v, p in zip(VISITS, (baseline, followup), strict=True) if p is not None}

    progress("Reading", 0)
    scans, findings = _read(paths)
    name = stem(shown_name(baseline))
    subject = subject or (found[0] if (found := SUBJECT_IN_NAME.search(name)) else name)
    sources = tuple(paths.values())
    result = Result(subject, card, tuple(findings), sources=sources, heatmap=heatmap, layer=layer)
    if not findings:
        result, aligned = _check(result, scans, months, span(progress, 0.05, 0.5))
        if result.status != "failed":
            volumes = [scan.volume for scan in scans.values()]
            if len(scans) > 1:
                progress("Measuring the change", 0.5)
                measured = measure(volumes, aligned, result.interval_months, result.findings)
                result = _with_change(result, measured)
            progress("Scoring and computing the heatmaps", 0.85)
            result = replace(result, in_training=is_known(card, subject, volumes))
            result = explain(result, folder, volumes, aligned, span(progress, 0.85, 1))
    progress("Done", 1)
    if out is not None:
        save_result(result, out)
    return result


def warm_up(*, progress: Progress = silent) -> Device:
    """Do now what would slow the first pair, and say what device will compute."""
    from mcigui.networks.backend import device_name
    from mcigui.networks.model import load_model

    progress("Starting", 0)
    head = template.load("t1_2mm")
    aligned = preprocess_scan(Scan("template", head), progress=progress, cached=False)
    load_model(STARTER).explain([aligned.volume()] * len(VISITS))
    measure([head] * 2, [aligned] * 2, None)
    return Device(device_name(), gpu_advice(device_name()))


def _read(paths: dict[Visit, Path]) -> tuple[dict[Visit, Scan], list[Finding]]:
    def read(visit: Visit) -> Scan | Finding:
        try:
            return read_scan(paths[visit])
        except InputError as error:
            return Finding("failed", "unreadable", f"{VISIT_WORDS[visit]} {error}")

    outcomes = dict(zip(paths, each(read, paths), strict=True))
    scans = {visit: own for visit, own in outcomes.items() if isinstance(own, Scan)}
    return scans, [own for own in outcomes.values() if isinstance(own, Finding)]


def _check(
    result: Result, scans: dict[Visit, Scan], months: float | None, progress: Progress
) -> tuple[Result, list[Preprocessed]]:
    """Preprocess each scan, and check each and the pair."""

    def one(scan: Scan, progress: Progress = silent) -> tuple[Preprocessed, VisitResult]:
        own = preprocess_scan(scan, card.preprocessing.backend, progress)
        head = working_volume(scan.volume)
        return own, VisitResult(
            scan.name,
            alignment_picture(head, own),
            own.measures,
            scan_grid=scan.volume.grid,
            to_scan=own.transform.tolist(),
            head=head,
            mask=own.mask,
        )

    card, (first, *others) = result.card, scans.values()
    part = span(progress, 0, 0.9, "Preprocessing: ")
    done, rest = both(lambda: one(first, part), lambda: [one(scan) for scan in others])
    aligned, parts = map(list, zip(done, *rest, strict=True))
    findings = [] if card.preprocessing.version == VERSION else [OTHER_PREPROCESSING]
    for (visit, scan), own in zip(scans.items(), aligned, strict=True):
        findings += [f.about(f"{VISIT_WORDS[visit]} {scan.name}") for f in own.findings]
    result = replace(result, visits=dict(zip(scans, parts, strict=True)))
    if others:
        progress("Checking the pair", 0.9)
        # A network that sees change is given a year's worth of it, whatever the interval.
        expected = None if card.architecture.sees_change else card.interval_months
        pair = pair_checks.check_pair(
            (first, others[0]), (aligned[0], aligned[1]), months, expected
        )
        findings += pair.findings
        result = replace(result, interval_months=pair.interval_months, likeness=pair.likeness)
    return replace(result, findings=tuple(findings)), aligned


def _with_change(result: Result, measured: Measurement) -> Result:
    compared = zip(VISITS, measured.volumes, measured.transforms, strict=False)
    visits = result.visits | {
        visit: replace(result.visits[visit], aligned=volume, to_scan=transform.tolist())
        for visit, volume, transform in compared
    }
    findings = (*result.findings, *measured.findings)
    return replace(
        result, findings=findings, visits=visits, change=measured.change, change_map=measured.map
    )
