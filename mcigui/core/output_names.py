"""The names of a result's and a batch's files. A search for scans must know them too."""

import re
from collections.abc import Iterable

from mcigui.core.options import TIMEPOINTS, VISIT_WORDS

BATCH_FILE, RESULT_FILE = "batch.json", "result.json"
REPORT, REPORT_PDF, CHANGE_MAP = "report.html", "report.pdf", "change.nii.gz"
VOLUMES = {"mni": "mni.nii.gz", "heatmap": "gradcam.nii.gz", "aligned": "aligned.nii.gz"}
"""For each volume of a `VisitResult`, its file's name after that of the visit."""
DETAIL = "viewer.nii.gz"
"""After a visit's name: its brain at the scan's own resolution."""
LABELS_FILES = {visit: f"{visit}_labels.nii.gz" for visit in VISIT_WORDS}
VOLUMES_TABLE, RATES_TABLE = "volumes.csv", "rates.csv"
FREEVIEW_TABLE, ITKSNAP_TABLE = "labels_freeview.txt", "labels_itksnap.txt"
FSLEYES_TABLE = "labels_fsleyes.lut"
RENAMED = re.compile(r"^changed(_\d+)?\.")
"""What is put before the name of an edited file to keep it."""


def pictures_of(visits: Iterable[str]) -> list[str]:
    """The maps and the picture that each of these visits may have."""
    return [f"{visit}_{name}" for visit in visits for name in (*VOLUMES.values(), DETAIL, "qc.png")]


USUAL_FILES = (RESULT_FILE, REPORT, CHANGE_MAP, *pictures_of(TIMEPOINTS))
ANATOMY_FILES = (
    *(LABELS_FILES[visit] for visit in TIMEPOINTS),
    *(VOLUMES_TABLE, FREEVIEW_TABLE, FSLEYES_TABLE, ITKSNAP_TABLE),
)
"""Those of a result that has labels. Beside one of release 0.1.0, such a file is the user's."""
NATIVE_MAPS = tuple(
    f"{visit}_{name}_native.nii.gz" for visit in TIMEPOINTS for name in ("gradcam", "change")
)
ALL_RESULT_FILES = frozenset(
    (*USUAL_FILES, *ANATOMY_FILES, REPORT_PDF, *NATIVE_MAPS, RATES_TABLE)
).union(pictures_of(VISIT_WORDS), LABELS_FILES.values())

VALIDATION_PAGE = "validation.html"
