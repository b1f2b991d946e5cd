"""Give a checked pair its score and heatmaps."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mcigui.bundled import SINGLE_SCAN
from mcigui.change.measured import LEAST_MONTHS, PUBLISHED_PER_YEAR
from mcigui.change.visits import AlignedVisits, as_one_year
from mcigui.cohorts.cohort_file import person_key
from mcigui.evaluation.leakage import are_known
from mcigui.findings import Finding
from mcigui.networks.card import CARD_FILE, Card
from mcigui.networks.heatmaps import rank_regions
from mcigui.options import VISIT_WORDS, VISITS, Visit
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.progress import Progress
from mcigui.scans.fingerprint import fingerprint
from mcigui.scans.volume import Array, Volume
from mcigui.scoring.result import Result

FROM_ONE_SCAN = Finding(
    "warning",
    "single_scan_score",
    "As the change is unreliable, the score is the single-scan starter's, for the follow-up alone.",
)
FROM_UNRELIABLE = Finding(
    "warning", "score_unreliable", "This model scores the change, so its score is unreliable too."
)
UNSUPPORTED = Finding(
    "warning",
    "score_unsupported",
    "The measured change is nearer the normal rates than AD's, so the score may come from motion "
    "or another artefact. Look at the difference between the visits.",
)
IN_TRAINING = Finding(
    "warning", "in_training", "The model learnt from this person, so the score is no fair test."
)
FELL_BACK = Finding("ok", "gpu_memory", "The GPU ran out of memory, so the CPU was used.")
_ONE_AT_A_TIME = threading.Lock()  # a Dask worker's threads share one model


def explain(
    result: Result,
    folder: Path,
    scans: Sequence[Volume],
    aligned: Sequence[Preprocessed],
    progress: Progress,
) -> Result:
    # Imported here, so that a refused pair never waits for TensorFlow.
    from mcigui.networks.backend import AFTER_FALLBACK, device_name, on_gpu_or_cpu
    from mcigui.networks.model import Model, load_model

    brains = {visit: own.volume() for visit, own in zip(result.visits, aligned, strict=True)}
    findings = [IN_TRAINING] * result.in_training
    views: list[dict[Visit, Volume]]  # each is explained, and the last gives the score
    if result.change and result.change.withheld and (folder / SINGLE_SCAN / CARD_FILE).exists():
        folder, views = folder / SINGLE_SCAN, [{visit: brain} for visit, brain in brains.items()]
        findings.append(FROM_ONE_SCAN)
        result = replace(result, layer=None)  # it was chosen among another network's
    elif result.card.architecture.sees_change:
        compared = [part.aligned for part in result.visits.values() if part.aligned]
        year = as_one_year(
            compared or AlignedVisits(scans, aligned).volumes(), result.interval_months
        )
        views = [dict(zip(VISITS, year, strict=True))]
        findings += _about_interval(result.interval_months)
        findings += [FROM_UNRELIABLE] * bool(result.change and result.change.withheld)
    else:  # a single-timepoint model takes its own visit from a pair, and otherwise the one scan
        seen = result.card.architecture.inputs if len(brains) > 1 else tuple(brains)
        if len(seen) < len(brains):
            is_starter = result.score_kind == "atrophy_pattern"  # which suits either visit
            seen = VISITS if is_starter else seen
            message = f"This model scores the {VISIT_WORDS[seen[-1]].lower()} alone."
            findings.append(Finding("ok", "one_visit_scored", message))
        size = len(result.card.architecture.inputs)
        views = [{v: brains[v] for v in seen[n : n + size]} for n in range(0, len(seen), size)]

    def run() -> tuple[Model, list[tuple[Array, list[Volume]]]]:
        model, options = load_model(folder), (result.heatmap, result.layer, progress)
        return model, [model.explain(list(view.values()), *options) for view in views]

    with _ONE_AT_A_TIME:
        model, explained = on_gpu_or_cpu(run)
    visits = {visit: replace(part, mni=brains[visit]) for visit, part in result.visits.items()}
    for view, (_, maps) in zip(views, explained, strict=True):
        for visit, heat in zip(view, maps, strict=True):
            visits[visit] = replace(visits[visit], heatmap=heat, regions=rank_regions(heat))
            if not heat.data.any():
                message = "no region raised the score, so its heatmap is empty."
                findings.append(Finding("ok", "empty_heatmap", message).about(VISIT_WORDS[visit]))
    logits = explained[-1][0]
    if model.card.architecture.sees_change and logits.mean() > 0 and _looks_normal(result):
        findings.append(UNSUPPORTED)
    return replace(
        result,
        card=model.card,
        findings=(*result.findings, *findings, *[FELL_BACK] * (device_name() == AFTER_FALLBACK)),
        visits=visits,
        score=float(model.scores(logits.mean())),
        spread=float(model.scores(logits).std(ddof=1)) if len(logits) > 1 else None,
        device=device_name(),
    )


def is_known(card: Card, subject: str, scans: Sequence[Volume]) -> bool:
    """Whether the model learnt from this person."""
    if not card.people:
        return False
    keys = [person_key(subject), *map(fingerprint, scans)]
    return are_known(card.people, [keys])[0]


def _looks_normal(result: Result) -> bool:
    """Whether every measured rate is under a third of the way from normal to AD."""
    figures = result.change.figures if result.change else {}
    years = max(result.interval_months or 12, LEAST_MONTHS) / 12
    shares = [
        (figure.percent / years - own["normal"]) / (own["AD"] - own["normal"])
        for region, figure in figures.items()
        for own in [PUBLISHED_PER_YEAR.get(region, PUBLISHED_PER_YEAR["hippocampus"])]
    ]
    return bool(shares) and max(shares) < 1 / 3


def _about_interval(months: float | None) -> list[Finding]:
    if months is None:
        message = "The score takes the visits to be a year apart; a longer interval would raise it."
    elif months < LEAST_MONTHS:
        message = f"Under {LEAST_MONTHS} months is too short for atrophy to show in the score."
    else:
        return []
    return [Finding("warning", "interval_assumed", message)]
