"""The one gate through which every scan enters."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError
from mcigui.io.scans import sidecars
from mcigui.io.scans.file_names import EXTENSION
from mcigui.io.scans.file_names import stem as stem
from mcigui.io.scans.nifti import read_volume_file
from mcigui.io.scans.regular_files import check_regular
from mcigui.io.scans.scan import Scan, Unreadable
from mcigui.io.scans.stand_ins import shown_name as shown_name

PathLike = str | os.PathLike[str]


def read_scan(path: PathLike) -> Scan:
    """Read a NIfTI, Analyze or MGZ file, a DICOM folder, or one file of a DICOM series.

    Raises `InputError` with one sentence that names the file and the cause.
    """
    path = Path(os.path.abspath(path))
    try:
        scan = _read(path)
    except Unreadable as error:
        raise InputError(f"{shown_name(path)}: {error}.") from None
    except PermissionError as error:
        raise InputError(f"{shown_name(path)}: there is no permission to read it.") from error
    except MemoryError as error:
        raise InputError(f"{shown_name(path)}: there is not enough memory to read it.") from error
    except Exception as error:
        # Decoders raise a dozen unrelated types, and their text may quote the patient's details.
        raise InputError(
            f"{shown_name(path)}: it is truncated or damaged, and cannot be read."
        ) from error
    data = scan.volume.data
    if not np.isfinite(data.min() + data.max()):
        np.nan_to_num(data, copy=False, posinf=0, neginf=0)
    return replace(scan, name=shown_name(path))


def _read(path: Path) -> Scan:
    if not path.exists():
        raise Unreadable("there is no such file or folder")
    check_regular(path)
    if not path.is_dir():
        if not path.stat().st_size:
            raise Unreadable("the file is empty")
        if EXTENSION.search(path.name):
            scan = read_volume_file(path)
            acquired, protocol = sidecars.describe(path)
            return replace(scan, acquired=acquired, protocol=protocol)

    from mcigui.io.scans.dicom import read_dicom  # pydicom takes a while to import

    return read_dicom(path)
