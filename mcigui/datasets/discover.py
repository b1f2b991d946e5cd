"""Find the T1 scans in a study's folder, with whose and of when each is."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.progress import Progress
from mcigui.datasets import adni
from mcigui.datasets.found import NO_SCAN, Found
from mcigui.datasets.pseudonyms import pseudonymised
from mcigui.datasets.visit_names import BIDS_SUBJECT, When, read_bids_name, read_path, when_in
from mcigui.io.scans import sidecars
from mcigui.io.scans.dicom import Glance, glance
from mcigui.io.scans.file_names import EXTENSION, stem
from mcigui.io.scans.patients import details_in_files, details_in_sidecar
from mcigui.io.scans.privacy import PatientDetails
from mcigui.io.scans.regular_files import special_kind
from mcigui.io.scans.scan import Unreadable
from mcigui.results.batch_folder import SETTINGS
from mcigui.results.result_folder import FILES, SUMMARY

MAX_FILES = 5_000_000
SECOND_BEST = re.compile(r"(?<![a-z])(sc|screening|brain|stripped)(?![a-z])", re.IGNORECASE)
BIDS_KINDS = ("anat", "func", "dwi", "fmap", "perf", "pet", "swi", "mrs")
BIDS_OTHERS = ("derivatives", "sourcedata", "code")
NOT_T1 = re.compile(
    r"(?<![a-z])(t2w?|t2star|pdw?|flair|dwi|dti|bold|fmri|swi|asl|pet|ct|(brain)?mask|a?seg|labels?"
    r"|lesions?|locali[sz]er|scout|part-phase|ce-[a-z0-9]+)(?![a-z\d])",
    re.IGNORECASE,
)


@dataclass
class Survey:
    """What a walk through the study meets besides scans."""

    patients: set[PatientDetails] = field(default_factory=set)
    errors: list[OSError] = field(default_factory=list)


def find_scans(root: Path, progress: Progress) -> list[Found]:
    """A folder at the top that holds no scan is listed too, as unfit.

    No subject is named after a patient.
    """
    in_adni = {
        folder: scans
        for folder in adni.subject_folders(root) or [root] * bool(adni.PTID.fullmatch(root.name))
        if (scans := list(adni.t1_scans(folder)))
    }
    found = [
        Found(folder.name, scan.path, When(scan.day), "", scan.preference, scan.series)
        for folder, scans in in_adni.items()
        for scan in scans
    ]
    survey = Survey()
    walked = [_described(root, *scan) for scan in _walk(root, set(in_adni), survey, progress)]
    names = _names({key for key, _ in walked})
    found += [replace(scan, subject=names[key]) for key, scan in walked]
    if survey.errors:
        folder, cause = Path(survey.errors[0].filename), survey.errors[0].strerror
        closed = Found(folder.name, folder, When(), NO_SCAN)
        listed = pseudonymised(root, [closed, *found], survey.patients)
        shown = next(scan.shown for scan in listed if scan.path == folder)
        raise InputError(f"{shown}: it cannot be read ({cause}).")

    if found and root not in in_adni:
        used = {part for scan in found for part in scan.path.relative_to(root).parts[:1]}
        used.update(BIDS_OTHERS)
        found += [
            Found(folder.name, folder, When(), NO_SCAN)
            for folder in root.glob("[!._]*/")
            if folder.name not in used and not (folder / SETTINGS).exists()
        ]
    return pseudonymised(root, found, survey.patients)


def _described(root: Path, path: Path, dicom: Glance | None) -> tuple[tuple[str, ...], Found]:
    parts = (*path.relative_to(root).parts[:-1], path.name if dicom else stem(path.name))
    key, when = read_path(parts)
    beyond_subject = "/".join(parts)
    for part in key if len(parts) > 1 or when else ():  # a subject may be called CT01 or SC
        beyond_subject = beyond_subject.replace(part, "", 1)
    other = NOT_T1.search(beyond_subject)
    unfit = f"its name says '{other[0]}'" if other else ""
    if dicom and dicom.is_other:
        unfit = "its series is not a T1"
    if (bids := read_bids_name(parts[-1])) and not dicom:
        subject = bids.subject
        above = parts[: parts.index(subject)] if subject in parts else ()
        key, when = (*above, subject), when_in(bids.session) if bids.session else when
        if subject in parts and parts[-2] in BIDS_KINDS and not parts[-1].endswith("_T1w"):
            unfit = unfit or "it is not a _T1w image"
    acquired = dicom and dicom.acquired
    if not (dicom or unfit):
        with suppress(Unreadable, OSError):  # it is reported when the scan is read
            acquired = sidecars.describe(path)[0]
    when = When(acquired.date() if acquired else None).over(when)
    preference = (
        # A pipe or a device yields to a real scan, and otherwise fails its subject when it is read.
        int(dicom.is_t1 if dicom else not special_kind(path)),
        int(not (SECOND_BEST.search(beyond_subject) or (dicom and dicom.derived))),
        int(not dicom),  # where a series lies beside its conversion, that is quicker to read
    )
    scan = Found("", path, when, unfit, preference)
    if dicom:
        patient = str(dicom.header.get("PatientID", ""))
        scan = replace(scan, patient=patient, details=dicom.details, series_uid=dicom.series_uid)
    else:
        scan = replace(scan, details=details_in_sidecar(path))
    return key or (root.name,), scan


def _names(keys: set[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """The last part of each key, or all of it where two subjects would share a name."""
    times = Counter(key[-1].casefold() for key in keys)
    spellings: dict[str, str] = {}
    names = {key: key[-1] if times[key[-1].casefold()] == 1 else _joined(key) for key in keys}
    return {key: spellings.setdefault(n.casefold(), n) for key, n in sorted(names.items())}


def _joined(key: tuple[str, ...]) -> str:
    return "_".join(dict.fromkeys(key))


def _walk(
    root: Path, done: set[Path], survey: Survey, progress: Progress
) -> Iterator[tuple[Path, Glance | None]]:
    """Each image file, and each folder of DICOM files. Our own outputs are passed over."""
    count, visited = 0, set[str]()
    for place, folders, files in os.walk(root, onerror=survey.errors.append, followlinks=True):
        if (count := count + len(files)) > MAX_FILES:
            raise InputError(f"{root}: it holds more than {MAX_FILES:,} files.")
        progress(f"Looking for scans: {count:,} files", 0)
        real = os.path.realpath(place)
        looped = real in visited and real in map(os.path.realpath, Path(place).parents)
        visited.add(real)
        if looped or SETTINGS in files or Path(place) in done:
            folders.clear()
            continue
        is_bids = any(BIDS_SUBJECT.fullmatch(name) for name in folders)
        skipped = ("__MACOSX", *BIDS_OTHERS * is_bids)
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f not in skipped)
        names = {name for name in files if not name.startswith(".")}
        names -= set(FILES) if SUMMARY in files else set()
        images = {name for name in names if EXTENSION.search(name)}
        for name in sorted(images):
            other_half = re.sub(r"\.hdr(?=(\.gz)?$)", ".img", name)
            if other_half == name or other_half not in images:
                yield Path(place, name), None
        others = [Path(place, name) for name in sorted(names - images)]
        survey.patients.add(details_in_files(others))
        if header := glance(others):
            yield Path(place), header
