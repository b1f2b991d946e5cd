"""The visits as the Score tab's form holds them. There is no Qt here."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from mcigui.datasets.visit_times import in_visit_order


@dataclass(frozen=True)
class FormVisit:
    scan: Path | None = None
    labels: Path | None = None
    """A file that the user has corrected."""
    months: float | None = None
    """Since the baseline, as the user has stated them."""


def swapped(visits: Sequence[FormVisit], place: int) -> list[FormVisit]:
    """With the scan at `place` before its neighbour. Labels go with a scan, and months stay."""
    earlier, later = visits[place - 1 : place + 1]
    pair = replace(later, months=earlier.months), replace(earlier, months=later.months)
    return [*visits[: place - 1], *pair, *visits[place + 1 :]]


def without(visits: Sequence[FormVisit], place: int) -> list[FormVisit]:
    """Without the baseline, the months count from the next visit, or are lost if it has none."""
    rest = [*visits[:place], *visits[place + 1 :]]
    if place > 0:
        return rest
    start = rest[0].months

    def since_start(months: float | None) -> float | None:
        return round(months - start, 1) if start and months and months > start else None

    return [replace(visit, months=since_start(visit.months)) for visit in rest]


def telling_names(scans: Sequence[Path]) -> list[str]:
    """Each path from the first word in which they differ, since a narrow field shows little."""
    paths = [str(scan.absolute()) for scan in scans]
    start = os.path.commonprefix(paths)  # noqa: RUF071 (names may share a part of a component)
    shared = re.sub(r"[^/\\_-]*$", "", start)
    dots = "" if shared.endswith(os.sep) else "…"
    return [dots + path.removeprefix(shared) for path in paths]


def in_name_order(scans: Sequence[Path]) -> list[Path] | None:
    """One person's scans from first to last. `None` unless their names order every two of them."""
    earlier = dict.fromkeys(scans, 0)
    for pair in combinations(scans, 2):
        if (ordered := in_visit_order(*pair)) is None:
            return None
        earlier[ordered[1]] += 1
    return sorted(scans, key=earlier.__getitem__)
