"""The checks on two visits together: one person, two scans, in order, and alike in protocol."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mcigui.errors import InputError
from mcigui.findings import Finding
from mcigui.preprocess import template
from mcigui.preprocess.pipeline import working_volume
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.preprocess.register import Target, register
from mcigui.scans.scan import Scan, format_mm
from mcigui.scans.volume import Volume, correlation
from mcigui.units import DAYS_PER_MONTH

LEAST_LIKENESS = 0.62
SAME_SCAN_LIKENESS = 0.9993
SAME_VOXELS_WITHIN = 0.012
INTERVAL_TOLERANCE = 1 / 3
PROTOCOL_TOLERANCE = 0.1
CONTRAST_TOLERANCE = 0.06

PROTOCOL_WORDS = {
    "scanner": "scanner",
    "field_strength_t": "field strength",
    "repetition_ms": "repetition time",
    "echo_ms": "echo time",
    "flip_degrees": "flip angle",
}


@dataclass(frozen=True)
class PairCheck:
    findings: tuple[Finding, ...]
    interval_months: float | None
    likeness: float | None = None


def check_pair(
    scans: tuple[Scan, Scan],
    aligned: tuple[Preprocessed, Preprocessed],
    stated_months: float | None = None,
    expected_months: float | None = None,
) -> PairCheck:
    """Run every check. `expected_months` is the interval that the model was trained on."""
    if stated_months is not None and not math.isfinite(stated_months):
        raise InputError(f"The interval must be a number of months, not {stated_months}.")
    dated = _dated_months(*scans)
    months = dated if stated_months is None else stated_months
    findings = _check_interval(months, dated, expected_months)
    if any(visit.status == "failed" for visit in aligned):
        return PairCheck(tuple(findings), months)
    match = likeness(aligned[0].volume(), aligned[1].volume())
    findings += _check_identity(scans, aligned[0], match) + _check_protocol(scans, aligned)
    return PairCheck(tuple(findings), months, match)


def _check_interval(
    months: float | None, dated: float | None, expected: float | None
) -> list[Finding]:
    if months is None:
        message = (
            "The interval between the visits is unknown; state it in months to have it checked."
        )
        return [Finding("warning", "interval_unknown", message)]
    if (earliest := min(months, dated or 0)) < 0:
        message = f"The follow-up is dated {-earliest:.1f} months before the baseline."
        return [Finding("failed", "visit_order", message)]
    findings = []
    if dated is not None and abs(dated - months) > 1:
        message = f"The stated interval of {months:g} months is used; the dates give {dated:.1f}."
        findings.append(Finding("warning", "interval_conflict", message))
    if expected and abs(months / expected - 1) > INTERVAL_TOLERANCE:
        message = f"The interval of {months:.1f} months is far from the model's {expected:g}."
        findings.append(Finding("warning", "interval_far", message))
    return findings


def _check_protocol(
    scans: tuple[Scan, Scan], aligned: tuple[Preprocessed, Preprocessed]
) -> list[Finding]:
    """Warn where the headers, or failing those the images' contrast, show a change of protocol."""
    changes = []
    before, after = (scan.volume.canonical().grid.spacing_mm for scan in scans)
    if not np.allclose(np.sort(before), np.sort(after), rtol=PROTOCOL_TOLERANCE):
        changes.append(f"voxel size ({format_mm(before)}, then {format_mm(after)})")
    for field, words in PROTOCOL_WORDS.items():
        first, second = (getattr(scan.protocol, field) for scan in scans)
        if first and second and _differ(first, second):
            changes.append(words)
    first, second = (visit.measures["white_to_grey"] for visit in aligned)
    if not math.isclose(first, second, rel_tol=CONTRAST_TOLERANCE):
        changes.append("tissue contrast")
    if not changes:
        return []
    message = f"The protocol changed between the visits: {', '.join(changes)}."
    return [Finding("warning", "protocol_changed", message)]


def likeness(baseline: Volume, followup: Volume) -> float:
    """How well the folds of two aligned brains match, from about 0.3 for strangers up to 1.

    Plain correlation is ruled by the outline that all brains share, so only fine detail is
    compared, away from either mask's edge.
    """
    details = [_detail(volume) for volume in (baseline, followup)]
    first, second = (ndimage.minimum_filter(v.data > 0, 3) for v in (baseline, followup))
    fit = register(Target.sample(details[0], first & second, 2), details[1], np.eye(4))
    # Halfway, so that both are blurred alike and the order of the visits does not matter.
    half = (np.eye(4) + fit.transform) / 2
    grids = template.GRID.moved(np.linalg.inv(fit.transform) @ half), template.GRID.moved(half)
    moved = [d.resampled(grid).data[first & second] for d, grid in zip(details, grids, strict=True)]
    return correlation(*moved)


def _check_identity(scans: tuple[Scan, Scan], first: Preprocessed, match: float) -> list[Finding]:
    """`first` is the baseline, preprocessed, and `match` the visits' `likeness`."""
    baseline, followup = scans
    if match < LEAST_LIKENESS:
        message = (
            f"{baseline.name} and {followup.name} appear to be two different people: the folds of "
            f"their brains match at {match:.2f}, and one person's at {LEAST_LIKENESS} or more."
        )
        return [Finding("failed", "different_people", message)]
    if match > SAME_SCAN_LIKENESS or _same_voxels(scans, first):
        message = f"{baseline.name} and {followup.name} are the same scan, given twice."
        return [Finding("failed", "same_scan", message)]
    return []


def _same_voxels(scans: tuple[Scan, Scan], first: Preprocessed) -> bool:
    """Whether the scans differ by no more than a smooth gain, noise and all."""
    one, other = (working_volume(scan.volume).data for scan in scans)
    if one.shape != other.shape or first.mask is None:
        return False
    brain = (first.mask.data == 255) & (one > 0) & (other > 0)
    tissue = ndimage.minimum_filter(brain & (one > 0.5 * np.median(one[brain])), 3)
    ratio = np.log(np.where(brain, one, 1) / np.where(brain, other, 1))
    ripple = np.abs(ratio - ndimage.uniform_filter(ratio, 3))[tissue]
    return bool(ripple.size and np.percentile(ripple, 99.99) < SAME_VOXELS_WITHIN)


def _dated_months(baseline: Scan, followup: Scan) -> float | None:
    if baseline.acquired is None or followup.acquired is None:
        return None
    return (followup.acquired.date() - baseline.acquired.date()).days / DAYS_PER_MONTH


def _differ(first: float | str, second: float | str) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        # Converters write spaces as underscores.
        return str(first).replace("_", " ").casefold() != str(second).replace("_", " ").casefold()
    return not math.isclose(first, second, rel_tol=PROTOCOL_TOLERANCE)


def _detail(volume: Volume) -> Volume:
    inside = volume.with_data(volume.data > 0)

    def mean(sigma_mm: float) -> np.ndarray:
        return volume.smoothed(sigma_mm).data / np.maximum(inside.smoothed(sigma_mm).data, 1e-3)

    return volume.with_data((mean(1.6) - mean(4)) * inside.data)
