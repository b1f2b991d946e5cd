"""What a scan is called in outputs, if its own name would give a patient away.

A hash of the name would not do, as anyone could test guesses against it. A stand-in comes from
what only a holder of the scan knows, and so it is also the same wherever the scan is moved.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from mcigui.io.scans.file_names import EXTENSION
from mcigui.io.scans.patients import details_near
from mcigui.io.scans.privacy import WITHHELD, extension_of, may_name_someone

PREFIX = "dicom_"
HASH_DIGITS = 12
MIN_IMAGE_BYTES = 2048
BYTES_HASHED = 1 << 20


def shown_name(path: str | os.PathLike[str]) -> str:
    """What messages and outputs call a scan: its name, unless that is a patient's."""
    path = Path(os.path.abspath(path))
    if may_name_someone(path.name) and details_near(path, path.name).appear_in(path.name):
        return stand_in(path) + extension_of(path.name)
    return path.name


def shown_path(typed: str, path: Path) -> str:
    """A path as the user `typed` it, without the parts that are a patient's name."""
    parts = Path(typed).as_posix().split("/")
    if not any(map(may_name_someone, parts)):
        return typed
    return details_near(Path(os.path.abspath(path)), typed).withheld_from(parts)


def stand_in(scan: Path) -> str:
    """From a DICOM series' UID, or from the voxels in the middle of an image file."""
    if EXTENSION.search(scan.name) and not scan.is_dir():
        with suppress(OSError):
            if scan.is_file() and (size := scan.stat().st_size) >= MIN_IMAGE_BYTES:
                with scan.open("rb") as file:
                    file.seek(size // 2)
                    return _hashed(file.read(BYTES_HASHED))
        return WITHHELD
    from mcigui.io.scans.dicom_series import first_series_uid  # pydicom is slow to import

    return stand_in_for_series(first_series_uid(scan))


def stand_in_for_series(uid: str) -> str:
    return _hashed(uid.encode(errors="replace")) if uid else WITHHELD


def numbered_apart(name: str, taken: set[str]) -> str:
    """Copies of one scan share a stand-in, and must not become one subject. Adds to `taken`."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate)
    return candidate


def _hashed(content: bytes) -> str:
    return PREFIX + hashlib.sha256(content).hexdigest()[:HASH_DIGITS]
