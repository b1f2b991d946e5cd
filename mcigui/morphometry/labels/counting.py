"""Each region's volume from a scan's labels, unless the scan cannot show it."""

import numpy as np
from scipy import ndimage

from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume
from mcigui.morphometry.labels.prediction import Prediction
from mcigui.morphometry.labels.table import INTRACRANIAL, LABELS, REGION_LABELS
from mcigui.morphometry.labels.volumes import OUT_OF_VIEW, TOO_THICK, Volumes
from mcigui.preprocess.checks import THICK_MM
from mcigui.preprocess.coverage import Coverage

# A region is cut if a larger share of it lies within a voxel of the edge of the view. A judgement:
# it lets a brain lose about 2 ml, as where the view ends in the medulla, and a hippocampus nothing.
MAX_AT_EDGE = 0.002
# Only these get a volume on slices over THICK_MM. In the one real pair with 3 mm slices, of
# which one visit has a contrast agent, the hippocampi's volumes differ by 15%.
LARGE_REGIONS = (INTRACRANIAL, "brain", "ventricles")


def count_volumes(
    labels: Volume, prediction: Prediction, to_scan: Array, coverage: Coverage
) -> Volumes:
    """A region's volume is the number of its voxels times their size, as any other tool finds."""
    grid = Grid(prediction.image.shape, prediction.affine)
    # A stripped scan is blank round the brain, so there a blank deep in the brain marks a cut.
    in_view = coverage.usable if coverage.stripped else coverage.in_view
    seen = Volume(in_view, to_scan @ template.GRID.affine).resampled(grid, extend=True).data > 0.5
    at_edge = ~ndimage.minimum_filter(seen & labels.grid.covers(grid), 3)

    sampled = _nearest(labels, grid)
    voxels, samples, edge_samples = (
        np.bincount(numbers[numbers > 0], minlength=max(LABELS) + 1)
        for numbers in (labels.data.ravel("K"), sampled.ravel(), sampled[at_edge])
    )
    cranium = prediction.intracranial
    ml = {INTRACRANIAL: cranium.sum(dtype=float) * grid.voxel_ml}
    is_cut = {INTRACRANIAL: cranium[at_edge].sum() > MAX_AT_EDGE * cranium.sum()}
    for region, numbers in REGION_LABELS.items():
        ml[region] = voxels.take(numbers).sum() * labels.grid.voxel_ml
        is_cut[region] = (
            edge_samples.take(numbers).sum() > MAX_AT_EDGE * samples.take(numbers).sum()
        )

    thickness = labels.grid.nominal_spacing_mm.max()
    withheld = {}
    for region in ml:
        if region == INTRACRANIAL and coverage.stripped:
            withheld[region] = "the skull was removed from the scan"
        elif is_cut[region] or (is_cut["brain"] and _lacks_a_part(region, voxels)):
            withheld[region] = OUT_OF_VIEW
        elif thickness > THICK_MM and region not in LARGE_REGIONS:
            withheld[region] = f"slices of {thickness:g} {TOO_THICK}"
    kept = {region: round(float(ml[region]), 4) for region in ml if region not in withheld}
    return Volumes(ml=kept, withheld=withheld)


def _lacks_a_part(region: str, voxels: Array) -> bool:
    """Whether one of its labels is absent. An inferior horn may be closed in a healthy brain."""
    numbers = set(REGION_LABELS.get(region, ())) - set(REGION_LABELS["inferior_horn"])
    return not all(voxels[number] for number in numbers)


def _nearest(labels: Volume, grid: Grid) -> Array:
    part = labels.cropped(labels.box_around(grid))
    return part.resampled(grid, nearest=True).data.astype(np.int16)
