"""Which visits and figures cannot be trusted, and why."""

from collections.abc import Sequence

import numpy as np

from mcigui.image.volume import Array, Volume
from mcigui.morphometry.fitted import Fitted
from mcigui.morphometry.labels.labelled import Labelled
from mcigui.morphometry.labels.table import LATERAL_VENTRICLES, REGION_LABELS, numbers_of
from mcigui.morphometry.labels.volumes import OUT_OF_VIEW
from mcigui.morphometry.regions import NAMES
from mcigui.preprocess.checks import THICK_MM
from mcigui.preprocess.preprocessed import Preprocessed

# Stopping at 3 mm is a cautious judgement: simulated slices lack the aliasing of real thick ones.
THICKEST_MM = 3.05
LARGE_REGIONS = ("brain", "ventricles")
"""Those that are measured on slices over `THICK_MM` too."""
# The SD of the aligned visits' difference, as a share of the brain's intensity. A judgement: it
# guards against measuring noise or motion as change.
MAX_MISMATCH = 0.15
# Of that difference, the most that noise and movement may leave unexplained. The intervals were
# fitted to pairs with less.
MAX_UNEXPLAINED = 0.02
# The largest SDs of a change in log volume. With these, the 95% interval reaches from a normal
# year's change to that of MCI in the brain, and to that of AD in the hippocampi.
MAX_BRAIN_SD, MAX_HIPPOCAMPAL_SD = 0.0035, 0.0165
# The share of a region that must be measured. A judgement: it guards against reporting part of a
# region as the whole. The brain is measured in whatever part every visit shows.
MIN_MEASURED = 0.9
MIN_ML = 0.05  # a region of a few voxels has no border to follow
# What covers more than about a tenth of the brain is no lesion that can be measured around.
MAX_LESION_ML = 120

TOO_NOISY = "the aligned visits differ by too much noise, motion or another artefact"
NO_SKULL = "without the skull, a drift in the scanner's scale cannot be told from atrophy"
_VENTRICULAR = [n for n in NAMES if set(REGION_LABELS[n]) <= set(numbers_of(*LATERAL_VENTRICLES))]


def too_thick(scan: Volume, limit_mm: float = THICKEST_MM) -> str | None:
    thickness = scan.grid.nominal_spacing_mm.max()
    return f"slices of {thickness:g} mm are too thick" if thickness > limit_mm else None


def unfit_visits(
    scans: Sequence[Volume], aligned: Sequence[Preprocessed], labelled: Sequence[Labelled]
) -> dict[int, str]:
    """The visits that cannot be measured, and any that would cost the others their figures."""
    unfit = {}
    for n, scan in enumerate(scans):
        if reason := too_thick(scan):
            unfit[n] = reason
        elif labelled and labelled[n].is_doubtful:
            unfit[n] = "the labels of a visit are probably wrong"
    fit = [n for n in range(len(scans)) if n not in unfit]
    if len(fit) > 2:
        stripped = {n: NO_SKULL for n in fit if aligned[n].stripped}
        thick = {n: reason for n in fit if (reason := too_thick(scans[n], THICK_MM))}
        for lesser in (stripped, thick):
            if len(scans) - len(unfit | lesser) >= 2:
                unfit |= lesser
    return unfit


def spoilt_visit(fitted: Fitted) -> tuple[int, str] | None:
    """The worst of the fitted visits with the reason, if its artefacts could decide its figures."""
    limits = {"mismatch": MAX_MISMATCH, "unexplained": MAX_UNEXPLAINED, "lesion_ml": MAX_LESION_ML}
    badness = np.array([max(own[n] / limits[n] for n in limits) for own in fitted.artefacts])
    if fitted.visits.has_skull:
        badness = np.maximum(badness, _pair_sds(fitted, "brain") / MAX_BRAIN_SD)
    return (int(badness.argmax()), TOO_NOISY) if badness.max() > 1 else None


def _pair_sds(fitted: Fitted, region: str) -> Array:
    """For each visit, the SD of the region's change to another visit as good as it."""
    return fitted.sds[:, NAMES.index(region)] * np.sqrt(2)


def withheld_regions(
    fitted: Fitted, visit: int, scan: Volume, labelled: Labelled
) -> dict[str, str]:
    """For one of the fitted visits."""
    withheld = {}
    is_noisy = _pair_sds(fitted, "hippocampus")[visit] > MAX_HIPPOCAMPAL_SD
    for region, share in zip(NAMES, fitted.measured_shares, strict=True):
        if not fitted.visits.has_skull and region not in _VENTRICULAR:
            withheld[region] = NO_SKULL
        elif region not in LARGE_REGIONS and (reason := too_thick(scan, THICK_MM)):
            withheld[region] = reason
        elif region not in LARGE_REGIONS and is_noisy:
            withheld[region] = TOO_NOISY
        elif region == "brain":
            continue
        elif labelled.volumes.withheld.get(region) == OUT_OF_VIEW:
            withheld[region] = OUT_OF_VIEW
        elif share < MIN_MEASURED or fitted.template_ml[NAMES.index(region)] < MIN_ML:
            withheld[region] = "too much of it is missing, or under a new lesion"
    return withheld
