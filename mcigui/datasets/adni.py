"""People from an ADNI image folder with ADNIMERGE or DXSUM."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from mcigui.datasets.cohort_rules import Imaging, Person
from mcigui.datasets.diagnoses import DIAGNOSIS_ROLES, Timeline, read_visits
from mcigui.io.scans.file_names import EXTENSION, adni_moment
from mcigui.io.scans.series_names import OTHER_NAME, T1_NAME
from mcigui.io.tables import Row

PTID = re.compile(r"\d{3}_S_(\d{4,5})", re.IGNORECASE)
PROCESSED_T1 = re.compile(r"mpr(?![a-z])", re.IGNORECASE)  # ADNI's name for a corrected MPRAGE
NOT_A_HEAD = re.compile(r"mask|hippo|seg|label|parc|flair|spatially", re.IGNORECASE)


def subject_folders(root: Path) -> list[Path]:
    """`root` is the ADNI folder itself or the one that it was unpacked into."""
    found = (path for pattern in ("*", "*/*") for path in root.glob(pattern))
    return sorted(path for path in found if PTID.fullmatch(path.name) and path.is_dir())


def read_adni(folders: list[Path], table: Path, headings: Mapping[str, str]) -> list[Person]:
    """Everyone who has a folder of images. The table's other people were not downloaded."""
    visits: dict[int | None, list[tuple[Row, date | None]]] = defaultdict(list)
    for row, day in read_visits(table, headings, [["subject", "rid"], DIAGNOSIS_ROLES, ["date"]]):
        visits[_rid(row)].append((row, day))
    # A download that came in several archives has one person in several folders.
    homes: dict[int, list[Path]] = defaultdict(list)
    for folder in folders:
        homes[int(folder.name[6:])].append(folder)

    people = []
    for rid, own in homes.items():
        subject = own[0].name
        if rid not in visits:
            people.append(Person(subject, problem="not in the table"))
        elif (timeline := Timeline.of(visits[rid])).start is None:
            people.append(Person(subject, problem="no date for the baseline visit"))
        else:
            scans = [
                Imaging(timeline.since_baseline(s.day) or 0, s.path, s.preference, s.series)
                for folder in own
                for s in t1_scans(folder)
            ]
            people.append(timeline.person(subject, scans))
    return people


def _rid(row: Row) -> int | None:
    if match := PTID.fullmatch(row["subject"]):
        return int(match[1])
    number = (
        row.number("rid") if row["rid"] or not row["subject"].isdecimal() else row.number("subject")
    )
    return None if number is None else int(number)


@dataclass(frozen=True)
class T1:
    day: date
    path: Path
    preference: tuple[int, ...]
    series: str


def t1_scans(folder: Path) -> Iterator[T1]:
    """In one person's folder."""
    for image in sorted(folder.glob("*/*/*/")):
        series, moment = image.parent.parent.name, adni_moment(image.parent.name)
        is_t1 = T1_NAME.search(series) or PROCESSED_T1.match(series)
        if not (moment and is_t1) or OTHER_NAME.search(series) or NOT_A_HEAD.search(series):
            continue
        if not (files := sorted(f for f in image.iterdir() if not f.name.startswith("."))):
            continue
        path = next((file for file in files if EXTENSION.search(file.name)), image)
        name = series.casefold()
        # The paper chose N3-corrected images. After that: not the repeat, and the most corrected.
        preference = (
            "n3" in name,
            not re.search(r"repeat|-r(?![a-z])|scaled_2", name),
            sum(step in name for step in ("gradwarp", "b1", "scaled")),
        )
        yield T1(moment.date(), path, preference, series)
