"""Pick the T1 among the series of a DICOM folder."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mcigui.io.scans.dicom_files import (
    Series,
    Slice,
    first_header,
    group_into_series,
    regular_files,
    slices_in,
)
from mcigui.io.scans.dicom_traits import SeriesSummary, summarise
from mcigui.io.scans.file_names import may_be_dicom
from mcigui.io.scans.patients import details_of
from mcigui.io.scans.privacy import WITHHELD
from mcigui.io.scans.scan import Unreadable

MIN_SLICES = 16
FILES_SAMPLED = 16


def find_series(path: Path) -> list[Series]:
    """The T1 series in a folder, the best first; or the series that one file belongs to."""
    if path.is_dir():
        return _ranked(group_into_series(regular_files(path.rglob("*"))))
    if not (frames := slices_in(path)):
        raise Unreadable("it is not a NIfTI, Analyze, MGZ or DICOM image")
    if len(frames) > 1:
        return _ranked(group_into_series([path]))
    uid = frames[0].header.get("SeriesInstanceUID")
    found = group_into_series(regular_files(path.parent.iterdir()))
    return _ranked([series for series in found if series[0].header.get("SeriesInstanceUID") == uid])


def best_series_among(files: Sequence[Path]) -> SeriesSummary | None:
    """By as few headers as will do, for a search through a study. `None` if none is an image."""
    likely = [path for path in files if may_be_dicom(path.name)]
    seen: list[SeriesSummary] = []
    for paths in (likely[:: len(likely) // FILES_SAMPLED + 1], likely):
        for path in paths:
            # pydicom raises many types for a malformed value, and quotes it in its warnings.
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                if (header := first_header(path)) is not None:
                    seen.append(summary := summarise(Slice(path, header, 0)))
                    if summary.is_t1 and not summary.unfit:
                        return summary
        if len({summary.uid for summary in seen}) < 2:  # only a mixed folder can hide a T1
            break
    return max(seen, key=lambda summary: summary.merit, default=None)


def first_series_uid(path: Path) -> str:
    """Of a file, or of the first image in a folder. It is empty if there is none."""
    with warnings.catch_warnings(action="ignore"):
        header = first_header(path)
        return "" if header is None else Slice(path, header, 0).series_uid


def series_label(series: Series) -> str:
    """For messages, without any of the patient's details."""
    header = series[0].header
    description = str(header.get("SeriesDescription", ""))
    if details_of(header).appear_in(description):
        description = WITHHELD
    return f"series {header.get('SeriesNumber', '?')} '{description}'"


def _ranked(found: list[Series]) -> list[Series]:
    if not found:
        raise Unreadable("it holds no DICOM images with a position in space")
    if len({str(series[0].header.get("PatientID")) for series in found}) > 1:
        raise Unreadable("it holds series of more than one patient; give the folder of one visit")
    stacks = [series for series in found if len(series) >= MIN_SLICES]
    if not stacks:
        most = max(map(len, found))
        raise Unreadable(f"its largest series has {most} slice(s), too few for a 3D scan")
    if len(stacks) == 1:
        return stacks

    stacks.sort(key=lambda series: int(series[0].header.get("SeriesNumber") or 0))
    t1 = [(series, summary) for series in stacks if (summary := summarise(series[0])).is_t1]
    if not t1:
        raise _must_choose("no series in it looks like a T1", stacks)
    if len({summary.acquired.date() for _, summary in t1 if summary.acquired}) > 1:
        raise _must_choose("it holds T1 series of several days", [series for series, _ in t1])
    t1.sort(key=lambda entry: entry[1].merit, reverse=True)  # stable, so the earlier wins a tie
    return [series for series, _ in t1]


def _must_choose(problem: str, among: Sequence[Series]) -> Unreadable:
    choices = []
    for series in among:
        path, patient = series[0].path, details_of(series[0].header)
        places = f", {path.parent.name}/{path.name}", f", {path.name}"
        place = next((place for place in places if not patient.appear_in(place)), "")
        choices.append(f"{series_label(series)} ({len(series)} slices{place})")
    return Unreadable(f"{problem}, so give one file of the series to use: {'; '.join(choices)}")
