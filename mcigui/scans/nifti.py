"""Read NIfTI-1, NIfTI-2, Analyze and MGH files, and write NIfTI-1."""

import logging
import math
import re
from contextlib import ExitStack
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip

from mcigui.files import write_atomically
from mcigui.findings import Finding
from mcigui.scans.file_names import EXTENSION as EXTENSION
from mcigui.scans.scan import Scan, Unreadable, check_geometry, check_size
from mcigui.scans.volume import Array, Grid, Volume

# nibabel prints each header field that it repairs; what matters is reported as a finding.
nib.imageglobals.logger.setLevel(logging.CRITICAL + 1)

MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIFTI_UNITS_METER and NIFTI_UNITS_MICRON
GOOD_RAS_OFFSET = 28
MNI_CODE = 4  # NIFTI_XFORM_MNI_152

NO_ORIENTATION = Finding(
    "warning",
    "left_right_unknown",
    "its header cannot tell left from right, so the sides in the heatmap may be swapped.",
)
CONFLICT = Finding(
    "warning",
    "qform_conflict",
    "its qform contradicts its sform; the sform was followed, so check left and right.",
)


def read_volume_file(path: Path) -> Scan:
    """Read one file, or a header and image pair from either of its names."""
    with ExitStack() as stack:
        files = {role: stack.enter_context(_open(p)) for role, p in _parts(path).items()}
        kind = _kind(path, files)
        holders = {role: nib.FileHolder(fileobj=file) for role, file in files.items()}
        if kind is nib.Spm2AnalyzeImage:
            holders.setdefault("mat", nib.FileHolder(fileobj=BytesIO()))
        image = kind.from_file_map(holders, mmap=False)

        shape = tuple(int(n) for n in image.shape)
        if (volumes := math.prod(shape[3:])) > 1:
            raise Unreadable(f"it is a time series of {volumes} volumes, not one T1 scan")
        check_size(shape)
        if image.get_data_dtype().kind not in "iuf":
            raise Unreadable("it holds colour or complex values, not one intensity a voxel")
        affine, findings = _orientation(image, files)
        check_geometry(Grid(shape[:3], affine))

        data = image.dataobj.get_unscaled().astype(np.float32, copy=False).reshape(shape[:3])
        # gzip verifies its checksum only when a read reaches the end.
        files["image"].read(1 << 20)

    slope, intercept = np.float32(image.dataobj.slope), np.float32(image.dataobj.inter)
    data = np.require(data, requirements="W")
    if slope != 1 or intercept != 0:
        data *= slope
        data += intercept
    in_mni = isinstance(image, nib.Nifti1Pair) and int(image.header["sform_code"]) == MNI_CODE
    return Scan(path.name, Volume(data, affine), findings=findings, claims_standard_space=in_mni)


def write_volume(path: Path, volume: Volume, *, standard_space: bool) -> None:
    write_atomically(path, encode_volume(volume, standard_space=standard_space))


def encode_volume(volume: Volume, *, standard_space: bool) -> bytes:
    """A .nii.gz with a fresh header, so that no text from the input is carried over."""
    image = nib.Nifti1Image(volume.data, volume.affine)
    code = "mni" if standard_space else "scanner"
    image.set_sform(volume.affine, code)
    image.set_qform(volume.affine, code)
    image.header.set_xyzt_units("mm")
    return igzip.compress(image.to_bytes(), compresslevel=1, mtime=0)


def _open(path: Path) -> BufferedIOBase:
    compressed = path.suffix.lower() in (".gz", ".mgz")
    file: BufferedIOBase = igzip.open(path) if compressed else path.open("rb")
    return file


def _parts(path: Path) -> dict[str, Path]:
    """The files that make up the image. nibabel's own search fails on mixed letter case."""
    if not re.search(r"\.(hdr|img)(\.gz)?$", path.name, re.IGNORECASE):
        return {"image": path}
    stem = EXTENSION.sub("", path.name)
    parts = {}
    for role, suffix in (("header", ".hdr"), ("image", ".img"), ("mat", ".mat")):
        pattern = re.compile(rf"{re.escape(stem + suffix)}(\.gz)?", re.IGNORECASE)
        found = [p for p in path.parent.iterdir() if pattern.fullmatch(p.name)]
        if found:
            parts[role] = min(found, key=lambda p: (p != path, not p.name.startswith(stem), p))
        elif role != "mat":
            raise Unreadable(f"the {suffix} file that belongs with it is missing")
    return parts


def _kind(path: Path, files: dict[str, BufferedIOBase]) -> Any:
    if re.search(r"\.mg[hz](\.gz)?$", path.name, re.IGNORECASE):
        return nib.MGHImage
    paired = "header" in files
    file = files["header" if paired else "image"]
    start = file.read(540)
    file.seek(0)
    kinds: tuple[Any, ...] = (
        (nib.Nifti1Pair, nib.Nifti2Pair, nib.Spm2AnalyzeImage)
        if paired
        else (nib.Nifti1Image, nib.Nifti2Image)
    )
    for kind in kinds:
        if kind.header_class.may_contain_header(start):
            return kind
    raise Unreadable("it does not begin with a NIfTI or Analyze header, so it is not a scan")


def _orientation(image: Any, files: dict[str, BufferedIOBase]) -> tuple[Array, tuple[Finding, ...]]:
    """The affine in millimetres. nibabel takes the sform, then the qform, then a guess."""
    affine, header = np.array(image.affine, float), image.header
    if isinstance(image, nib.MGHImage):
        files["image"].seek(GOOD_RAS_OFFSET)  # nibabel sets this flag itself when it guesses
        return affine, () if any(files["image"].read(2)) else (NO_ORIENTATION,)
    if not isinstance(image, nib.Nifti1Pair):
        return affine, () if "mat" in files else (NO_ORIENTATION,)

    findings: tuple[Finding, ...] = ()
    if not (header["sform_code"] or header["qform_code"]):
        findings = (NO_ORIENTATION,)
    elif header["sform_code"] and header["qform_code"] and _contradict(affine, header):
        findings = (CONFLICT,)
    unit = MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    # Some converters state metres or microns over sizes that are plainly millimetres.
    if not 0.1 <= Grid(image.shape[:3], affine).spacing_mm.max() <= 12:
        affine[:3] *= unit
    return affine, findings


def _contradict(sform: Array, header: Any) -> bool:
    """The two may describe different spaces, but never mirrored or swapped axes."""
    try:
        return bool(nib.aff2axcodes(header.get_qform()) != nib.aff2axcodes(sform))
    except ValueError:  # not a valid quaternion
        return True
