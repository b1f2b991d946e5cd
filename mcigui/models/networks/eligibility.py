"""Which scans and pairs a network may score. Scoring, training and evaluation all ask here."""

from collections.abc import Callable

from mcigui.core.findings import Finding
from mcigui.models.card import Architecture
from mcigui.morphometry.labels.volumes import TOO_THICK, Volumes
from mcigui.morphometry.measured import MIN_MONTHS, MeasuredChange, Region

# Growth that suggests swapped visits, in percent relative to the brain's own change, which cancels
# a scanner's drift in scale. Swapped, a normal year shrinks the ventricles by about 4% (Bradley
# 2002) and a year of AD grows the hippocampi by about 5% (Barnes, PMC2773132).
MAX_VENTRICLE_SHRINKAGE = 3.0
MAX_HIPPOCAMPAL_GROWTH = 4.0
# The most of the visits' difference that noise and movement may leave unexplained, for each year
# between them. On simulated pairs, this much moves a change network's logit by 1.
MAX_UNEXPLAINED_A_YEAR = 0.01
# The largest error of a rate that a region network is given, in percent a year: about the spread
# between normal people, which the starter's card gives.
MAX_YEARLY_SD: dict[Region, float] = {"brain": 0.5, "ventricles": 2.5, "hippocampus": 1.2}
BEYOND_NOISE_SD = 4

NOISE_COULD_DECIDE = Finding(
    "warning",
    "score_unreliable",
    "There is no score: over this interval, the error of the measured change could decide it.",
)
ARTEFACT_COULD_DECIDE = Finding(
    "warning",
    "score_unreliable",
    "There is no score: motion, ghosting or a new lesion could decide it for this pair.",
)
CHANGE_UNRELIABLE = Finding(
    "warning",
    "score_unreliable",
    "There is no score: this model scores the change, which is not reliable for this pair.",
)
INTERVAL_NEEDED = Finding(
    "warning",
    "interval_needed",
    "There is no score: this model scores yearly change, so it needs the interval (--months).",
)


def reason_for_no_score(
    architecture: Architecture,
    months: float | None,
    is_dated: bool,
    change: Callable[[], MeasuredChange],
) -> Finding | None:
    """Why a pair that passed its checks is still no fit input for this network.

    `is_dated` says that dates confirm the order of the visits. `change` is called only if needed.
    """
    if len(architecture.inputs) < 2:
        return None
    if architecture.sees_change and change().withheld:
        return CHANGE_UNRELIABLE
    if not is_dated and (growth := _growth(change())):
        message = (
            f"There is no score: the visits may be swapped, since {growth}, and no dates confirm "
            "their order."
        )
        return Finding("warning", "visit_order_doubtful", message)
    if architecture.sees_change and months is None:
        return INTERVAL_NEEDED
    if architecture.sees_change and months is not None and _is_spoilt(change(), months):
        return ARTEFACT_COULD_DECIDE
    reads_rates = architecture.regions or architecture.reads_measures
    if reads_rates and months is not None and _is_noisy(change(), months):
        return NOISE_COULD_DECIDE
    return None


def reason_for_no_volumes(
    architecture: Architecture, volumes: Callable[[], Volumes]
) -> Finding | None:
    """Why a scan is no fit input for this network, if it reads one visit's regions."""
    if not architecture.regions or architecture.sees_change:
        return None
    reason = volumes().withheld.get("hippocampus")
    # Thick slices withhold the volume but not the score, which allows for their error.
    if reason is None or reason.endswith(TOO_THICK):
        return None
    message = f"it gets no single-scan score, since its hippocampi have no volume: {reason}."
    return Finding("warning", "scan_unreliable", message)


def _is_noisy(change: MeasuredChange, months: float) -> bool:
    """Whether a rate's error is beyond the limit, unless the rate is far larger still."""
    years = max(months, MIN_MONTHS) / 12
    for region, limit in MAX_YEARLY_SD.items():
        figure = change.figures[region]
        assert figure.low is not None and figure.high is not None
        sd = (figure.high - figure.low) / (2 * 1.96)
        if sd > limit * years and abs(figure.percent) < BEYOND_NOISE_SD * sd:
            return True
    return False


def _is_spoilt(change: MeasuredChange, months: float) -> bool:
    """The network sees the difference scaled to a year, and would take a lesion for atrophy."""
    limit = MAX_UNEXPLAINED_A_YEAR * max(months, MIN_MONTHS) / 12
    return (
        change.artefacts.get("unexplained", 0) > limit or change.artefacts.get("lesion_ml", 0) > 0
    )


def _growth(change: MeasuredChange) -> str | None:
    """In words, any change that ageing and disease would make only in the other direction."""
    percent: dict[Region, float] = {name: figure.percent for name, figure in change.figures.items()}
    brain = percent.get("brain", 0)
    ventricles, hippocampus = percent.get("ventricles", 0), percent.get("hippocampus", 0)
    if ventricles < 0 and brain - ventricles > MAX_VENTRICLE_SHRINKAGE:
        return f"the ventricles shrank by {-ventricles:.1f}%"
    if hippocampus > 0 and hippocampus - brain > MAX_HIPPOCAMPAL_GROWTH:
        return f"the hippocampi grew by {hippocampus:.1f}%"
    return None
