"""Who is paired with what, and what is left over and why."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from mcigui.core.bundled import SINGLE_SCAN, STARTER
from mcigui.core.errors import InputError, refuse_if_any
from mcigui.core.options import TIMEPOINTS
from mcigui.core.progress import Progress, silent
from mcigui.datasets.cohort_file import person_key
from mcigui.datasets.intervals import Ambiguous
from mcigui.datasets.manifest_headings import PAIR_HEADINGS
from mcigui.datasets.manifest_table import read_pair_table
from mcigui.io.scans.privacy import WITHHELD
from mcigui.io.scans.read import PathLike, shown_name
from mcigui.io.scans.stand_ins import PREFIX
from mcigui.io.tables import aligned_text
from mcigui.models.card import read_card

USUAL_MONTHS = 12
LINES_SHOWN = 40


@dataclass(frozen=True)
class Entry:
    """One subject. Without a baseline they are left out, and `problem` says why."""

    subject: str
    baseline: Path | None = None
    followup: Path | None = None
    months: float | None = None
    problem: str = ""
    others: dict[Path, str] = field(default_factory=dict)
    """The subject's scans that are not used, each with the reason."""
    shown: dict[Path, str] = field(default_factory=dict, compare=False, repr=False)
    """What outputs call the scans that were found in a study's folder."""

    def shown_path(self, path: Path | None) -> str:
        """Without any patient's name or birth date."""
        return (self.shown.get(path) or shown_name(path)) if path else ""


@dataclass(frozen=True)
class Plan:
    source: Path
    entries: list[Entry]

    @property
    def chosen(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.baseline]

    def left_over(self) -> Iterator[tuple[str, str, str]]:
        """Subject, scan and reason."""
        for entry in self.entries:
            if entry.problem and not entry.others:
                yield entry.subject, "", entry.problem
            for path, reason in entry.others.items():
                yield entry.subject, entry.shown_path(path), reason

    def __str__(self) -> str:
        chosen, out = self.chosen, [entry for entry in self.entries if not entry.baseline]
        rows = [
            (
                e.subject,
                e.shown_path(e.baseline),
                e.shown_path(e.followup),
                "" if e.months is None else f"{e.months:.1f}",
            )
            for e in chosen[:LINES_SHOWN]
        ]
        lines = [aligned_text(PAIR_HEADINGS, rows)] * bool(rows)
        lines += [f"Left out: {entry.subject}: {entry.problem}." for entry in out[:LINES_SHOWN]]
        if alone := sum(not entry.followup for entry in chosen):
            lines.append(
                f"{alone} have one scan only, so they get no change and a single-scan score."
            )
        if any(entry.subject.startswith((PREFIX, WITHHELD)) for entry in self.entries):
            lines.append(
                "Subjects named after patients have stand-ins. A dry run's manifest.csv holds "
                "their paths, and so says who is who: keep it out of what you share."
            )
        unused = sum(len(entry.others) for entry in self.entries)
        lines.append(
            f"{len(chosen)} subjects to score, {len(out)} left out, {unused} scans unused."
        )
        return "\n".join(lines)


def find_pairs(
    source: PathLike, *, model: PathLike | None = None, progress: Progress = silent
) -> Plan:
    """Pair the scans in a folder for this model, or read a manifest. Nothing is written."""
    source = Path(os.path.abspath(source))
    if not source.is_dir():
        return Plan(source, _read_manifest(source))
    from mcigui.datasets.discover import find_scans  # a manifest needs no DICOM library
    from mcigui.datasets.pairing import choose

    folder = Path(model or STARTER)
    card, by_subject = read_card(folder), defaultdict(list)
    for scan in find_scans(source, progress):
        by_subject[scan.subject].append(scan)
    if not by_subject:
        raise InputError(f"{source}: no NIfTI, Analyze, MGZ or DICOM scan was found in it.")

    entries = []
    for subject in sorted(by_subject, key=natural_order):
        unfit = {scan.path: scan.unfit for scan in by_subject[subject] if scan.unfit}
        scans = [scan for scan in by_subject[subject] if not scan.unfit]
        shown = {scan.path: scan.shown for scan in by_subject[subject]}
        try:
            if not scans:
                raise Ambiguous("it has no T1 scan")
            first, second, months = choose(scans, card.interval_months or USUAL_MONTHS)
            spare = {s.path: "another scan suits better" for s in scans if s not in (first, second)}
            followup = second.path if second else None
            entries.append(Entry(subject, first.path, followup, months, "", spare | unfit, shown))
        except Ambiguous as reason:
            others = {scan.path: str(reason) for scan in scans} | unfit
            entries.append(Entry(subject, problem=str(reason), others=others, shown=shown))

    # A lone scan among pairs is more likely a gap than a wish for a score of another kind.
    takes_one = (folder / SINGLE_SCAN).is_dir() and not any(entry.followup for entry in entries)
    if len(card.architecture.inputs) > 1 and not takes_one:
        entries = [_without_lone_scan(entry) for entry in entries]
    return Plan(source, entries)


@lru_cache(maxsize=100_000)
def natural_order(name: str) -> list[tuple[int, str]]:
    """So that s2 comes before s10."""
    parts = re.findall(r"(\d{1,18})|(\D+)", name.casefold())
    return [(int(digits or -1), text) for digits, text in parts]


def _without_lone_scan(entry: Entry) -> Entry:
    if entry.followup or not entry.baseline:
        return entry
    problem = "it has only one visit"
    return replace(
        entry, baseline=None, problem=problem, others=entry.others | {entry.baseline: problem}
    )


def _read_manifest(path: Path) -> list[Entry]:
    """A file that is missing fails its subject later, and does not hold up the others."""
    entries, problems, lines = [], [], dict[str, int]()
    for row in read_pair_table(path):
        try:
            if not row["subject"]:
                raise row.refusal("it has no subject")
            if (first := lines.setdefault(person_key(row["subject"]), row.line)) != row.line:
                raise row.refusal(f"subject {row['subject']} is also on line {first}")
            baseline, followup = (
                path.parent / os.path.expanduser(row[visit]) if row[visit] else None
                for visit in TIMEPOINTS
            )
            problem = "" if baseline else f"line {row.line} has no baseline"
            entries.append(Entry(row["subject"], baseline, followup, row.number("months"), problem))
        except InputError as error:
            problems.append(str(error))
    refuse_if_any(problems)
    return entries
