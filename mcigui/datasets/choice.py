"""Choose one T1 for each visit, and the two visits that a network compares."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mcigui.core.subjects import Subject, Visit
from mcigui.io.scans.series_names import DRAWBACKS, NOT_N3, SERIOUS_DRAWBACKS, STRIPPED, merit

USUAL_MONTHS = 12
MAX_MONTHS_OFF = 4  # the cohort rules take 8 to 16 months for 12


def choose_alike(visits: Sequence[Sequence[Visit]]) -> list[Visit]:
    """One scan from each visit's, with the others as its `alternatives`.

    A change of protocol moves edges as far as atrophy does, so short of a serious drawback, being
    alike at every visit counts for more than being the best at one. A tie goes to the first scan.
    """

    def most_like(model: Visit, scans: Sequence[Visit]) -> Visit:
        return max(scans, key=lambda scan: (_likeness(scan, model), merit(scan.traits.drawbacks)))

    def worth(model: Visit, chosen: Sequence[Visit]) -> tuple[object, ...]:
        drawbacks = Counter(drawback for scan in chosen for drawback in scan.traits.drawbacks)
        field, voxel, matrix, sequence = (
            sum(same) for same in zip(*(_likeness(scan, model) for scan in chosen), strict=True)
        )
        return (
            [-drawbacks[serious] for serious in SERIOUS_DRAWBACKS if serious != STRIPPED],
            STRIPPED not in drawbacks,  # but if one visit has no skull, the others need none
            (field, voxel, matrix),
            NOT_N3 not in drawbacks,
            sequence,
            sorted(merit(scan.traits.drawbacks) for scan in chosen),
        )

    models = {(_field_strength(scan), scan.traits): scan for scans in visits for scan in scans}
    options = [(m, [most_like(m, scans) for scans in visits]) for m in models.values()]
    _, chosen = max(options, key=lambda option: worth(*option))
    return [
        replace(
            best, alternatives=tuple(replace(s, alternatives=()) for s in scans if s is not best)
        )
        for best, scans in zip(chosen, visits, strict=True)
    ]


def scans_of(visit: Visit) -> list[Visit]:
    """The chosen one first."""
    return [visit, *visit.alternatives]


def visit_with(subject: Subject, scan: Path | None) -> Visit | None:
    """The visit that has this scan, as its chosen one or as an alternative."""
    found = (visit for visit in subject.visits if any(s.scan == scan for s in scans_of(visit)))
    return next(found, None)


def pair_of(
    subject: Subject, wanted_months: float = USUAL_MONTHS, scored: Path | None = None
) -> list[Visit]:
    """The first visit and, if there is one, the follow-up nearest `wanted_months` later.

    One that is near enough and has the baseline's field strength goes first. Without times, it is
    the second visit. `scored` names the follow-up's scan instead.
    """
    first, *later = subject.visits
    later = [visit for visit in later if visit.scan == scored] or later
    pairs = [choose_alike([scans_of(first), scans_of(visit)]) for visit in later]

    def distance(pair: list[Visit]) -> tuple[bool, float, float]:
        months = pair[0].months_until(pair[1]) or 0
        # Of two that are equally near, the later shows more change.
        off = abs(months - wanted_months)
        return off > MAX_MONTHS_OFF or mixes_field_strengths(*pair), off, -months

    return min(pairs, key=distance, default=[first])


def most_like_pair(visit: Visit, pair: Sequence[Visit]) -> Visit:
    """A further visit's scan. The pair's are chosen first, so that it cannot move their score."""
    return choose_alike([*([scan] for scan in pair), scans_of(visit)])[-1]


def mixes_field_strengths(first: Visit, second: Visit) -> bool:
    return len({_field_strength(first), _field_strength(second)} - {None}) > 1


def why_not_chosen(other: Visit, chosen: Visit) -> str:
    """Of two scans of one visit."""
    worse = [d for d in DRAWBACKS if d in other.traits.drawbacks - chosen.traits.drawbacks]
    same_field, same_voxel, same_matrix, _ = _likeness(other, chosen)
    is_worse = merit(other.traits.drawbacks) < merit(chosen.traits.drawbacks)
    if is_worse and (same_field or worse[0] in SERIOUS_DRAWBACKS):
        reason = worse[0]
    elif not same_field:
        reason = "its field strength matches the other visits' no better"
    elif not (same_voxel and same_matrix):
        reason = "its grid matches the other visits' no better"
    elif other.traits != chosen.traits:
        reason = "its sequence matches the other visits' no better"
    else:
        reason = "it is no better, and comes later"
    return f"another T1 of its visit was taken, since {reason}"


def _likeness(scan: Visit, model: Visit) -> tuple[bool, bool, bool, bool]:
    return (
        _field_strength(scan) == _field_strength(model),
        scan.traits.voxel_mm == model.traits.voxel_mm,
        scan.traits.matrix == model.traits.matrix,
        scan.traits.sequence == model.traits.sequence,
    )


def _field_strength(scan: Visit) -> float | None:
    """To half a tesla, since Siemens may write 3 T as 2.89."""
    tesla = scan.protocol.field_strength_t
    return round(2 * tesla) / 2 if tesla else None
