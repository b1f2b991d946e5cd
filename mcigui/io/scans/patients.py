"""Find out whom the files at and around a path are of, to keep their details out of outputs."""

import os
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from mcigui.io.scans.file_names import EXTENSION, may_be_dicom
from mcigui.io.scans.privacy import PatientDetails, name_words
from mcigui.io.scans.regular_files import special_kind
from mcigui.io.scans.scan import Unreadable
from mcigui.io.scans.sidecars import read_sidecar

if TYPE_CHECKING:
    from pydicom import Dataset

NAME_KEYWORDS = ("PatientName", "OtherPatientNames", "PatientBirthName", "PatientMotherBirthName")
LAST_PATIENT_GROUP = 0x0012
PREAMBLE_BYTES = 128
FILES_TRIED = 3
# The search around a scan is bounded, since the scan may lie anywhere.
LEVELS_UP = 5
MAX_FOLDERS_OPENED = 100
MAX_FOLDERS_LISTED = 200
MAX_ENTRIES = 5000


def details_of(header: Dataset) -> PatientDetails:
    return PatientDetails.of(
        [str(header.get(keyword) or "") for keyword in NAME_KEYWORDS],
        str(header.get("PatientBirthDate") or ""),
        deidentified=header.get("PatientIdentityRemoved") == "YES",
    )


def details_in_sidecar(image: Path) -> PatientDetails:
    """A converter copies them from the DICOM header unless it is told to anonymise."""
    try:
        sidecar = read_sidecar(image)
    except Unreadable, OSError:  # it is reported when the scan is read
        return PatientDetails()
    name, born = (str(sidecar.get(key) or "") for key in ("PatientName", "PatientBirthDate"))
    return PatientDetails.of([name], born)


def details_in_files(files: Sequence[Path]) -> PatientDetails:
    """By a few files from all over a folder. Reports and cut files count too."""
    likely = [path for path in files if may_be_dicom(path.name)]
    tried = likely[:: len(likely) // FILES_TRIED + 1] + likely[-1:]
    return PatientDetails.of_all(map(_details_in_file, dict.fromkeys(tried)))


def details_near(path: Path, names: str) -> PatientDetails:
    """From the DICOM files that `path` is or holds, or that it may have been converted from.

    `names` is the text to be shown. Further from `path`, only folders that share a word with it
    are opened.
    """
    found = [details_in_sidecar(path) if EXTENSION.search(path.name) else _details_in_file(path)]
    seen: set[Path] = set()
    for folder, files in _folders_near(path, set(name_words(names))):
        if folder not in seen:
            seen.add(folder)
            found.append(details_in_files([folder / name for name in files]))
    return PatientDetails.of_all(found)


def _details_in_file(path: Path) -> PatientDetails:
    # pydicom raises many types for a cut header, and quotes malformed values in its warnings.
    with suppress(Exception):
        if special_kind(path):
            return PatientDetails()
        with path.open("rb") as file:
            if file.read(PREAMBLE_BYTES + 4)[PREAMBLE_BYTES:] == b"DICM":
                from pydicom.filereader import read_partial  # pydicom takes a while to import

                file.seek(0)
                with warnings.catch_warnings(action="ignore"):
                    header = read_partial(
                        file, lambda tag, *_: tag.group > LAST_PATIENT_GROUP, defer_size=2048
                    )
                    return details_of(header)
    return PatientDetails()


def _folders_near(path: Path, words: set[str]) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its files' names. The user's home is never searched as a whole."""
    home = Path(os.path.expanduser("~"))
    whole, namesakes = [path], []
    existing = [folder for folder in path.parents if os.path.isdir(folder)]
    for level, folder in enumerate(existing[:LEVELS_UP]):
        if home.is_relative_to(folder):
            if level == 0:
                yield folder, _listing(folder)[1]
                namesakes += _namesakes(folder, words)
            break
        if level < 2 or words.intersection(name_words(folder.name)):
            whole.append(folder)
        # As dicom/Smith is to nifti/Smith.
        for parent in [folder, *_listing(folder)[0][:MAX_FOLDERS_LISTED]] if words else []:
            namesakes += _namesakes(parent, words)
    in_namesakes = chain.from_iterable(map(_walk, dict.fromkeys(namesakes)))
    yield from islice(in_namesakes, MAX_FOLDERS_OPENED * len(words))
    for folder in whole:
        yield from islice(_walk(folder), MAX_FOLDERS_OPENED)


def _namesakes(folder: Path, words: set[str]) -> list[Path]:
    return [inner for inner in _listing(folder)[0] if words.intersection(name_words(inner.name))]


def _walk(top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Depth first, since DICOM files lie at the bottom of a tree."""
    waiting = deque([top])
    while waiting:
        folder = waiting.popleft()
        folders, files = _listing(folder)
        waiting.extendleft(reversed(folders))
        yield folder, files


def _listing(folder: Path) -> tuple[list[Path], list[str]]:
    """The folders in it and the names of its files, without hidden ones."""
    folders, files = [], []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in islice(entries, MAX_ENTRIES):
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                folders.append(entry.name)
            else:
                files.append(entry.name)
    return [folder / name for name in sorted(folders)], sorted(files)
