"""The time between two visits: as stated, by the scans' dates, or by their names."""

import math
from dataclasses import dataclass

from mcigui.core.errors import InputError
from mcigui.core.findings import Finding
from mcigui.core.units import DAYS_PER_MONTH, MAX_INTERVAL_MONTHS
from mcigui.io.scans.scan import Scan

MODEL_TOLERANCE = 1 / 3  # of the model's interval: the cohort rules take 8 to 16 months for 12
UNUSUAL_MONTHS = 120  # few studies run this long, and a visit at 4 to 8 months has as many days


@dataclass(frozen=True)
class Interval:
    months: float | None
    is_dated: bool
    """Whether the scans' dates confirm that the follow-up is the later one."""
    findings: tuple[Finding, ...] = ()


def find_interval(
    scans: tuple[Scan | None, Scan | None],
    stated_months: float | None = None,
    named_months: float | None = None,
    expected_months: float | None = None,
) -> Interval:
    """A stated interval goes before the dates, and the dates before names such as ses-M012.

    `expected_months` is the interval that the model was trained on. A scan that cannot be read is
    `None`.
    """
    if stated_months is not None and not math.isfinite(stated_months):
        raise InputError(f"The interval must be a number of months, not {stated_months}.")
    dated = _dated_months(*scans)
    found = dated if dated is not None else named_months
    months, findings = found if stated_months is None else stated_months, []
    is_confirmed = months is not None and found is not None and abs(found - months) <= 1
    if months is not None and UNUSUAL_MONTHS <= months <= MAX_INTERVAL_MONTHS and not is_confirmed:
        message = (
            f"The stated interval is not used, since neither dates nor names confirm {months:g} "
            f"months, and {_as_days(months)}."
        )
        months, findings = found, [Finding("warning", "interval_doubtful", message)]
    is_dated = dated is not None and dated > 0
    return Interval(months, is_dated, (*findings, *_check(months, dated, expected_months)))


def _dated_months(baseline: Scan | None, followup: Scan | None) -> float | None:
    """One date for both says nothing, since anonymisers give every scan the same one."""
    if not (baseline and baseline.acquired and followup and followup.acquired):
        return None
    return (followup.acquired.date() - baseline.acquired.date()).days / DAYS_PER_MONTH or None


def _as_days(number: float) -> str:
    return f"{number:g} days would be {number / DAYS_PER_MONTH:.1f} months"


def _check(months: float | None, dated: float | None, expected: float | None) -> list[Finding]:
    if months is None:
        message = (
            "The interval between the visits is unknown; state it in months to have it checked."
        )
        return [Finding("warning", "interval_unknown", message)]
    if (earliest := min(months, dated or 0)) < 0:
        message = f"The follow-up is dated {-earliest:.1f} months before the baseline."
        return [Finding("failed", "visit_order", message)]
    if months > MAX_INTERVAL_MONTHS:
        message = (
            f"The interval of {months:g} months is {months / 12:.0f} years, past the limit of "
            f"{MAX_INTERVAL_MONTHS} months. State it in months: {_as_days(months)}."
        )
        return [Finding("failed", "interval_implausible", message)]
    findings = []
    if dated is not None and abs(dated - months) > 1:
        message = f"The stated interval of {months:g} months is used; the dates give {dated:.1f}."
        findings.append(Finding("warning", "interval_conflict", message))
    if expected and abs(months / expected - 1) > MODEL_TOLERANCE:
        message = f"The interval of {months:.1f} months is far from the model's {expected:g}."
        findings.append(Finding("warning", "interval_far", message))
    return findings
