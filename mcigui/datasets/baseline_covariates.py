"""A subject's covariates on the day of the scan that is their baseline."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from mcigui.core.errors import InputError
from mcigui.core.findings import Finding
from mcigui.core.progress import silent
from mcigui.core.subjects import Covariates, Subject, Visit
from mcigui.datasets import bids
from mcigui.datasets.choice import visit_with
from mcigui.datasets.demographics import AGE_UNUSED, Demographics, from_covariates
from mcigui.datasets.visit_times import Ambiguous
from mcigui.io.scans.bids_files import subject_folder
from mcigui.io.scans.bids_tables import BidsTables

AGE_OF_ANOTHER_VISIT = Finding(
    "ok",
    AGE_UNUSED,
    "The age in participants.tsv is taken for that at the first session, and the time from then "
    "to this scan is unknown, so it is not used.",
)


def covariates_at(subject: Subject, scan: Path | None) -> Covariates:
    """A BIDS session's own values win. The subject's age is that at their first visit."""
    covariates = dict(subject.covariates)
    visit = visit_with(subject, scan)
    if len(subject.visits) > 1 and visit is not subject.visits[0]:
        months = subject.visits[0].months_until(visit) if visit else None
        covariates.pop("age", None)
        if months is not None and (age := from_covariates(subject.covariates).age):
            covariates["age"] = round(age + months / 12, 1)
    # A manifest's later visits have no session, and only repeat the baseline's covariates.
    return covariates | dict(visit.covariates if visit and visit.session else {})


class BidsDemographics:
    """Looks up age and sex for scans that lie in BIDS data sets, reading each table once."""

    def __init__(self) -> None:
        self._tables = BidsTables()
        self._participants = cache(partial(bids.read_participants, self._tables))

    def complete(self, stated: Demographics, scan: Path | None) -> Demographics:
        """What was stated, with the tables' age or sex where it has none."""
        folder = subject_folder(scan) if scan else None
        if not (scan and folder) or (stated.age is not None and stated.sex):
            return stated
        return stated.filled_from(self._look_up(scan, folder))

    def _look_up(self, scan: Path, folder: Path) -> Demographics:
        known: Covariates = {}
        visits: Sequence[Visit] = ()
        findings = []
        try:
            known = self._participants(folder.parent).get(folder.name.casefold(), {})
        except InputError as error:
            findings.append(Finding("ok", AGE_UNUSED, f"No age or sex was read from {error}"))
        try:
            visits = self._visits(folder) if "_ses-" in scan.name else ()
        except InputError, Ambiguous:  # then any of the sessions may be the first
            at_baseline: Covariates = {name: known[name] for name in known if name != "age"}
        else:
            at_baseline = covariates_at(Subject(folder.name, tuple(visits), known), scan)
        if "age" in known and "age" not in at_baseline:
            findings.append(AGE_OF_ANOTHER_VISIT)
        return from_covariates(at_baseline).filled_from(Demographics(findings=tuple(findings)))

    def _visits(self, folder: Path) -> Sequence[Visit]:
        from mcigui.datasets.discover import find_candidates  # pydicom takes a while to import
        from mcigui.datasets.grouping import visits_of

        scans = [scan for scan in find_candidates(folder, self._tables, silent) if not scan.unfit]
        sessions = bids.read_sessions(self._tables, folder, {})
        return visits_of(bids.with_sessions(scans, sessions)) if scans else ()
