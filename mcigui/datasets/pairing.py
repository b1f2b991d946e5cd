"""Choose one subject's baseline and follow-up, or say why that would be a guess."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from mcigui.datasets.found import Found
from mcigui.datasets.intervals import Ambiguous, timeline
from mcigui.datasets.visit_names import When

Visit = list[Found]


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

    order, months = timeline([_when(visit) for visit in visits])
    since_first = [months[n] - months[order[0]] for n in order] if months else None
    return [visits[n] for n in order], since_first


def _when(visit: Visit) -> When:
    """A visit is dated by its earliest scan."""
    days = [scan.when.day for scan in visit if scan.when.day]
    return replace(visit[0].when, day=min(days, default=None))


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
