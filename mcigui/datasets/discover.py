"""Say of each scan in a study's folder whose it is, of when, and of what kind."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcigui.core.errors import InputError
from mcigui.core.progress import Progress
from mcigui.core.subjects import SeriesTraits
from mcigui.datasets import adni
from mcigui.datasets.candidates import NO_SCAN, Candidate
from mcigui.datasets.pseudonyms import pseudonymised
from mcigui.datasets.visit_names import NameReader, When, read_bids_name
from mcigui.datasets.walk import BESIDE_BIDS_SUBJECTS, Listing, list_scans
from mcigui.io.scans import series_names, sidecars
from mcigui.io.scans.bids_files import BIDS_SUBJECT, inherited_metadata, subject_folder
from mcigui.io.scans.bids_tables import BidsTables
from mcigui.io.scans.dicom_series import best_series_among
from mcigui.io.scans.dicom_traits import SeriesSummary
from mcigui.io.scans.file_names import stem
from mcigui.io.scans.patients import details_in_sidecar
from mcigui.io.scans.scan import Unreadable

BIDS_KINDS = ("anat", "func", "dwi", "fmap", "perf", "pet", "swi", "mrs")
BIDS_T1_SUFFIXES = ("T1w", "UNIT1")

SubjectKey = tuple[str, ...]
"""The parts of a path that tell one subject from the others."""


def find_candidates(root: Path, tables: BidsTables, progress: Progress) -> list[Candidate]:
    """Every scan, fit or not, and each folder at the top that holds none.

    No subject is named after a patient.
    """
    listing = list_scans(root, progress)
    keyed = list(_identified(root, listing, tables))
    names = _subject_names({key for key, _ in keyed})
    found = [replace(scan, subject=names[key], spelling=key[-1]) for key, scan in keyed]
    if listing.errors:
        folder, cause = Path(listing.errors[0].filename), listing.errors[0].strerror
        closed = Candidate(folder.name, folder, unfit=NO_SCAN)
        listed = pseudonymised(root, [closed, *found], listing.patients)
        shown = next(scan.shown for scan in listed if scan.path == folder)
        raise InputError(f"{shown}: it cannot be read ({cause}).")
    if found:
        found += [Candidate(f.name, f, unfit=NO_SCAN) for f in _empty_folders(root, found, listing)]
    return pseudonymised(root, found, listing.patients)


def _identified(
    root: Path, listing: Listing, tables: BidsTables
) -> Iterator[tuple[SubjectKey, Candidate]]:
    for folder in listing.adni_folders:
        # A download comes in several archives, so one person may have a folder in each.
        for image in adni.images_in(folder):
            yield (folder.name.upper(),), _in_adni(image, tables)

    parts = {path: (*path.relative_to(root).parts[:-1], stem(path.name)) for path in listing.images}
    for folder in (*listing.dicom_folders, *listing.freesurfer_inputs):
        parts[folder] = folder.relative_to(root).parts or (root.name,)
    reader = NameReader.for_names(part for in_path in parts.values() for part in in_path)
    named = {path: _named(path, in_path, reader) for path, in_path in parts.items()}

    inherited: Mapping[Path, dict[str, Any]] = {}
    with suppress(Unreadable):  # it is reported when a scan is read
        inherited = inherited_metadata(path for path in listing.images if not named[path][1].unfit)
    for path, (key, scan) in named.items():
        if path in listing.dicom_folders:
            scan = _with_header(scan, listing.dicom_folders[path])
        elif path in listing.freesurfer_inputs:
            scan = replace(scan, path=listing.freesurfer_inputs[path], layout="freesurfer")
        else:
            scan = _with_sidecars(scan, inherited.get(path, {}), tables)
        yield key or (root.name,), scan


def _in_adni(image: adni.AdniImage, tables: BidsTables) -> Candidate:
    unfit = series_names.why_not_t1(image.series)
    if not (unfit or series_names.T1_NAME.search(image.series)):
        unfit = series_names.NOT_KNOWN_AS_T1
    traits = SeriesTraits(
        image.series.casefold(), drawbacks=series_names.drawbacks_in(image.series)
    )
    scan = Candidate("", image.path, When(image.day), unfit, "adni", traits=traits)
    if unfit:
        return scan
    if not image.path.is_dir():
        scan = _with_sidecars(scan, {}, tables)
    elif series := best_series_among(sorted(image.path.iterdir())):
        grid = replace(traits, voxel_mm=series.traits.voxel_mm, matrix=series.traits.matrix)
        scan = _with_header(scan, replace(series, traits=grid))
    return replace(scan, when=When(image.day))


def _named(path: Path, parts: Sequence[str], reader: NameReader) -> tuple[SubjectKey, Candidate]:
    """As far as the names in its path tell."""
    key, when = reader.read_path(parts)
    kind = "/".join(parts)
    if len(parts) > 1 or when:  # a subject may be called CT01 or SC
        for part in key:
            kind = kind.replace(part, "", 1)
    scan = Candidate("", path, when)
    if not path.is_dir() and (bids := read_bids_name(parts[-1])):
        folder = subject_folder(path)
        if folder or bids.session:
            above = parts[: parts.index(bids.subject)] if bids.subject in parts else ()
            key = (*above, bids.subject)
        if bids.session:
            scan = replace(scan, when=reader.read_session(bids.session), session=bids.session)
        if folder and path.parent.name in BIDS_KINDS:
            kind, scan = bids.kind, replace(scan, layout="bids")

    unfit = series_names.why_not_t1(kind)
    if scan.layout == "bids" and kind.rpartition("_")[2] not in BIDS_T1_SUFFIXES:
        unfit = unfit or "it is not a _T1w or _UNIT1 image"
    if not unfit and _is_post_contrast(parts, reader):
        unfit = series_names.POST_CONTRAST
    sequence = re.sub(r"run-\d+|[\W\d_]+", "", reader.without_visits(kind).casefold())
    drawbacks = series_names.drawbacks_in(f"{scan.session}/{kind}")
    if not series_names.T1_NAME.search(kind):
        drawbacks |= {series_names.NOT_KNOWN_AS_T1}
    return key, replace(scan, unfit=unfit, traits=SeriesTraits(sequence, drawbacks=drawbacks))


def _is_post_contrast(parts: Sequence[str], reader: NameReader) -> bool:
    """Whether a T1 is called "post", and that is not needed to name its visit."""
    t1 = series_names.T1_NAME.search(parts[-1])
    post = t1 and series_names.POST.search(parts[-1], t1.end())
    if not post or parts[-1][: post.start()].endswith("ses-"):
        return False
    return bool(reader.read_path([*parts[:-1], series_names.POST.sub("", parts[-1])])[1])


def _with_header(scan: Candidate, series: SeriesSummary) -> Candidate:
    drawbacks = series.traits.drawbacks | (scan.traits.drawbacks & {series_names.SCREENING})
    return replace(
        scan,
        when=When(series.acquired.date() if series.acquired else None).over(scan.when),
        unfit=series.unfit or ("" if series.is_t1 else scan.unfit),
        protocol=series.protocol,
        traits=replace(series.traits, drawbacks=drawbacks),
        patient_id=series.patient_id,
        details=series.details,
        series_uid=series.uid,
    )


def _with_sidecars(scan: Candidate, inherited: dict[str, Any], tables: BidsTables) -> Candidate:
    scan = replace(scan, details=details_in_sidecar(scan.path))
    if scan.unfit:
        return scan
    try:
        metadata = inherited | sidecars.read_sidecar(scan.path)
        acquired, protocol = sidecars.describe(scan.path, metadata, tables)
    except Unreadable, OSError:  # it is reported when the scan is read
        return scan
    if scan.layout == "plain" and (description := str(metadata.get("SeriesDescription") or "")):
        scan = _with_description(scan, description)
    if sidecars.has_contrast_agent(metadata):
        scan = replace(scan, unfit=series_names.POST_CONTRAST)
    when = When(acquired.date() if acquired else None).over(scan.when)
    return replace(scan, when=when, protocol=protocol)


def _with_description(scan: Candidate, description: str) -> Candidate:
    """A converter's files may be named only by their series' numbers."""
    unfit = series_names.why_not_t1(description)
    if not unfit and series_names.POST.search(description):
        unfit = series_names.POST_CONTRAST
    drawbacks = set(scan.traits.drawbacks)
    if series_names.T1_NAME.search(description):
        drawbacks.discard(series_names.NOT_KNOWN_AS_T1)
    # In a series' description, "brain" is the part of the body.
    shown = series_names.drawbacks_in(description) & series_names.SHOWN_BY.keys()
    drawbacks |= shown - {series_names.STRIPPED}
    traits = replace(scan.traits, sequence=description.casefold(), drawbacks=frozenset(drawbacks))
    return replace(scan, unfit=unfit, traits=traits)


def _subject_names(keys: set[SubjectKey]) -> dict[SubjectKey, str]:
    """The last part of each key, or all of it where two subjects would share a name.

    Names that differ only in letter case become one, since some file systems cannot part them.
    """
    counts = Counter(key[-1].casefold() for key in keys)
    spellings: dict[str, str] = {}
    names = {}
    for key in sorted(keys):
        name = key[-1] if counts[key[-1].casefold()] == 1 else "_".join(dict.fromkeys(key))
        names[key] = spellings.setdefault(name.casefold(), name)
    return names


def _empty_folders(root: Path, found: Sequence[Candidate], listing: Listing) -> list[Path]:
    """The folders at the top that may be a subject's, and hold no scan."""
    if root in (*listing.adni_folders, *listing.freesurfer_inputs):
        return []
    used = {part for scan in found for part in scan.path.relative_to(root).parts[:1]}
    used.update(BESIDE_BIDS_SUBJECTS)
    folders = sorted(set(root.glob("[!._]*/")) - listing.passed_over)
    if any(scan.layout == "bids" for scan in found) and any(root.glob("sub-*/")):
        folders = [folder for folder in folders if BIDS_SUBJECT.fullmatch(folder.name)]
    return [folder for folder in folders if folder.name not in used]
