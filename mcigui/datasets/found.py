"""A scan that was found in a study's folder."""

from dataclasses import dataclass, field
from pathlib import Path

from mcigui.datasets.visit_names import When
from mcigui.io.scans.privacy import PatientDetails

NO_SCAN = "it holds no T1 scan"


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
    details: PatientDetails = field(default=PatientDetails(), repr=False)
    series_uid: str = field(default="", repr=False)
    shown: str = ""
    """The path for outputs: from the study's folder on, without any patient's details."""
