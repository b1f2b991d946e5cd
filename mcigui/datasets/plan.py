"""Each subject's visits to measure, the pair of them to score, and what is left over and why."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mcigui.core.subjects import Covariates, Subject, Visit
from mcigui.datasets.baseline_covariates import covariates_at
from mcigui.datasets.choice import most_like_pair, pair_of, scans_of, visit_with, why_not_chosen
from mcigui.datasets.dataset import Dataset
from mcigui.datasets.manifest import manifest_table
from mcigui.datasets.manifest_headings import CHOSEN, NEAREST, PAIR_HEADINGS
from mcigui.datasets.visit_times import in_time_order
from mcigui.io.scans.privacy import WITHHELD
from mcigui.io.scans.stand_ins import PREFIX, shown_name
from mcigui.io.tables import aligned_text, as_frame

if TYPE_CHECKING:
    from pandas import DataFrame

LINES_SHOWN = 40
ONE_VISIT = "it has only one visit"
BY_USER = "left out by the user"
BEFORE_BASELINE = "its visit comes before the baseline"
NOT_IN_ORDER = "its visit cannot be put in order with the chosen scans"


@dataclass(frozen=True)
class PlannedVisit:
    scan: Path
    months: float | None = None
    """Since the baseline."""


@dataclass(frozen=True)
class PlannedPair:
    """One subject: the pair that is scored, and the further visits that are measured with it.

    Without a `baseline` the subject is left out, and `problem` says why.
    """

    subject: str
    baseline: Path | None = None
    followup: Path | None = None
    months: float | None = None
    problem: str = ""
    others: dict[Path, str] = field(default_factory=dict)
    """The subject's scans that are not used, each with the reason."""
    shown: dict[Path, str] = field(default_factory=dict, compare=False, repr=False)
    """What outputs call the scans that were found in a study's folder."""
    person: Subject = field(default=Subject(""), compare=False, repr=False)
    """With all their visits and covariates."""
    between: tuple[PlannedVisit, ...] = ()
    after: tuple[PlannedVisit, ...] = ()
    """The further visits, before and after the follow-up. Without a follow-up they are not used."""

    @property
    def visits(self) -> list[PlannedVisit]:
        """All that are measured, from first to last."""
        if not (self.baseline and self.followup):
            return [PlannedVisit(self.baseline, 0)] if self.baseline else []
        later = [*self.between, PlannedVisit(self.followup, self.months), *self.after]
        return [PlannedVisit(self.baseline, 0), *in_time_order(later, lambda visit: visit.months)]

    @property
    def further(self) -> list[PlannedVisit]:
        """The visits that are measured, but not scored."""
        return [visit for visit in self.visits[1:] if visit.scan != self.followup]

    @property
    def covariates(self) -> Covariates:
        """On the day of the baseline."""
        return covariates_at(self.person, self.baseline)

    def labels_of(self, scan: Path | None) -> Path | None:
        """The label file that the manifest gives for one of the subject's scans."""
        visit = visit_with(self.person, scan)
        return visit.labels if visit else None

    def shown_path(self, path: Path | None) -> str:
        """Without any patient's name or birth date."""
        return (self.shown.get(path) or shown_name(path)) if path else ""


@dataclass(frozen=True)
class Plan:
    """The visits that `batch` will measure, and the pairs that it will score.

    Attributes
    ----------
    source : Path
        The folder or the manifest.
    entries : list of PlannedPair
        One for each subject, also for those who are left out.
    notes : tuple of str
        What was assumed in reading the folder.
    """

    source: Path
    entries: list[PlannedPair]
    notes: tuple[str, ...] = ()

    @property
    def chosen(self) -> list[PlannedPair]:
        return [entry for entry in self.entries if entry.baseline]

    def left_over(self) -> Iterator[tuple[str, str, str]]:
        """Subject, scan and reason."""
        for entry in self.entries:
            if entry.problem and not entry.others:
                yield entry.subject, "", entry.problem
            for path, reason in entry.others.items():
                yield entry.subject, entry.shown_path(path), reason

    def manifest(self) -> tuple[list[str], list[list[object]]]:
        """The headings and rows of a manifest that gives this plan again."""
        return manifest_table(map(_as_planned, self.entries), marks=list(map(_marks, self.entries)))

    def to_frame(self) -> "DataFrame":
        """The manifest, which `batch` takes back once it is edited."""
        return as_frame(*self.manifest())

    def __str__(self) -> str:
        chosen, left_out = self.chosen, [entry for entry in self.entries if not entry.baseline]
        further = sum(len(entry.further) for entry in chosen)
        headings = (*PAIR_HEADINGS, "scored") if further else PAIR_HEADINGS
        rows = [row[: len(headings)] for entry in chosen[:LINES_SHOWN] for row in _lines(entry)]
        lines = [aligned_text(headings, rows)] if rows else []
        if len(chosen) > LINES_SHOWN:
            lines.append(f"And {len(chosen) - LINES_SHOWN} more; a dry run's manifest lists all.")
        lines += [f"Left out: {e.subject}: {e.problem}." for e in left_out[:LINES_SHOWN]]
        lines += self.notes[:LINES_SHOWN]
        if further:
            lines.append(f"{further} further visits are measured, beside the scored pairs.")
        if alone := sum(entry.followup is None for entry in chosen):
            lines.append(
                f"{alone} have one scan only, so they get no change and a single-scan score."
            )
        if any(entry.subject.startswith((PREFIX, WITHHELD)) for entry in self.entries):
            lines.append(
                "Subjects named after patients have stand-ins. A dry run's manifest.csv holds "
                "their paths, and so says who is who: keep it out of what you share."
            )
        unused = sum(len(entry.others) for entry in self.entries)
        lines.append(
            f"{len(chosen)} subjects to score, {len(left_out)} left out, {unused} scans unused."
        )
        if unused:
            lines.append("left_over.csv says why each scan is unused.")
        return "\n".join(lines)


def plan_for(dataset: Dataset, wanted_months: float) -> Plan:
    entries = []
    for subject in dataset.subjects:
        others = dict(dataset.set_aside.get(subject.name, {}))
        paths = [*others, *(scan.scan for visit in subject.visits for scan in scans_of(visit))]
        entry = PlannedPair(
            subject.name,
            problem=dataset.left_out.get(subject.name, ""),
            others=others,
            shown={path: dataset.shown[path] for path in paths if path in dataset.shown},
            person=subject,
        )
        if subject.visits:
            pair = pair_of(subject, wanted_months, dataset.scored.get(subject.name))
            entry = _paired(entry, pair)
        entries.append(entry)
    return Plan(dataset.source, entries, tuple(dataset.notes))


def without_lone_scans(plan: Plan) -> Plan:
    def left_out(entry: PlannedPair) -> PlannedPair:
        if entry.followup or not entry.baseline:
            return entry
        others = entry.others | {entry.baseline: ONE_VISIT}
        return replace(entry, baseline=None, problem=ONE_VISIT, others=others)

    return replace(plan, entries=[left_out(entry) for entry in plan.entries])


def with_pair(entry: PlannedPair, baseline: Path | None, followup: Path | None) -> PlannedPair:
    """The subject with the pair that a user chose. Every other later visit is measured with it."""
    reasons = dict.fromkeys((visit.scan for visit in entry.visits), BY_USER) | entry.others
    chosen = replace(entry, baseline=baseline, followup=followup, months=None, between=(), after=())
    visits = entry.person.visits
    first, second = (_as_visit(entry.person, scan) for scan in (baseline, followup))
    if first and second and _place(visits, first.scan) < _place(visits, second.scan):
        chosen = _paired(replace(chosen, others={}), [first, second])
        reasons |= chosen.others
    elif baseline and followup:
        reasons |= dict.fromkeys((visit.scan for visit in entry.further), NOT_IN_ORDER)
    others = {scan: why for scan, why in reasons.items() if scan not in (baseline, followup)}
    for visit in chosen.further:
        others.pop(visit.scan, None)
    return replace(chosen, problem="" if baseline else BY_USER, others=others)


def without_visits(entry: PlannedPair, scans: Container[Path]) -> PlannedPair:
    """Without those of its further visits whose scans are named."""
    return replace(
        entry,
        between=tuple(visit for visit in entry.between if visit.scan not in scans),
        after=tuple(visit for visit in entry.after if visit.scan not in scans),
        others=entry.others | {v.scan: BY_USER for v in entry.further if v.scan in scans},
    )


def _as_visit(subject: Subject, scan: Path | None) -> Visit | None:
    """The scan's visit with that scan chosen, and its other scans as the alternatives."""
    if (visit := visit_with(subject, scan)) is None:
        return None
    chosen = next(other for other in scans_of(visit) if other.scan == scan)
    return replace(chosen, alternatives=tuple(s for s in scans_of(visit) if s is not chosen))


def _paired(entry: PlannedPair, pair: Sequence[Visit]) -> PlannedPair:
    visits = entry.person.visits
    places = [_place(visits, pair[0].scan)]
    places += [_place(visits, visit.scan, places[0] + 1) for visit in pair[1:]]
    further = {
        place: most_like_pair(visit, pair)
        for place, visit in enumerate(visits)
        if place > places[0] and place not in places
    }
    unused = {s.scan: BEFORE_BASELINE for visit in visits[: places[0]] for s in scans_of(visit)}
    for visit in (*pair, *further.values()):
        unused.pop(visit.scan, None)
        unused |= {other.scan: why_not_chosen(other, visit) for other in visit.alternatives}
    entry = replace(entry, baseline=pair[0].scan, others=unused | entry.others)
    if len(pair) == 1:
        return entry
    planned = {n: PlannedVisit(v.scan, pair[0].months_until(v, 6)) for n, v in further.items()}
    return replace(
        entry,
        followup=pair[1].scan,
        months=pair[0].months_until(pair[1], 6),
        between=tuple(visit for place, visit in planned.items() if place < places[1]),
        after=tuple(visit for place, visit in planned.items() if place > places[1]),
    )


def _place(visits: Sequence[Visit], scan: Path, start: int = 0) -> int:
    """It looks from `start` first, since a manifest may give one file for two visits."""
    places = [n for n, visit in enumerate(visits) if any(s.scan == scan for s in scans_of(visit))]
    return next((place for place in places if place >= start), places[0])


def _lines(entry: PlannedPair) -> Iterator[tuple[str, ...]]:
    """One for each follow-up. Only the first names the subject and the baseline."""
    start = entry.subject, entry.shown_path(entry.baseline)
    if not entry.followup:
        yield *start, "", "", ""
    for visit in entry.visits[1:]:
        months = "" if visit.months is None else f"{visit.months:.1f}"
        mark = "yes" if visit.scan == entry.followup else ""
        yield *start, entry.shown_path(visit.scan), months, mark
        start = "", ""


def _as_planned(entry: PlannedPair) -> Subject:
    subject = replace(entry.person, name=entry.subject)
    if entry.baseline:  # a manifest's age is that at its baseline
        names = dict.fromkeys([*subject.covariates, "age", "sex"])
        known = entry.covariates
        subject = replace(subject, covariates={n: known[n] for n in names if n in known})
    visits = (Visit(v.scan, v.months, labels=entry.labels_of(v.scan)) for v in entry.visits)
    return replace(subject, visits=tuple(visits))


def _marks(entry: PlannedPair) -> dict[Path, str]:
    """Only a pair that the usual rule would miss is fixed, so that another model chooses anew."""
    if not (entry.followup and entry.further):
        return {}
    _, nearest = pair_of(_as_planned(entry))
    return {entry.followup: NEAREST if nearest.scan == entry.followup else CHOSEN}
