"""Read the headers of DICOM files, and sort the files into series."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from mcigui.image.volume import Array
from mcigui.io.scans.regular_files import check_regular, special_kind
from mcigui.io.scans.scan import Unreadable, check_size

MAX_FILES = 50_000
NOT_MAGNITUDE = {"P", "PHASE", "REAL", "IMAGINARY", "LOCALIZER"}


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

    @property
    def series_uid(self) -> str:
        return str(self.header.get("SeriesInstanceUID") or self.header.get("SOPInstanceUID") or "")

    @property
    def echo(self) -> tuple[str, str]:
        time = self.get("EffectiveEchoTime", "MREchoSequence") or self.get("EchoTime")
        return str(self.get("EchoNumbers")), str(time)


Series = list[Slice]


def regular_files(entries: Iterable[Path]) -> list[Path]:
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


def slices_in(path: Path) -> Series:
    if (header := _header(path)) is None:
        return []
    frames = int(header.get("NumberOfFrames") or 1)
    if frames > 1:
        check_size((max(header.Columns, 2), max(header.Rows, 2), frames))
    return [Slice(path, header, frame) for frame in range(frames)]


def group_into_series(paths: list[Path]) -> list[Series]:
    """Series of parallel slices. Copies of a file count once, and only magnitude images count."""
    groups: dict[Any, list[tuple[Array, dict[Any, Slice]]]] = defaultdict(list)
    for path in paths:
        for item in slices_in(path):
            header, orientation = item.header, item.orientation
            if orientation.size != 6 or item.position.size != 3:
                continue
            if item.image_type & NOT_MAGNITUDE:
                continue
            stacks = groups[header.get("SeriesInstanceUID"), header.Rows, header.Columns]
            stack = next((s for o, s in stacks if np.abs(o - orientation).max() < 0.01), None)
            if stack is None:
                stacks.append((orientation, stack := {}))
            stack[header.get("SOPInstanceUID"), item.frame, *item.position] = item
    return [list(stack.values()) for stacks in groups.values() for _, stack in stacks]
