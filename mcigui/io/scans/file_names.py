"""The extensions of scan files, and ADNI's dated folders. Nothing heavy is imported."""

import os
import re
from contextlib import suppress
from datetime import datetime

EXTENSION = re.compile(r"\.(nii|hdr|img|mgh)(\.gz)?$|\.mgz$", re.IGNORECASE)
NOT_DICOM = {".json", ".tsv", ".csv", ".txt", ".xml", ".md", ".png", ".pdf", ".bval", ".bvec"}
ADNI_FOLDER = re.compile(r"\d{4}-\d\d-\d\d_\d\d_\d\d_\d\d(?=\.\d$)")


def stem(name: str) -> str:
    """A scan's name without its extensions."""
    return EXTENSION.sub("", name.removesuffix(".dcm").removesuffix(".DCM")).strip(". ") or "scan"


def may_be_dicom(name: str) -> bool:
    """A DICOM file may have any extension, or none."""
    return not EXTENSION.search(name) and os.path.splitext(name)[1].casefold() not in NOT_DICOM


def adni_moment(folder: str) -> datetime | None:
    """The scan's date is in a folder's name. The stamp in the file's name is a later one."""
    if match := ADNI_FOLDER.match(folder):
        with suppress(ValueError):
            return datetime.strptime(match[0], "%Y-%m-%d_%H_%M_%S")
    return None
