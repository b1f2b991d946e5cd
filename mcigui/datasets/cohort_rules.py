"""Who belongs in which cohort, by the rules of Ocasio and Duong (2021)."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Diagnosis = Literal["CN", "MCI", "AD"]
Label = Literal["CN", "AD", "sMCI", "pMCI"]

# The paper says "baseline", "about 12 months" and "3 years". The windows, in months, are ours.
BASELINE_WINDOW = (-4, 3)  # ADNI's first scan is taken at screening, before the baseline visit
INTERVAL_WINDOW = (8, 16)
EARLIEST_FOLLOWUP = 9  # after the baseline visit, so that a late month-6 scan does not pass
CODE_TRUSTED_WITHIN = 5
SAME_VISIT = 1.5
HORIZON_SLACK = 3


class LeftOut(Exception):
    """Why someone is in no cohort."""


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
class Imaging:
    """A T1 scan. Among one visit's, the highest `preference` is taken."""

    months: float
    path: Path
    preference: tuple[int, ...] = ()
    series: str = ""


@dataclass(frozen=True)
class Person:
    subject: str
    assessments: list[Assessment] = field(default_factory=list)
    scans: list[Imaging] = field(default_factory=list)
    age: float | None = None
    sex: str = ""
    mmse: float | None = None
    problem: str = ""
    """What keeps the records from being used at all."""


@dataclass(frozen=True)
class Placed:
    person: Person
    label: Label
    baseline: Imaging
    followup: Imaging


def place(person: Person, horizon_years: float) -> Placed:
    """Raises `LeftOut` with the reason."""
    diagnosis = baseline_diagnosis(person)
    baseline, followup = _choose_scans(person.scans)
    if diagnosis != "MCI":
        return Placed(person, diagnosis, baseline, followup)
    label = outcome(person.assessments, horizon_years, followup.months)
    return Placed(person, label, baseline, followup)


def baseline_diagnosis(person: Person) -> Diagnosis:
    if person.problem:
        raise LeftOut(person.problem)
    at_baseline = [a for a in person.assessments if _within(a.nominal, BASELINE_WINDOW)]
    if not at_baseline:
        raise LeftOut("no diagnosis at baseline")
    return min(at_baseline, key=lambda a: abs(a.months)).diagnosis


def outcome(
    assessments: list[Assessment], horizon_years: float, last_scan_months: float | None
) -> Label:
    """Whether someone with MCI at baseline is stable or has progressed at the horizon.

    Where no later scan is used, nothing can give the outcome away and early converters count too.
    """
    horizon = 12 * horizon_years
    course = sorted((a for a in assessments if a.months >= 0), key=lambda a: a.months)
    dementia = [a for a in course if a.diagnosis == "AD"]
    if last_scan_months is not None and any(
        a.months <= last_scan_months + SAME_VISIT or a.nominal <= 12 for a in dementia
    ):
        raise LeftOut("converted before the follow-up scan")

    # A visit soon after the horizon stands for it, unless another was nearer.
    near = [a for a in course if abs(a.nominal - horizon) <= HORIZON_SLACK]
    end = min(near, key=lambda a: abs(a.nominal - horizon)).nominal if near else horizon
    so_far = [a for a in course if a.nominal <= max(end, horizon)]
    if so_far and so_far[-1].diagnosis == "AD":
        return "pMCI"
    if any(a.diagnosis == "AD" for a in so_far):
        raise LeftOut("a diagnosis of dementia was later withdrawn")
    # Without a visit at the horizon, the next one must show that nothing had changed by then.
    witnesses = [a for a in so_far[-1:] if a.nominal >= horizon - HORIZON_SLACK]
    witnesses += [a for a in course if a not in so_far]
    if not witnesses:
        raise LeftOut("followed for too short a time to count as stable")
    if witnesses[0].diagnosis == "AD":
        raise LeftOut("converted in a gap between visits that spans the horizon")
    if witnesses[0].diagnosis == "CN":
        raise LeftOut("reverted to normal")
    return "sMCI"


def _choose_scans(scans: list[Imaging]) -> tuple[Imaging, Imaging]:
    early = [scan for scan in scans if _within(scan.months, BASELINE_WINDOW)]
    if not early:
        raise LeftOut("no T1 scan at baseline" if scans else "no T1 scan")
    later = [scan for scan in scans if scan.months >= EARLIEST_FOLLOWUP]
    pairs = [(a, b) for a in early for b in later if _within(b.months - a.months, INTERVAL_WINDOW)]
    if not pairs:
        raise LeftOut("no T1 scan near 12 months")

    def merit(pair: tuple[Imaging, Imaging]) -> tuple[object, ...]:
        first, second = pair
        timing = abs(first.months), abs(second.months - first.months - 12)
        shared = min(first.preference[:1], second.preference[:1])
        alike = first.series == second.series
        return shared, alike, [-round(t) for t in timing], first.preference, second.preference

    return max(sorted(pairs, key=lambda pair: (pair[0].path, pair[1].path)), key=merit)


def _within(months: float, window: tuple[float, float]) -> bool:
    return window[0] <= months <= window[1]
