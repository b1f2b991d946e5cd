"""Preprocess files into an output folder."""

import hashlib
import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.findings import CheckedScan, Finding
from mcigui.core.options import DEFAULT_BACKEND, Backend
from mcigui.core.outputs import OutputFolder, claimed, private_digest
from mcigui.core.progress import Progress, silent
from mcigui.image.fingerprint import fingerprint
from mcigui.io.scans.file_names import stem
from mcigui.io.scans.nifti import encode_volume
from mcigui.io.scans.read import read_scan
from mcigui.io.scans.stand_ins import shown_name
from mcigui.models.card import Preprocessing
from mcigui.preprocess.pipeline import preprocess_scan, require_backend, working_volume
from mcigui.preprocess.preprocessed import VERSION
from mcigui.report.alignment import alignment_picture
from mcigui.results.preprocessed_scan import QcFile

QC, MNI = "qc.json", "mni.nii.gz"
OUTPUTS = (QC, MNI, "mask.nii.gz", "qc.png")


def preprocess_files(
    scans: PathLike | Iterable[PathLike],
    out: PathLike,
    backend: Backend = DEFAULT_BACKEND,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[CheckedScan]:
    """Correct, strip, register and check scans, without scoring them.

    Parameters
    ----------
    scans : path or iterable of path
        Image files or DICOM folders.
    out : path
        It gets a folder for each scan.
    backend : {"simpleitk", "fsl"}
        What registers each scan to the template.
    overwrite : bool
        Replace a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    list of CheckedScan
        Each with its `folder`, `status` and `reasons`. A scan that fails does not stop the others.

    Raises
    ------
    InputError
        For a backend or an output folder that cannot be used.

    Examples
    --------
    >>> [scan.status for scan in mcigui.preprocess_files(["a.nii", "b.nii"], "preprocessed")]
    ['ok', 'warning']
    """
    require_backend(backend)
    paths = [Path(p) for p in ([scans] if isinstance(scans, str | os.PathLike) else scans)]
    folders = _Folders(Path(out), overwrite)
    outcomes: list[CheckedScan] = []
    with claimed(Path(out)):
        for path in paths:
            progress(f"scan {len(outcomes) + 1} of {len(paths)}", len(outcomes) / len(paths))
            outcomes.append(_export(path, folders, backend))
    return outcomes


def _export(path: Path, folders: _Folders, backend: Backend) -> CheckedScan:
    source = private_digest(os.path.realpath(path))
    try:
        scan = read_scan(path)
    except InputError as error:
        findings = [Finding("failed", "unreadable", str(error))]
        folder = folders.choose(stem(shown_name(path)), path)
        if MNI not in folder.own_files():  # a file gone missing does not undo its result
            folder.write({QC: QcFile.of(source, findings).encode()}, replace_all=True)
        return CheckedScan(folder.path, tuple(findings))

    result = preprocess_scan(scan, backend)
    findings = [finding.about(scan.name) for finding in result.findings]
    folder = folders.choose(stem(scan.name), path)
    qc = QcFile.of(source, findings)
    qc.fingerprint, qc.measures = fingerprint(scan.volume), result.measures
    qc.preprocessing = Preprocessing(backend=backend, version=VERSION)
    qc.scan_to_mni = np.linalg.inv(result.transform).tolist() if result.mni else None
    files = {
        QC: qc.encode(),
        "qc.png": alignment_picture(working_volume(scan.volume), result),
    }
    if result.status != "failed":
        files[MNI] = encode_volume(result.volume(), standard_space=True)
        files["mask.nii.gz"] = encode_volume(result.mask_for(scan.volume), standard_space=False)
    folder.check(files)
    earlier = QcFile.read_if_valid(folder.path / QC)
    is_another_scan = not earlier or earlier.fingerprint != qc.fingerprint
    if is_another_scan and MNI in folder.own_files():
        folder.set_aside()
    folder.write(files, replace_all=True)
    return CheckedScan(folder.path, tuple(findings))


class _Folders:
    """Gives each scan a folder that no other scan has, in this run or an earlier one."""

    def __init__(self, out: Path, overwrite: bool) -> None:
        self._out, self._overwrite = out, overwrite
        self._taken: set[str] = set()

    def choose(self, name: str, scan: Path) -> OutputFolder:
        real = os.path.realpath(scan)
        source = private_digest(real)
        sources = source, hashlib.sha256(os.fsencode(real)).hexdigest()[:16]  # and release 0.1.0's
        candidates = (self._out / (f"{name}_{n}" if n > 1 else name) for n in count(1))
        path = next(path for path in candidates if self._is_free(path, sources))
        self._taken.add(path.name.casefold())
        folder = OutputFolder(path, "preprocessing", self._overwrite, unlisted=OUTPUTS)
        # The source is recorded first, so that a killed run finds its own folder again.
        if not (path / QC).exists():
            unfinished = Finding("failed", "unfinished", "Preprocessing did not finish.")
            folder.write({QC: QcFile.of(source, [unfinished]).encode()})
        return folder

    def _is_free(self, folder: Path, sources: tuple[str, str]) -> bool:
        if folder.name.casefold() in self._taken or folder.is_file():
            return False
        if (earlier := QcFile.read_if_valid(folder / QC)) and earlier.source in sources:
            return True
        return not any((folder / name).exists() for name in OUTPUTS)
