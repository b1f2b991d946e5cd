"""People from a BIDS folder whose sessions tables have a diagnosis."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.datasets.cohort_rules import Imaging, Person
from mcigui.datasets.diagnoses import COLUMNS, DIAGNOSIS_ROLES, Timeline, read_visits
from mcigui.io.scans.file_names import EXTENSION
from mcigui.io.scans.patients import details_in_sidecar, details_near
from mcigui.io.scans.privacy import WITHHELD, PatientDetails, is_code
from mcigui.io.scans.regular_files import special_kind
from mcigui.io.scans.stand_ins import numbered_apart, stand_in
from mcigui.io.tables import read_table


def subject_folders(root: Path) -> list[Path]:
    return sorted(root.glob("sub-*/"))


def read_bids(folders: list[Path], headings: Mapping[str, str]) -> list[Person]:
    participants = folders[0].parent / "participants.tsv"
    if kind := special_kind(participants):
        raise InputError(f"{participants.name}: it is {kind}, not a regular file.")
    rows = read_table(participants, COLUMNS, [["subject"]]) if participants.exists() else []
    details = {row["subject"]: row for row in rows}
    people = []
    for folder in folders:
        table = folder / f"{folder.name}_sessions.tsv"
        if kind := special_kind(table):
            problem = f"the sessions table is {kind}, not a regular file"
            people.append(Person(folder.name, problem=problem))
            continue
        visits = (
            read_visits(table, headings, [["visit"], DIAGNOSIS_ROLES]) if table.exists() else []
        )
        if not visits:
            people.append(Person(folder.name, problem="no sessions table, or an empty one"))
            continue
        timeline = Timeline.of(visits)
        sessions = {path.name.casefold(): path for path in folder.glob("ses-*/")}
        scans = [
            Imaging(months, path, ("_ce-" not in path.name,), path.name.split("_", 2)[-1])
            for row, day in timeline.rows
            if (session := sessions.get("ses-" + row["visit"].casefold().removeprefix("ses-")))
            and (months := timeline.months(row, day)) is not None
            for path in session.glob("anat/sub-*_T1w.*")
            if EXTENSION.search(path.name) and "part-phase" not in path.name
        ]
        people.append(timeline.person(folder.name, scans, details.get(folder.name)))
    return _pseudonymised(people, folders[0])


def _pseudonymised(people: list[Person], near: Path) -> list[Person]:
    """A converter may have made a label from the patient's name."""
    unchecked = {person.subject: person for person in people if not is_code(person.subject)}
    if not unchecked:
        return people
    known = [details_in_sidecar(s.path) for person in unchecked.values() for s in person.scans]
    patients = PatientDetails.of_all([*known, details_near(near, " ".join(unchecked))])
    renamed, taken = [], set[str]()
    for person in people:
        if person.subject in unchecked and patients.appear_in(person.subject):
            first = min(person.scans, key=lambda scan: (scan.months, scan.path), default=None)
            name = stand_in(first.path) if first else WITHHELD
            person = replace(person, subject=numbered_apart(name, taken))
        renamed.append(person)
    return renamed
