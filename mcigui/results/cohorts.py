"""The paper's two cohorts, and their files."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, get_args

from mcigui.core.records import StoredRecord
from mcigui.datasets.cohort_rules import Label, Placed
from mcigui.datasets.manifest import manifest_table
from mcigui.io.tables import aligned_text, as_frame

if TYPE_CHECKING:
    from pandas import DataFrame

AD_CN_FILE, MCI_FILE, SETTINGS_FILE = "ad_cn.csv", "mci.csv", "cohorts.json"
SINGLE_SCAN_FILES = {AD_CN_FILE: "ad_cn_single_scan.csv", MCI_FILE: "mci_single_scan.csv"}
HORIZONS = (1, 2, 3, 5)
FIRST_HEADINGS = ("subject", "baseline", "followup", "months", "label", "age", "sex", "mmse")
NAMES_SHOWN = 8


class CohortsFile(StoredRecord):
    """cohorts.json."""

    DESCRIPTION: ClassVar[str] = "what `mcigui cohort` writes"

    horizon_years: int | float


@dataclass(frozen=True)
class Cohorts:
    """What `build_cohorts` returns. Print it for the demographics, and who was left out and why.

    Attributes
    ----------
    folder : Path
        Where its files are.
    placed : list of Placed
        Each subject who is in a cohort, with their label.
    left_out : dict
        The reason, by the subject's name.
    conversion_rate : float or None
        The share of people with MCI who convert by the horizon, allowing for dropout.
    single_scan : Cohorts or None
        The same for models of the baseline alone, whose people need no second scan.
    """

    folder: Path
    placed: list[Placed]
    left_out: dict[str, str]
    conversion_rate: float | None = None
    single_scan: Cohorts | None = None

    def table(
        self, labels: Iterable[Label] = get_args(Label)
    ) -> tuple[list[str], list[list[object]]]:
        """The headings and rows of a cohort file of the people with these labels."""
        chosen = [person for person in self.placed if person.label in labels]
        subjects = [person.subject for person in chosen]
        labels = [person.label for person in chosen]
        return manifest_table(subjects, labels, FIRST_HEADINGS, decimals=1)

    def to_frame(self) -> "DataFrame":
        """Both cohorts in one table."""
        return as_frame(*self.table())

    def __str__(self) -> str:
        rows = []
        for label in get_args(Label):
            group = [person for person in self.placed if person.label == label]
            covariates = [person.subject.covariates for person in group]
            sexes = [known["sex"] for known in covariates if known.get("sex") in ("F", "M")]
            rows.append(
                [
                    label,
                    str(len(group)),
                    _mean_and_sd(known.get("age") for known in covariates),
                    f"{sexes.count('F') / len(sexes):.0%}" if sexes else "",
                    _mean_and_sd(known.get("mmse") for known in covariates),
                    _mean_and_sd(person.interval_months for person in group),
                ]
            )
        headings = ("group", "people", "age (SD)", "female", "MMSE (SD)", "months apart (SD)")
        by_reason = defaultdict(list)
        for subject, reason in self.left_out.items():
            by_reason[reason].append(subject)
        lines = [aligned_text(headings, rows), "", *self._about_conversion()]
        if alone := self.single_scan:
            sizes = Counter(person.label for person in alone.placed)
            counts = ", ".join(f"{sizes[label]} {label}" for label in get_args(Label))
            lines.append(
                " ".join([f"With the baseline alone: {counts}.", *alone._about_conversion()])
            )
        lines.append(f"Left out: {len(self.left_out)}")
        for reason, names in by_reason.items():
            more = " and others in left_out.csv" if len(names) > NAMES_SHOWN else ""
            lines.append(f"  {reason} ({len(names)}): {', '.join(names[:NAMES_SHOWN])}{more}")
        return "\n".join(lines)

    def _about_conversion(self) -> list[str]:
        if self.conversion_rate is None:
            return []
        return [f"Allowing for dropout, {self.conversion_rate:.0%} of those with MCI convert."]


def _mean_and_sd(values: Iterable[object]) -> str:
    known = [value for value in values if isinstance(value, int | float)]
    if len(known) < 2:
        return "".join(f"{value:.1f}" for value in known)
    return f"{statistics.mean(known):.1f} ({statistics.stdev(known):.1f})"
