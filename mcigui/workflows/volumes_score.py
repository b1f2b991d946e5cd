"""Score a result by a model of volumes and rates. It needs no scan, so it follows a new age."""

from dataclasses import replace

import numpy as np

from mcigui.core.findings import Finding
from mcigui.core.options import TIMEPOINTS, Timepoint
from mcigui.datasets.demographics import Demographics
from mcigui.image.volume import Volume
from mcigui.models.card import Formula
from mcigui.models.networks.heatmaps import heatmap
from mcigui.models.volumes import measures
from mcigui.morphometry.labels.in_maps import in_map_space, labels_on
from mcigui.morphometry.labels.table import REGION_LABELS
from mcigui.results.result import Result


def with_score(result: Result) -> Result:
    """For a result whose scans are fit to be scored. It may still lack the age or the sex."""
    assert result.card and result.card.formula
    formula = result.card.formula
    findings = tuple(f for f in result.findings if f.code != measures.PERSON_NEEDED)
    found = _measures(result)
    if reason := measures.reason_for_unknown_person(formula.names, found):
        return replace(result, score=None, spread=None, findings=(*findings, reason))
    score, spread = result.card.score_and_spread(formula.logits(found))
    return replace(result, score=score, spread=spread, findings=findings)


def rescored(result: Result) -> Result:
    """For its present age and sex. A result of any other model is left as it is."""
    awaits_them = any(finding.code == measures.PERSON_NEEDED for finding in result.findings)
    is_fit = result.score is not None or awaits_them
    return with_score(result) if result.card and result.card.formula and is_fit else result


def reason_for_no_measures(result: Result) -> Finding | None:
    volumes = result.visits["baseline"].volumes
    assert volumes  # every scan that passed its checks is labelled
    return measures.reason_for_no_measures(volumes)


def heatmaps(result: Result, formula: Formula, sees_change: bool) -> dict[Timepoint, Volume]:
    """Each region is filled with what it adds to the log odds, against the median person."""
    baseline = result.visits["baseline"]
    brains = {"baseline": baseline.mni}
    if sees_change:
        brains = {name: result.visits[name].aligned for name in TIMEPOINTS}
    first = brains["baseline"]
    assert baseline.labels and baseline.to_scan and first
    labels = labels_on(in_map_space(baseline.labels, baseline.to_scan), first.grid)
    evidence = np.zeros(labels.shape, np.float32)
    for name, added in formula.contributions(_measures(result)).items():
        if region := measures.REGION_OF.get(name):
            inside = np.isin(labels, REGION_LABELS[region])
            evidence[inside] += added / max(int(inside.sum()), 1)
    signed = [first.with_data(evidence)]
    return {name: heatmap(signed, brain) for name in TIMEPOINTS if (brain := brains.get(name))}


def _measures(result: Result) -> measures.Measures:
    volumes, person = (
        result.visits["baseline"].volumes,
        Demographics(result.age_at("baseline"), result.sex),
    )
    assert volumes
    return measures.measures_of(volumes, result.change, result.interval_months, person)
