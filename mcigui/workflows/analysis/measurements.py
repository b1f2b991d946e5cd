"""A study's volumes.csv, as a row for each visit and a column for each region."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcigui.core.errors import InputError
from mcigui.core.output_names import BATCH_FILE, VOLUMES_TABLE
from mcigui.image.volume import Array
from mcigui.io.tables.table import without_apostrophe
from mcigui.morphometry.labels.table import INTRACRANIAL
from mcigui.morphometry.measured import MIN_MONTHS

FIGURES = ["volume_ml", "centile", "change_percent"]
TYPES = dict.fromkeys(["subject", "visit", "region", "source"], "category")
TYPES |= dict.fromkeys(["months", *FIGURES], "float64")


@dataclass(frozen=True, eq=False)
class Measurements:
    """A subject's visits follow each other in time. An unknown figure is NaN."""

    subjects: list[str]
    regions: list[str]
    people: Array
    """Each visit's place in `subjects`."""
    visits: Array
    months: Array
    is_baseline: Array
    volume_ml: Array
    centile: Array
    change_percent: Array

    def of(self, subjects: list[str]) -> Measurements:
        """Only these subjects, who are in the order of `self.subjects`."""
        wanted = pd.Index(self.subjects).get_indexer(pd.Index(subjects))
        rows = np.isin(self.people, wanted)
        arrays: dict[str, Any] = {
            name: a[rows] for name, a in vars(self).items() if isinstance(a, np.ndarray)
        }
        arrays["people"] = np.searchsorted(wanted, self.people[rows])
        return replace(self, subjects=subjects, **arrays)

    @property
    def years(self) -> Array:
        """Since the person's baseline."""
        since = self.months - self.months[self.is_baseline][self.people]
        return np.where(self.is_baseline, 0, since / 12)

    @property
    def has_measured_change(self) -> bool:
        """FreeSurfer's results have only volumes."""
        return bool(np.isfinite(self.change_percent).any())

    @property
    def is_used(self) -> Array:
        """A visit that was left out of the change keeps its volumes, but is not trusted."""
        later = self.change_percent if self.has_measured_change else self.volume_ml
        return self.is_baseline | np.isfinite(later).any(1)

    @property
    def head_ml(self) -> Array:
        """Each person's intracranial volume at baseline."""
        if INTRACRANIAL not in self.regions:
            return np.full(len(self.subjects), np.nan)
        return self.volume_ml[self.is_baseline, self.regions.index(INTRACRANIAL)]

    def log_volumes(self) -> Array:
        """For rates: the baseline's volume times the measured change, which is far more precise
        than a second labelling. Visits that span under `MIN_MONTHS` count as the baseline alone.
        """
        volumes = pd.DataFrame(self.volume_ml).where(self.volume_ml > 0)
        if self.has_measured_change:
            baselines = volumes[self.is_baseline]
            ratios = np.where(self.is_baseline[:, None], 1, 1 + self.change_percent / 100)
            # Thick slices give a change but no volume. The level has no part in the rate.
            starts = baselines.fillna(baselines.median()).fillna(1).to_numpy()
            changes = pd.DataFrame(self.change_percent).groupby(self.people).count().to_numpy()
            starts = np.where(baselines.notna() | (changes > 0), starts, np.nan)
            volumes = pd.DataFrame(starts[self.people] * ratios)
        years = pd.DataFrame(np.where(volumes > 0, self.years[:, None], np.nan))
        spans = years.groupby(self.people).max() - years.groupby(self.people).min()
        is_followed = (spans.round(6) >= MIN_MONTHS / 12).to_numpy()[self.people]
        is_counted = years.notna().to_numpy() & (is_followed | self.is_baseline[:, None])
        return np.log(volumes.where(is_counted).to_numpy())


def read_measurements(folder: Path) -> Measurements:
    rows = _read_rows(folder)
    visit_of_row = rows.groupby(["subject", "visit"], sort=False, dropna=False).ngroup().to_numpy()
    region_of_row, regions = pd.factorize(rows["region"])
    if (twice := pd.Index(visit_of_row * len(regions) + region_of_row).duplicated()).any():
        subject, region = rows.loc[twice, ["subject", "region"]].iloc[0]
        raise InputError(f"{VOLUMES_TABLE}: {subject} has two rows for one visit's {region}.")
    visits = rows.iloc[np.unique(visit_of_row, return_index=True)[1]]
    people, subjects = pd.factorize(visits["subject"])
    order = np.lexsort((visits["months"].to_numpy(), people))
    people, names = people[order], visits["visit"].to_numpy(object, na_value="")[order]
    # The baseline is the visit of that name or, in FreeSurfer's results, the first.
    baselines = pd.Series(names == "baseline").groupby(people).idxmax()

    def spread(column: str) -> Array:
        figures = np.full((len(visits), len(regions)), np.nan)
        figures[visit_of_row, region_of_row] = rows[column]
        return np.where(np.isfinite(figures), figures, np.nan)[order]

    return Measurements(
        list(map(without_apostrophe, subjects)),
        list(regions),
        people,
        names,
        visits["months"].to_numpy()[order],
        np.isin(np.arange(len(people)), baselines),
        *map(spread, FIGURES),
    )


def _read_rows(folder: Path) -> pd.DataFrame:
    """It is our own file, and may have millions of rows, so pandas reads it as it was written."""
    if not (path := folder / VOLUMES_TABLE).is_file():
        if (folder / BATCH_FILE).is_file():
            raise InputError(
                f"{folder}: it has no {VOLUMES_TABLE}. Let its batch finish, or run it again."
            )
        raise InputError(f"{folder}: it is not a batch's folder, since it has no {VOLUMES_TABLE}.")
    try:
        rows = pd.read_csv(
            path, usecols=list(TYPES), dtype=TYPES, keep_default_na=False, na_values=[""]
        )
    except OSError as error:
        raise InputError(f"{path}: it cannot be read ({error.strerror}).") from error
    except ValueError as error:
        raise InputError(
            f"{path}: its columns or numbers are not as mcigui wrote them, as happens when a "
            "spreadsheet saves it. Run its command again to write it afresh."
        ) from error
    if (rows := rows.dropna(subset=["subject", "region"])).empty:
        raise InputError(f"{path}: it holds no subject.")
    if len(sources := set(rows["source"].dropna())) > 1 and "freesurfer" in sources:
        raise InputError(
            f"{path}: it holds both FreeSurfer's volumes and mcigui's, which differ by more than "
            "most diseases do. Analyse the batch's own folder, or import FreeSurfer's without it."
        )
    return rows
