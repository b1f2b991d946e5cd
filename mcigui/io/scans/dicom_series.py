"""Sort the files of a DICOM folder into series, from their headers, and pick the T1."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from mcigui.image.volume import Array
from mcigui.io.scans.patients import details_of
from mcigui.io.scans.privacy import WITHHELD
from mcigui.io.scans.regular_files import check_regular, special_kind
from mcigui.io.scans.scan import Unreadable, check_size
from mcigui.io.scans.series_names import OTHER_NAME, T1_NAME

MAX_FILES = 50_000
MIN_SLICES = 16


@dataclass(frozen=True, eq=False)
class Slice:
    """One frame of one file. Classic files have a single frame."""

    path: Path
    header: pydicom.Dataset
    frame: int

    def get(self, keyword: str, macro: str = "") -> Any:
        """An attribute, from this frame's or the shared functional group `macro`, or the file."""
        for groups, index in (("PerFrame", self.frame), ("Shared", 0)):
            sequence = self.header.get(f"{groups}FunctionalGroupsSequence")
            items = sequence[index].get(macro) if sequence and macro else None
            if items and (value := items[0].get(keyword)) is not None:
                return value
        return self.header.get(keyword)

    @property
    def position(self) -> Array:
        return np.array(self.get("ImagePositionPatient", "PlanePositionSequence") or (), float)

    @property
    def orientation(self) -> Array:
        cosines = self.get("ImageOrientationPatient", "PlaneOrientationSequence")
        return np.array(cosines or (), float)

    @property
    def image_type(self) -> set[str]:
        return set(np.atleast_1d(self.get("FrameType", "MRImageFrameTypeSequence") or ())) | set(
            np.atleast_1d(self.header.get("ImageType") or ())
        )


Series = list[Slice]


def find_series(path: Path) -> Series:
    """The T1 series in a folder, or the series that one file of a folder belongs to."""
    if path.is_dir():
        return _choose(_group(_files(path.rglob("*"))))
    if not (own := _slices(path)):
        raise Unreadable("it is not a NIfTI, Analyze, MGZ or DICOM image")
    if len(own) > 1:
        return _choose(_group([path]))
    uid = own[0].header.get("SeriesInstanceUID")
    found = _group(_files(path.parent.iterdir()))
    return _choose([s for s in found if s[0].header.get("SeriesInstanceUID") == uid])


def _files(entries: Any) -> list[Path]:
    paths = list(islice(entries, MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise Unreadable(f"it holds more than {MAX_FILES:,} files; give the folder of one visit")
    for path in paths:
        check_regular(path, "a file in its folder")
    return sorted(path for path in paths if path.is_file())


def first_header(path: Path) -> pydicom.Dataset | None:
    """Of a file, or of the first image in a folder."""
    files = sorted(islice(path.rglob("*"), MAX_FILES)) if path.is_dir() else [path]
    return next(filter(None, map(_header, files)), None)


def _header(path: Path) -> pydicom.Dataset | None:
    """A damaged file is passed over like any stray one. If it was a slice, its gap will show."""
    if special_kind(path):
        return None
    try:
        header = pydicom.dcmread(path, defer_size=2048)  # the pixels are read if they are used
    except Exception:  # pydicom raises many types for a cut header
        return None
    return header if all(key in header for key in ("Rows", "Columns", "PixelData")) else None


def _slices(path: Path) -> Series:
    if (header := _header(path)) is None:
        return []
    frames = int(header.get("NumberOfFrames") or 1)
    if frames > 1:
        check_size((max(header.Columns, 2), max(header.Rows, 2), frames))
    return [Slice(path, header, frame) for frame in range(frames)]


def _group(paths: list[Path]) -> list[Series]:
    """Series of parallel slices. Copies of a file count once; phase images are left out."""
    groups: dict[Any, list[tuple[Array, dict[Any, Slice]]]] = defaultdict(list)
    for path in paths:
        for item in _slices(path):
            header, orientation = item.header, item.orientation
            if orientation.size != 6 or item.position.size != 3:
                continue
            if item.image_type & {"P", "PHASE", "REAL", "IMAGINARY", "LOCALIZER"}:
                continue
            stacks = groups[header.get("SeriesInstanceUID"), header.Rows, header.Columns]
            stack = next((s for o, s in stacks if np.abs(o - orientation).max() < 0.01), None)
            if stack is None:
                stacks.append((orientation, stack := {}))
            stack[header.get("SOPInstanceUID"), item.frame, *item.position] = item
    return [list(stack.values()) for stacks in groups.values() for _, stack in stacks]


def _choose(found: list[Series]) -> Series:
    if not found:
        raise Unreadable("it holds no DICOM images with a position in space")
    if len({str(s[0].header.get("PatientID")) for s in found}) > 1:
        raise Unreadable("it holds series of more than one patient; give the folder of one visit")
    stacks = [s for s in found if len(s) >= MIN_SLICES]
    if not stacks:
        most = max(map(len, found))
        raise Unreadable(f"its largest series has {most} slice(s), too few for a 3D scan")
    if len(stacks) == 1:
        return stacks[0]
    t1 = [s for s in stacks if is_t1(s[0])]
    t1 = [s for s in t1 if "DERIVED" not in s[0].image_type] or t1
    if len(t1) == 1:
        return t1[0]
    problem = f"{len(t1)} of its series look like a T1" if t1 else "no series in it looks like a T1"
    choices = "; ".join(_label(s) for s in t1 or stacks)
    raise Unreadable(f"{problem}, so give one file of the series to use: {choices}")


def is_t1(first: Slice) -> bool:
    keywords = ("SeriesDescription", "ProtocolName", "SequenceName")
    name = " ".join(str(first.header.get(keyword, "")) for keyword in keywords)
    if first.header.get("Modality") != "MR" or OTHER_NAME.search(name):
        return False
    if T1_NAME.search(name) or first.get("AcquisitionContrast", "MRImageFrameTypeSequence") == "T1":
        return True
    # Unnamed: a short echo, after an inversion or with a short repetition time.
    echo = first.get("EffectiveEchoTime", "MREchoSequence") or first.get("EchoTime")
    repetition = first.get("RepetitionTime", "MRTimingAndRelatedParametersSequence")
    prepared = 0 < (first.get("InversionTime") or 0) < 1500
    return bool(echo and echo < 20 and (prepared or (repetition and repetition < 800)))


def _label(series: Series) -> str:
    header, path = series[0].header, series[0].path
    patient = details_of(header)
    places = f", {path.parent.name}/{path.name}", f", {path.name}"
    place = next((place for place in places if not patient.appear_in(place)), "")
    description = str(header.get("SeriesDescription", ""))
    if patient.appear_in(description):
        description = WITHHELD
    return f"series {header.get('SeriesNumber', '?')} '{description}' ({len(series)} slices{place})"
