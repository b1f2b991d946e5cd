"""People from a BIDS folder whose sessions tables have a diagnosis."""

from pathlib import Path

from mcigui.cohorts.records import DIAGNOSIS_ROLES, Timeline
from mcigui.cohorts.rules import Imaging, Person
from mcigui.scans.nifti import EXTENSION
from mcigui.tables import Columns, read_dates, read_table


def subject_folders(root: Path) -> list[Path]:
    return sorted(root.glob("sub-*/"))


def read_bids(folders: list[Path], columns: Columns) -> list[Person]:
    participants = folders[0].parent / "participants.tsv"
    rows = read_table(participants, columns, [["subject"]]) if participants.exists() else []
    details = {row["subject"]: row for row in rows}
    people = []
    for folder in folders:
        table = folder / f"{folder.name}_sessions.tsv"
        if not (
            table.exists() and (rows := read_table(table, columns, [["visit"], DIAGNOSIS_ROLES]))
        ):
            people.append(Person(folder.name, problem="no sessions table, or an empty one"))
            continue
        timeline = Timeline.of(list(zip(rows, read_dates(rows, "date"), strict=True)))
        sessions = {path.name.casefold(): path for path in folder.glob("ses-*/")}
        scans = [
            Imaging(months, path, series=path.name.split("_", 2)[-1])
            for row, day in timeline.rows
            if (session := sessions.get("ses-" + row["visit"].casefold().removeprefix("ses-")))
            and (months := timeline.months(row, day)) is not None
            for path in session.glob("anat/sub-*_T1w.*")
            if EXTENSION.search(path.name) and "part-phase" not in path.name
        ]
        people.append(timeline.person(folder.name, scans, details.get(folder.name)))
    return people
