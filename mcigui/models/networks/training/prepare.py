"""Preprocess and check a cohort's scans, before any training or evaluation."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from mcigui.core.findings import Finding
from mcigui.core.options import Backend
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import Member, Refused
from mcigui.image.fingerprint import fingerprint
from mcigui.models.card import Architecture
from mcigui.models.networks.eligibility import reason_for_no_score, reason_for_no_volumes
from mcigui.models.networks.training.samples import Sample, StoredScan
from mcigui.models.volumes.measures import reason_for_no_measures
from mcigui.preprocess import cache
from mcigui.preprocess.pipeline import require_backend
from mcigui.preprocess.prepare import prepare_scans
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.runtime.calls import WorkerError
from mcigui.runtime.parallel import each
from mcigui.runtime.pool import run_each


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
    outcomes: dict[int, Sample | Refused] = {}
    finished = run_each(
        [partial(prepare_one, member, backend) for member in members],
        scheduler=scheduler,
        in_threads=True,
        on_wait=lambda text: progress(text, len(outcomes) / len(members)),
    )
    with closing(finished):
        for number, outcome in finished:
            if isinstance(outcome, WorkerError):
                finding = Finding("failed", "crashed", f"{outcome} {outcome.cause}".strip())
                outcome = Refused(members[number], (finding,)), []
            outcomes[number], aligned = outcome
            for scan in aligned if scheduler else ():  # a node's cache may not be this machine's
                cache.store(scan.cache_key, scan)
            done = len(outcomes)
            progress(f"checking the scans: {done} of {len(members)}", done / len(members))
    ordered = [outcomes[number] for number in range(len(members))]
    samples = [outcome for outcome in ordered if isinstance(outcome, Sample)]
    return samples, [outcome for outcome in ordered if isinstance(outcome, Refused)]


def fit_for(
    architecture: Architecture, samples: Sequence[Sample], progress: Progress = silent
) -> tuple[list[Sample], list[Refused]]:
    """Those to whom `score` would give a score by this kind of network, and the others."""

    def reason(sample: Sample) -> Finding | None:
        if architecture.reads_measures and (
            lack := reason_for_no_measures(sample.volumes("baseline"))
        ):
            return lack
        if len(architecture.inputs) == 1:
            (visit,) = architecture.inputs
            return reason_for_no_volumes(architecture, partial(sample.volumes, visit))
        change = partial(sample.change, architecture.region_names)
        return reason_for_no_score(architecture, sample.months, sample.is_dated, change)

    kept, refused = [], []
    for done, (sample, finding) in enumerate(zip(samples, each(reason, samples), strict=True)):
        progress(f"checking what can be scored: {done + 1} of {len(samples)}", done / len(samples))
        if finding is None:
            kept.append(sample)
        else:
            refused.append(Refused(sample.member, (replace(finding, level="failed"),)))
    return kept, refused


def prepare_for(
    architecture: Architecture,
    members: Sequence[Member],
    backend: Backend,
    progress: Progress = silent,
    scheduler: str | None = None,
) -> tuple[list[Sample], list[Refused]]:
    """`prepare`, and then `fit_for`."""
    samples, failed = prepare(members, backend, span(progress, 0, 0.6), scheduler)
    samples, unfit = fit_for(architecture, samples, span(progress, 0.6, 1))
    return samples, sorted(failed + unfit, key=lambda person: person.member.line)


def repeated_scans(samples: Sequence[Sample]) -> list[str]:
    """One scan under two names would put one person on both sides of a split."""
    owners: dict[str, Sample] = {}
    problems = {
        f"{owner.name} and {sample.name} have the same scan.": None
        for sample in samples
        for scan in sample.scans.values()
        if (owner := owners.setdefault(scan.fingerprint, sample)) is not sample
    }
    return list(problems)


def prepare_one(member: Member, backend: Backend) -> tuple[Sample | Refused, list[Preprocessed]]:
    prepared = prepare_scans(member.paths, backend, member.months)
    if prepared.status == "failed":
        return Refused(member, prepared.findings), []
    stored = {
        timepoint: StoredScan(
            member.paths[timepoint],
            backend,
            done.cache_key,
            fingerprint(prepared.scans[timepoint].volume),
        )
        for timepoint, done in prepared.preprocessed.items()
    }
    sample = Sample(member, stored, member.months)
    if pair := prepared.pair:
        sample = Sample(member, stored, pair.interval_months, pair.findings, pair.is_dated)
    return sample, list(prepared.preprocessed.values())
