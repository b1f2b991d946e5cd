"""What the header of one DICOM image says about its whole series."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from pydicom.valuerep import DT

from mcigui.core.subjects import Protocol, SeriesTraits
from mcigui.io.scans import series_names as names
from mcigui.io.scans.dicom_files import NOT_MAGNITUDE, Slice
from mcigui.io.scans.patients import details_of
from mcigui.io.scans.privacy import PatientDetails
from mcigui.io.scans.sidecars import has_contrast_agent

COMBINED = {"UNI", "MEAN", "RMS"}  # derived, but the very image that is wanted
# An unnamed series is a T1 if its echo is short, after an inversion or with a short repetition.
MAX_T1_ECHO_MS, MAX_T1_INVERSION_MS, MAX_T1_REPETITION_MS = 20, 1500, 800
# An MP2RAGE's second inversion, at about 2500 ms, has almost no T1 contrast.
MIN_SECOND_INVERSION_MS = 2000


@dataclass(frozen=True)
class SeriesSummary:
    unfit: str
    """Why it is no plain T1. Empty if nothing speaks against it."""
    traits: SeriesTraits
    protocol: Protocol
    acquired: datetime | None = field(repr=False)
    uid: str = field(repr=False)
    patient_id: str = field(repr=False)
    details: PatientDetails = field(repr=False)

    @property
    def is_t1(self) -> bool:
        """With a contrast agent or without."""
        is_known = names.NOT_KNOWN_AS_T1 not in self.traits.drawbacks
        return is_known and self.unfit in ("", names.POST_CONTRAST)

    @property
    def merit(self) -> tuple[bool, ...]:
        """Sorts the better series last."""
        return self.is_t1, not self.unfit, *names.merit(self.traits.drawbacks)


def summarise(first: Slice) -> SeriesSummary:
    header, name = first.header, _name(first)
    sizes = (
        *(first.get("PixelSpacing", "PixelMeasuresSequence") or ()),
        first.get("SliceThickness", "PixelMeasuresSequence"),
    )
    voxel_mm = tuple(sorted(round(float(size), 2) for size in sizes if size))
    traits = SeriesTraits(
        sequence=" ".join([name.casefold(), *sorted(first.image_type & {"NORM", "ND"})]),
        voxel_mm=voxel_mm,
        matrix=tuple(sorted((int(header.Rows), int(header.Columns)))),
        drawbacks=_drawbacks(first, name, voxel_mm),
    )
    return SeriesSummary(
        _unfit(first, name),
        traits,
        _protocol(first),
        _acquired(first),
        first.series_uid,
        str(header.get("PatientID", "")),
        details_of(header),
    )


def _name(first: Slice) -> str:
    """The protocol's name is only a last resort, since on GE it names the whole exam."""
    header = first.header
    return str(header.get("SeriesDescription") or header.get("ProtocolName") or "")


def _unfit(first: Slice, name: str) -> str:
    if first.header.get("Modality", "MR") != "MR":
        return "it is not an MRI"
    if first.image_type & NOT_MAGNITUDE:
        return "it is a phase image or a localiser"
    if reason := names.why_not_t1(name):
        return reason
    is_combined = first.image_type & COMBINED or "uni" in name.casefold()
    inversion_ms = first.get("InversionTime") or 0
    if "mp2rage" in name.casefold() and not is_combined and inversion_ms > MIN_SECOND_INVERSION_MS:
        return "it is one inversion of an MP2RAGE"
    agent = {"ContrastBolusAgent": first.header.get("ContrastBolusAgent")}
    is_enhanced = has_contrast_agent(agent) or first.header.get("ContrastBolusAgentSequence")
    if is_enhanced or names.POST.search(name):
        return names.POST_CONTRAST
    return ""


def _drawbacks(first: Slice, name: str, voxel_mm: tuple[float, ...]) -> frozenset[str]:
    kind = first.image_type
    is_combined = bool(kind & COMBINED or re.search(r"(?<![a-z])(uni|rms)", name, re.IGNORECASE))
    # In a series' description, "brain" is the part of the body.
    found = {names.NOT_CONVERTED, *names.drawbacks_in(name)} - {names.STRIPPED}
    if not _is_t1_weighted(first, name):
        found.add(names.NOT_KNOWN_AS_T1)
    if "DERIVED" in kind and not is_combined:
        found.add(names.DERIVED)
    if voxel_mm and max(voxel_mm) > names.MAX_THIN_SLICE_MM:
        found.add(names.THICK_SLICES)
    if not is_combined and first.echo[0] not in ("None", "1"):
        found.add(names.SINGLE_ECHO)
    if "ND" in kind:
        found.add(names.DISTORTED)
    if "NORM" in kind:
        found.discard(names.NOT_NORMALISED)
    return frozenset(found)


def _is_t1_weighted(first: Slice, name: str) -> bool:
    if names.T1_NAME.search(f"{name} {first.header.get('SequenceName', '')}"):
        return True
    if first.get("AcquisitionContrast", "MRImageFrameTypeSequence") == "T1":
        return True
    protocol = _protocol(first)
    if not (protocol.echo_ms and protocol.echo_ms < MAX_T1_ECHO_MS):
        return False
    is_prepared = 0 < (first.get("InversionTime") or 0) < MAX_T1_INVERSION_MS
    return is_prepared or 0 < (protocol.repetition_ms or 0) < MAX_T1_REPETITION_MS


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
