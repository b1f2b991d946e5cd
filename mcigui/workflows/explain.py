"""Give a checked pair its scores and heatmaps."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mcigui.core.findings import Finding
from mcigui.core.options import TIMEPOINT_WORDS, TIMEPOINTS, Timepoint
from mcigui.core.progress import Progress
from mcigui.image.volume import Array, Volume
from mcigui.io.scans.scan import Scan
from mcigui.models.card import Card, read_card, single_scan_folder
from mcigui.models.networks.heatmaps import rank_regions
from mcigui.morphometry.measured import MIN_MONTHS, PUBLISHED_PER_YEAR
from mcigui.morphometry.visits import as_one_year
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.preprocess.prepare import PreparedScans
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.report.labels import in_map_space, labels_on
from mcigui.results.result import Result, VisitResult

SINGLE_SCAN_HEATMAPS = Finding(
    "ok", "single_scan_score", "The heatmaps are the single-scan starter's, for each visit alone."
)
UNSUPPORTED = Finding(
    "warning",
    "score_unsupported",
    "The measured change is nearer the normal rates than AD's, so the score may come from motion "
    "or another artefact. Look at the difference between the visits.",
)
TOO_SHORT = Finding(
    "warning",
    "interval_assumed",
    f"An interval under {MIN_MONTHS} months is too short for atrophy to show in the score.",
)
IN_TRAINING = Finding(
    "warning", "in_training", "The model learnt from this person, so the score is not a fair test."
)
FELL_BACK = Finding("ok", "gpu_memory", "The GPU ran out of memory, so the CPU was used.")
_ONE_AT_A_TIME = threading.Lock()  # a Dask worker's threads share one model

View = Mapping[Timepoint, Volume]
"""One input to a network."""


def explain(
    result: Result,
    card: Card,
    folder: Path,
    prepared: PreparedScans,
    no_score: Finding | None,
    progress: Progress,
) -> Result:
    """Run the single-scan starter and, unless `no_score` is given, the model in `folder`.

    Without a score, the single-scan starter draws each visit's heatmap.
    """
    # Imported here, so that a refused pair never waits for TensorFlow.
    from mcigui.models.networks.model import load_model
    from mcigui.runtime.backend import AFTER_FALLBACK, device_name, on_gpu_or_cpu

    brains = {timepoint: done.volume() for timepoint, done in prepared.preprocessed.items()}
    *_, last = brains
    single_scan = single_scan_folder(folder)
    latest = _latest_brain(
        prepared.scans[last], prepared.preprocessed[last], card, read_card(single_scan)
    )
    views: list[View]
    if no_score:
        folder, views = single_scan, [{visit: brain} for visit, brain in brains.items()]
        findings = [no_score, SINGLE_SCAN_HEATMAPS]
        result = replace(result, layer=None)  # it was chosen among another network's
    else:
        view, findings = _input_for(card, result, brains)
        views = [view]
    if result.in_training:
        findings.append(IN_TRAINING)

    def run() -> tuple[list[tuple[Array, list[Volume]]], float | None]:
        model, options = load_model(folder), (result.heatmap, result.layer, progress)
        explained = [model.explain(list(view.values()), *options) for view in views]
        if latest is None:
            return explained, None
        starter = load_model(single_scan)
        is_done = folder == single_scan and views[-1].get(last) is latest
        logits = explained[-1][0] if is_done else starter.logits([latest])
        return explained, float(starter.scores(logits.mean()))

    with _ONE_AT_A_TIME:
        explained, single_scan_score = on_gpu_or_cpu(run)
        model = load_model(folder)
    visits = dict(result.visits)
    for view, (_, maps) in zip(views, explained, strict=True):
        for visit, heat in zip(view, maps, strict=True):
            visits[visit] = _with_heatmap(visits[visit], heat)
            if not heat.data.any():
                message = "no region raised the score, so its heatmap is empty."
                findings.append(
                    Finding("ok", "empty_heatmap", message).about(TIMEPOINT_WORDS[visit])
                )
    if not no_score:
        ((logits, _),) = explained
        spread = float(model.scores(logits).std(ddof=1)) if len(logits) > 1 else None
        result = replace(result, score=float(model.scores(logits.mean())), spread=spread)
        if card.architecture.sees_change and logits.mean() > 0 and _looks_normal(result):
            findings.append(UNSUPPORTED)
    if device_name() == AFTER_FALLBACK:
        findings.append(FELL_BACK)
    return replace(
        result,
        findings=(*result.findings, *findings),
        visits=visits,
        single_scan_score=single_scan_score,
        device=device_name(),
    )


def _with_heatmap(visit: VisitResult, heat: Volume) -> VisitResult:
    assert visit.labels and visit.to_scan  # every scan that passed its checks is labelled
    labels = labels_on(in_map_space(visit.labels, visit.to_scan), heat.grid)
    return replace(visit, heatmap=heat, regions=rank_regions(heat, labels))


def _input_for(card: Card, result: Result, brains: View) -> tuple[View, list[Finding]]:
    """What the result's model looks at, with any remark on that."""
    architecture, months = card.architecture, result.interval_months
    if architecture.sees_change:
        assert months is not None
        compared = [volume for name in TIMEPOINTS if (volume := result.visits[name].aligned)]
        view = dict(zip(TIMEPOINTS, as_one_year(compared, months), strict=True))
        return view, [TOO_SHORT] if months < MIN_MONTHS else []
    if len(architecture.inputs) == len(brains):
        return brains, []
    (visit,) = architecture.inputs
    message = f"This model scores the {TIMEPOINT_WORDS[visit].lower()} alone."
    return {visit: brains[visit]}, [Finding("ok", "one_visit_scored", message)]


def _latest_brain(scan: Scan, done: Preprocessed, card: Card, starter: Card) -> Volume | None:
    """The scan as the single-scan starter was trained to see it, whatever the model's backend."""
    if starter.preprocessing.backend != card.preprocessing.backend:
        done = preprocess_scan(scan, starter.preprocessing.backend)
    return None if done.status == "failed" else done.volume()


def _looks_normal(result: Result) -> bool:
    """Whether every measured rate is under a third of the way from normal to AD."""
    figures = result.change.figures if result.change else {}
    years = max(result.interval_months or 0, MIN_MONTHS) / 12
    shares = [
        (figure.percent / years - rates["normal"]) / (rates["AD"] - rates["normal"])
        for region, figure in figures.items()
        for rates in [PUBLISHED_PER_YEAR.get(region, PUBLISHED_PER_YEAR["hippocampus"])]
    ]
    return bool(shares) and max(shares) < 1 / 3
