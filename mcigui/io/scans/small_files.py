"""Read the small files that describe a scan. Messages give a file's role, never its name."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from mcigui.io.scans.file_names import EXTENSION
from mcigui.io.scans.regular_files import check_regular
from mcigui.io.scans.scan import Unreadable

# Sidecars and tables take a few kB, or a few MB where every DICOM tag of every slice was kept.
MAX_BYTES = 20_000_000


def sidecar_of(scan: Path) -> Path:
    return scan.with_name(EXTENSION.sub("", scan.name) + ".json")


def read_small_file(path: Path, role: str) -> bytes | None:
    """`None` if there is no such file."""
    check_regular(path, role)
    if not path.is_file():
        return None
    if path.stat().st_size > MAX_BYTES:
        raise Unreadable(f"{role} is past the limit of {MAX_BYTES // 10**6} MB")
    return path.read_bytes()


def read_json(path: Path, role: str) -> dict[str, Any]:
    """Empty if there is no such file."""
    content = read_small_file(path, role)
    try:
        return {} if content is None else dict(json.loads(content))
    except (ValueError, TypeError, RecursionError) as error:
        raise Unreadable(f"{role} is not a valid JSON object") from error


def iso_day(text: object) -> datetime | None:
    """The day of an ISO 8601 date, as BIDS has it. Anything else is unknown, never guessed."""
    try:
        return datetime.fromisoformat(str(text).strip()[: len("YYYY-MM-DD")])
    except ValueError:
        return None
