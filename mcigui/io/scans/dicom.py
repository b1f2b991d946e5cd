"""Stack a DICOM series (classic or enhanced, compressed or not) into one scan."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.pixels.utils import pixel_array
from pydicom.uid import MultiFrameGrayscaleWordSecondaryCaptureImageStorage, generate_uid
from pydicom.valuerep import DT

from mcigui.image.volume import Array, Grid, Volume
from mcigui.io.scans.dicom_series import Series, Slice, find_series, first_header, is_t1
from mcigui.io.scans.file_names import may_be_dicom
from mcigui.io.scans.patients import details_of
from mcigui.io.scans.privacy import PatientDetails
from mcigui.io.scans.scan import Protocol, Scan, Unreadable, check_geometry, check_size
from mcigui.io.scans.series_names import OTHER_NAME

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
SAME_POSITION_MM = 0.01
FILES_TRIED = 16


def read_dicom(path: Path) -> Scan:
    """Read the T1 series in a folder, or the series that a file belongs to."""
    with warnings.catch_warnings():
        # pydicom quotes malformed values in its warnings, and a value may be a patient's name.
        warnings.simplefilter("ignore")
        series = find_series(path)
        first = series[0]
        if (modality := first.header.get("Modality", "MR")) != "MR":
            raise Unreadable(f"it is a {modality} series, not a T1-weighted MRI")
        if first.header.get("SamplesPerPixel", 1) != 1:
            raise Unreadable("it holds colour images, not one intensity a voxel")
        check_size((first.header.Columns, first.header.Rows, len(series)))
        return Scan(path.name, _stack(series), _acquired(first), _protocol(first))


@dataclass(frozen=True, eq=False)
class Glance:
    """What one header says of a folder of DICOM files."""

    header: pydicom.Dataset
    acquired: datetime | None
    is_t1: bool
    is_other: bool
    """Whether its name says that it is no T1."""
    derived: bool
    details: PatientDetails
    series_uid: str


def glance(files: Sequence[Path]) -> Glance | None:
    """By a few files from all over a folder, since it may hold several series."""
    likely = [path for path in files if may_be_dicom(path.name)]
    seen = None
    with warnings.catch_warnings(action="ignore"):
        for header in filter(None, map(first_header, likely[:: len(likely) // FILES_TRIED + 1])):
            first = Slice(Path(), header, 0)
            other = bool(OTHER_NAME.search(str(header.get("SeriesDescription", ""))))
            other |= header.get("Modality", "MR") != "MR"
            glanced = Glance(
                header,
                _acquired(first),
                is_t1(first),
                other,
                "DERIVED" in first.image_type,
                details_of(header),
                _series_uid(header),
            )
            if glanced.is_t1:
                return glanced
            if not seen or seen.is_other:
                seen = glanced
    return seen


def first_series_uid(path: Path) -> str:
    """Of a file, or of the first image in a folder. It is empty if there is none."""
    with warnings.catch_warnings(action="ignore"):
        header = first_header(path)
        return "" if header is None else _series_uid(header)


def _series_uid(header: pydicom.Dataset) -> str:
    return str(header.get("SeriesInstanceUID") or header.get("SOPInstanceUID") or "")


def _stack(series: Series) -> Volume:
    first = series[0]
    along_row, along_column = first.orientation.reshape(2, 3)
    positions = np.array([item.position for item in series])
    heights = positions @ np.cross(along_row, along_column)
    order = np.argsort(heights, kind="stable")
    # Each slice's place in the stack. Slices that share a position share a place.
    places = np.empty(len(series), int)
    places[order] = np.concatenate([[0], np.cumsum(np.diff(heights[order]) > SAME_POSITION_MM)])
    shape = (int(first.header.Columns), int(first.header.Rows), int(places.max()) + 1)
    check_size(shape)

    step = (positions[order[-1]] - positions[order[0]]) / (shape[2] - 1)
    expected = positions[order[0]] + places[:, None] * step
    if np.abs(positions - expected).max() > 0.2 * np.linalg.norm(step):
        raise Unreadable("its slices are unevenly spaced, so some files are missing or damaged")
    between_rows, between_columns = first.get("PixelSpacing", "PixelMeasuresSequence")
    affine = np.eye(4)
    affine[:3] = np.column_stack(
        [along_row * between_columns, along_column * between_rows, step, positions[order[0]]]
    )
    affine = LPS_TO_RAS @ affine
    check_geometry(Grid(shape, affine))

    data = np.empty(shape[::-1], np.float32)
    filled = np.zeros(shape[2], bool)
    for _, group in groupby(zip(series, places, strict=True), lambda pair: pair[0].path):
        items = list(group)
        frames = _stored_pixels(items[0][0].header).reshape(-1, *data.shape[1:])
        for item, place in items:
            pixels = _rescaled(frames[item.frame], item)
            if filled[place] and not np.array_equal(data[place], pixels):
                raise Unreadable(
                    "it has different images at one position, so it is a time series or has "
                    "several echoes, and is not one T1 scan"
                )
            data[place], filled[place] = pixels, True
    return Volume(data.T, affine)


def _stored_pixels(dataset: pydicom.Dataset) -> Array:
    if not dataset.file_meta.TransferSyntaxUID.is_compressed:
        return pixel_array(dataset)
    # ITK has the JPEG codecs that pydicom lacks, but gives every frame the first one's rescaling.
    # It is handed the pixels alone, which also keeps the patient's details off the disk.
    bare = pydicom.Dataset({tag: dataset[tag] for tag in list(dataset.keys()) if tag.group == 0x28})
    for keyword in ("RescaleSlope", "RescaleIntercept", "FrameIncrementPointer"):
        bare.pop(keyword, None)
    bare["PixelData"] = dataset["PixelData"]
    bare.SOPClassUID = MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID = generate_uid()
    bare.file_meta = pydicom.FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    with TemporaryDirectory() as folder:
        bare.save_as(file := Path(folder, "pixels.dcm"), enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(file, imageIO="GDCMImageIO"))


def _rescaled(pixels: Array, item: Slice) -> Array:
    slope = item.get("RescaleSlope", "PixelValueTransformationSequence") or 1
    intercept = item.get("RescaleIntercept", "PixelValueTransformationSequence") or 0
    return pixels.astype(np.float32) * np.float32(slope) + np.float32(intercept)


def _acquired(first: Slice) -> datetime | None:
    def text(keyword: str) -> str:
        return str(first.get(keyword) or "")

    stamps = [text("AcquisitionDateTime")] + [
        text(f"{event}Date") + text(f"{event}Time").replace(":", "")
        for event in ("Acquisition", "Series", "Study")
        if text(f"{event}Date")
    ]
    for stamp in stamps:
        with suppress(ValueError):
            if len(stamp) >= len("YYYYMMDD"):
                return datetime.fromisoformat(DT(stamp).isoformat()).replace(tzinfo=None)
    return None


def _protocol(first: Slice) -> Protocol:
    def number(keyword: str, macro: str = "MRTimingAndRelatedParametersSequence") -> float | None:
        value = first.get(keyword, macro)
        return float(value) if value else None

    return Protocol(
        scanner=first.get("ManufacturerModelName") or None,
        field_strength_t=number("MagneticFieldStrength"),
        repetition_ms=number("RepetitionTime"),
        echo_ms=number("EffectiveEchoTime", "MREchoSequence") or number("EchoTime"),
        flip_degrees=number("FlipAngle"),
    )
