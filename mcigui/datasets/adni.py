"""ADNI's layout: PTID/series/date/image."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from mcigui.io.scans.file_names import EXTENSION, adni_moment

PTID = re.compile(r"\d{3}_S_(\d{4,5})", re.IGNORECASE)
# ADNI 1 scanned some people at 1.5 T and at 3 T, weeks apart. Visits are 3 months apart or more.
SAME_VISIT_DAYS = 61


@dataclass(frozen=True)
class AdniImage:
    path: Path
    """An image file, or a folder of DICOM files."""
    series: str
    day: date


def is_subject_folder(folder: Path) -> bool:
    return bool(PTID.fullmatch(folder.name)) and any(images_in(folder))


def images_in(subject_folder: Path) -> Iterator[AdniImage]:
    """In the order in which they were acquired."""
    dated = [
        (moment, folder)
        for folder in subject_folder.glob("*/*/*/")
        if (moment := adni_moment(folder.parent.name))
    ]
    for moment, folder in sorted(dated):
        if files := sorted(file for file in folder.iterdir() if not file.name.startswith(".")):
            path = next((file for file in files if EXTENSION.search(file.name)), folder)
            yield AdniImage(path, folder.parent.parent.name, moment.date())
