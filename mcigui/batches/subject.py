"""One subject's work, as a worker does it. Only the run that holds the folder writes to it."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcigui.batches.plan import Entry
from mcigui.batches.store import Settings
from mcigui.errors import InputError
from mcigui.findings import Finding
from mcigui.scans import sidecars
from mcigui.scans.nifti import EXTENSION
from mcigui.scans.scan import Unreadable
from mcigui.scoring.export import result_files
from mcigui.scoring.result import Result

RETRY = "retry"
"""Stands for the digest where a failure may not come again."""


def score_subject(
    entry: Entry, model: Path, settings: Settings, layer: int | None
) -> dict[str, bytes]:
    """The files of the subject's folder."""
    from mcigui.scoring.pair import score  # the window's process imports this module too

    assert entry.baseline is not None
    before = digest(entry)
    try:
        result = score(
            entry.baseline,
            entry.followup,
            months=entry.months,
            model=model,
            subject=entry.subject,
            heatmap=settings.heatmap,
            layer=layer,
        )
    except InputError as error:
        return failure(entry, settings, "refused", str(error))
    unreadable = any(finding.code == "unreadable" for finding in result.findings)
    return result_files(result, _stamp(settings, entry, RETRY if unreadable else before))


def failure(entry: Entry, settings: Settings, code: str, message: str) -> dict[str, bytes]:
    result = Result(entry.subject, settings.card, (Finding("failed", code, message),))
    return result_files(replace(result, heatmap=settings.heatmap), _stamp(settings, entry, RETRY))


def digest(entry: Entry) -> str:
    """Of the scans' content, so that a study may move, and an edit under an old date shows."""
    total = hashlib.sha256()
    for path in filter(None, (entry.baseline, entry.followup)):
        try:
            for file in _files_of(path):
                with file.open("rb") as content:
                    total.update(hashlib.file_digest(content, "sha256").digest())
            total.update(repr(EXTENSION.search(path.name) and sidecars.describe(path)).encode())
        except (OSError, Unreadable):
            return RETRY
    return total.hexdigest()[:32]


def _files_of(scan: Path) -> list[Path]:
    if EXTENSION.search(scan.name) and not scan.is_dir():
        halves = (re.sub(r"\.(hdr|img)(?=(\.gz)?$)", end, scan.name) for end in (".hdr", ".img"))
        return sorted({scan} | {path for name in halves if (path := scan.with_name(name)).exists()})
    scan.stat()  # a folder that is gone has no siblings
    return sorted(filter(Path.is_file, scan.rglob("*") if scan.is_dir() else scan.parent.iterdir()))


def _stamp(settings: Settings, entry: Entry, scans: str) -> dict[str, Any]:
    return {"batch": {"settings": settings.key, "scans": scans, "stated_months": entry.months}}
