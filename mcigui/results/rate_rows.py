"""The rows of rates.csv: each region's yearly change, fitted over all of a person's visits."""

from collections.abc import Iterator
from dataclasses import dataclass

from mcigui.morphometry.course import Course, Estimate
from mcigui.morphometry.labels.table import INTRACRANIAL
from mcigui.morphometry.measured import MIN_MONTHS
from mcigui.results import volume_rows

HEADINGS = (
    *("subject", "region", "visits", "span_months"),
    *("percent_per_year", "low", "high", "note"),
)
REGIONS = tuple(region for region in volume_rows.REGIONS if region != INTRACRANIAL)


@dataclass(frozen=True)
class Rate:
    """`visits` have both a time and the region. `note` says why there is no `estimate`."""

    estimate: Estimate | None
    visits: int
    span_months: float | None
    note: str = ""


def rate_of(course: Course, region: str) -> Rate:
    measured = [visit for visit in course.visits if region in visit.levels]
    months = [visit.months for visit in measured if visit.months is not None]
    span = round(max(months) - min(months), 6) if len(months) > 1 else None
    estimate, note = course.rate(region), ""
    if len(measured) < 2:
        reasons = (course.why_withheld(region, n, n) for n in range(len(course.visits)))
        note = "; ".join(dict.fromkeys(filter(None, reasons)))
    elif span is None:
        note = "the visits' times are unknown"
    elif estimate is None:
        note = f"the visits span under {MIN_MONTHS} months"
    return Rate(estimate, len(months), span, note)


def rate_rows(subject: str, course: Course) -> Iterator[list[object]]:
    """A row under `HEADINGS` for each region."""
    for region in REGIONS:
        rate = rate_of(course, region)
        figures = volume_rows.figures_of(rate.estimate)
        yield [subject, region, rate.visits, rate.span_months, *figures, rate.note]


def empty_rate_rows(subject: str, why: str) -> Iterator[list[object]]:
    """For a subject who has no rates, so that the table still says who is missing."""
    for region in REGIONS:
        yield [subject, region, 0, None, None, None, None, why]
