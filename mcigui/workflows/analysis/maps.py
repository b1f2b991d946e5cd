"""Each group's mean change map and heatmap, and where the groups differ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError
from mcigui.core.progress import Progress, span
from mcigui.image import template
from mcigui.image.volume import Array, Volume
from mcigui.io.scans.read import read_scan
from mcigui.models.networks.heatmaps import EMPTY_BELOW, unweighted
from mcigui.results.analysis import GroupMap, MapKind
from mcigui.runtime.parallel import each
from mcigui.stats.comparison import MIN_GROUP
from mcigui.stats.design import independent_columns, indicators
from mcigui.stats.permutation import permutation_test
from mcigui.workflows.analysis.records import Records
from mcigui.workflows.analysis.sample import Sample
from mcigui.workflows.analysis.terms import Terms

# People are aligned by their affine registration alone, so the test sees smoothed, coarser maps.
SMOOTHING_FWHM_MM, TEST_MM = 8.0, 4.0
# A voxel is tested if this share of people have it. The others count as average there.
MIN_COVERED = 0.8
MIN_FREEDOM = 3


@dataclass(frozen=True, eq=False)
class Gathered:
    is_read: Array
    means: dict[int, Volume]
    """By group."""
    coarse: Array
    """A row for each person who is read, over the template's brain, with NaN where they lack it."""


def group_maps(
    sample: Sample, terms: Terms, records: Records, permutations: int, progress: Progress
) -> tuple[list[GroupMap], dict[MapKind, Array]]:
    """The maps and, for each kind, who is in them."""
    kinds: dict[MapKind, tuple[dict[str, tuple[Path, float]], Callable[..., Volume]]] = {
        "change": (records.change_maps, _yearly),
        "heatmap": (records.heatmaps, unweighted),
    }
    groups = terms.rates.compared if sample.groups else np.zeros(len(sample.by.values), int)
    maps, is_mapped = [], {}
    for number, (kind, (files, prepared)) in enumerate(kinds.items()):
        if not files:
            continue
        part = span(progress, number / 2, (number + 1) / 2, f"{kind.capitalize()} maps: ")
        listed = [files.get(subject) for subject in sample.measured.subjects]
        found = _gather(listed, prepared, groups, span(part, 0, 0.4))
        is_mapped[kind] = found.is_read
        for group, mean in found.means.items():
            size = int(np.sum(found.is_read & (groups == group)))
            maps.append(GroupMap(kind, "mean", (sample.groups or ["all"])[group], size, mean))
        maps += _differences(kind, found, sample, terms, permutations, span(part, 0.4, 1))
    return maps, is_mapped


def _yearly(change: Volume, years: float) -> Volume:
    """A change map is zero where it is withheld, and outside the brain."""
    yearly = 100 * (np.maximum(1 + change.data / 100, 0) ** np.float32(1 / years) - 1)
    return change.with_data(np.where(change.data == 0, np.nan, yearly))


def _gather(
    files: list[tuple[Path, float] | None],
    prepared: Callable[..., Volume],
    groups: Array,
    progress: Progress,
) -> Gathered:
    """One person's whole map is in memory at a time."""
    inside = _coarse_brain().data > 0.5

    def read(file: tuple[Path, float] | None) -> tuple[Array, Array, Array] | None:
        try:
            volume = file and prepared(read_scan(file[0]).volume, file[1])
        except InputError:  # it was deleted or damaged, and left_out.csv will say who has none
            return None
        if not volume or volume.data.shape != template.GRID.shape:
            return None
        has, values = ~np.isnan(volume.data), np.nan_to_num(volume.data)
        total, weight = (
            volume.with_data(data).binned(TEST_MM).smoothed(SMOOTHING_FWHM_MM / 2.355).data[inside]
            for data in (values, has.astype(np.float32))
        )
        return values, has, np.divide(total, weight, total * np.nan, where=weight > 0.3)

    totals, counts = np.zeros((2, groups.max() + 1, *template.GRID.shape), np.float32)
    is_read, rows = np.zeros(len(files), bool), []
    for person, found in enumerate(each(read, files)):
        progress("reading", person / len(files))
        if found:
            is_read[person] = True
            totals[groups[person]] += found[0]
            counts[groups[person]] += found[1]
            rows.append(found[2])
    means = {}
    for group in np.unique(groups[is_read]).tolist():
        is_common = counts[group] >= np.sum(groups[is_read] == group) / 2
        mean = totals[group] / np.maximum(counts[group], 1) * is_common
        means[group] = Volume(mean, template.GRID.affine)
    return Gathered(is_read, means, np.array(rows))


def _differences(
    kind: MapKind,
    found: Gathered,
    sample: Sample,
    terms: Terms,
    permutations: int,
    progress: Progress,
) -> Iterator[GroupMap]:
    """Each group is permuted with the reference alone, so that a third cannot blur the test."""
    compared = terms.rates.compared[found.is_read]
    nuisance = np.column_stack([terms.rates.nuisance, _steps_of_pairs(sample, terms)])
    tests = dict(enumerate(sample.groups[1:], 1)) or {0: sample.by.name}
    for done, (group, name) in enumerate(tests.items()):
        rows = np.isin(compared, (0, group)) if sample.groups else np.ones(len(compared), bool)
        tested = indicators(compared[rows], [group])[:, 0] if sample.groups else compared
        others = nuisance[found.is_read][rows]
        is_kept = independent_columns(np.column_stack([np.ones(len(tested)), others, tested]))
        is_small = sample.groups and min(tested.sum(), np.sum(1 - tested)) < MIN_GROUP
        if is_small or not is_kept[-1] or len(tested) - is_kept.sum() < MIN_FREEDOM:
            continue
        values = found.coarse[rows]
        is_tested = np.mean(~np.isnan(values), axis=0) >= MIN_COVERED
        is_tested[is_tested] = np.nanstd(values[:, is_tested], axis=0) > 1e-6
        if kind == "heatmap":  # elsewhere, differences too faint to matter would cost power
            is_tested &= values.mean(0) >= EMPTY_BELOW
        if not is_tested.any():
            continue
        values = values[:, is_tested]
        values = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
        part = span(progress, done / len(tests), (done + 1) / len(tests))
        test = permutation_test(values, tested, others, permutations, part)
        for content, figures in (("difference", test.estimate), ("logp", -np.log10(test.p))):
            yield GroupMap(kind, content, name, len(tested), _on_template(figures, is_tested))


def _steps_of_pairs(sample: Sample, terms: Terms) -> Array:
    """A change of scanner within each person's scored pair, as its share of a yearly change."""
    visits, is_followup = terms.visits, sample.measured.visits == "followup"
    is_followup &= visits.years > 0
    steps = np.zeros((len(sample.by.values), visits.scanner_steps.shape[1]))
    yearly = visits.scanner_steps[is_followup] / visits.years[is_followup, None]
    steps[visits.people[is_followup]] = yearly
    return steps


def _coarse_brain() -> Volume:
    return Volume(template.mask().astype(np.float32), template.GRID.affine).binned(TEST_MM)


def _on_template(figures: Array, is_tested: Array) -> Volume:
    brain = _coarse_brain()
    data, inside = np.zeros_like(brain.data), np.zeros(len(is_tested), np.float32)
    inside[is_tested] = figures
    data[brain.data > 0.5] = inside
    return brain.with_data(data).resampled(template.GRID, nearest=True)
