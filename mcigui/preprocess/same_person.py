"""Among three or more scans, find those of someone else and those that are given twice."""

from collections.abc import Sequence

import numpy as np

from mcigui.core.findings import Finding
from mcigui.image.volume import Array
from mcigui.io.scans.scan import Scan
from mcigui.preprocess.pair_checks import MIN_LIKENESS, fine_detail, is_same_scan, likeness
from mcigui.preprocess.preprocessed import Preprocessed

NOBODY = Finding(
    "failed", "different_people", "no two of the scans appear to be of the same person."
)


def find_misfits(visits: Sequence[tuple[Scan, Preprocessed]]) -> dict[int, Finding]:
    """The person is whoever has the most scans or, among equals, the first.

    Comparing two scans takes a registration, so each is compared with at most two earlier ones:
    the one that a plain correlation finds nearest, which a copy's original always is, and failing
    that the latest of the largest group. Of a scan and its copy, the first is kept.
    """
    sketches = [_sketch(done) for _, done in visits]
    groups: list[list[int]] = []
    misfits: dict[int, Finding] = {}
    best_match: dict[int, float] = {}
    for index, (scan, done) in enumerate(visits):
        candidates = []
        if earlier := [other for group in groups for other in group]:
            _, nearest = max((float(sketches[n] @ sketches[index]), n) for n in earlier)
            largest = max(groups, key=len)
            candidates = [nearest] if nearest in largest else [nearest, largest[-1]]
        for other in candidates:
            other_scan, other_done = visits[other]
            match = likeness(other_done.volume(), done.volume())
            if match < MIN_LIKENESS:
                for n in (index, other):
                    best_match[n] = max(best_match.get(n, match), match)
            elif is_same_scan((other_scan, scan), other_done, match):
                message = f"it is the same scan as {other_scan.name}, given twice."
                misfits[index] = Finding("failed", "same_scan", message)
                break
            else:
                next(group for group in groups if other in group).append(index)
                break
        else:
            groups.append([index])

    person = max(groups, key=len, default=[])
    for group in groups:
        if len(groups) > 1 and len(person) == 1:
            misfits[group[0]] = NOBODY
        elif group is not person:
            match = max(best_match[n] for n in group if n in best_match)
            message = (
                "it appears to be another person's: the folds of its brain match the other "
                f"visits' at {match:.2f}, and one person's at {MIN_LIKENESS} or more."
            )
            misfits |= dict.fromkeys(group, Finding("failed", "different_people", message))
    return misfits


def _sketch(done: Preprocessed) -> Array:
    """An eighth of the brain's fine detail, as a vector of length 1."""
    detail = fine_detail(done.volume()).data[::2, ::2, ::2].ravel()
    return detail / max(float(np.linalg.norm(detail)), 1e-9)
