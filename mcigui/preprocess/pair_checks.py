"""The checks on two visits together: one person, two scans, in order, and alike in protocol."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mcigui.core.findings import Finding
from mcigui.image import template
from mcigui.image.register import Target, register
from mcigui.image.volume import Volume, correlation
from mcigui.io.scans.scan import Scan, format_mm
from mcigui.preprocess.interval import find_interval
from mcigui.preprocess.pipeline import working_volume
from mcigui.preprocess.preprocessed import Preprocessed

# A lower `likeness` means two people. In docs/performance.md, 134 pairs of strangers reach 0.21 to
# 0.48, and 3 real and 20 simulated pairs of one person reach 0.91 to 0.98.
MIN_LIKENESS = 0.62
# A higher `likeness` means one scan given twice. Those pairs of one person reach at most 0.98; the
# exact value is a judgement, close to 1 so that a very clean rescan is not refused.
SAME_SCAN_LIKENESS = 0.9993
# The voxel-to-voxel variation of the scans' log ratio below which one is a copy of the other. A
# judgement: a rescan has its own noise, while a copy differs by only rounding and a smooth gain.
SAME_VOXELS_WITHIN = 0.012
# The relative change in voxel size, field strength, timing or flip angle that counts as a new
# protocol. A judgement, which lets small differences between one protocol's headers pass.
PROTOCOL_TOLERANCE = 0.1
# The relative change in the white-to-grey ratio that counts as a new protocol. A judgement: it
# guards against a change of sequence that the headers do not show.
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
    is_dated: bool
    """Whether the scans' dates confirm the order of the visits."""
    likeness: float | None = None


def check_pair(
    scans: tuple[Scan, Scan],
    aligned: tuple[Preprocessed, Preprocessed],
    stated_months: float | None = None,
    expected_months: float | None = None,
    named_months: float | None = None,
) -> PairCheck:
    """Run every check. The months are those of `find_interval`."""
    interval = find_interval(scans, stated_months, named_months, expected_months)
    findings, match = list(interval.findings), None
    if all(visit.status != "failed" for visit in aligned):
        match = likeness(aligned[0].volume(), aligned[1].volume())
        findings += _check_identity(scans, aligned[0], match) + check_protocol(scans, aligned)
    return PairCheck(tuple(findings), interval.months, interval.is_dated, match)


def check_protocol(
    scans: tuple[Scan, Scan], aligned: tuple[Preprocessed, Preprocessed]
) -> list[Finding]:
    """Warn where the headers, or failing those the images' contrast, show a change of protocol."""
    changes = []
    before, after = (scan.volume.canonical().grid.nominal_spacing_mm for scan in scans)
    if any(map(_differ, np.sort(before), np.sort(after), strict=True)):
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
    details = [fine_detail(volume) for volume in (baseline, followup)]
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
    if match < MIN_LIKENESS:
        message = (
            f"{baseline.name} and {followup.name} appear to be two different people: the folds of "
            f"their brains match at {match:.2f}, and one person's at {MIN_LIKENESS} or more."
        )
        return [Finding("failed", "different_people", message)]
    if is_same_scan(scans, first, match):
        message = f"{baseline.name} and {followup.name} are the same scan, given twice."
        return [Finding("failed", "same_scan", message)]
    return []


def is_same_scan(scans: tuple[Scan, Scan], first: Preprocessed, match: float) -> bool:
    """`first` is the first scan, preprocessed, and `match` the two scans' `likeness`."""
    return match > SAME_SCAN_LIKENESS or _same_voxels(scans, first)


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


def _differ(first: float | str, second: float | str) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        # Converters write spaces as underscores.
        return str(first).replace("_", " ").casefold() != str(second).replace("_", " ").casefold()
    return not math.isclose(first, second, rel_tol=PROTOCOL_TOLERANCE)


def fine_detail(volume: Volume) -> Volume:
    inside = volume.with_data(volume.data > 0)

    def mean(sigma_mm: float) -> np.ndarray:
        return volume.smoothed(sigma_mm).data / np.maximum(inside.smoothed(sigma_mm).data, 1e-3)

    return volume.with_data((mean(1.6) - mean(4)) * inside.data)
