"""People and their visits, as every reader of a data set yields them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

Covariates = Mapping[str, float | str]
"""By their column's heading. `age`, `sex` (F or M), `site` and `group` are always spelt so."""


@dataclass(frozen=True)
class Protocol:
    """How a scan was acquired, as far as its files say."""

    scanner: str | None = None
    field_strength_t: float | None = None
    repetition_ms: float | None = None
    echo_ms: float | None = None
    flip_degrees: float | None = None

    @property
    def scanner_words(self) -> str:
        """Such as "Prisma 3 T". Some headers give that scanner's strength as 2.89."""
        strength = self.field_strength_t
        is_known = strength and math.isfinite(strength)
        tesla = f"{round(strength * 2) / 2 or strength:g} T" if strength and is_known else ""
        return " ".join(f"{self.scanner or ''} {tesla}".split())


@dataclass(frozen=True)
class SeriesTraits:
    """What tells one of a visit's T1 scans from another. Whatever is unknown is empty."""

    sequence: str = ""
    voxel_mm: tuple[float, ...] = ()
    matrix: tuple[int, ...] = ()
    drawbacks: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Visit:
    """One visit, with the T1 scan that was chosen for it.

    Attributes
    ----------
    scan : Path
        An image file or a DICOM folder.
    months : float or None
        Since the subject's first visit. `None` where only the order of the visits is known.
    session : str
        The BIDS label, such as ``ses-M012``.
    day : date or None
        Only for working out intervals. It is never written to an output.
    covariates : mapping
        From the visit's row in a sessions table or a manifest.
    alternatives : tuple of Visit
        The same visit with each of its other usable T1 scans.
    labels : Path or None
        A label file that the manifest gives for the scan.
    """

    scan: Path
    months: float | None = None
    session: str = ""
    day: date | None = field(default=None, repr=False)
    protocol: Protocol = Protocol()
    traits: SeriesTraits = SeriesTraits()
    covariates: Covariates = field(default_factory=dict, repr=False)
    alternatives: tuple[Visit, ...] = field(default=(), repr=False)
    labels: Path | None = None

    def months_until(self, later: Visit, decimals: int = 2) -> float | None:
        if self.months is None or later.months is None:
            return None
        return round(later.months - self.months, decimals)


@dataclass(frozen=True)
class Outcome:
    """Whether dementia was diagnosed, and the months from baseline to that, to death or to last
    contact."""

    event: bool
    months: float
    died: bool = False
    """Without that diagnosis."""

    @property
    def word(self) -> str:
        """For a table's `event`."""
        return "yes" if self.event else "died" if self.died else "no"


@dataclass(frozen=True)
class Subject:
    """One person.

    Attributes
    ----------
    name : str
        The identifier or, where that would be the patient's name, a stand-in.
    visits : tuple of Visit
        From first to last.
    covariates : mapping
        From a participants table or a manifest.
    outcome : Outcome or None
        Known for the people of a cohort who had no dementia at baseline.
    study : str
        Tells this person from one of the same name in another study. Empty if it is unknown.
    """

    name: str
    visits: tuple[Visit, ...] = ()
    covariates: Covariates = field(default_factory=dict, repr=False)
    outcome: Outcome | None = None
    study: str = ""
