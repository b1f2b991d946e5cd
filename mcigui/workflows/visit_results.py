"""From a person's checked visits to a result: labels, change, and the visits' names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mcigui.core.findings import Finding
from mcigui.core.options import TIMEPOINTS, VISIT_WORDS, numbered_visit
from mcigui.image.fingerprint import fingerprint
from mcigui.image.volume import Volume
from mcigui.morphometry.course import Course, CourseVisit
from mcigui.morphometry.labels.labelled import Labelled
from mcigui.morphometry.measure import Measurement, measure
from mcigui.morphometry.measured import REGIONS
from mcigui.preprocess.artefacts import measure_artefacts
from mcigui.preprocess.display import brain_alone, is_fine, whole_head
from mcigui.preprocess.pipeline import working_volume
from mcigui.preprocess.series import PreparedSeries, PreparedVisit
from mcigui.report.alignment import alignment_picture
from mcigui.results.result import Result, VisitResult
from mcigui.workflows.given_visits import GivenVisits


def measure_series(series: PreparedSeries, labelled: Mapping[int, Labelled]) -> Measurement:
    """Of the visits that are kept, so its own count skips the others."""
    kept = [series.visits[n] for n in series.kept]
    return measure(
        [visit.read()[0].volume for visit in kept],
        [visit.read()[1] for visit in kept],
        [visit.months for visit in kept],
        list(labelled.values()),
    )


def name_visits(
    series: PreparedSeries, given: GivenVisits, measurement: Measurement | None
) -> list[str]:
    """Each visit's name, in time order."""
    visits, pair = series.visits, series.kept[: len(TIMEPOINTS)]
    if measurement:
        measured = zip(series.kept, measurement.course.visits, strict=True)
        good = [n for n, visit in measured if not visit.left_out]
        if len(good) < 2:  # the pair's change is then withheld
            good = series.kept
        positions = given.choose_pair([(visits[n].position, visits[n].months) for n in good])
        pair = [n for n in good if visits[n].position in positions]
    names: dict[int, str] = dict(zip(pair, TIMEPOINTS, strict=False))
    return [names.get(n, numbered_visit(n)) for n in range(len(visits))]


def visit_result(visit: PreparedVisit, labelled: Labelled | None) -> VisitResult:
    """A visit that is not labelled gets only what shows why."""
    part = VisitResult(
        visit.scan_name,
        b"",
        {},
        months=visit.months,
        position=visit.position,
        left_out=visit.left_out,
    )
    if visit.scan is None:
        return part
    scan, done = visit.read()
    head = working_volume(scan.volume)
    labels = labelled.labels if labelled else None
    part = replace(
        part,
        picture_png=alignment_picture(head, done, scan.volume, labels),
        measures=done.measures,
        scan_grid=scan.volume.grid,
        to_scan=done.transform.tolist(),
        head=head,
        fine_head=whole_head(scan.volume) if is_fine(scan.volume) else None,
        mask=done.mask,
        fingerprint=fingerprint(scan.volume),
        scanner=scan.protocol.scanner_words,
    )
    if not visit.left_out:  # it may be a stranger's
        part = replace(part, header_age=scan.age_years, header_sex=scan.sex)
    if labelled is None:
        return part
    measures = done.measures | labelled.measures | measure_artefacts(scan.volume, done)
    part = replace(part, detail=brain_alone(scan.volume, done) if is_fine(scan.volume) else None)
    return replace(part, measures=measures, mni=done.mni, labels=labels, volumes=labelled.volumes)


def visit_findings(name: str, visit: PreparedVisit, remarks: Sequence[Finding]) -> list[Finding]:
    title = f"{VISIT_WORDS[name]} {visit.scan_name}"
    if visit.left_out:
        is_unread = visit.scan is None
        return [_left_out(title, visit.left_out, "visit_unreadable" if is_unread else None)]
    return [finding.about(title) for finding in (*visit.findings, *remarks)]


def with_change(result: Result, series: PreparedSeries, measurement: Measurement) -> Result:
    names, visits = list(result.visits), dict(result.visits)
    rows = {names[n]: row for row, n in enumerate(series.kept)}
    pair = measurement.pair(rows["baseline"], rows["followup"])
    aligned: dict[str, Volume] = dict(zip(TIMEPOINTS, pair.volumes, strict=False))
    findings, transforms = [], measurement.transforms
    for name, row in rows.items():
        visit, volume = visits[name], aligned.get(name)
        if name not in TIMEPOINTS:
            if reason := measurement.course.visits[row].left_out:
                visits[name] = replace(visit, left_out=reason)
                findings.append(_left_out(f"{VISIT_WORDS[name]} {visit.name}", reason))
                continue
            volume = next(reversed(measurement.pair(rows["baseline"], row).volumes), None)
        if volume:
            visits[name] = replace(visit, aligned=volume, to_scan=transforms[row].tolist())
    has_rates = any(map(measurement.course.rate, REGIONS))  # though the pair alone may have none
    findings += [f for f in pair.findings if not (has_rates and f.code == "no_yearly_rate")]
    return replace(
        result,
        findings=(*result.findings, *findings),
        visits=visits,
        change=pair.change,
        change_map=pair.map,
        course=_with_every_visit(measurement.course, series),
    )


def _with_every_visit(course: Course, series: PreparedSeries) -> Course:
    measured = dict(zip(series.kept, course.visits, strict=True))
    visits = tuple(
        measured.get(n) or CourseVisit(months=visit.months, left_out=visit.left_out)
        for n, visit in enumerate(series.visits)
    )
    return course.model_copy(update={"visits": visits})


def _left_out(title: str, reason: str, code: str | None = None) -> Finding:
    return Finding("warning", code or "visit_left_out", f"{title} is left out: {reason}.")
