"""Which visits and figures cannot be trusted, and why."""

from collections.abc import Sequence

from mcigui.image.volume import Volume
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
# The share of a region that must be measured. A judgement: it guards against reporting part of a
# region as the whole. The brain is measured in whatever part every visit shows.
MIN_MEASURED = 0.9

TOO_NOISY = "the aligned visits differ by too much noise or motion"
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
    mismatches = [artefacts["mismatch"] for artefacts in fitted.artefacts]
    if max(mismatches) > MAX_MISMATCH:
        return mismatches.index(max(mismatches)), TOO_NOISY
    return None


def withheld_regions(
    fitted: Fitted, visit: int, scan: Volume, labelled: Labelled
) -> dict[str, str]:
    """For one of the fitted visits."""
    withheld = {}
    for region, share in zip(NAMES, fitted.measured_shares, strict=True):
        if not fitted.visits.has_skull and region not in _VENTRICULAR:
            withheld[region] = NO_SKULL
        elif region not in LARGE_REGIONS and (reason := too_thick(scan, THICK_MM)):
            withheld[region] = reason
        elif region == "brain":
            continue
        elif labelled.volumes.withheld.get(region) == OUT_OF_VIEW:
            withheld[region] = OUT_OF_VIEW
        elif share < MIN_MEASURED or fitted.template_ml[NAMES.index(region)] < 0.05:
            withheld[region] = "too little of it was found in every visit"
    return withheld
