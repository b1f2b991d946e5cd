"""What each kind of network is given of a person whose scans have been measured."""

from collections.abc import Mapping
from dataclasses import dataclass

from mcigui.core.findings import Finding
from mcigui.core.options import TIMEPOINT_WORDS, TIMEPOINTS, Timepoint
from mcigui.image.volume import Volume
from mcigui.models.card import Architecture
from mcigui.models.networks.eligibility import reason_for_no_volumes
from mcigui.models.networks.region_maps import excess_atrophy, rate_maps, size_maps
from mcigui.morphometry.labels.in_maps import in_map_space
from mcigui.morphometry.visits import as_one_year
from mcigui.preprocess.prepare import PreparedScans
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.results.result import Result


@dataclass(frozen=True, eq=False)
class View:
    """A network's inputs, and the brains in which its heatmaps are drawn."""

    inputs: list[Volume]
    brains: Mapping[Timepoint, Volume]


def view_for(architecture: Architecture, result: Result, prepared: PreparedScans) -> View | Finding:
    """Or why there is none. A pair must have passed `reason_for_no_score`."""
    if architecture.sees_change:
        return view_of_change(architecture, result)
    if len(architecture.inputs) > 1:
        brains = {visit: done.volume() for visit, done in prepared.preprocessed.items()}
        return View(list(brains.values()), brains)
    (visit,) = architecture.inputs if len(prepared.scans) > 1 else prepared.scans
    return view_of_one(architecture, result, visit, prepared.preprocessed[visit])


def view_of_change(architecture: Architecture, result: Result) -> View:
    months, baseline = result.interval_months, result.visits["baseline"]
    assert months is not None
    brains = {name: volume for name in TIMEPOINTS if (volume := result.visits[name].aligned)}
    if not architecture.regions:
        return View(as_one_year(list(brains.values()), months), brains)
    assert baseline.labels and baseline.to_scan and result.change and result.change_map
    labels = in_map_space(baseline.labels, baseline.to_scan)
    maps = rate_maps(architecture.region_names, labels, result.change, result.change_map, months)
    return View(excess_atrophy(architecture.regions, maps), brains)


def view_of_one(
    architecture: Architecture, result: Result, visit: Timepoint, done: Preprocessed
) -> View | Finding:
    brain = done.volume()
    if not architecture.regions:
        return View([brain], {visit: brain})
    labels, volumes = result.visits[visit].labels, result.visits[visit].volumes
    assert labels and volumes  # every scan that passed its checks is labelled
    if reason := reason_for_no_volumes(architecture, lambda: volumes):
        return reason.about(TIMEPOINT_WORDS[visit])
    maps = size_maps(architecture.region_names, labels, volumes, done.transform)
    return View(excess_atrophy(architecture.regions, maps), {visit: brain})
