"""The main job: from a baseline and a follow-up file to a score and its heatmaps."""

import re
from dataclasses import replace
from pathlib import Path
from typing import get_args

from mcigui.bundled import STARTER
from mcigui.errors import InputError
from mcigui.files import make_folder
from mcigui.findings import Finding
from mcigui.networks.card import Card, read_card
from mcigui.options import DEFAULT_HEATMAP, VISIT_WORDS, VISITS, Heatmap, Visit
from mcigui.preprocess import pair_checks, template
from mcigui.preprocess.pipeline import preprocess_scan, require_backend, working_volume
from mcigui.preprocess.preprocessed import VERSION, Preprocessed
from mcigui.progress import Progress, silent, span
from mcigui.report.alignment import alignment_picture
from mcigui.scans.read import PathLike, read_scan, shown_name, stem
from mcigui.scans.scan import Scan
from mcigui.scoring.export import save_result
from mcigui.scoring.result import Result, VisitResult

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
    progress: Progress = silent,
) -> Result:
    """Score a pair with the starter, or with the model in the folder `model`.

    A scan or pair that is refused gives a result with status `failed`, its reasons and no score.
    `InputError` is for a model, option or output folder that cannot be used.
    """
    folder = Path(model or STARTER)
    card = read_card(folder)
    require_backend(card.preprocessing.backend)
    if heatmap not in get_args(Heatmap):
        raise InputError(f"The heatmap must be voxelwise or pooled, not '{heatmap}'.")
    if followup is None and len(card.architecture.inputs) > 1:
        raise InputError(f"The model '{card.name}' compares two visits, so it needs a follow-up.")
    if out is not None:
        make_folder(Path(out))
    paths = {v: Path(p) for v, p in zip(VISITS, (baseline, followup), strict=True) if p is not None}

    scans, findings = _read(paths, progress)
    name = stem(shown_name(baseline))
    subject = subject or (found[0] if (found := SUBJECT_IN_NAME.search(name)) else name)
    result = Result(subject, card, tuple(findings), sources=tuple(paths.values()), heatmap=heatmap)
    if not findings:
        result, aligned = _check(result, scans, months, span(progress, 0.05, 0.8))
        if result.status != "failed":
            progress("Scoring and computing the heatmaps", 0.8)
            result = _explain(result, folder, aligned)
    progress("Done", 1)
    if out is not None:
        save_result(result, out)
    return result


def warm_up(*, progress: Progress = silent) -> str:
    """Do now what would slow the first pair, and say what device will compute."""
    from mcigui.networks.backend import device_name
    from mcigui.networks.model import load_model

    progress("Starting", 0)
    head = template.load("t1_2mm")
    aligned = preprocess_scan(Scan("template", head), progress=progress, cached=False)
    load_model(STARTER).explain([aligned.volume()] * len(VISITS))
    return device_name()


def _read(paths: dict[Visit, Path], progress: Progress) -> tuple[dict[Visit, Scan], list[Finding]]:
    scans, findings = {}, []
    for visit, path in paths.items():
        progress(f"{VISIT_WORDS[visit]}: reading", 0)
        try:
            scans[visit] = read_scan(path)
        except InputError as error:
            findings.append(Finding("failed", "unreadable", f"{VISIT_WORDS[visit]} {error}"))
    return scans, findings


def _check(
    result: Result, scans: dict[Visit, Scan], months: float | None, progress: Progress
) -> tuple[Result, dict[Visit, Preprocessed]]:
    """Preprocess each scan, and check each and the pair."""
    card, aligned, visits = result.card, {}, {}
    findings = [] if card.preprocessing.version == VERSION else [OTHER_PREPROCESSING]
    for number, (visit, scan) in enumerate(scans.items()):
        share, words = 0.9 / len(scans), VISIT_WORDS[visit]
        part = span(progress, number * share, (number + 1) * share, f"{words}: ")
        aligned[visit] = own = preprocess_scan(scan, card.preprocessing.backend, part)
        findings += [finding.about(f"{words} {scan.name}") for finding in own.findings]
        picture = alignment_picture(working_volume(scan.volume), own)
        visits[visit] = VisitResult(scan.name, picture, own.measures)
    result = replace(result, visits=visits)
    if len(scans) > 1:
        progress("Checking the pair", 0.9)
        pair = pair_checks.check_pair(
            (scans["baseline"], scans["followup"]),
            (aligned["baseline"], aligned["followup"]),
            months,
            card.interval_months,
        )
        findings += pair.findings
        result = replace(result, interval_months=pair.interval_months, likeness=pair.likeness)
    return replace(result, findings=tuple(findings)), aligned


def _explain(result: Result, folder: Path, aligned: dict[Visit, Preprocessed]) -> Result:
    # Imported here, so that a refused pair never waits for TensorFlow.
    from mcigui.networks.backend import device_name
    from mcigui.networks.model import load_model

    seen = _visits_seen(result.card, list(aligned))
    model = load_model(folder)
    logits, maps = model.explain([aligned[visit].volume() for visit in seen], result.heatmap)
    heatmaps = dict(zip(seen, maps, strict=True))
    visits = {
        visit: replace(part, mni=aligned[visit].mni, heatmap=heatmaps.get(visit))
        for visit, part in result.visits.items()
    }
    empty = [
        Finding(
            "ok",
            "empty_heatmap",
            f"{VISIT_WORDS[v]}: no region raised the score, so its heatmap is empty.",
        )
        for v, heatmap in heatmaps.items()
        if not heatmap.data.any()
    ]
    return replace(
        result,
        findings=(*result.findings, *empty),
        visits=visits,
        score=float(model.scores(logits.mean())),
        spread=float(model.scores(logits).std(ddof=1)) if len(logits) > 1 else None,
        device=device_name(),
    )


def _visits_seen(card: Card, given: list[Visit]) -> list[Visit]:
    """A single-timepoint model takes its own visit from a pair, and otherwise the one scan."""
    return list(card.architecture.inputs) if len(given) > 1 else given
