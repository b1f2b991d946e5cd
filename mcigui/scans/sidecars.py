"""The date and protocol of a NIfTI scan, from the BIDS or ADNI files and folders around it."""

import csv
import json
from datetime import datetime
from pathlib import Path
from typing import Any

from mcigui.scans.file_names import EXTENSION, adni_moment
from mcigui.scans.scan import Protocol, Unreadable


def describe(path: Path) -> tuple[datetime | None, Protocol]:
    """When the scan was acquired, if anything says, and how."""
    sidecar = _sidecar(path.with_name(EXTENSION.sub("", path.name) + ".json"))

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


def _sidecar(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise Unreadable(f"its sidecar {path.name} is not a valid JSON object") from error


def _from_bids_tables(path: Path) -> datetime | None:
    """`acq_time` for sub-X/ses-Y/anat/FILE, from the scans table or else the sessions table."""
    session = path.parent.parent
    subject = session.parent
    tables = (
        (session / f"{subject.name}_{session.name}_scans.tsv", "filename", f"anat/{path.name}"),
        (subject / f"{subject.name}_sessions.tsv", "session_id", session.name),
    )
    for table, column, key in tables:
        if not table.is_file():
            continue
        lines = table.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        for row in csv.DictReader(lines, delimiter="\t"):
            if row.get(column) == key and (moment := _moment(row.get("acq_time"))):
                return moment
    return None


def _moment(text: object) -> datetime | None:
    """The day of an ISO 8601 date, as BIDS has it. Anything else is unknown, never guessed."""
    try:
        return datetime.fromisoformat(str(text).strip()[: len("YYYY-MM-DD")])
    except ValueError:
        return None
