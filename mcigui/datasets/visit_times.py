"""The order of visits and the time between them. Nothing heavy is imported."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcigui.core.units import DAYS_PER_MONTH
from mcigui.datasets.visit_names import VISIT, NameReader, When, read_bids_name
from mcigui.io.scans.file_names import EXTENSION, adni_moment, stem

ANYONE = "subject"
"""Takes the place of a name that two paths share, and so says nothing of either visit."""


class Ambiguous(Exception):
    """A doubt about whose a scan is, or of when, which only the user can settle."""


@dataclass(frozen=True)
class Chronology:
    order: list[int]
    """The visits' indices from first to last, without any that could not be placed."""
    months: dict[int, float]
    """Each one's time, from any origin. It is empty if only the order is known."""
    is_by_date: bool = False


def chronology(visits: Sequence[When]) -> Chronology:
    """By dates, times such as m12, or numbers: whichever places the most visits.

    Raises `Ambiguous` if nothing orders two of the visits, or if their dates and names disagree.
    """
    by_date = _clock([v.day.toordinal() / DAYS_PER_MONTH if v.day else None for v in visits])
    by_time = _clock([visit.months for visit in visits])
    by_number = _clock([visit.rank for visit in visits])
    clocks = (by_date, by_time, by_number)
    if len(best := max(clocks, key=len)) < 2:
        raise Ambiguous("nothing orders its visits")
    order = sorted(best, key=best.__getitem__)
    for clock in clocks:
        times = [clock[index] for index in order if index in clock]
        if times != sorted(times):
            raise Ambiguous("its visits' dates contradict their names")
    months = next((clock for clock in (by_date, by_time) if clock.keys() >= best.keys()), {})
    return Chronology(order, months, is_by_date=months is by_date)


def months_between(baseline: Path, followup: Path) -> float | None:
    """The interval that a batch would read from the names of two scans and their folders.

    No file is opened. It is negative if the names put the follow-up first, and `None` if they give
    no times (as v1 and v2 do not), contradict each other, or are two subjects'.
    """
    found = _chronology_of(baseline, followup)
    return round(float(found.months[1] - found.months[0]), 2) if found and found.months else None


def in_visit_order(first: Path, second: Path) -> tuple[Path, Path] | None:
    """One person's two scans, by their names. `None` where those do not tell."""
    if not (found := _chronology_of(first, second)):
        return None
    return (first, second) if found.order[0] == 0 else (second, first)


def in_time_order[Item](
    visits: Sequence[Item], months_of: Callable[[Item], float | None]
) -> list[Item]:
    """A visit whose time is unknown keeps its place."""
    times = [months_of(visit) for visit in visits]
    known = iter(sorted((time, n) for n, time in enumerate(times) if time is not None))
    return [visits[n if time is None else next(known)[1]] for n, time in enumerate(times)]


def _clock(times: Sequence[float | None]) -> dict[int, float]:
    """The known times. A clock that gives two visits one time, as anonymisers do, says nothing."""
    known = {index: time for index, time in enumerate(times) if time is not None}
    return known if len(set(known.values())) == len(known) else {}


def _chronology_of(baseline: Path, followup: Path) -> Chronology | None:
    first, second = _parts(baseline), _parts(followup)
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    if not (first and second):
        return None
    try:
        return chronology(_adni_visits(first, second) or _named_visits(first, second))
    except Ambiguous:
        return None


def _parts(scan: Path) -> Sequence[str]:
    """As a batch sees them: without the extension, and a DICOM series by its folder."""
    scan = Path(os.path.abspath(scan))
    if EXTENSION.search(scan.name):
        return (*scan.parent.parts, stem(scan.name))
    return scan.parent.parts if os.path.isfile(scan) else scan.parts


def _adni_visits(*paths: Sequence[str]) -> list[When] | None:
    moments = [next(filter(None, map(adni_moment, parts)), None) for parts in paths]
    visits = [When(moment.date()) for moment in moments if moment]
    return visits if len(visits) == len(paths) else None


def _named_visits(first: Sequence[str], second: Sequence[str]) -> list[When]:
    reader = NameReader.for_names([*first, *second])
    shared = _visit_words(first) & _visit_words(second)
    subjects, visits = set[str](), []
    for parts in (first, second):
        telling = _without_words(parts, shared)
        subject, visit = reader.read_path((ANYONE, *telling))
        if not visit:  # as in s01_2
            subject, visit = reader.read_path(telling)
        bids = read_bids_name(parts[-1])
        if bids:
            subject = (bids.subject,)
        if bids and bids.session:
            visit = reader.read_session(bids.session)
        elif len({reader.when_in(part).months for part in telling} - {None}) > 1:
            raise Ambiguous("a subject's name looks like a visit's, as in M01/bl")
        subjects.update(name.casefold() for name in subject[-1:])
        visits.append(visit)
    if len(subjects - {ANYONE}) > 1:
        raise Ambiguous("the names are two subjects'")
    return visits


def _visit_words(parts: Sequence[str]) -> Counter[str]:
    return Counter(match[0].casefold() for part in parts for match in VISIT.finditer(part))


def _without_words(parts: Sequence[str], words: Counter[str]) -> list[str]:
    """What looks like a visit in both paths is a subject called M01, a birth date or the like."""
    remaining = words.copy()

    def neutral(match: re.Match[str]) -> str:
        remaining[match[0].casefold()] -= 1
        return ANYONE if remaining[match[0].casefold()] >= 0 else match[0]

    return [VISIT.sub(neutral, part) for part in parts]
