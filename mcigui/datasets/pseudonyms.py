"""Keep patients' names and birth dates out of a study's subject names and listed paths."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from mcigui.datasets.candidates import NO_SCAN, Candidate
from mcigui.io.scans.patients import details_near
from mcigui.io.scans.privacy import WITHHELD, PatientDetails, is_code
from mcigui.io.scans.stand_ins import numbered_apart, stand_in, stand_in_for_series


def pseudonymised(
    root: Path, found: Sequence[Candidate], in_folders: Iterable[PatientDetails]
) -> list[Candidate]:
    """The scans with their `shown` paths, and a stand-in for each subject named after a patient.

    `in_folders` are the details in all the study's DICOM files, whether scans or not.
    """
    by_subject = defaultdict(list)
    for scan in found:
        by_subject[scan.subject].append(scan)
    details = {
        subject: PatientDetails.of_all(scan.details for scan in scans)
        for subject, scans in by_subject.items()
    }
    outside = _details_outside(root, by_subject)
    everyone = PatientDetails.of_all([*in_folders, *details.values(), outside])

    named_after_patients = set()
    for subject, scans in by_subject.items():
        # That the code LI017 holds another patient's name is chance.
        is_own_code = is_code(subject) and any(scan.series_uid for scan in scans)
        if (details[subject] if is_own_code else everyone).appear_in(subject):
            named_after_patients.add(subject)

    renamed, taken = [], set(by_subject)
    for subject, scans in sorted(by_subject.items()):
        # A folder with no scan has no header to check, but is likely named as its neighbours are.
        suspect = named_after_patients and scans[0].unfit == NO_SCAN and not is_code(subject)
        name = subject
        if suspect or subject in named_after_patients:
            name = numbered_apart(_stand_in(scans), taken)
        for scan in scans:
            inner = (WITHHELD,) if suspect else scan.path.relative_to(root).parts
            shown = everyone.withheld_from((root.name, *inner))
            renamed.append(replace(scan, subject=name, shown=shown))
    return renamed


def _details_outside(root: Path, by_subject: Mapping[str, Sequence[Candidate]]) -> PatientDetails:
    """The DICOM files that a study was converted from may lie beside it, or in its sourcedata."""
    unchecked = [
        subject
        for subject, scans in by_subject.items()
        if not is_code(subject) and not any(scan.series_uid for scan in scans)
    ]
    return details_near(root / unchecked[0], " ".join(unchecked)) if unchecked else PatientDetails()


def _stand_in(scans: Sequence[Candidate]) -> str:
    """From the first visit, so that it holds when later visits or conversions are added."""
    first = min(scans, key=_seniority)
    if first.series_uid:
        return stand_in_for_series(first.series_uid)
    return WITHHELD if first.unfit == NO_SCAN else stand_in(first.path)


def _seniority(scan: Candidate) -> tuple[object, ...]:
    when = scan.when
    return (
        bool(scan.unfit),
        not scan.series_uid,
        when.day or date.max,
        math.inf if when.months is None else when.months,
        math.inf if when.rank is None else when.rank,
        scan.series_uid,
        scan.path,
    )
