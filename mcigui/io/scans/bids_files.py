"""What a BIDS data set holds about a scan beyond the scan's own sidecar."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from mcigui.io.scans.scan import Unreadable
from mcigui.io.scans.small_files import iso_day, read_json, read_small_file, sidecar_of

BIDS_SUBJECT = re.compile(r"sub-[A-Za-z0-9+]+")
DATE_COLUMNS = ("acq_time", "examination_date")  # the second is Clinica's


def subject_folder(scan: Path) -> Path | None:
    """The sub-X of sub-X/[ses-Y/]anat/sub-X_..., or `None` for a scan that does not lie so."""
    subject = scan.name.partition("_")[0]
    if not BIDS_SUBJECT.fullmatch(subject):
        return None
    return next((folder for folder in scan.parents[:3] if folder.name == subject), None)


def study_of(scan: Path) -> str:
    """The name in the data set's description. Empty outside BIDS, or if there is none."""
    if folder := subject_folder(scan):
        with suppress(Unreadable, OSError):
            description = read_json(folder.with_name("dataset_description.json"), "its description")
            return str(description.get("Name") or "").strip()
    return ""


def inherited_metadata(scans: Iterable[Path]) -> dict[Path, dict[str, Any]]:
    """For each scan that has any, what the sidecars above it say. pybids decides which apply."""
    by_root = defaultdict(list)
    for scan in scans:
        if folder := subject_folder(scan):
            by_root[folder.parent].append(scan)
    metadata: dict[Path, dict[str, Any]] = {}
    for root, scans_in_root in by_root.items():
        if sidecars := list(_shared_sidecars(root, scans_in_root)):
            metadata |= _index(root, scans_in_root, sidecars)
    return metadata


def date_in_tables(scan: Path) -> datetime | None:
    """From the scans table or else the sessions table, for sub-X/ses-Y/anat/FILE."""
    session = scan.parent.parent
    subject = session.parent
    tables = (
        (session / f"{subject.name}_{session.name}_scans.tsv", "filename", f"anat/{scan.name}"),
        (subject / f"{subject.name}_sessions.tsv", "session_id", session.name),
    )
    for table, column, key in tables:
        content = read_small_file(table, "its BIDS scans or sessions table") or b""
        lines = content.decode("utf-8-sig", errors="replace").splitlines()
        try:
            rows = [row for row in csv.DictReader(lines, delimiter="\t") if row.get(column) == key]
        except csv.Error as error:
            raise Unreadable("its BIDS scans or sessions table is damaged") from error
        days = (iso_day(row.get(heading)) for row in rows for heading in DATE_COLUMNS)
        if day := next(filter(None, days), None):
            return day
    return None


def _shared_sidecars(root: Path, scans: list[Path]) -> Iterator[Path]:
    """The JSON files from the root down to these scans that are no one image's own.

    pybids gives up on a whole data set for one file that it cannot parse, so those are left out.
    """
    suffixes = {sidecar_of(scan).name.rpartition("_")[2] for scan in scans}
    for folder in {folder for scan in scans for folder in _folders_between(root, scan)}:
        files = list(folder.iterdir())
        of_one_image = {sidecar_of(file) for file in files if file.suffix != ".json"}
        for file in files:
            if file.name.rpartition("_")[2] in suffixes and file not in of_one_image:
                with suppress(Unreadable, OSError):
                    if read_json(file, "a sidecar") and file.read_bytes().lstrip()[:1] == b"{":
                        yield file


def _index(root: Path, scans: list[Path], sidecars: list[Path]) -> dict[Path, dict[str, Any]]:
    from bids.layout import BIDSLayout, BIDSLayoutIndexer  # it takes half a second to import

    folders = {folder for scan in scans for folder in _folders_between(root, scan)}
    wanted = {f"/{path.relative_to(root).as_posix()}" for path in (*scans, *sidecars, *folders)}

    class EverythingElse:
        """In place of a pattern of paths to ignore, so that other subjects cost no time."""

        def search(self, path: str) -> bool:
            return Path(path).as_posix() not in wanted

    try:
        layout = BIDSLayout(
            root, validate=False, indexer=BIDSLayoutIndexer(ignore=[EverythingElse()])
        )
    except Exception as error:  # pybids raises many types, and quotes paths and values
        raise Unreadable("the sidecars that it inherits from are not valid BIDS") from error
    return {scan: dict(layout.get_metadata(str(scan))) for scan in scans}


def _folders_between(root: Path, scan: Path) -> list[Path]:
    return [folder for folder in scan.parents if folder.is_relative_to(root)]
