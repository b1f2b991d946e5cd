"""Give a checked pair its scores and heatmaps."""

import threading
from dataclasses import replace
from pathlib import Path

from mcigui.core.findings import Finding
from mcigui.core.options import TIMEPOINT_WORDS, Timepoint
from mcigui.core.progress import Progress
from mcigui.image.volume import Array, Volume
from mcigui.models.card import Architecture, Card, read_card, single_scan_folder
from mcigui.models.networks.heatmaps import rank_regions
from mcigui.morphometry.labels.in_maps import in_map_space, labels_on
from mcigui.morphometry.measured import MIN_MONTHS, PUBLISHED_PER_YEAR
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.preprocess.prepare import PreparedScans
from mcigui.results.result import Result, VisitResult
from mcigui.workflows import volumes_score
from mcigui.workflows.views import View, view_for, view_of_one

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
EMPTY_HEATMAP = Finding(
    "ok", "empty_heatmap", "no region raised the score, so its heatmap is empty."
)
FELL_BACK = Finding("ok", "gpu_memory", "The GPU ran out of memory, so the CPU was used.")
_ONE_AT_A_TIME = threading.Lock()  # a Dask worker's threads share one model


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

    single_scan = single_scan_folder(folder)
    starter = read_card(single_scan)
    latest = _latest_view(result, prepared, card, starter)
    view: View | Finding | None
    if card.formula:
        view = no_score or volumes_score.reason_for_no_measures(result)
    else:
        view = no_score or view_for(card.architecture, result, prepared)
    if isinstance(view, Finding):
        scans = prepared.preprocessed.items()
        alone = [view_of_one(starter.architecture, result, *scan) for scan in scans]
        folder, views = single_scan, [one for one in alone if isinstance(one, View)]
        findings = [view, *(one for one in alone if isinstance(one, Finding) and one != view)]
        if views:
            findings.append(SINGLE_SCAN_HEATMAPS)
        result = replace(result, layer=None)  # it was chosen among another network's
    else:
        views, findings = [view] if view else [], _remarks(card.architecture, result, prepared)
    if isinstance(latest, Finding) and latest not in findings:
        findings.append(latest)
    if result.in_training:
        findings.append(IN_TRAINING)

    def run() -> tuple[list[tuple[Array, list[Volume]]], float | None]:
        model, options = load_model(folder), (result.heatmap, result.layer, progress)
        explained = [model.explain(v.inputs, *options, list(v.brains.values())) for v in views]
        if not isinstance(latest, View):
            return explained, None
        model = load_model(single_scan)
        is_done = folder == single_scan and len(prepared.scans) == 1 and isinstance(view, View)
        logits = explained[0][0] if is_done else model.logits(latest.inputs)
        return explained, float(model.card.scores(logits.mean()))

    with _ONE_AT_A_TIME:
        explained, single_scan_score = on_gpu_or_cpu(run)
    visits = dict(result.visits)
    heatmaps: dict[Timepoint, Volume] = {}
    for drawn, (_, maps) in zip(views, explained, strict=True):
        heatmaps |= zip(drawn.brains, maps, strict=True)
    if card.formula and view is None:
        result = volumes_score.with_score(result)
        heatmaps = volumes_score.heatmaps(result, card.formula, card.architecture.sees_change)
    for visit, heat in heatmaps.items():
        visits[visit] = _with_heatmap(visits[visit], heat)
        if not heat.data.any():
            findings.append(EMPTY_HEATMAP.about(TIMEPOINT_WORDS[visit]))
    if isinstance(view, View):
        ((logits, _),) = explained
        score, spread = card.score_and_spread(logits)
        result = replace(result, score=score, spread=spread)
        if card.architecture.sees_change and logits.mean() > 0 and _looks_normal(result):
            findings.append(UNSUPPORTED)
    if device_name() == AFTER_FALLBACK:
        findings.append(FELL_BACK)
    return replace(
        result,
        findings=(*result.findings, *findings),
        visits=visits,
        single_scan_score=single_scan_score,
        starter_version=2 if starter.architecture.regions else 1,
        device=device_name(),
    )


def _with_heatmap(visit: VisitResult, heat: Volume) -> VisitResult:
    assert visit.labels and visit.to_scan  # every scan that passed its checks is labelled
    labels = labels_on(in_map_space(visit.labels, visit.to_scan), heat.grid)
    return replace(visit, heatmap=heat, regions=rank_regions(heat, labels))


def _latest_view(
    result: Result, prepared: PreparedScans, card: Card, starter: Card
) -> View | Finding | None:
    """The last scan as the single-scan starter was trained to see it, whatever the backend."""
    *_, (visit, done) = prepared.preprocessed.items()
    if starter.preprocessing.backend != card.preprocessing.backend:
        done = preprocess_scan(prepared.scans[visit], starter.preprocessing.backend)
    if done.status == "failed":
        return None
    return view_of_one(starter.architecture, result, visit, done)


def _remarks(architecture: Architecture, result: Result, prepared: PreparedScans) -> list[Finding]:
    if architecture.sees_change and (result.interval_months or 0) < MIN_MONTHS:
        return [TOO_SHORT]
    if len(architecture.inputs) < len(prepared.scans):
        message = f"This model scores the {TIMEPOINT_WORDS[architecture.inputs[0]].lower()} alone."
        return [Finding("ok", "one_visit_scored", message)]
    return []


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
