"""Read, preprocess and check one person's scans. Scoring, measuring and training all begin here."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mcigui.core.errors import InputError
from mcigui.core.findings import Checked, Finding
from mcigui.core.options import TIMEPOINT_WORDS, Backend, Timepoint
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.visit_times import months_between
from mcigui.io.scans.read import ScanSource, path_of, read_scan
from mcigui.io.scans.scan import Scan
from mcigui.preprocess.pair_checks import PairCheck, check_pair
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.runtime.parallel import both, each


@dataclass(frozen=True, eq=False)
class PreparedScans(Checked):
    """If one of the scans cannot be read, there are only the findings."""

    findings: tuple[Finding, ...]
    scans: Mapping[Timepoint, Scan] = field(default_factory=dict)
    preprocessed: Mapping[Timepoint, Preprocessed] = field(default_factory=dict)
    pair: PairCheck | None = None
    """`None` for one scan."""


def prepare_scans(
    sources: Mapping[Timepoint, ScanSource],
    backend: Backend,
    stated_months: float | None = None,
    expected_months: float | None = None,
    progress: Progress = silent,
) -> PreparedScans:
    """One scan or two. `expected_months` is the interval that a model was trained on."""

    def read(timepoint: Timepoint) -> Scan | Finding:
        try:
            return read_scan(sources[timepoint])
        except InputError as error:
            return Finding("failed", "unreadable", f"{TIMEPOINT_WORDS[timepoint]} {error}")

    progress("Reading", 0)
    outcomes = list(each(read, sources))
    if unreadable := [outcome for outcome in outcomes if isinstance(outcome, Finding)]:
        return PreparedScans(tuple(unreadable))
    scans = [outcome for outcome in outcomes if isinstance(outcome, Scan)]

    first, others = both(
        lambda: preprocess_scan(scans[0], backend, span(progress, 0.1, 0.9, "Preprocessing: ")),
        lambda: [preprocess_scan(scan, backend) for scan in scans[1:]],
    )
    preprocessed = [first, *others]
    findings = [
        finding.about(f"{TIMEPOINT_WORDS[timepoint]} {scan.name}")
        for timepoint, scan, done in zip(sources, scans, preprocessed, strict=True)
        for finding in done.findings
    ]

    pair = None
    if others:
        progress("Checking the pair", 0.9)
        baseline, followup = map(path_of, sources.values())
        named_months = months_between(baseline, followup) if baseline and followup else None
        pair = check_pair(
            (scans[0], scans[1]), (first, others[0]), stated_months, expected_months, named_months
        )
        findings += pair.findings
    return PreparedScans(
        tuple(findings),
        dict(zip(sources, scans, strict=True)),
        dict(zip(sources, preprocessed, strict=True)),
        pair,
    )
