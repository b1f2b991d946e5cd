"""A cohort file: a manifest with a `label` for each subject."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcigui.core.errors import InputError, refuse_if_any
from mcigui.core.findings import Finding, reasons_of
from mcigui.core.options import TIMEPOINT_WORDS, TIMEPOINTS, Timepoint
from mcigui.core.subjects import Subject
from mcigui.datasets.choice import pair_of
from mcigui.datasets.manifest import folder_of, read_manifest
from mcigui.io.scans.stand_ins import shown_path
from mcigui.io.tables import TableSource, cell_text

# `mcigui cohort` writes these columns for people with MCI.
HORIZON_COLUMN, WEIGHT_COLUMN = "outcome_horizon_years", "outcome_weight"
SURVIVAL_TABLE = "mci_survival.csv"


@dataclass(frozen=True)
class Member:
    """One person of a cohort, with the visits that a network compares."""

    subject: Subject
    positive: bool
    timepoints: tuple[Timepoint, ...]
    """Those whose scans are needed."""
    line: int = 0
    """In the cohort file. Model folders name people by this alone."""
    is_of_other_study: bool = False
    """The user's word that a namesake whom a model knows is someone else."""

    @property
    def paths(self) -> dict[Timepoint, Path]:
        visits = dict(zip(TIMEPOINTS, self.subject.visits, strict=False))
        return {timepoint: visits[timepoint].scan for timepoint in self.timepoints}

    @property
    def months(self) -> float | None:
        return self.subject.visits[1].months if len(self.subject.visits) > 1 else None


@dataclass(frozen=True)
class Refused:
    """Someone whose scans failed their checks, or whom the network would not score."""

    member: Member
    findings: tuple[Finding, ...]

    @property
    def reason(self) -> str:
        return " ".join(reasons_of(self.findings))

    def __str__(self) -> str:
        return f"{self.member.subject.name}: {self.reason}"


def label_counts(cohort: TableSource) -> Counter[str]:
    entries, _ = read_manifest(cohort, labelled=True)
    return Counter(entry.row["label"] for entry in entries if entry.row["label"])


def has_followups(cohort: TableSource) -> bool:
    return any(entry.row["followup"] for entry in read_manifest(cohort, labelled=True)[0])


def read_cohort(
    cohort: TableSource,
    positive: object,
    negative: object,
    timepoints: Sequence[Timepoint],
    min_per_class: int = 1,
    other_study: bool = False,
) -> list[Member]:
    """The members, who all have their scans of `timepoints`. One error lists every problem."""
    high, low = cell_text(positive), cell_text(negative)
    classes = {high.casefold(): True, low.casefold(): False}
    if len(classes) < 2:
        raise InputError("The positive and the negative label must differ.")
    entries, problems = read_manifest(cohort, labelled=True)
    members = []
    for entry in entries:
        subject, row = entry.subject, entry.row
        if subject.visits:
            subject = replace(subject, visits=tuple(pair_of(subject, scored=entry.scored)))
        found = _missing_scans(subject, timepoints, folder_of(cohort))
        if (label := row["label"].casefold()) in classes:
            members.append(
                Member(subject, classes[label], tuple(timepoints), row.line, other_study)
            )
        else:
            found.insert(0, f"the label '{row['label']}' is neither {high} nor {low}")
        problems += [str(row.refusal(problem)) for problem in found]
    problems += too_few([member.positive for member in members], high, low, min_per_class)
    refuse_if_any(problems)
    weights_of(members)  # refuses a bad one before the scans are read
    return members


def weights_of(members: Sequence[Member]) -> list[float] | None:
    """Those that allow for dropout, or `None` for a cohort that has none."""
    given = [member.subject.covariates.get(WEIGHT_COLUMN) for member in members]
    if not any(given):
        return None
    for member, weight in zip(members, given, strict=True):
        if not isinstance(weight, float) or weight < 0:
            raise InputError(
                f"The cohort, line {member.line}: its {WEIGHT_COLUMN} is not a number of 0 or "
                "more. Give everyone one, or remove the column."
            )
    return [float(weight or 0) for weight in given]


def too_few(labels: Sequence[bool], positive: str, negative: str, min_per_class: int) -> list[str]:
    return [
        f"There are {count} usable people labelled {name}, and at least {min_per_class} are needed."
        for name, count in ((positive, sum(labels)), (negative, len(labels) - sum(labels)))
        if count < min_per_class
    ]


def _missing_scans(subject: Subject, timepoints: Sequence[Timepoint], folder: Path) -> list[str]:
    problems, visits = [], dict(zip(TIMEPOINTS, subject.visits, strict=False))
    for timepoint in timepoints if visits else TIMEPOINTS[:1]:
        if timepoint not in visits:
            problems.append(f"it has no {TIMEPOINT_WORDS[timepoint].lower()} scan")
        elif not os.path.exists(scan := visits[timepoint].scan):
            shown = scan.relative_to(folder) if scan.is_relative_to(folder) else scan
            problems.append(f"there is no file {shown_path(str(shown), scan)}")
    return problems
