"""Write the paper's two cohorts from a folder of images and its diagnoses."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.files import encode_json
from mcigui.core.outputs import KEPT, OutputFolder, claimed
from mcigui.datasets import adni, bids
from mcigui.datasets.cohort_file import HEADINGS
from mcigui.datasets.cohort_rules import Label, LeftOut, Person, Placed, place
from mcigui.io.scans.read import PathLike
from mcigui.io.tables import aligned_text, encode_table

FORMAT_VERSION = 1
AD_CN_FILE, MCI_FILE, SETTINGS_FILE = "ad_cn.csv", "mci.csv", "cohorts.json"
HORIZONS = (2, 3, 5)
NAMES_SHOWN = 8


@dataclass(frozen=True)
class Cohorts:
    folder: Path
    placed: list[Placed]
    left_out: dict[str, str]

    def __str__(self) -> str:
        """The demographics table, and who was left out and why."""
        rows = []
        for label in get_args(Label):
            group = [p for p in self.placed if p.label == label]
            sexes = [p.person.sex for p in group if p.person.sex]
            rows.append(
                [
                    label,
                    str(len(group)),
                    _mean_and_sd(p.person.age for p in group),
                    f"{sexes.count('F') / len(sexes):.0%}" if sexes else "",
                    _mean_and_sd(p.person.mmse for p in group),
                    _mean_and_sd(p.followup.months - p.baseline.months for p in group),
                ]
            )
        headings = ("group", "people", "age (SD)", "female", "MMSE (SD)", "months apart (SD)")
        by_reason = defaultdict(list)
        for subject, reason in self.left_out.items():
            by_reason[reason].append(subject)
        lines = [aligned_text(headings, rows), "", f"Left out: {len(self.left_out)}"]
        for reason, names in by_reason.items():
            more = " and others in left_out.csv" if len(names) > NAMES_SHOWN else ""
            lines.append(f"  {reason} ({len(names)}): {', '.join(names[:NAMES_SHOWN])}{more}")
        return "\n".join(lines)


def build_cohorts(
    folder: PathLike,
    out: PathLike,
    table: PathLike | None = None,
    *,
    horizon_years: int = 3,
    columns: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> Cohorts:
    """Write ad_cn.csv, mci.csv and left_out.csv. Only an ADNI `folder` needs a `table`."""
    if horizon_years not in HORIZONS:
        raise InputError(f"The horizon must be 2, 3 or 5 years, not {horizon_years}.")
    _refuse_earlier_cohorts(out := Path(out), overwrite)
    placed, left_out = [], {}
    for person in _people(Path(folder).absolute(), table, columns or {}):
        try:
            placed.append(place(person, horizon_years))
        except LeftOut as reason:
            left_out[person.subject] = str(reason)

    settings = {"format_version": FORMAT_VERSION, "horizon_years": horizon_years}
    files = {SETTINGS_FILE: encode_json(settings)}
    for name, labels in ((AD_CN_FILE, ("AD", "CN")), (MCI_FILE, ("pMCI", "sMCI"))):
        rows = [_row(p) for p in placed if p.label in labels]
        files[name] = encode_table((*HEADINGS, "age", "sex", "mmse"), rows)
    files["left_out.csv"] = encode_table(("subject", "reason"), left_out.items())
    with claimed(out):
        _refuse_earlier_cohorts(out, overwrite)  # another run may have finished meanwhile
        OutputFolder(out, "cohort", overwrite).write(files)
    return Cohorts(out, placed, left_out)


def _refuse_earlier_cohorts(out: Path, overwrite: bool) -> None:
    if not overwrite and any((out / name).exists() for name in (AD_CN_FILE, MCI_FILE)):
        raise WouldOverwrite(f"{out}: it already holds cohorts, and each {KEPT}.")


def _people(folder: Path, table: PathLike | None, columns: Mapping[str, str]) -> list[Person]:
    if found := bids.subject_folders(folder):
        if table:
            raise InputError("A BIDS folder's diagnoses are read from its sessions tables alone.")
        return bids.read_bids(found, columns)
    if not (found := adni.subject_folders(folder)):
        raise InputError(
            f"{folder}: it has no folders named as in ADNI (002_S_0001) or BIDS (sub-01)."
        )
    if not table:
        raise InputError("An ADNI folder needs its ADNIMERGE or DXSUM table.")
    return adni.read_adni(found, Path(table), columns)


def _row(placed: Placed) -> list[object]:
    person, first, second = placed.person, placed.baseline, placed.followup
    months = round(float(second.months - first.months), 1)
    scans = str(first.path), str(second.path)
    return [person.subject, *scans, months, placed.label, person.age, person.sex, person.mmse]


def _mean_and_sd(values: Iterable[float | None]) -> str:
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return "".join(f"{value:.1f}" for value in known)
    return f"{statistics.mean(known):.1f} ({statistics.stdev(known):.1f})"
