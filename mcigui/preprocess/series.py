"""Read, preprocess and check any number of one person's visits, and put them in order.

One scan or a pair is refused as a whole. Of three or more, a bad visit is left out alone.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from mcigui.core.errors import InputError
from mcigui.core.findings import Checked, Finding, reasons_of, status_of
from mcigui.core.options import (
    MAX_VISITS,
    TIMEPOINTS,
    VISIT_WORDS,
    Backend,
    numbered_visit,
)
from mcigui.core.progress import Progress, silent
from mcigui.datasets.visit_times import months_between
from mcigui.io.scans.read import ScanSource, name_of, path_of, read_scan
from mcigui.io.scans.scan import Scan
from mcigui.preprocess.interval import Interval, find_interval
from mcigui.preprocess.pair_checks import PairCheck, check_protocol, likeness
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.preprocess.prepare import prepare_scans
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.preprocess.same_person import find_misfits
from mcigui.runtime.parallel import each

REORDERED = Finding(
    "ok", "visits_sorted", "The follow-ups were given out of order, and are sorted by time."
)
NO_TIMES = Finding(
    "warning",
    "interval_unknown",
    "The visits' times are unknown, so they are taken in the order given and there are no yearly "
    "rates. State each follow-up's months.",
)
NO_TIME = Finding(
    "warning",
    "interval_unknown",
    "its time is unknown, so it keeps its place in the order given and has no part in the rates.",
)


@dataclass(frozen=True, eq=False)
class PreparedVisit:
    source: ScanSource
    position: int
    """Among the scans as they were given, from 0."""
    scan: Scan | None = None
    preprocessed: Preprocessed | None = None
    """Both are `None` if the scan cannot be read."""
    months: float | None = None
    """Since the first visit or, if that one's time is unknown, since the first that is kept."""
    findings: tuple[Finding, ...] = ()
    """They do not name the visit, since its name depends on which pair is scored."""
    left_out: str | None = None

    @property
    def scan_name(self) -> str:
        return self.scan.name if self.scan else name_of(self.source)

    def read(self) -> tuple[Scan, Preprocessed]:
        """For a visit that is known to have been read."""
        assert self.scan and self.preprocessed
        return self.scan, self.preprocessed


@dataclass(frozen=True, eq=False)
class PreparedSeries(Checked):
    findings: tuple[Finding, ...]
    """Without those that the visits hold."""
    visits: Sequence[PreparedVisit] = ()
    """In time order. A pair of which one scan cannot be read has none."""
    pair: PairCheck | None = None
    """If two scans were given."""

    @property
    def kept(self) -> list[int]:
        return [n for n, visit in enumerate(self.visits) if not visit.left_out]

    def words_for(self, index: int) -> str:
        """What a message calls a visit before the pair is chosen."""
        is_pair = len(self.visits) <= len(TIMEPOINTS)
        return VISIT_WORDS[TIMEPOINTS[index] if is_pair else numbered_visit(index)]

    def check_of(self, first: int, second: int, expected_months: float | None) -> PairCheck:
        """For the pair that is scored. Its findings are those that the series lacks."""
        if self.pair:
            return replace(self.pair, findings=())
        before, after = self.visits[first], self.visits[second]
        (_, baseline), (_, followup) = before.read(), after.read()
        months = None
        if before.months is not None and after.months is not None:
            months = round(after.months - before.months, 6)
        interval = find_interval((before.scan, after.scan), months, months, expected_months)
        findings = tuple(f for f in interval.findings if f.code == "interval_far")
        match = likeness(baseline.volume(), followup.volume())
        return PairCheck(findings, months, interval.is_dated, match)


def check_count(scans: int, months: Sequence[float | None]) -> None:
    """Refuse what is wrong before any scan is read. `months` are the follow-ups', or empty."""
    if scans > MAX_VISITS:
        raise InputError(f"{scans} scans are given, past the limit of {MAX_VISITS} for one person.")
    if months and len(months) != scans - 1:
        raise InputError(
            f"The months give {len(months)} time(s) for {scans - 1} follow-up(s). Give one for "
            "each follow-up, counted from the baseline."
        )
    for time in months:
        if time is not None and not math.isfinite(time):
            raise InputError(f"The interval must be a number of months, not {time}.")


def prepare_series(
    sources: Sequence[ScanSource],
    backend: Backend,
    months: Sequence[float | None] = (),
    expected_months: float | None = None,
    progress: Progress = silent,
) -> PreparedSeries:
    """`months` are each follow-up's since the first scan, as far as they were stated."""
    check_count(len(sources), months)
    stated = [0.0, *(months or [None] * (len(sources) - 1))]
    if len(sources) <= len(TIMEPOINTS):
        return _scan_or_pair(sources, backend, stated, expected_months, progress)

    visits: list[PreparedVisit] = []
    progress("Reading", 0)
    for visit in two_at_a_time(lambda n: _prepare(sources[n], n, backend), range(len(sources))):
        visits.append(_with_possible_time(visit, stated[visit.position]))
        progress(
            f"Preprocessing: {len(visits)} of {len(sources)}", 0.85 * len(visits) / len(sources)
        )
    progress("Checking the visits", 0.85)
    usable = [visit for visit in visits if not visit.left_out]
    misfits = find_misfits([visit.read() for visit in usable])
    for index, finding in misfits.items():
        visits[usable[index].position] = _left_out(usable[index], [finding])
    if all(visit.left_out for visit in visits):
        return _refused(visits)

    strangers = {usable[n].position for n, f in misfits.items() if f.code == "different_people"}
    visits = _timed(visits, stated, is_first_a_stranger=0 in strangers)
    ordered = _in_time_order(visits)
    findings = [] if ordered == visits else [REORDERED]
    times = [visit.months for visit in ordered if not visit.left_out]
    if times.count(None) == len(times) - 1 > 0:
        findings.append(NO_TIMES)
    else:
        ordered = [
            replace(visit, findings=(*visit.findings, NO_TIME))
            if visit.months is None and not visit.left_out
            else visit
            for visit in ordered
        ]
    return PreparedSeries(tuple(findings), ordered)


def two_at_a_time[Item, Output](
    job: Callable[[Item], Output], items: Sequence[Item]
) -> Iterator[Output]:
    """So that many visits need no more working memory than a pair, however many cores there are."""
    for start in range(0, len(items), 2):
        yield from each(job, items[start : start + 2])


def _scan_or_pair(
    sources: Sequence[ScanSource],
    backend: Backend,
    stated: Sequence[float | None],
    expected_months: float | None,
    progress: Progress,
) -> PreparedSeries:
    named = dict(zip(TIMEPOINTS, sources, strict=False))
    months = stated[1] if len(stated) > 1 else None
    prepared = prepare_scans(named, backend, months, expected_months, progress)
    times = 0.0, prepared.pair.interval_months if prepared.pair else None
    visits = [
        PreparedVisit(named[name], n, scan, prepared.preprocessed[name], times[n])
        for n, (name, scan) in enumerate(prepared.scans.items())
    ]
    return PreparedSeries(prepared.findings, visits, prepared.pair)


def _prepare(source: ScanSource, position: int, backend: Backend) -> PreparedVisit:
    visit = PreparedVisit(source, position)
    try:
        scan = read_scan(source)
    except InputError as error:
        cause = str(error).removeprefix(f"{visit.scan_name}: ")
        return _left_out(visit, [Finding("failed", "unreadable", cause)])
    done = preprocess_scan(scan, backend)
    visit = replace(visit, scan=scan, preprocessed=done, findings=done.findings)
    return _left_out(visit, done.findings) if done.status == "failed" else visit


def _with_possible_time(visit: PreparedVisit, stated: float | None) -> PreparedVisit:
    findings = find_interval((None, None), stated).findings
    is_impossible = status_of(findings) == "failed" and not visit.left_out
    return _left_out(visit, findings) if is_impossible else visit


def _left_out(visit: PreparedVisit, findings: Sequence[Finding]) -> PreparedVisit:
    """It keeps only its failures. They fail the person only if no visit is left."""
    failures = tuple(finding for finding in findings if finding.level == "failed")
    reason = "; ".join(message.removesuffix(".") for message in reasons_of(failures))
    return replace(visit, findings=failures, left_out=reason)


def _refused(visits: Sequence[PreparedVisit]) -> PreparedSeries:
    findings = (
        finding.about(f"{VISIT_WORDS[numbered_visit(n)]} {visit.scan_name}")
        for n, visit in enumerate(visits)
        for finding in visit.findings
    )
    return PreparedSeries(tuple(findings), visits)


def _timed(
    visits: Sequence[PreparedVisit], stated: Sequence[float | None], is_first_a_stranger: bool
) -> list[PreparedVisit]:
    """Each visit's time and protocol are checked against those of the earliest that is kept."""
    first = visits[0]
    anchor, *_ = kept = [visit for visit in visits if not visit.left_out]
    if anchor is not first:  # any of the follow-ups may be the earliest
        gaps = {visit: _interval(anchor, visit, stated).months or 0 for visit in kept}
        anchor = min(kept, key=gaps.__getitem__)
    start = stated[anchor.position]
    if start is None and not is_first_a_stranger:
        lead = _interval(first, anchor, stated)
        start = None if status_of(lead.findings) == "failed" else lead.months

    def timed(visit: PreparedVisit) -> PreparedVisit:
        if visit is anchor:
            return replace(visit, months=start or 0.0)
        if visit is first:
            return replace(visit, months=None if start is None else 0.0)
        interval = _interval(anchor, visit, stated)
        if status_of(interval.findings) == "failed":
            return visit if visit.left_out else _left_out(visit, interval.findings)
        months = None if interval.months is None else (start or 0) + interval.months
        if visit.left_out:
            return replace(visit, months=months)
        (anchor_scan, anchor_done), (scan, done) = anchor.read(), visit.read()
        changes = check_protocol((anchor_scan, scan), (anchor_done, done))
        doubts = (finding for finding in interval.findings if finding.code != NO_TIME.code)
        findings = (*visit.findings, *doubts, *changes)
        return replace(visit, months=months, findings=findings)

    return list(map(timed, visits))


def _interval(
    before: PreparedVisit, after: PreparedVisit, stated: Sequence[float | None]
) -> Interval:
    start, end = stated[before.position], stated[after.position]
    first, second = path_of(before.source), path_of(after.source)
    return find_interval(
        (before.scan, after.scan),
        None if start is None or end is None else end - start,
        months_between(first, second) if first and second else None,
    )


def _in_time_order(visits: Sequence[PreparedVisit]) -> list[PreparedVisit]:
    """The first visit, and any whose time is unknown, stay in their places."""
    first, *later = visits
    timed = iter(sorted((v for v in later if v.months is not None), key=lambda v: v.months or 0))
    return [first, *(visit if visit.months is None else next(timed) for visit in later)]
