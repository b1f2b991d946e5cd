"""Write the paper's two cohorts from a folder of images and its diagnoses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.files import PathLike
from mcigui.core.outputs import KEPT, OutputFolder, claimed
from mcigui.core.progress import Progress, silent
from mcigui.core.subjects import Subject
from mcigui.datasets.cohort_file import HORIZON_COLUMN, SURVIVAL_TABLE, WEIGHT_COLUMN
from mcigui.datasets.cohort_rules import History, Label, LeftOut, Unlabelled, at_risk, place
from mcigui.datasets.dataset import read_folder
from mcigui.datasets.diagnoses import columns_with
from mcigui.datasets.histories import with_histories
from mcigui.datasets.manifest import manifest_table
from mcigui.io.scans.bids_tables import BidsTables
from mcigui.io.tables import TableSource, encode_table
from mcigui.results.cohorts import (
    AD_CN_FILE,
    HORIZONS,
    MCI_FILE,
    SETTINGS_FILE,
    SINGLE_SCAN_FILES,
    Cohorts,
    CohortsFile,
)
from mcigui.stats.dropout import dropout_weights

LABELS: dict[str, tuple[Label, ...]] = {AD_CN_FILE: ("AD", "CN"), MCI_FILE: ("pMCI", "sMCI")}


def build_cohorts(
    folder: PathLike,
    out: PathLike,
    table: TableSource | None = None,
    *,
    horizon_years: int = 3,
    columns: Mapping[str, str] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Cohorts:
    """Write the cohorts of Ocasio and Duong: ad_cn.csv, mci.csv and left_out.csv.

    Those for models of the baseline alone are in ad_cn_single_scan.csv and mci_single_scan.csv,
    and that for survival models is mci_survival.csv.

    Parameters
    ----------
    folder : path
        An ADNI download, or a BIDS folder whose sessions tables have a diagnosis.
    out : path
        The folder to write to.
    table : path or DataFrame, optional
        For ADNI: ADNIMERGE or DXSUM.
    horizon_years : {1, 2, 3, 5}
        The time from baseline at which MCI counts as stable or progressive.
    columns : mapping, optional
        Your own heading for a role, such as ``{"diagnosis": "DX_NEW"}``.
    overwrite : bool
        Replace cohorts in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    Cohorts

    Raises
    ------
    InputError
        For a folder or a table that cannot be used.

    Examples
    --------
    >>> print(mcigui.build_cohorts("ADNI/", "cohorts", "ADNIMERGE.csv"))
    """
    if horizon_years not in HORIZONS:
        raise InputError(f"The horizon must be 1, 2, 3 or 5 years, not {horizon_years}.")
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: there is no such folder.")
    _refuse_earlier_cohorts(Path(out), overwrite)
    columns_with(columns or {})  # refuses an unknown role before the search
    bids_tables = BidsTables()
    dataset = read_folder(folder, columns or {}, bids_tables, progress)
    people = list(with_histories(dataset, table, columns or {}, bids_tables))
    alone = cohorts_of(people, Path(out), horizon_years, single_scan=True)
    cohorts = cohorts_of(people, Path(out), horizon_years, single_scan=False)
    cohorts = replace(cohorts, single_scan=alone)

    files = {SETTINGS_FILE: CohortsFile(horizon_years=horizon_years).encode()}
    for name, labels in LABELS.items():
        files[name] = encode_table(*cohorts.table(labels))
        files[SINGLE_SCAN_FILES[name]] = encode_table(*alone.table(labels))
    followed = [subject for person in people if (subject := at_risk(*person))]
    files[SURVIVAL_TABLE] = encode_table(*manifest_table(followed, (), ("subject", "baseline")))
    files["left_out.csv"] = encode_table(("subject", "reason"), cohorts.left_out.items())
    files["left_out_single_scan.csv"] = encode_table(("subject", "reason"), alone.left_out.items())
    with claimed(cohorts.folder):
        _refuse_earlier_cohorts(cohorts.folder, overwrite)  # another run may have finished since
        OutputFolder(cohorts.folder, "cohort", overwrite).write(files)
    return cohorts


def cohorts_of(
    people: Sequence[tuple[Subject, History]], out: Path, horizon_years: int, *, single_scan: bool
) -> Cohorts:
    """Those with MCI get the horizon and their weight as covariates."""
    placed, left_out, unlabelled = [], {}, []
    for subject, history in people:
        try:
            placed.append(place(subject, history, horizon_years, single_scan=single_scan))
        except LeftOut as reason:
            left_out[subject.name] = str(reason)
            if isinstance(reason, Unlabelled):
                unlabelled.append(reason.followed_months)
    if not (with_mci := [n for n, person in enumerate(placed) if person.label in LABELS[MCI_FILE]]):
        return Cohorts(out, placed, left_out)
    labels = np.array([*(placed[n].label for n in with_mci), *[""] * len(unlabelled)])
    months = np.array([*(placed[n].followed_months for n in with_mci), *unlabelled], float)
    weights = dropout_weights(months, labels == "pMCI", labels == "sMCI")
    for n, weight in zip(with_mci, weights.of_people.tolist(), strict=False):
        subject = placed[n].subject
        added = {HORIZON_COLUMN: horizon_years, WEIGHT_COLUMN: round(weight, 4)}
        subject = replace(subject, covariates={**subject.covariates, **added})
        placed[n] = replace(placed[n], subject=subject)
    return Cohorts(out, placed, left_out, weights.rate)


def _refuse_earlier_cohorts(out: Path, overwrite: bool) -> None:
    if not overwrite and any((out / name).exists() for name in (AD_CN_FILE, MCI_FILE)):
        raise WouldOverwrite(f"{out}: it already holds cohorts, and each {KEPT}.")
