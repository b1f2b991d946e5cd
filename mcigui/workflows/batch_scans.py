"""A digest of a subject's scans, which tells a new visit from a changed one."""

import hashlib
import re
import stat
from dataclasses import dataclass
from pathlib import Path

from mcigui.core.outputs import digest_of
from mcigui.datasets.plan import PlannedPair
from mcigui.io.scans import sidecars
from mcigui.io.scans.bids_tables import BidsTables
from mcigui.io.scans.file_names import EXTENSION
from mcigui.io.scans.scan import Unreadable

RETRY = "retry"
"""Stands for the digest where a failure may not come again."""
OUT_OF_REACH = "out of reach"
"""Stands for the digest of a scan that is missing or cannot be opened."""
UNREADABLE = "unreadable"


@dataclass(frozen=True)
class ScanDigests:
    """Of the scans' content, so that a study may move, and an edit under an old date shows.

    As text, that of one or two scans is the same in every release, since verdicts are kept by it.
    """

    parts: tuple[str, ...]
    """One for each follow-up together with the baseline, or one for a baseline alone."""
    schedule: str = ""
    """Of the times of three or more visits, and of which follow-up is scored."""
    baseline: str = ""
    """Of the baseline alone. It is not stored."""

    def __str__(self) -> str:
        return "+".join(self.parts) + (f"@{self.schedule}" if self.schedule else "")

    @property
    def is_complete(self) -> bool:
        return _read(self.parts) == set(self.parts)

    def is_away(self, stored: str) -> bool:
        """Whether scans have gone out of reach since a stored digest, and nothing else differs.

        A visit that was already missing then does not count.
        """
        parts, schedule = _split(stored)
        if OUT_OF_REACH not in self.parts or schedule != self.schedule or parts == self.parts:
            return False
        if self.baseline == OUT_OF_REACH and len(parts) != len(self.parts):
            return True  # without the baseline, the others cannot be compared
        pairs = zip(self.parts, parts, strict=False)
        return all(now in (then, OUT_OF_REACH) for now, then in pairs)

    def includes(self, stored: str) -> bool:
        """Whether every scan that a stored digest was made from is still among these."""
        earlier = _read(_split(stored)[0])
        return bool(earlier) and earlier <= {self.baseline, *self.parts}

    def is_within(self, stored: str) -> bool:
        """Whether a stored digest was made from all of these scans, and perhaps from more."""
        now = _read(self.parts)
        return bool(now) and now <= set(_split(stored)[0])


def digests_of(entry: PlannedPair) -> ScanDigests:
    tables = BidsTables()
    first, *later = (_content(visit.scan, tables) for visit in entry.visits)
    parts = tuple(_together(first, content) for content in later or [b""])
    if isinstance(first, str) and entry.further:  # the others are measured without it
        parts = (first, *(_together(b"", content) for content in later))
    times = [(visit.months, visit.scan == entry.followup) for visit in entry.visits]
    return ScanDigests(parts, digest_of(times) if entry.further else "", _together(first, b""))


def _split(stored: str) -> tuple[tuple[str, ...], str]:
    parts, _, schedule = stored.partition("@")
    return tuple(parts.split("+")), schedule


def _read(parts: tuple[str, ...]) -> set[str]:
    return set(parts) - {RETRY, OUT_OF_REACH, UNREADABLE}


def _together(first: bytes | str, second: bytes | str) -> str:
    if isinstance(first, str):
        return first
    return second if isinstance(second, str) else hashlib.sha256(first + second).hexdigest()[:32]


def _content(scan: Path, tables: BidsTables) -> bytes | str:
    """Each file's hash and what the sidecars say, or else why there is none."""
    hashes = []
    try:
        for file in _files_of(scan):
            if not stat.S_ISREG(file.stat().st_mode):  # opening a pipe would wait for ever
                return UNREADABLE
            with file.open("rb") as content:
                hashes.append(hashlib.file_digest(content, "sha256").digest())
        is_image = EXTENSION.search(scan.name)
        described = is_image and sidecars.describe(scan, sidecars.read_sidecar(scan), tables)
    except OSError:
        return OUT_OF_REACH
    except Unreadable:
        return UNREADABLE
    return b"".join(hashes) + repr(described).encode()


def _files_of(scan: Path) -> list[Path]:
    if EXTENSION.search(scan.name) and not scan.is_dir():
        halves = (re.sub(r"\.(hdr|img)(?=(\.gz)?$)", end, scan.name) for end in (".hdr", ".img"))
        return sorted({scan} | {path for name in halves if (path := scan.with_name(name)).exists()})
    scan.stat()  # a folder that is gone has no siblings
    return sorted(filter(Path.is_file, scan.rglob("*") if scan.is_dir() else scan.parent.iterdir()))
