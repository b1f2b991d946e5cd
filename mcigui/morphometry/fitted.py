"""Fit one template to a person's visits, and find each region's size at each of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcigui.core.options import SIDES
from mcigui.image.volume import Array, Volume
from mcigui.morphometry.alike import for_each_visit
from mcigui.morphometry.displacement import find_displacements
from mcigui.morphometry.flow import volume_ratios
from mcigui.morphometry.labels.labelled import Labelled
from mcigui.morphometry.lattice import GRID
from mcigui.morphometry.regions import Regions, find_regions
from mcigui.morphometry.visits import AlignedVisits
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.runtime.parallel import both


@dataclass(frozen=True, eq=False)
class Fitted:
    """Arrays have a row for each visit, and then a column for each region or the lattice's axes."""

    visits: AlignedVisits
    regions: Regions
    ratios: Array
    """Each voxel's volume over the template's."""
    template_ml: Array
    measured_shares: Array
    """How much of each region could be measured."""
    log_ratios: Array
    sds: Array
    artefacts: list[dict[str, float]]


def fit_template(
    scans: Sequence[Volume], aligned: Sequence[Preprocessed], labelled: Sequence[Labelled]
) -> Fitted:
    visits = AlignedVisits(scans, aligned)
    regions, _ = both(lambda: find_regions(labelled, visits), lambda: visits.as_scanned)
    hippocampi = [regions.share(f"{side}_hippocampus") for side in SIDES]
    fields, _ = find_displacements(visits, hippocampi, visits.usable)
    ratios = np.array([volume_ratios(field, float(GRID.spacing_mm[0])) for field in fields])
    usable = visits.usable.ravel().astype(float)
    whole, measured = regions.shares.sum(axis=1) + 1e-9, regions.shares @ usable + 1e-9
    sizes = np.array([regions.shares @ (ratio.ravel() * usable) + 1e-9 for ratio in ratios])
    mismatches = [pair.noise for pair in for_each_visit(visits.as_scanned)]
    return Fitted(
        visits,
        regions,
        ratios,
        whole * visits.voxel_ml,
        measured / whole,
        np.log(np.maximum(sizes, 1e-9) / measured),
        np.array([mismatch * 0.2 * measured**-0.2 for mismatch in mismatches]),
        [{"mismatch": mismatch} for mismatch in mismatches],
    )
