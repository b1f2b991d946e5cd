"""Preprocess and check a cohort's scans, before any training or evaluation."""

from collections.abc import Sequence
from typing import cast

from mcigui.cohorts.cohort_file import Member
from mcigui.errors import InputError
from mcigui.findings import Finding, status_of
from mcigui.options import Backend
from mcigui.parallel import each
from mcigui.preprocess.pair_checks import check_pair
from mcigui.preprocess.pipeline import preprocess_scan, require_backend
from mcigui.progress import Progress, silent
from mcigui.scans.fingerprint import fingerprint
from mcigui.scans.read import read_scan
from mcigui.training.reports import Refused
from mcigui.training.samples import Sample, StoredScan


def prepare(
    members: Sequence[Member], backend: Backend, progress: Progress = silent
) -> tuple[list[Sample], list[Refused]]:
    """Those who pass the checks that gate a score, and those who do not."""
    require_backend(backend)
    samples, refused = [], []
    progress("checking the scans", 0)
    for done, outcome in enumerate(each(lambda member: _one(member, backend), members), 1):
        progress(f"checking the scans: {done} of {len(members)}", done / len(members))
        if isinstance(outcome, Sample):
            samples.append(outcome)
        else:
            refused.append(outcome)
    return samples, refused


def repeated_scans(samples: Sequence[Sample]) -> list[str]:
    """One scan under two names would put one person on both sides of a split."""
    owners: dict[str, Sample] = {}
    problems = {
        f"{owner.subject} and {sample.subject} have the same scan.": None
        for sample in samples
        for scan in sample.scans.values()
        if (owner := owners.setdefault(scan.fingerprint, sample)) is not sample
    }
    return list(problems)


def _one(member: Member, backend: Backend) -> Sample | Refused:
    try:
        scans = [read_scan(path) for path in member.paths.values()]
    except InputError as error:
        return Refused(member, (Finding("failed", "unreadable", str(error)),))
    aligned = [preprocess_scan(scan, backend) for scan in scans]
    findings = [
        f.about(s.name) for s, own in zip(scans, aligned, strict=True) for f in own.findings
    ]
    months, as_pair = member.months, cast(tuple[Finding, ...], ())
    if len(scans) > 1:
        pair = check_pair((scans[0], scans[1]), (aligned[0], aligned[1]), months)
        months, as_pair = pair.interval_months, pair.findings
        findings += as_pair
    if status_of(findings) == "failed":
        return Refused(member, tuple(findings))
    stored = {
        visit: StoredScan(path, backend, own.cache_key, fingerprint(scan.volume))
        for (visit, path), scan, own in zip(member.paths.items(), scans, aligned, strict=True)
    }
    return Sample(member.subject, member.positive, stored, months, member.line, as_pair)
