"""The main regions' changes and rates, as the columns that result.json and results.csv share."""

from mcigui.morphometry.course import Course
from mcigui.morphometry.measured import COLUMNS, REGIONS, MeasuredChange

INTERVAL_COLUMNS = tuple(f"{r}_change_{end}" for r in REGIONS for end in ("low", "high"))
"""The 95% interval of `<region>_change_percent`."""
RATE_COLUMNS = tuple(
    f"{r}_rate_{end}" for r in REGIONS for end in ("percent_per_year", "low", "high")
)
"""Fitted over all visits, with the 95% interval."""
CHANGE_COLUMNS = (*COLUMNS, *INTERVAL_COLUMNS, *RATE_COLUMNS)


def change_columns(change: MeasuredChange | None, course: Course | None) -> dict[str, float | None]:
    """By `CHANGE_COLUMNS`."""
    change = change or MeasuredChange()
    ends: list[float | None] = []
    rates: list[float | None] = []
    for region in REGIONS:
        figure, rate = change.figures.get(region), course.rate(region) if course else None
        ends += (figure.low, figure.high) if figure else (None, None)
        rates += (rate.percent, rate.low, rate.high) if rate else (None, None, None)
    return change.columns() | dict(
        zip((*INTERVAL_COLUMNS, *RATE_COLUMNS), (*ends, *rates), strict=True)
    )
