"""A result in plain words. It describes the measurements, and gives no diagnosis."""

from dataclasses import dataclass

from mcigui.core.options import VISIT_WORDS
from mcigui.morphometry.measured import PUBLISHED_PER_YEAR, Region
from mcigui.morphometry.norms import centile_text
from mcigui.results.result import Result

SUMMARISED: dict[Region, str] = {
    "hippocampus": "Hippocampi",
    "ventricles": "Ventricles",
    "brain": "Brain",
}


@dataclass(frozen=True)
class Rate:
    """In percent a year. A result from before 0.4.0 has no interval."""

    percent: float
    interval: tuple[float, float] | None


def yearly_rates(result: Result) -> dict[Region, Rate]:
    """Fitted over all visits or, in a result from before that was done, the pair's."""
    rates = {}
    for region in SUMMARISED:
        figure = result.change.figures.get(region) if result.change else None
        if result.course and (rate := result.course.rate(region)):
            rates[region] = Rate(rate.percent, (rate.low, rate.high))
        elif not result.course and figure and figure.percent_per_year is not None:
            rates[region] = Rate(figure.percent_per_year, None)
    return rates


def person_line(result: Result) -> str:
    """Such as "Woman aged 73 · 2 visits, 12 months apart"."""
    who = {"F": "Woman", "M": "Man", None: ""}[result.sex]
    if result.age is not None:
        who = f"{who} aged {result.age:g}" if who else f"Aged {result.age:g}"
    count, times = len(result.visits), [result.months_at(name) for name in result.visits]
    visits = f"{count} visits" if count > 1 else "one scan" if count else ""
    if result.is_series and any(times):
        visits += f", at months {', '.join('?' if t is None else f'{t:.0f}' for t in times)}"
    elif count > 1 and result.interval_months is not None:
        visits += f", {round(result.interval_months, 1):g} months apart"
    return " · ".join(filter(None, (who, visits if who else visits.capitalize())))


def what_it_shows(result: Result) -> str:
    """About the hippocampi or, without a figure for those, the next region that has one."""
    rates = yearly_rates(result)
    centiles = {
        name: visit.centiles.values
        for name, visit in result.visits.items()
        if visit.centiles and not visit.left_out
    }
    for region, name in SUMMARISED.items():
        clauses = []
        if known := [visit for visit, values in centiles.items() if region in values]:
            verb, last = "is" if region == "brain" else "are", known[-1]
            when = f" at {VISIT_WORDS[last].lower()}" if len(result.visits) > 1 else ""
            centile = centile_text(centiles[last][region])
            clauses.append(f"{verb} at centile {centile} for age, sex and head size{when}")
        if rate := rates.get(region):
            clauses.append(_course(rate, PUBLISHED_PER_YEAR[region]["normal"]))
        elif clauses and result.change and region in result.change.withheld:
            clauses.append("the change is withheld")
        if clauses:
            return f"The {name.lower()} {', and '.join(clauses)}."
    return ""


def _course(rate: Rate, normal: float) -> str:
    low, high = rate.interval or (rate.percent, rate.percent)
    if low <= 0 <= high:
        within = f" ({low:+.1f} to {high:+.1f})" if rate.interval else ""
        return (
            f"changed by {rate.percent:+.1f}% a year{within}, which cannot be told from no change"
        )
    course = f"{'grew' if rate.percent > 0 else 'shrank'} by {abs(rate.percent):.1f}% a year"
    if rate.interval is None or rate.percent * normal < 0:
        return course
    mean = f"the published mean of normal ageing ({abs(normal):.1f}%)"
    if low <= normal <= high:
        return f"{course}, which is within error of {mean}"
    pace = "faster" if abs(rate.percent) > abs(normal) else "slower"
    return f"{course}, which is {pace} than {mean}"


def checks_line(result: Result) -> str:
    if result.status == "failed":
        return "Failed its checks"
    count = len(result.reasons)
    return f"{count} warning{'s' if count > 1 else ''}" if count else "Checks passed"
