"""Find the T1 scans in a study's folder, with whose and of when each is."""

import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcigui.batches.plan import HIDDEN
from mcigui.batches.store import SETTINGS
from mcigui.batches.visit_names import BIDS_SUBJECT, When, read_bids_name, read_path, when_in
from mcigui.cohorts import adni
from mcigui.errors import InputError
from mcigui.progress import Progress
from mcigui.scans import sidecars
from mcigui.scans.dicom import Glance, glance
from mcigui.scans.file_names import EXTENSION, stem
from mcigui.scans.privacy import names_patient
from mcigui.scans.regular_files import special_kind
from mcigui.scans.scan import Unreadable
from mcigui.scoring.export import FILES, SUMMARY

MAX_FILES = 5_000_000
SECOND_BEST = re.compile(r"(?<![a-z])(sc|screening|brain|stripped)(?![a-z])", re.IGNORECASE)
BIDS_KINDS = ("anat", "func", "dwi", "fmap", "perf", "pet", "swi", "mrs")
BIDS_OTHERS = ("derivatives", "sourcedata", "code")
NOT_T1 = re.compile(
    r"(?<![a-z])(t2w?|t2star|pdw?|flair|dwi|dti|bold|fmri|swi|asl|pet|ct|(brain)?mask|a?seg|labels?"
    r"|lesions?|locali[sz]er|scout|part-phase|ce-[a-z0-9]+)(?![a-z\d])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Found:
    subject: str
    path: Path
    when: When
    unfit: str = ""
    """Why it cannot be a visit's T1."""
    preference: tuple[int, ...] = ()
    """Among one visit's scans, where the layout has a rule."""
    series: str = ""
    patient: str = field(default="", repr=False)


def find_scans(root: Path, progress: Progress) -> list[Found]:
    """A folder at the top that holds no scan is listed too, as unfit."""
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
    walked = [(*_described(root, *own), own[1]) for own in _walk(root, set(in_adni), progress)]
    names = _names({key for key, *_ in walked})
    for key in {key for key, _, own in walked if own and names_patient(names[key], own.header)}:
        names[key] = f"{HIDDEN}{zlib.crc32(os.fsencode(names[key])):08x}"
    found += [replace(scan, subject=names[key]) for key, scan, _ in walked]

    used = {part for scan in found for part in scan.path.relative_to(root).parts[:1]}
    used.update(BIDS_OTHERS)
    bare = (f for f in root.glob("[!._]*/") if f.name not in used)
    bare = (folder for folder in bare if not (folder / SETTINGS).exists() and root not in in_adni)
    return found + [Found(f.name, f, When(), "it holds no T1 scan") for f in bare] * bool(found)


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
    patient = str(dicom.header.get("PatientID", "")) if dicom else ""
    return key or (root.name,), Found("", path, when, unfit, preference, patient=patient)


def _names(keys: set[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """The last part of each key, or all of it where two subjects would share a name."""
    times = Counter(key[-1].casefold() for key in keys)
    spellings: dict[str, str] = {}
    names = {key: key[-1] if times[key[-1].casefold()] == 1 else _joined(key) for key in keys}
    return {key: spellings.setdefault(n.casefold(), n) for key, n in sorted(names.items())}


def _joined(key: tuple[str, ...]) -> str:
    return "_".join(dict.fromkeys(key))


def _walk(root: Path, done: set[Path], progress: Progress) -> Iterator[tuple[Path, Glance | None]]:
    """Each image file, and each folder of DICOM files. Our own outputs are passed over."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: it cannot be read ({error.strerror}).")

    count, visited = 0, set[str]()
    for place, folders, files in os.walk(root, onerror=refuse, followlinks=True):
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
        if header := glance([Path(place, name) for name in sorted(names - images)]):
            yield Path(place), header
