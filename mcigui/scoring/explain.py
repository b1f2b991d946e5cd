"""Give a checked pair its score and heatmaps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mcigui.bundled import SINGLE_SCAN
from mcigui.change.measured import LEAST_MONTHS
from mcigui.change.visits import AlignedVisits, as_one_year
from mcigui.errors import LeakageError
from mcigui.findings import Finding
from mcigui.networks.card import CARD_FILE, Card
from mcigui.networks.heatmaps import rank_regions
from mcigui.options import VISIT_WORDS, VISITS, Visit
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.progress import Progress
from mcigui.scans.fingerprint import fingerprint
from mcigui.scans.volume import Volume
from mcigui.scoring.result import Result

FROM_ONE_SCAN = Finding(
    "warning",
    "single_scan_score",
    "As the change is unreliable, the score is the single-scan starter's, for the follow-up alone.",
)
IN_TRAINING = Finding(
    "warning", "in_training", "The model learnt from this person, so the score is no fair test."
)


def explain(
    result: Result,
    folder: Path,
    scans: Sequence[Volume],
    aligned: Sequence[Preprocessed],
    progress: Progress,
) -> Result:
    # Imported here, so that a refused pair never waits for TensorFlow.
    from mcigui.networks.backend import device_name
    from mcigui.networks.model import load_model

    brains = {visit: own.volume() for visit, own in zip(result.visits, aligned, strict=True)}
    findings = [IN_TRAINING] * result.in_training
    views: list[dict[Visit, Volume]]  # each is explained, and the last gives the score
    if result.change and result.change.withheld and (folder / SINGLE_SCAN / CARD_FILE).exists():
        folder, views = folder / SINGLE_SCAN, [{visit: brain} for visit, brain in brains.items()]
        findings.append(FROM_ONE_SCAN)
    elif result.card.architecture.sees_change:
        compared = [part.aligned for part in result.visits.values() if part.aligned]
        year = as_one_year(
            compared or AlignedVisits(scans, aligned).volumes(), result.interval_months
        )
        views = [dict(zip(VISITS, year, strict=True))]
        findings += _about_interval(result.interval_months)
    else:  # a single-timepoint model takes its own visit from a pair, and otherwise the one scan
        seen = result.card.architecture.inputs if len(brains) > 1 else tuple(brains)
        views = [{visit: brains[visit] for visit in seen}]

    model, visits = (
        load_model(folder),
        {v: replace(p, mni=brains[v]) for v, p in result.visits.items()},
    )
    for view in views:
        logits, maps = model.explain(list(view.values()), result.heatmap, result.layer, progress)
        for visit, heat in zip(view, maps, strict=True):
            visits[visit] = replace(visits[visit], heatmap=heat, regions=rank_regions(heat))
            if not heat.data.any():
                message = "no region raised the score, so its heatmap is empty."
                findings.append(Finding("ok", "empty_heatmap", message).about(VISIT_WORDS[visit]))
    return replace(
        result,
        card=model.card,
        findings=(*result.findings, *findings),
        visits=visits,
        score=float(model.scores(logits.mean())),
        spread=float(model.scores(logits).std(ddof=1)) if len(logits) > 1 else None,
        device=device_name(),
    )


def is_known(card: Card, subject: str, scans: Sequence[Volume]) -> bool:
    """Whether the model learnt from this person."""
    if not card.people:
        return False
    from mcigui.evaluation.leakage import refuse_known
    from mcigui.training.samples import Sample, StoredScan

    own = {
        v: StoredScan(Path(), "simpleitk", "", fingerprint(s))
        for v, s in zip(VISITS, scans, strict=False)
    }
    try:
        refuse_known(card.people, [Sample(subject, False, own)])
    except LeakageError:
        return True
    return False


def _about_interval(months: float | None) -> list[Finding]:
    if months is None:
        message = "The score takes the visits to be a year apart; a longer interval would raise it."
    elif months < LEAST_MONTHS:
        message = f"Under {LEAST_MONTHS} months is too short for atrophy to show in the score."
    else:
        return []
    return [Finding("warning", "interval_assumed", message)]
