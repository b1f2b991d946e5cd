"""Join a data set's subjects to their diagnoses, from ADNI's table or BIDS sessions tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from mcigui.core.errors import InputError
from mcigui.core.subjects import Subject, Visit
from mcigui.datasets import bids
from mcigui.datasets.adni import PTID
from mcigui.datasets.choice import scans_of
from mcigui.datasets.cohort_rules import History
from mcigui.datasets.dataset import Dataset
from mcigui.datasets.diagnoses import (
    DIAGNOSIS_ROLES,
    DatedRow,
    Timeline,
    dates_of_death,
    read_visits,
)
from mcigui.io.scans.bids_files import subject_folder
from mcigui.io.scans.bids_tables import BidsTables, TableOutOfBounds, session_key
from mcigui.io.tables import Row, TableSource


def with_histories(
    dataset: Dataset,
    table: TableSource | None,
    headings: Mapping[str, str],
    bids_tables: BidsTables,
) -> Iterator[tuple[Subject, History]]:
    """Each subject, with the visits' months counted from the baseline assessment."""
    if any(dataset.source.glob("sub-*/")):
        if table is not None:
            raise InputError("A BIDS folder's diagnoses are read from its sessions tables alone.")
        return _from_bids(dataset, headings, bids_tables)
    if not any(PTID.fullmatch(subject.name) for subject in dataset.subjects):
        raise InputError(
            f"{dataset.source}: it has no folders named as in ADNI (002_S_0001) or BIDS (sub-01)."
        )
    if table is None:
        raise InputError("An ADNI folder needs its ADNIMERGE or DXSUM table.")
    return _from_adni(dataset, table, headings)


def _from_adni(
    dataset: Dataset, table: TableSource, headings: Mapping[str, str]
) -> Iterator[tuple[Subject, History]]:
    """The table's other people were not downloaded."""
    rows: dict[int | None, list[DatedRow]] = defaultdict(list)
    visits = read_visits(table, headings, [["subject", "rid"], DIAGNOSIS_ROLES, ["date"]])
    deaths = dates_of_death([row for row, _ in visits])
    for row, day in visits:
        rows[_rid(row)].append((row, day))
    for subject in dataset.subjects:
        if not (ptid := PTID.fullmatch(subject.name)):
            continue
        if not (dated_rows := rows.get(int(ptid[1]))):
            yield subject, History(problem="not in the table")
        elif not subject.visits:
            yield subject, History(problem=dataset.left_out[subject.name])
        elif (timeline := Timeline.of(dated_rows)).start is None:
            yield subject, History(problem="no date for the baseline visit")
        else:
            yield _on_timeline(subject, timeline, _months_by_date), timeline.history(deaths)


def _from_bids(
    dataset: Dataset, headings: Mapping[str, str], tables: BidsTables
) -> Iterator[tuple[Subject, History]]:
    for subject in dataset.subjects:
        if not subject.visits:
            yield subject, History(problem=dataset.left_out[subject.name])
        elif folder := subject_folder(subject.visits[0].scan):
            try:
                sessions = bids.read_sessions(tables, folder, headings, DIAGNOSIS_ROLES)
                problem = "no sessions table, or an empty one"
            except TableOutOfBounds as error:
                sessions, problem = {}, str(error).removesuffix(".")
            except InputError as error:
                raise InputError(f"{subject.name}: {error}") from None
            if sessions:
                timeline = Timeline.of(list(sessions.values()))
                history = timeline.history(dates_of_death([row for row, _ in timeline.rows]))
                yield _on_timeline(subject, timeline, _months_by_session), history
            else:
                yield subject, History(problem=problem)


def _on_timeline(
    subject: Subject, timeline: Timeline, months_of: Callable[[Visit, Timeline], float | None]
) -> Subject:
    visits = []
    for visit in subject.visits:
        chosen, *others = (replace(s, months=months_of(s, timeline)) for s in scans_of(visit))
        visits.append(replace(chosen, alternatives=tuple(others)))
    covariates = {**subject.covariates, **timeline.covariates()}
    return replace(subject, visits=tuple(visits), covariates=covariates)


def _months_by_date(scan: Visit, timeline: Timeline) -> float | None:
    return timeline.since_baseline(scan.day)


def _months_by_session(scan: Visit, timeline: Timeline) -> float | None:
    for row, day in timeline.rows:
        if session_key(row["visit"]) == session_key(scan.session):
            return timeline.months(row, day)
    return None


def _rid(row: Row) -> int | None:
    if match := PTID.fullmatch(row["subject"]):
        return int(match[1])
    is_under_subject = not row["rid"] and row["subject"].isdecimal()
    number = row.number("subject" if is_under_subject else "rid")
    return None if number is None else int(number)
