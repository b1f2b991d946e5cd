"""The order of visits and the time between them. Nothing heavy is imported."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mcigui.core.units import DAYS_PER_MONTH
from mcigui.datasets.visit_names import VISIT, When, read_bids_name, read_path, when_in
from mcigui.io.scans.file_names import EXTENSION, adni_moment, stem

ANYONE = "subject"
"""Takes the place of a name that two paths share, and so says nothing of either visit."""


class Ambiguous(Exception):
    """Why the user must choose."""


def timeline(visits: Sequence[When]) -> tuple[list[int], list[float] | None]:
    """The visits' indices from first to last, and each visit's time in months if that is known.

    Raises `Ambiguous` if nothing orders the visits, or if their dates and names disagree.
    """
    by_date = _usable([v.day.toordinal() / DAYS_PER_MONTH if v.day else None for v in visits])
    by_time = _usable([visit.months for visit in visits])
    by_number = _usable([visit.rank for visit in visits])
    orders = {
        tuple(sorted(range(len(visits)), key=clock.__getitem__))
        for clock in (by_date, by_time, by_number)
        if clock
    }
    if not orders:
        raise Ambiguous("nothing orders its visits")
    if len(orders) > 1:
        raise Ambiguous("its visits' dates contradict their names")
    return list(orders.pop()), by_date or by_time


def months_between(baseline: Path, followup: Path) -> float | None:
    """The interval that a batch would read from the names of two scans and their folders.

    No file is opened, so dates in headers and sidecars are not looked at.

    Parameters
    ----------
    baseline, followup : Path
        Each is an image file, a DICOM folder or one file of a DICOM series.

    Returns
    -------
    float or None
        Months, negative if the names put the follow-up first. `None` if the names give no
        times (as `v1` and `v2` do not), contradict each other, or are two subjects'.

    Examples
    --------
    >>> months_between(Path("s01/bl/t1.nii"), Path("s01/m24/t1.nii"))
    24.0
    """
    first, second = _without_shared_folders(_parts(baseline), _parts(followup))
    if not (first and second):
        return None
    visits = _adni_visits(first, second) or _named_visits(first, second)
    if visits is None:
        return None
    try:
        _, months = timeline(visits)
    except Ambiguous:
        return None
    return round(float(months[1] - months[0]), 2) if months else None


def _usable(times: Sequence[float | None]) -> list[float] | None:
    """Dates that were all set to one day, as anonymisers do, say nothing."""
    known = [time for time in times if time is not None]
    return known if len(set(known)) == len(times) else None


def _parts(scan: Path) -> Sequence[str]:
    """As a batch sees them: without the extension, and a DICOM series by its folder."""
    scan = Path(os.path.abspath(scan))
    if EXTENSION.search(scan.name):
        return (*scan.parent.parts, stem(scan.name))
    return scan.parent.parts if os.path.isfile(scan) else scan.parts


def _without_shared_folders(
    first: Sequence[str], second: Sequence[str]
) -> tuple[Sequence[str], Sequence[str]]:
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    return first, second


def _adni_visits(*paths: Sequence[str]) -> list[When] | None:
    moments = [next(filter(None, map(adni_moment, parts)), None) for parts in paths]
    visits = [When(moment.date()) for moment in moments if moment]
    return visits if len(visits) == len(paths) else None


def _named_visits(first: Sequence[str], second: Sequence[str]) -> list[When] | None:
    shared = _visit_words(first) & _visit_words(second)
    subjects, visits = set(), []
    for parts in (first, second):
        telling = _without_words(parts, shared)
        subject, visit = read_path((ANYONE, *telling))
        bids = read_bids_name(parts[-1])
        if bids:
            subject = (bids.subject,)
        if bids and bids.session:
            visit = when_in(bids.session)
        elif len({when_in(part).months for part in telling} - {None}) > 1:
            return None  # as in M01/bl, where M01 is a subject
        subjects.add(subject[-1].casefold())
        visits.append(visit)
    return visits if len(subjects - {ANYONE}) <= 1 else None


def _visit_words(parts: Sequence[str]) -> Counter[str]:
    return Counter(match[0].casefold() for part in parts for match in VISIT.finditer(part))


def _without_words(parts: Sequence[str], words: Counter[str]) -> list[str]:
    """What looks like a visit in both paths is a subject called M01, a birth date or the like."""
    remaining = words.copy()

    def neutral(match: re.Match[str]) -> str:
        remaining[match[0].casefold()] -= 1
        return ANYONE if remaining[match[0].casefold()] >= 0 else match[0]

    return [VISIT.sub(neutral, part) for part in parts]
