"""A cohort file: `subject`, `baseline`, `label`, and optionally `followup` and `months`."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcigui.core.errors import InputError, refuse_if_any
from mcigui.core.options import TIMEPOINT_WORDS, Timepoint
from mcigui.datasets.manifest_headings import PAIR_HEADINGS
from mcigui.datasets.manifest_table import read_pair_table
from mcigui.io.scans.stand_ins import shown_path
from mcigui.io.tables import Row

HEADINGS = (*PAIR_HEADINGS, "label")


@dataclass(frozen=True)
class Member:
    subject: str
    positive: bool
    paths: dict[Timepoint, Path]
    months: float | None
    line: int = 0


def person_key(subject: str) -> str:
    """One spelling for an identifier, so that 002_S_0001 and sub-ADNI002S0001 are one person."""
    if adni := re.fullmatch(r"(?:sub-)?(?:adni)?\d{3}_?s_?(\d{4,5})", subject.casefold()):
        return f"adni{adni[1]}"
    return subject.casefold().removeprefix("sub-")


def label_counts(path: Path) -> Counter[str]:
    return Counter(row["label"] for row in _rows(path) if row["label"])


def has_followups(path: Path) -> bool:
    return any(row["followup"] for row in _rows(path))


def read_cohort(
    path: Path, positive: str, negative: str, visits: Sequence[Timepoint], least: int = 1
) -> list[Member]:
    """The members with their scans of `visits`. Every problem is listed in one error.

    Each class needs `least` people. Paths may be relative to the file's folder.
    """
    classes = {positive.strip().casefold(): True, negative.strip().casefold(): False}
    if len(classes) < 2:
        raise InputError("The positive and the negative label must differ.")
    members, problems = [], []
    lines: dict[str, int] = {}
    for row in _rows(path):
        found, months = [], None
        if not row["subject"]:
            found.append("it has no subject")
        elif (first := lines.setdefault(person_key(row["subject"]), row.line)) != row.line:
            found.append(f"subject {row['subject']} is also on line {first}")
        if row["label"].casefold() not in classes:
            found.append(f"the label '{row['label']}' is neither {positive} nor {negative}")
        paths = {v: path.absolute().parent / os.path.expanduser(row[v]) for v in visits}
        for visit, scan in paths.items():
            if not row[visit]:
                found.append(f"it has no {TIMEPOINT_WORDS[visit].lower()} scan")
            elif not os.path.exists(scan):
                found.append(f"there is no file {shown_path(row[visit], scan)}")
        try:
            months = row.number("months")
        except InputError as error:
            problems.append(str(error))
        problems += [str(row.refusal(problem)) for problem in found]
        if (label := row["label"].casefold()) in classes:
            members.append(Member(row["subject"], classes[label], paths, months, row.line))
    problems += too_few([member.positive for member in members], positive, negative, least)
    refuse_if_any(problems)
    return members


def too_few(labels: Sequence[bool], positive: str, negative: str, least: int) -> list[str]:
    return [
        f"There are {count} usable people labelled {name}, and at least {least} are needed."
        for name, count in ((positive, sum(labels)), (negative, len(labels) - sum(labels)))
        if count < least
    ]


def _rows(path: Path) -> list[Row]:
    return read_pair_table(path, labelled=True)
