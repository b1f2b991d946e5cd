"""Who belongs in which cohort, by the rules of Ocasio and Duong (2021)."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Literal

from mcigui.core.subjects import Outcome, Subject, Visit
from mcigui.datasets.choice import USUAL_MONTHS, choose_alike, mixes_field_strengths, scans_of

Diagnosis = Literal["CN", "MCI", "AD"]
Label = Literal["CN", "AD", "sMCI", "pMCI"]

# The paper says "baseline", "about 12 months" and "3 years". The windows, in months, are ours.
BASELINE_WINDOW = (-4, 3)  # ADNI's first scan is taken at screening, before the baseline visit
INTERVAL_WINDOW = (8, 16)
EARLIEST_FOLLOWUP = 9  # after the baseline visit, so that a late month-6 scan does not pass
CODE_TRUSTED_WITHIN = 5
SAME_VISIT = 1.5
HORIZON_SLACK = 3
# Times count in steps of the usual visits, or someone last seen at month 23.8 would seem lost
# before a conversion that was found at the same visit, at 24.3.
VISIT_STEP = 6
MAX_MONTHS_UNSEEN = 18  # a yearly visit, and half a year late


class LeftOut(Exception):
    """Why someone is in no cohort."""


class Unlabelled(LeftOut):
    """Someone with MCI who could have converted, but is neither a converter nor stable."""

    def __init__(self, reason: str, followed_months: float) -> None:
        super().__init__(reason)
        self.followed_months = followed_months


@dataclass(frozen=True)
class Assessment:
    """Times are months since the baseline visit. `planned` is what the visit's code says."""

    months: float
    diagnosis: Diagnosis
    planned: float | None = None

    @property
    def nominal(self) -> float:
        if self.planned is None or abs(self.planned - self.months) > CODE_TRUSTED_WITHIN:
            return self.months
        return self.planned


@dataclass(frozen=True)
class History:
    """One person's diagnoses."""

    assessments: list[Assessment] = field(default_factory=list)
    problem: str = ""
    """What keeps the records from being used at all."""
    death_months: float | None = None


@dataclass(frozen=True)
class Placed:
    """Someone in a cohort. The subject has the chosen visits, and an outcome."""

    subject: Subject
    label: Label
    followed_months: float | None = None
    """For MCI: see `followed_months`."""

    @property
    def interval_months(self) -> float | None:
        baseline, *later = self.subject.visits
        return baseline.months_until(later[0]) if later else None


def place(
    subject: Subject, history: History, horizon_years: float, *, single_scan: bool = False
) -> Placed:
    """The visits' months count from the baseline assessment. Raises `LeftOut` with the reason."""
    diagnosis = baseline_diagnosis(history)
    visits = [_choose_baseline(subject.visits)] if single_scan else _choose_pair(subject.visits)
    outcome = None if diagnosis == "AD" else outcome_of(history)
    subject = replace(subject, visits=tuple(visits), outcome=outcome)
    if diagnosis != "MCI":
        return Placed(subject, diagnosis)
    if not single_scan and 12 * horizon_years <= USUAL_MONTHS:
        raise LeftOut("the follow-up scan is no earlier than the horizon")
    last_scan_months = None if single_scan else visits[-1].months
    label = course_label(history.assessments, horizon_years, last_scan_months)
    return Placed(subject, label, followed_months(history.assessments, horizon_years))


def at_risk(subject: Subject, history: History) -> Subject | None:
    """Someone with MCI and a scan at baseline, with their outcome however short the follow-up."""
    with suppress(LeftOut):
        if baseline_diagnosis(history) == "MCI":
            visits = (_choose_baseline(subject.visits),)
            return replace(subject, visits=visits, outcome=outcome_of(history))
    return None


def baseline_diagnosis(history: History) -> Diagnosis:
    if history.problem:
        raise LeftOut(history.problem)
    at_baseline = [a for a in history.assessments if _within(a.nominal, BASELINE_WINDOW)]
    if not at_baseline:
        raise LeftOut("no diagnosis at baseline")
    return min(at_baseline, key=lambda a: abs(a.months)).diagnosis


def course_label(
    assessments: list[Assessment], horizon_years: float, last_scan_months: float | None
) -> Label:
    """Whether someone with MCI at baseline is stable or has progressed at the horizon.

    Where no later scan is used, nothing can give the outcome away and early converters count too.
    """
    horizon, course = 12 * horizon_years, _after_baseline(assessments)
    dementia = [a for a in course if a.diagnosis == "AD"]
    if last_scan_months is not None and any(
        a.months <= last_scan_months + SAME_VISIT or a.nominal <= 12 for a in dementia
    ):
        raise LeftOut("converted before the follow-up scan")

    so_far, followed = _until(horizon, course), followed_months(assessments, horizon_years)
    if so_far and so_far[-1].diagnosis == "AD":
        return "pMCI"
    if any(a.diagnosis == "AD" for a in so_far):
        raise Unlabelled("a diagnosis of dementia was later withdrawn", followed)
    # Without a visit at the horizon, the next one must show that nothing had changed by then.
    witnesses = [a for a in so_far[-1:] if a.nominal >= horizon - HORIZON_SLACK]
    witnesses += [a for a in course if a not in so_far]
    if not witnesses:
        raise Unlabelled("followed for too short a time to count as stable", followed)
    if witnesses[0].diagnosis == "AD":
        raise Unlabelled("converted in a gap between visits that spans the horizon", followed)
    if witnesses[0].diagnosis == "CN":
        raise Unlabelled("reverted to normal", followed)
    return "sMCI"


def followed_months(assessments: list[Assessment], horizon_years: float) -> float:
    """Until the dementia that lasted, or else until the last visit by the horizon.

    Visits after the horizon do not count for anyone, since they show only who had not converted.
    """
    so_far = _until(12 * horizon_years, _after_baseline(assessments))
    lasting = list(takewhile(lambda a: a.diagnosis == "AD", reversed(so_far)))
    months = (lasting or so_far)[-1].nominal if so_far else 0
    if months >= 12 * horizon_years - HORIZON_SLACK:
        return 12 * horizon_years
    return VISIT_STEP * round(months / VISIT_STEP)


def _after_baseline(assessments: list[Assessment]) -> list[Assessment]:
    return sorted((a for a in assessments if a.months >= 0), key=lambda a: a.months)


def _until(horizon: float, course: list[Assessment]) -> list[Assessment]:
    """A visit soon after the horizon stands for it, unless another was nearer."""
    near = [a for a in course if abs(a.nominal - horizon) <= HORIZON_SLACK]
    end = min(near, key=lambda a: abs(a.nominal - horizon)).nominal if near else horizon
    return [a for a in course if a.nominal <= max(end, horizon)]


def outcome_of(history: History) -> Outcome:
    """A visit that is a little off its planned month counts for that month.

    Otherwise a conversion found at month 36.3 would miss a horizon of 3 years.
    """
    dementia = [a for a in history.assessments if a.diagnosis == "AD" and a.months > 0]
    if dementia:
        return Outcome(True, min(min(a.months, _planned(a) or a.months) for a in dementia))
    last_contact = max(0, *(max(a.months, _planned(a)) for a in history.assessments))
    if history.death_months is None:
        return Outcome(False, last_contact)
    # Long after the last visit, dementia may well have come first, unseen.
    if history.death_months > last_contact + MAX_MONTHS_UNSEEN:
        return Outcome(False, last_contact)
    return Outcome(False, max(history.death_months, last_contact), died=True)


def _planned(assessment: Assessment) -> float:
    """Without a code, it is a usual visit's month if one is near."""
    usual = VISIT_STEP * round(assessment.months / VISIT_STEP)
    is_near = assessment.planned is None and abs(usual - assessment.months) <= SAME_VISIT
    return float(usual if is_near else assessment.nominal)


def _choose_baseline(visits: Sequence[Visit]) -> Visit:
    scans = (choose_alike([scans])[0] for scans in _at_baseline(visits))
    return min(scans, key=lambda scan: abs(scan.months or 0))


def _at_baseline(visits: Sequence[Visit]) -> list[list[Visit]]:
    if not (early := _scans_within(visits, BASELINE_WINDOW)):
        raise LeftOut("no T1 scan at baseline" if visits else "no T1 scan")
    return early


def _scans_within(visits: Sequence[Visit], window: tuple[float, float]) -> list[list[Visit]]:
    found = ([s for s in scans_of(visit) if _within(s.months, window)] for visit in visits)
    return [scans for scans in found if scans]


def _choose_pair(visits: Sequence[Visit]) -> list[Visit]:
    """Unlike `pair_of`, this chooses the baseline too, and takes nothing outside the windows.

    Of two follow-ups that are equally near, it takes the earlier.
    """
    pairs = []
    for first in _at_baseline(visits):
        start = first[0].months or 0
        window = max(start + INTERVAL_WINDOW[0], EARLIEST_FOLLOWUP), start + INTERVAL_WINDOW[1]
        pairs += [choose_alike([first, second]) for second in _scans_within(visits, window)]
    if not pairs:
        raise LeftOut("no T1 scan near 12 months")

    def distance(pair: list[Visit]) -> tuple[bool, int, float]:
        months = pair[0].months_until(pair[1]) or 0
        return (
            mixes_field_strengths(*pair),
            round(abs(pair[0].months or 0)),
            abs(months - USUAL_MONTHS),
        )

    return min(pairs, key=distance)


def _within(months: float | None, window: tuple[float, float]) -> bool:
    return months is not None and window[0] <= months <= window[1]
