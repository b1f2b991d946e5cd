"""From two preprocessed visits to each region's change of volume."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcigui.core.findings import Finding
from mcigui.image.volume import Array, Volume
from mcigui.morphometry.displacement import find_displacement
from mcigui.morphometry.flow import volume_ratios
from mcigui.morphometry.lattice import GRID, on_template
from mcigui.morphometry.measured import (
    MIN_MONTHS,
    REGION_WORDS,
    REGIONS,
    Figure,
    MeasuredChange,
    Region,
)
from mcigui.morphometry.regions import fit_regions
from mcigui.morphometry.visits import AlignedVisits
from mcigui.preprocess.checks import THICK_MM
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.runtime.parallel import both

# The thickest slices on which each figure is given. docs/change.md has the errors on either side.
THICKEST_MM: dict[Region, float] = dict.fromkeys(REGIONS, THICK_MM) | {
    "brain": 3.05,
    "ventricles": 3.05,
}
MAX_MISMATCH = 0.15  # the difference's SD, as a share of the brain's intensity
MIN_SHARED = 0.9  # of a small region, in view in both visits
MAP_SMOOTHING_MM = 3.0

UNCORRECTED = Finding(
    "warning",
    "scale_uncorrected",
    "There is no skull to go by, so the scanner's scale is uncorrected: a drift of 1% in length "
    "would read as 3% of change in every volume, and could decide the score.",
)


@dataclass(frozen=True, eq=False)
class Measurement:
    change: MeasuredChange
    findings: tuple[Finding, ...]
    map: Volume | None = None
    """Each voxel's change of volume in percent over the interval, on the template's grid."""
    volumes: Sequence[Volume] = ()
    """The visits as they were compared."""
    transforms: Sequence[Array] = ()
    """From that grid's millimetres to each scan's."""


def measure(
    scans: Sequence[Volume],
    aligned: Sequence[Preprocessed],
    months: float | None,
    pair_findings: Sequence[Finding] = (),
) -> Measurement:
    """Measure what can be trusted, and say why the rest is withheld."""
    withheld = _unreliable(scans, pair_findings)
    if len(withheld) == len(REGIONS):
        return Measurement(MeasuredChange(withheld=withheld), _explained(withheld))
    visits = AlignedVisits(scans, aligned)
    if visits.as_scanned.noise > MAX_MISMATCH:
        withheld = dict.fromkeys(REGIONS, "the aligned visits differ by too much noise or motion")
        return Measurement(MeasuredChange(withheld=withheld), _explained(withheld))

    volumes, corrected = visits.volumes(), visits.as_scanned.mean * visits.flattening
    field, regions = both(
        lambda: find_displacement(visits), lambda: fit_regions(corrected, visits.brain)
    )
    before, after = volume_ratios(field, float(GRID.spacing_mm[0]))
    shares = vars(regions) | {"hippocampus": regions.left_hippocampus + regions.right_hippocampus}
    figures = {}
    for region in (region for region in REGIONS if region not in withheld):
        share = shares[region] * visits.usable
        if share.sum() <= MIN_SHARED * shares[region].sum() * (region != "brain"):
            withheld[region] = "too little of it was found in both visits"
            continue
        first, second = (float((share * ratio).sum(dtype=float)) for ratio in (before, after))
        years = months / 12 if months is not None and months >= MIN_MONTHS else None
        figures[region] = Figure(
            percent=100 * (second / first - 1),
            percent_per_year=100 * ((second / first) ** (1 / years) - 1) if years else None,
            baseline_ml=first * visits.voxel_ml,
        )

    inside = on_template(visits.brain & visits.usable)
    before, after = (on_template(r).smoothed(MAP_SMOOTHING_MM).data for r in (before, after))
    percent = 100 * (after / np.maximum(before, 0.05) - 1) * inside.data
    scale = None if visits.scale is None else 100 * (visits.scale - 1)
    return Measurement(
        MeasuredChange(figures=figures, withheld=withheld, scanner_scale_percent=scale),
        (*_explained(withheld), *_remarks(visits, months)),
        inside.with_data(percent),
        volumes,
        visits.transforms,
    )


def _unreliable(scans: Sequence[Volume], pair_findings: Sequence[Finding]) -> dict[Region, str]:
    thickness = max(scan.grid.nominal_spacing_mm.max() for scan in scans)
    protocol_changed = any(finding.code == "protocol_changed" for finding in pair_findings)
    withheld = {}
    for region, limit in THICKEST_MM.items():
        reasons = []
        if thickness > limit:
            reasons.append(f"slices of {thickness:g} mm are too thick")
        if protocol_changed:
            reasons.append("a change of protocol moves edges as far as atrophy does")
        if reasons:
            withheld[region] = ", and ".join(reasons)
    return withheld


def _explained(withheld: dict[Region, str]) -> tuple[Finding, ...]:
    findings = []
    for reason in dict.fromkeys(withheld.values()):
        names = [REGION_WORDS[region].lower() for region, own in withheld.items() if own == reason]
        if "hippocampi" in names:
            names = [name for name in names if not name.endswith("hippocampus")]
        which = (
            "" if len(names) == 3 and "hippocampi" in names else f" for the {' and '.join(names)}"
        )
        message = f"Change is withheld{which}: {reason}."
        findings.append(Finding("warning", "change_withheld", message))
    return tuple(findings)


def _remarks(visits: AlignedVisits, months: float | None) -> list[Finding]:
    findings = [UNCORRECTED] if visits.scale is None else []
    if months is None or months < MIN_MONTHS:
        cause = "unknown" if months is None else f"under {MIN_MONTHS} months"
        message = f"The interval is {cause}, so no yearly rate is given."
        findings.append(Finding("ok", "no_yearly_rate", message))
    if not visits.stripped and visits.shared < 0.98:
        message = (
            f"Change is measured in the {visits.shared:.0%} of the brain that both visits show."
        )
        findings.append(Finding("ok", "partly_measured", message))
    return findings
