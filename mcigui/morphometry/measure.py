"""From a person's preprocessed visits to each region's change of volume."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcigui.core.findings import Finding
from mcigui.image.volume import Array, Volume
from mcigui.morphometry.course import ALONE, Course, CourseVisit, Level
from mcigui.morphometry.fitted import Fitted, fit_template
from mcigui.morphometry.labels.labelled import Labelled, label_scan
from mcigui.morphometry.labels.table import REGION_LABELS
from mcigui.morphometry.lattice import on_template
from mcigui.morphometry.measured import MIN_MONTHS, REGION_WORDS, MeasuredChange, Region
from mcigui.morphometry.regions import NAMES
from mcigui.morphometry.withholding import spoilt_visit, unfit_visits, withheld_regions
from mcigui.preprocess.preprocessed import Preprocessed

# The Gaussian's SD for the change map. A judgement, for display: no region's figure depends on it.
MAP_SMOOTHING_MM = 3.0

RELATIVE_TO_BRAIN = Finding(
    "warning",
    "scale_uncorrected",
    "The visits show too little of the skull, so the brain itself sets the scale, and the "
    "ventricles' change is relative to its outer size.",
)


@dataclass(frozen=True, eq=False)
class MeasuredPair:
    change: MeasuredChange
    findings: tuple[Finding, ...]
    map: Volume | None = None
    """Each voxel's change of volume in percent over the interval, on the template's grid."""
    volumes: Sequence[Volume] = ()
    """The two visits as they were compared. There are none if every figure is withheld."""


@dataclass(frozen=True, eq=False)
class Measurement:
    """Visits are counted from 0, in the order in which they were given."""

    course: Course
    fitted: Fitted | None = None
    kept: Sequence[int] = ()
    """The visits that are in `fitted`."""

    @property
    def transforms(self) -> dict[int, Array]:
        """From the maps' millimetres to those of each kept visit's scan."""
        transforms = self.fitted.visits.transforms if self.fitted else []
        return dict(zip(self.kept, transforms, strict=True))

    def pair(self, first: int = 0, second: int = 1) -> MeasuredPair:
        change = self.course.change(first, second)
        findings = _explained(change.withheld)
        if self.fitted is None or not change.figures:
            return MeasuredPair(change, tuple(findings))
        rows = self.kept.index(first), self.kept.index(second)
        findings += _remarks(self.fitted, self.course.months_between(first, second))
        withheld = [name for name in NAMES if self.course.why_withheld(name, first, second)]
        change_map = None if "brain" in withheld else _map(self.fitted, *rows, withheld)
        return MeasuredPair(change, tuple(findings), change_map, self.fitted.visits.volumes(*rows))


def measure(
    scans: Sequence[Volume],
    aligned: Sequence[Preprocessed],
    months: Sequence[float | None],
    labelled: Sequence[Labelled] = (),
) -> Measurement:
    """Measure what can be trusted in two or more visits, and say why the rest is withheld.

    `months` are each visit's since the first. The scans are labelled here unless their labels are
    given. A bad visit is left out, and the others are measured without it.
    """
    left_out, fitted = unfit_visits(scans, aligned, labelled), None
    if not labelled and len(scans) - len(left_out) >= 2:
        labelled = list(map(label_scan, scans, aligned, strict=True))
        left_out = unfit_visits(scans, aligned, labelled)
    kept = [n for n in range(len(scans)) if n not in left_out]
    while len(kept) >= 2:
        fitted = fit_template(
            [scans[n] for n in kept], [aligned[n] for n in kept], [labelled[n] for n in kept]
        )
        if (spoilt := spoilt_visit(fitted)) is None:
            break
        if len(kept) == 2:  # their difference does not say which is to blame
            left_out |= dict.fromkeys(kept, spoilt[1])
            break
        left_out[kept.pop(spoilt[0])] = spoilt[1]
    if fitted is None:
        visits = tuple(CourseVisit(left_out=left_out.get(n, ALONE)) for n in range(len(scans)))
        return Measurement(Course(visits=visits).with_months(months))

    def visit(n: int) -> CourseVisit:
        artefacts = fitted.artefacts[kept.index(n)] if n in kept else {}
        if n in left_out:
            return CourseVisit(left_out=left_out[n], artefacts=artefacts)
        return _measured_visit(fitted, kept.index(n), scans[n], labelled[n])

    course = Course(
        visits=tuple(map(visit, range(len(scans)))),
        template_ml=dict(zip(NAMES, fitted.template_ml.astype(float).round(4), strict=True)),
    )
    return Measurement(course.with_months(months), fitted, kept)


def _measured_visit(fitted: Fitted, row: int, scan: Volume, labelled: Labelled) -> CourseVisit:
    withheld = withheld_regions(fitted, row, scan, labelled)
    levels = {
        region: Level(log_ratio=round(log_ratio, 7), sd=round(sd, 7))
        for region, log_ratio, sd in zip(
            NAMES, fitted.log_ratios[row], fitted.sds[row], strict=True
        )
        if region not in withheld
    }
    scale = 100 * (np.cbrt(np.linalg.det(fitted.visits.poses[row].matrix)) - 1)
    return CourseVisit(
        levels=levels,
        withheld=withheld,
        scale_percent=scale if fitted.visits.has_skull else None,
        artefacts=fitted.artefacts[row],
    )


def _map(fitted: Fitted, first: int, second: int, withheld: Sequence[str]) -> Volume:
    """It is zero in the structures whose figures are withheld."""
    inside = fitted.visits.brain & fitted.visits.usable
    if hidden := [name for name in withheld if len(REGION_LABELS[name]) == 1]:
        inside = inside & (fitted.regions.share(*hidden) < 0.5)
    before, after = (
        on_template(fitted.ratios[row]).smoothed(MAP_SMOOTHING_MM) for row in (first, second)
    )
    percent = 100 * (after.data / np.maximum(before.data, 0.05) - 1)
    return before.with_data(percent * on_template(inside).data)


def _explained(withheld: dict[Region, str]) -> list[Finding]:
    """One warning for each distinct reason, naming the regions unless it applies to them all."""
    findings = []
    for reason in dict.fromkeys(withheld.values()):
        regions = [region for region in withheld if withheld[region] == reason]
        names = [REGION_WORDS[region].lower() for region in regions]
        if "hippocampi" in names:
            names = [name for name in names if not name.endswith("hippocampus")]
        names_everything = len(names) == 3 and "hippocampi" in names
        which = "" if names_everything else f" for the {' and '.join(names)}"
        message = f"Change is withheld{which}: {reason}."
        findings.append(Finding("warning", "change_withheld", message))
    return findings


def _remarks(fitted: Fitted, months: float | None) -> list[Finding]:
    visits = fitted.visits
    findings = [] if visits.has_skull else [RELATIVE_TO_BRAIN]
    if months is None or months < MIN_MONTHS:
        cause = "unknown" if months is None else f"under {MIN_MONTHS} months"
        message = f"The interval is {cause}, so no yearly rate is given."
        findings.append(Finding("ok", "no_yearly_rate", message))
    # The limit is a judgement: it keeps a sliver at the edge of the view from raising a note.
    if visits.has_skull and visits.shared < 0.98:
        message = (
            f"Change is measured in the {visits.shared:.0%} of the brain that all visits show."
        )
        findings.append(Finding("ok", "partly_measured", message))
    if lesion_ml := max(artefacts["lesion_ml"] for artefacts in fitted.artefacts):
        message = (
            f"{lesion_ml:.0f} ml of the brain is left out of the change, since it differs between "
            "the visits as a new lesion or a folded-over scalp would."
        )
        findings.append(Finding("warning", "new_lesion", message))
    return findings
