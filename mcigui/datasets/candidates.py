"""A scan that was found in a study's folder, before any is chosen."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mcigui.core.subjects import Covariates, Protocol, SeriesTraits
from mcigui.datasets.visit_names import When
from mcigui.io.scans.privacy import PatientDetails

NO_SCAN = "it holds no T1 scan"

Layout = Literal["plain", "bids", "adni", "freesurfer"]


@dataclass(frozen=True)
class Candidate:
    subject: str
    path: Path
    when: When = When()
    unfit: str = ""
    """Why it cannot be a visit's T1."""
    layout: Layout = "plain"
    session: str = ""
    protocol: Protocol = Protocol()
    traits: SeriesTraits = SeriesTraits()
    covariates: Covariates = field(default_factory=dict, repr=False)
    spelling: str = field(default="", repr=False)
    """The subject's name as this scan's path has it."""
    patient_id: str = field(default="", repr=False)
    details: PatientDetails = field(default=PatientDetails(), repr=False)
    series_uid: str = field(default="", repr=False)
    shown: str = ""
    """The path for outputs: from the study's folder on, without any patient's details."""
