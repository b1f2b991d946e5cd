"""Sort one subject's scans into visits, from first to last."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import date

from mcigui.core.subjects import Visit
from mcigui.core.units import DAYS_PER_MONTH
from mcigui.datasets import adni
from mcigui.datasets.candidates import Candidate
from mcigui.datasets.choice import choose_alike
from mcigui.datasets.visit_names import When
from mcigui.datasets.visit_times import Ambiguous, Chronology, chronology
from mcigui.io.scans import series_names
from mcigui.io.scans.nifti import read_grid

MAX_VISIT_DAYS = 135  # a screening scan may be taken 4 months before the baseline's
MAX_BARELY_NUMBERED_VISITS = 8  # more are likelier a group of people
GROUP_NAME = re.compile(r"\D*|(site|cent(re|er)|group|cohort|scanner|batch).*", re.IGNORECASE)


def visits_of(scans: Sequence[Candidate]) -> tuple[Visit, ...]:
    """Each with its chosen scan. A visit that nothing places among the others is left out.

    Raises `Ambiguous` where there is a doubt about whose the scans are, or about their order.
    """
    if len({scan.patient_id for scan in scans if scan.patient_id}) > 1:
        raise Ambiguous("its DICOM series have different patient IDs")
    groups = _by_visit(scans)
    _check_is_one_person(groups)
    if any(len(group) > 1 for group in groups):
        groups = [[_with_grid(scan) for scan in group] for group in groups]
    if len(groups) == 1:
        _check_is_one_visit(groups[0])
        timing = Chronology([0], {0: 0})
    else:
        timing = chronology([_when(group) for group in groups])

    def as_visit(scan: Candidate, index: int) -> Visit:
        months, day = timing.months.get(index), scan.when.day
        if timing.is_by_date and day:
            months = day.toordinal() / DAYS_PER_MONTH
        return Visit(
            scan.path, months, scan.session, day, scan.protocol, scan.traits, scan.covariates
        )

    visits = choose_alike([[as_visit(scan, n) for scan in groups[n]] for n in timing.order])
    return tuple(counted_from(visit, visits[0].months) for visit in visits)


def counted_from(visit: Visit, origin: float | None) -> Visit:
    """The visit, and its alternatives, with their months counted from another time."""
    if origin is None or visit.months is None:
        return visit
    alternatives = tuple(counted_from(other, origin) for other in visit.alternatives)
    return replace(visit, months=round(visit.months - origin, 2), alternatives=alternatives)


def _by_visit(scans: Sequence[Candidate]) -> list[list[Candidate]]:
    """By the session or the visit's name or, without either, by the date."""
    groups: dict[Hashable, list[Candidate]] = defaultdict(list)
    unnamed = []
    days = [scan.when.day for scan in scans if scan.when.day]
    if len(set(map(_visit_name, scans))) == 1 and days and _span(days) > MAX_VISIT_DAYS:
        # A name that every visit has, such as MPRAGE_pre, is no visit's.
        scans = [replace(scan, when=When(scan.when.day), session="") for scan in scans]
    for scan in scans:
        when = scan.when
        if name := _visit_name(scan):
            groups[name].append(scan)
        elif when.has_unclear_date and not when.day:
            raise Ambiguous(
                "the dates in its names may be day or month first; write them as YYYY-MM-DD"
            )
        else:
            unnamed.append(scan)
    for scan in sorted(unnamed, key=lambda scan: scan.when.day or date.max):
        same_day = (key for key, group in groups.items() if _is_of_visit(scan, group))
        groups[next(same_day, scan.when.day)].append(scan)
    for group in groups.values():
        days = [scan.when.day for scan in group if scan.when.day]
        if days and (span := _span(days)) > MAX_VISIT_DAYS:
            raise Ambiguous(f"two scans of one of its visits are dated {span} days apart")
    return list(groups.values())


def _visit_name(scan: Candidate) -> tuple[object, ...]:
    """Empty if there is none. Screening and baseline are one visit."""
    when = scan.when
    if when.months == 0:
        return (0,)
    is_named = scan.session or when.months is not None or when.rank is not None
    return (scan.session, when.months, when.rank) if is_named else ()


def _span(days: Sequence[date]) -> int:
    return (max(days) - min(days)).days


def _check_is_one_person(groups: Sequence[Sequence[Candidate]]) -> None:
    """s01_1 to s01_3 are visits, but AD_1 to AD_3 are people."""
    first = groups[0][0]
    if len(groups) < 3 or first.patient_id or not all(g[0].when.is_bare_number for g in groups):
        return
    if GROUP_NAME.fullmatch(first.subject) or len(groups) > MAX_BARELY_NUMBERED_VISITS:
        raise Ambiguous(
            f"the numbers of its {len(groups)} scans may count people or visits; name visits as "
            "v1, v2 and so on"
        )


def _is_of_visit(scan: Candidate, group: Sequence[Candidate]) -> bool:
    first_day = _when(group).day
    if not (scan.when.day and first_day):
        return False
    within_days = adni.SAME_VISIT_DAYS if scan.layout == "adni" else 0
    return abs((scan.when.day - first_day).days) <= within_days


def _check_is_one_visit(group: Sequence[Candidate]) -> None:
    """Without a name, a date or BIDS to say so, two like scans may as well be two visits."""
    first = group[0]
    if first.when or first.layout == "bids":
        return
    merits = [series_names.merit(scan.traits.drawbacks) for scan in group]
    if (count := merits.count(max(merits))) > 1:
        raise Ambiguous(f"nothing orders {count} of its scans, or says that they are of one visit")


def _when(group: Sequence[Candidate]) -> When:
    """A visit is dated by its earliest scan."""
    days = [scan.when.day for scan in group if scan.when.day]
    return replace(group[0].when, day=min(days, default=None))


def _with_grid(scan: Candidate) -> Candidate:
    """Headers are opened only for a subject who has a choice of scans."""
    if scan.path.is_dir():
        return scan
    traits = scan.traits
    try:
        grid = read_grid(scan.path)
    except Exception:  # a time series, say; it yields to any scan that can be read
        traits = replace(traits, drawbacks=traits.drawbacks | {series_names.UNREADABLE})
    else:
        voxel_mm = tuple(sorted(grid.nominal_spacing_mm.tolist()))
        traits = replace(traits, voxel_mm=voxel_mm, matrix=tuple(sorted(grid.shape)))
        if max(voxel_mm) > series_names.MAX_THIN_SLICE_MM:
            traits = replace(traits, drawbacks=traits.drawbacks | {series_names.THICK_SLICES})
    return replace(scan, traits=traits)
