"""Every region's models, their false discovery rates, and the size of a trial."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import fdrcorrection
from threadpoolctl import threadpool_limits

from mcigui.core.errors import InputError
from mcigui.core.progress import Progress
from mcigui.datasets.identifiers import some_names
from mcigui.image.volume import Array
from mcigui.morphometry.labels.table import INTRACRANIAL, MAIN_REGIONS
from mcigui.results.analysis import EFFECT_COLUMNS, TRIAL_COLUMNS, Comparisons
from mcigui.runtime.parallel import each
from mcigui.stats.combat import fit_combat
from mcigui.stats.comparison import TOO_FEW_PEOPLE, Comparison, compare_rates, compare_volumes
from mcigui.stats.design import indicators
from mcigui.stats.trial_size import trial_size
from mcigui.workflows.analysis.sample import Sample
from mcigui.workflows.analysis.terms import Terms

MAIN = "main"


def choose_regions(names: Sequence[str] | None, measured: Sequence[str]) -> list[str]:
    """By default all, but for the intracranial volume, which the others are adjusted for."""
    known = [region for region in measured if region != INTRACRANIAL]
    chosen = []
    for name in names or known:
        spelt = "_".join(name.casefold().split())
        if name not in known and spelt not in (MAIN, *known):
            raise InputError(
                f"There is no region '{name}' to compare. They are called as in volumes.csv: "
                f"{some_names(known)}."
            )
        if spelt == MAIN:
            chosen += [region for region in known if region in MAIN_REGIONS]
        else:
            chosen.append(name if name in known else spelt)
    return list(dict.fromkeys(chosen))


def harmonised_volumes(sample: Sample, terms: Terms, progress: Progress) -> Array:
    """Longitudinal ComBat of the log volumes. It keeps every term of the models, and its slope."""
    measured, people = sample.measured, sample.measured.people
    sites = sample.site.values[people] + "\n" if sample.site else ""
    names, batches = np.unique(sites + terms.scanners, return_inverse=True)
    if len(names) < 2:
        raise InputError("There is nothing to harmonise: only one site and scanner is recorded.")
    compared = terms.rates.compared
    of_people = np.column_stack(
        [indicators(compared) if sample.groups else compared, terms.covariates]
    )[people]
    heads = np.log(measured.head_ml)[people]
    years = np.nan_to_num(measured.years)[:, None]
    kept = [of_people, years, of_people * years, np.isnan(heads), np.nan_to_num(heads)]
    is_fitted = measured.is_used[:, None] & (measured.volume_ml > 0)
    is_fitted &= np.array(measured.regions) != INTRACRANIAL
    logs = np.log(np.where(is_fitted, measured.volume_ml, np.nan))
    with threadpool_limits(1, "blas"):
        combat = fit_combat(logs, batches, np.column_stack(kept), people, progress)
    harmonised = np.exp(combat.harmonised(logs, batches))
    return np.where(measured.volume_ml == 0, 0, harmonised)


def compare_regions(
    sample: Sample, terms: Terms, volumes: Array, regions: Sequence[str], progress: Progress
) -> Comparisons:
    """A study without follow-ups has no rates."""
    measured = sample.measured
    logs, baselines = measured.log_volumes(), volumes[measured.is_baseline]
    has_rates = bool(np.isfinite(logs[~measured.is_baseline]).any())

    def compare(region: str) -> dict[tuple[str, str], Comparison]:
        column = measured.regions.index(region)
        found = {("volume", region): compare_volumes(baselines[:, column], terms.volumes)}
        if has_rates:
            found["rate", region] = compare_rates(logs[:, column], terms.visits, terms.rates)
        return found

    comparisons: Comparisons = {}
    with threadpool_limits(1, "blas"):  # the regions already fill the cores
        for done, found in enumerate(each(compare, regions), 1):
            progress(f"Fitting region {done} of {len(regions)}", done / len(regions))
            comparisons |= found
    return comparisons


def effects_table(sample: Sample, terms: Terms, comparisons: Comparisons) -> pd.DataFrame:
    """The false discovery rate is over the regions of one measure and one group."""
    tested = dict(enumerate(sample.groups[1:], 1)) or {0: sample.by.name}
    rows = []
    for (measure, region), found in comparisons.items():
        is_used = np.zeros(len(sample.by.values), bool)
        if found.adjusted is not None:
            is_used = ~np.isnan(found.adjusted)
        sizes = np.bincount(terms.rates.compared[is_used]) if sample.groups else None
        for number, group in tested.items():
            row: dict[str, object] = {
                "region": region,
                "measure": measure,
                "group": group,
                "note": found.note,
            }
            if effect := found.effects.get(number):
                row |= vars(effect) | {"model": found.model, "reference_mean": found.reference_mean}
                row["n"] = is_used.sum() if sizes is None else sizes[number]
                row["reference_n"] = None if sizes is None else sizes[0]
            elif found.effects:
                row["note"] = TOO_FEW_PEOPLE
            rows.append(row | {"reference": sample.groups[0] if sample.groups else ""})
    table = pd.DataFrame(rows, columns=list(EFFECT_COLUMNS)).fillna({"model": ""})
    table = table.astype({"n": "Int64", "reference_n": "Int64", "p": float})
    families = table.dropna(subset="p").groupby(["measure", "group"])["p"]
    table["q"] = families.transform(lambda p: fdrcorrection(p)[1])
    return table


def trials_table(sample: Sample, comparisons: Comparisons) -> pd.DataFrame:
    def rows() -> Iterator[list[object]]:
        for (measure, region), found in comparisons.items():
            if measure != "rate" or found.adjusted is None:
                continue
            by_group = {group: sample.by.values == group for group in sample.groups}
            rates = {
                group: found.adjusted[is_in & ~np.isnan(found.adjusted)]
                for group, is_in in (by_group or {"all": np.True_}).items()
            }
            for number, (group, own) in enumerate(rates.items()):
                targets = {"all change": trial_size(own)}
                if number:
                    reference = sample.groups[0]
                    targets[f"excess over {reference}"] = trial_size(own, rates[reference])
                for target, size in targets.items():
                    if size:
                        spread = len(own), own.mean(), own.std(ddof=1)
                        yield [region, group, target, *spread, *astuple(size)]

    table = pd.DataFrame(rows(), columns=list(TRIAL_COLUMNS), dtype=object)
    counts = dict.fromkeys(["n", "per_arm", "low", "high"], "Int64")
    return table.astype(counts | {"mean_rate": "float64", "sd_rate": "float64"})
