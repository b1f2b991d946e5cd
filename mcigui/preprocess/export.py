"""Preprocess files into an output folder."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

import numpy as np

from mcigui.errors import InputError
from mcigui.files import encode_json, make_folder, replace_set, write_json
from mcigui.findings import Finding, Outcome, reasons_of, status_of
from mcigui.options import DEFAULT_BACKEND, Backend
from mcigui.preprocess.pipeline import preprocess_scan, require_backend, working_volume
from mcigui.preprocess.preprocessed import VERSION
from mcigui.progress import Progress, silent
from mcigui.report.alignment import alignment_picture
from mcigui.scans.nifti import encode_volume
from mcigui.scans.read import PathLike, read_scan, shown_name, stem

FORMAT_VERSION = 1
OUTPUTS = ("qc.json", "mni.nii.gz", "mask.nii.gz", "qc.png")


def preprocess_files(
    scans: PathLike | Iterable[PathLike],
    out: PathLike,
    backend: Backend = DEFAULT_BACKEND,
    *,
    progress: Progress = silent,
) -> list[Outcome]:
    """Write a folder for each scan under `out`. A scan that fails does not stop the others."""
    require_backend(backend)
    paths = [Path(p) for p in ([scans] if isinstance(scans, str | os.PathLike) else scans)]
    make_folder(Path(out))
    folders = _Folders(Path(out))
    outcomes: list[Outcome] = []
    for path in paths:
        progress(f"scan {len(outcomes) + 1} of {len(paths)}", len(outcomes) / len(paths))
        outcomes.append(_export(path, folders, backend))
    return outcomes


def _export(path: Path, folders: "_Folders", backend: Backend) -> Outcome:
    source = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:16]
    try:
        scan = read_scan(path)
    except InputError as error:
        findings = [Finding("failed", "unreadable", str(error))]
        folder = folders.claim(stem(shown_name(path)), source)
        if not (folder / "mni.nii.gz").exists():  # a file gone missing does not undo its result
            write_json(folder / "qc.json", _summary(source, findings))
        return Outcome(folder, tuple(findings))

    result = preprocess_scan(scan, backend)
    findings = [finding.about(scan.name) for finding in result.findings]
    folder = folders.claim(stem(scan.name), source)
    details = {
        "measures": result.measures,
        "preprocessing": {"backend": backend, "version": VERSION},
        "scan_to_mni": np.linalg.inv(result.transform).tolist() if result.mni else None,
    }
    files = {
        "qc.json": encode_json(_summary(source, findings) | details),
        "qc.png": alignment_picture(working_volume(scan.volume), result),
    }
    if result.status != "failed":
        files["mni.nii.gz"] = encode_volume(result.volume(), standard_space=True)
        files["mask.nii.gz"] = encode_volume(result.mask_for(scan.volume), standard_space=False)

    def retire() -> None:
        for name in set(OUTPUTS) - files.keys():
            (folder / name).unlink(missing_ok=True)

    replace_set(folder, files, retire)
    return Outcome(folder, tuple(findings))


def _summary(source: str, findings: list[Finding]) -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "source": source,
        "status": status_of(findings),
        "reasons": reasons_of(findings),
        "findings": [asdict(finding) for finding in findings],
    }


class _Folders:
    """Gives each scan a folder that no other scan has, in this run or an earlier one."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._taken: set[str] = set()

    def claim(self, name: str, source: str) -> Path:
        candidates = (self._out / (f"{name}_{n}" if n > 1 else name) for n in count(1))
        folder = next(folder for folder in candidates if self._is_free(folder, source))
        self._taken.add(folder.name.casefold())
        # The owner is recorded first, so that a killed run finds its own folder again.
        if not (folder / "qc.json").exists():
            unfinished = Finding("failed", "unfinished", "Preprocessing did not finish.")
            write_json(folder / "qc.json", _summary(source, [unfinished]))
        return folder

    def _is_free(self, folder: Path, source: str) -> bool:
        if folder.name.casefold() in self._taken or folder.is_file():
            return False
        with suppress(OSError, ValueError, KeyError, TypeError):
            return bool(json.loads((folder / "qc.json").read_bytes())["source"] == source)
        return not any((folder / name).exists() for name in OUTPUTS)
