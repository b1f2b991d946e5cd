"""Preprocess and check a cohort's scans, before any training or evaluation."""

from collections.abc import Sequence
from contextlib import closing
from typing import cast

from mcigui.cohorts.cohort_file import Member
from mcigui.errors import InputError
from mcigui.findings import Finding, status_of
from mcigui.options import Backend
from mcigui.pool import run_each
from mcigui.preprocess import cache
from mcigui.preprocess.pair_checks import check_pair
from mcigui.preprocess.pipeline import preprocess_scan, require_backend
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.progress import Progress, silent
from mcigui.scans.fingerprint import fingerprint
from mcigui.scans.read import read_scan
from mcigui.training.reports import Refused
from mcigui.training.samples import Sample, StoredScan
from mcigui.worker import WorkerError

JOB = "mcigui.training.prepare:prepare_one"


def prepare(
    members: Sequence[Member],
    backend: Backend,
    progress: Progress = silent,
    scheduler: str | None = None,
) -> tuple[list[Sample], list[Refused]]:
    """Those who pass the checks that gate a score, and those who do not.

    Without a scheduler the work is in threads, since this process has TensorFlow loaded anyway.
    """
    require_backend(backend)
    progress("checking the scans", 0)
    jobs, outcomes = [{"member": member, "backend": backend} for member in members], {}
    with closing(run_each(JOB, jobs, scheduler=scheduler, in_threads=True)) as finished:
        for number, outcome in finished:
            if isinstance(outcome, WorkerError):
                finding = Finding("failed", "crashed", f"{outcome} {outcome.cause}".strip())
                outcome = Refused(members[number], (finding,)), []
            outcomes[number], aligned = outcome
            for own in aligned if scheduler else ():  # a node's cache may not be this machine's
                cache.store(own.cache_key, own)
            done = len(outcomes)
            progress(f"checking the scans: {done} of {len(members)}", done / len(members))
    ordered = [outcomes[number] for number in range(len(members))]
    samples = [outcome for outcome in ordered if isinstance(outcome, Sample)]
    return samples, [outcome for outcome in ordered if isinstance(outcome, Refused)]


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


def prepare_one(member: Member, backend: Backend) -> tuple[Sample | Refused, list[Preprocessed]]:
    try:
        scans = [read_scan(path) for path in member.paths.values()]
    except InputError as error:
        return Refused(member, (Finding("failed", "unreadable", str(error)),)), []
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
        return Refused(member, tuple(findings)), []
    stored = {
        visit: StoredScan(path, backend, own.cache_key, fingerprint(scan.volume))
        for (visit, path), scan, own in zip(member.paths.items(), scans, aligned, strict=True)
    }
    return Sample(member.subject, member.positive, stored, months, member.line, as_pair), aligned
