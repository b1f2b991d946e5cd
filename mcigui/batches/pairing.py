"""Choose one subject's baseline and follow-up, or say why that would be a guess."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from mcigui.batches.discover import Found
from mcigui.batches.visit_names import When
from mcigui.units import DAYS_PER_MONTH

Visit = list[Found]


class Ambiguous(Exception):
    """Why the user must choose."""


def choose(
    scans: Sequence[Found], wanted_months: float
) -> tuple[Found, Found | None, float | None]:
    """The first visit, the follow-up nearest `wanted_months` later, and the months between."""
    if len({scan.patient for scan in scans if scan.patient}) > 1:
        raise Ambiguous("its DICOM series have different patient IDs")
    visits, times = _in_order(scans)
    if len(visits) == 1:
        return _best(visits)[0], None, None
    if times is None:
        if len(visits) > 2:
            raise Ambiguous(
                f"it has {len(visits)} visits, and nothing says which is nearest "
                f"{wanted_months:g} months after the first"
            )
        first, second = _best(visits)
        return first, second, None
    # Of two that are equally near, the later shows more change.
    nearest = min(range(1, len(visits)), key=lambda n: (abs(times[n] - wanted_months), -n))
    first, second = _best([visits[0], visits[nearest]])
    return first, second, round(times[nearest], 2)


def _in_order(scans: Sequence[Found]) -> tuple[list[Visit], list[float] | None]:
    """The visits, and their months since the first if those are known."""
    by_name: dict[When, Visit] = defaultdict(list)
    for scan in scans:
        by_name[replace(scan.when, day=None) or scan.when].append(scan)
    visits = list(by_name.values())
    if len(visits) == 1:
        return visits, None

    days = [
        min((s.when.day.toordinal() for s in own if s.when.day), default=None) for own in visits
    ]
    clocks = [
        _usable([day and day / DAYS_PER_MONTH for day in days]),
        _usable([own[0].when.months for own in visits]),
        _usable([own[0].when.rank for own in visits]),
    ]
    orders = {tuple(sorted(range(len(visits)), key=c.__getitem__)) for c in clocks if c}
    if len(orders) != 1:
        cause = (
            "its visits' dates contradict their names" if orders else "nothing orders its visits"
        )
        raise Ambiguous(cause)
    order, months = orders.pop(), clocks[0] or clocks[1]
    return [visits[n] for n in order], (
        months and [months[n] - months[order[0]] for n in order]
    ) or None


def _usable(times: Sequence[float | None]) -> list[float] | None:
    """Dates that were all set to one day, as anonymisers do, say nothing."""
    known = [time for time in times if time is not None]
    return known if len(set(known)) == len(times) else None


def _best(visits: Sequence[Visit]) -> tuple[Found, ...]:
    """A scan of each visit. Two of one series beat two that are each preferred alone."""

    def merit(scans: tuple[Found, ...]) -> tuple[object, ...]:
        preferences = [scan.preference for scan in scans]
        return min(p[:1] for p in preferences), len({s.series for s in scans}) == 1, preferences

    tops = [
        [s for s in own if s.preference[:1] == max(o.preference[:1] for o in own)] for own in visits
    ]
    for own in tops:
        if len({(scan.preference, scan.series) for scan in own}) == 1 < len(own):
            raise Ambiguous(
                f"{len(own)} of its scans could be one visit's T1, or nothing orders them"
            )
    ranked = sorted(product(*tops), key=merit, reverse=True)
    if len(ranked) > 1 and merit(ranked[0]) == merit(ranked[1]):
        raise Ambiguous("several of its scans could be one visit's T1")
    return ranked[0]
