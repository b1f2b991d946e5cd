"""From a network's signed evidence to a heatmap on one scale, and the regions that hold it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mcigui.core.options import SIDES, Side
from mcigui.image import template
from mcigui.image.volume import Array, Volume
from mcigui.models.card import Card
from mcigui.morphometry.labels.table import LABELS

SMOOTHING_MM = 4.0  # single voxels hold noise, and max pooling scatters the gradient
HALF_SCALE_PER_ML = 0.1  # the logit per millilitre that is drawn as 0.5
EMPTY_BELOW = 0.01
MIN_WEIGHT = 0.1
DRAWN_FROM = 0.21  # the viewer and the report hide weaker values, unless the user asks for them
REGIONS_RANKED = 10


@dataclass(frozen=True)
class RegionShare:
    region: str
    side: Side
    share: float
    """Its share of all positive evidence. White matter is not ranked, so these sum to under 1."""
    peak_mni_mm: tuple[float, float, float]

    def __str__(self) -> str:
        return f"{self.side} {self.region.lower()} {self.share:.0%}"


def heatmap(signed: Sequence[Volume], brain: Volume, weight: float = 1) -> Volume:
    """The mean of maps of logit per voxel, as a value from 0 to 1 inside the brain.

    The scale is the same for every visit, person and model, so weak evidence stays faint.
    """
    per_ml = []
    for evidence in signed:
        resampled = evidence.smoothed(SMOOTHING_MM).resampled(brain.grid, extend=True)
        per_ml.append(resampled.data / evidence.grid.voxel_ml)
    density = weight * np.maximum(np.mean(per_ml, axis=0), 0)
    density *= (brain.data > 0) & template.surround(4)  # a generous mask holds dura too
    heat = (density / (density + HALF_SCALE_PER_ML)).astype(np.float32)
    if unweighted(brain.with_data(heat), weight).data.max() < EMPTY_BELOW:
        heat = np.zeros_like(heat)
    return brain.with_data(heat)


def weight_of_logit(card: Card, mean_logit: float) -> float:
    """The paper's networks find strong evidence both for and against in any brain. One person's
    map is therefore weighted by the score, so that a brain with a low score gets a faint one."""
    return max(float(expit(mean_logit)), MIN_WEIGHT) if card.architecture.is_papers else 1


def weight_of_score(card: Card, score: float) -> float:
    """The same, from a score that may be calibrated."""
    log_odds, line = float(logit(score)), card.calibration
    return weight_of_logit(card, (log_odds - line.intercept) / line.slope if line else log_odds)


def unweighted(heat: Volume, weight: float) -> Volume:
    """For a group's map, which would otherwise differ between groups because their scores do."""
    return heat.with_data(heat.data / (heat.data + np.float32(weight) * (1 - heat.data)))


def is_too_faint(heat: Volume) -> bool:
    """Whether nothing of the map is drawn. Its shares would then rank noise."""
    return bool(heat.data.max() < DRAWN_FROM)


def rank_regions(heat: Volume, labels: Array | None = None) -> tuple[RegionShare, ...]:
    """The regions with the largest shares of the map; none if it is too faint to draw.

    `labels` are the person's, on the map's grid. Without them the regions are the template's.
    """
    if is_too_faint(heat):
        return ()
    density = heat.data / np.maximum(1 - heat.data, 1e-6)
    regions, names = (template.atlas(), template.names()) if labels is None else _by_side(labels)
    totals = np.bincount(regions.ravel(), density.ravel(), minlength=max(names) + 1)
    ranked = []
    for number in sorted(names, key=lambda number: -totals[number])[:REGIONS_RANKED]:
        if totals[number] > 0:
            peak = np.unravel_index(np.argmax(density * (regions == number)), regions.shape)
            x, y, z = map(float, (heat.affine @ (*peak, 1))[:3])
            share = float(totals[number] / totals.sum())
            ranked.append(RegionShare(*names[number], share, (x, y, z)))
    return tuple(ranked)


def _by_side(labels: Array) -> tuple[Array, dict[int, tuple[str, Side]]]:
    """The regions to rank, renumbered, with their names. One on the midline is split in two.

    The white matter is left out, since it would come first by its size alone.
    """
    numbers = np.zeros((max(LABELS) + 1, len(SIDES)), np.uint8)  # by label and half of the grid
    names: dict[tuple[str, Side], int] = {}
    for label in LABELS.values():
        if not label.structure.endswith("white matter"):
            for half, side in enumerate(SIDES):
                name = label.structure.capitalize(), label.side or side
                numbers[label.number, half] = names.setdefault(name, len(names) + 1)
    is_right = template.coordinates_mm()[0] > 0
    return numbers[labels, is_right.astype(int)], {number: name for name, number in names.items()}
