"""The date and protocol of a NIfTI scan, from the BIDS or ADNI files and folders around it."""

import csv
import json
from datetime import datetime
from pathlib import Path
from typing import Any

from mcigui.io.scans.file_names import EXTENSION, adni_moment
from mcigui.io.scans.regular_files import check_regular
from mcigui.io.scans.scan import Protocol, Unreadable

# Sidecars and tables take a few kB, or a few MB where every DICOM tag of every slice was kept.
MAX_BYTES = 20_000_000


def describe(path: Path) -> tuple[datetime | None, Protocol]:
    """When the scan was acquired, if anything says, and how."""
    sidecar = read_sidecar(path)

    def number(key: str, factor: float = 1) -> float | None:
        value = sidecar.get(key)
        return value * factor if isinstance(value, int | float) else None

    model = sidecar.get("ManufacturersModelName")
    protocol = Protocol(
        scanner=model if isinstance(model, str) else None,
        field_strength_t=number("MagneticFieldStrength"),
        repetition_ms=number("RepetitionTime", 1000),
        echo_ms=number("EchoTime", 1000),
        flip_degrees=number("FlipAngle"),
    )
    # The tables come first: BIDS shifts their dates to de-identify, alike for all of a person's.
    acquired = _from_bids_tables(path) or _moment(sidecar.get("AcquisitionDateTime"))
    return acquired or adni_moment(path.parent.parent.name), protocol


def read_sidecar(scan: Path) -> dict[str, Any]:
    """The JSON file beside an image. It is empty if there is none."""
    content = _content(scan.with_name(EXTENSION.sub("", scan.name) + ".json"), "its JSON sidecar")
    if content is None:
        return {}
    try:
        return dict(json.loads(content))
    except (ValueError, TypeError, RecursionError) as error:
        raise Unreadable("its sidecar is not a valid JSON object") from error


def _content(path: Path, role: str) -> bytes | None:
    """Messages call the file `role`, as its name may be a patient's."""
    check_regular(path, role)
    if not path.is_file():
        return None
    if path.stat().st_size > MAX_BYTES:
        raise Unreadable(f"{role} is past the limit of {MAX_BYTES // 10**6} MB")
    return path.read_bytes()


def _from_bids_tables(path: Path) -> datetime | None:
    """`acq_time` for sub-X/ses-Y/anat/FILE, from the scans table or else the sessions table."""
    session = path.parent.parent
    subject = session.parent
    tables = (
        (session / f"{subject.name}_{session.name}_scans.tsv", "filename", f"anat/{path.name}"),
        (subject / f"{subject.name}_sessions.tsv", "session_id", session.name),
    )
    for table, column, key in tables:
        if (content := _content(table, "its BIDS scans or sessions table")) is None:
            continue
        lines = content.decode("utf-8-sig", errors="replace").splitlines()
        try:
            for row in csv.DictReader(lines, delimiter="\t"):
                if row.get(column) == key and (moment := _moment(row.get("acq_time"))):
                    return moment
        except csv.Error as error:
            raise Unreadable("its BIDS scans or sessions table is damaged") from error
    return None


def _moment(text: object) -> datetime | None:
    """The day of an ISO 8601 date, as BIDS has it. Anything else is unknown, never guessed."""
    try:
        return datetime.fromisoformat(str(text).strip()[: len("YYYY-MM-DD")])
    except ValueError:
        return None
