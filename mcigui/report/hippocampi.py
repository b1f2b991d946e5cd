"""Both hippocampi in one coronal slice, at the first visit and the last."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from scipy import ndimage

from mcigui.core.options import VISIT_WORDS
from mcigui.image.volume import Array, Grid, apply
from mcigui.morphometry.labels.in_maps import in_map_space, labels_on
from mcigui.morphometry.labels.table import REGION_LABELS
from mcigui.report.close_ups import LEGEND, SEARCHED, USUAL_HIPPOCAMPUS_MM
from mcigui.report.maps import GREY_GAMMA
from mcigui.results.result import Result

FIELD_MM, PIXEL_MM = (100, 40), 0.25
OUTLINE_SMOOTHING_MM = 0.7


@dataclass(frozen=True, eq=False)
class CoronalView:
    """Its arrays run from left to right, and then upwards."""

    title: str
    scan: Array
    inside: Array


def before_and_after(result: Result) -> list[CoronalView]:
    used = [(n, v) for n, v in result.visits.items() if v.labels and v.mni and not v.left_out]
    views, plane = [], None
    for name, visit in (*used[:1], *used[1:][-1:]):
        assert visit.labels and visit.to_scan and visit.mni
        labels = in_map_space(visit.labels, visit.to_scan)
        plane = plane or _plane(np.isin(labels_on(labels, SEARCHED), REGION_LABELS["hippocampus"]))
        brain = (
            in_map_space(visit.detail, visit.to_scan)
            if visit.detail
            else visit.aligned or visit.mni
        )
        scan = brain.resampled(plane).data[:, 0] / (255 if visit.detail else 1)
        inside = np.isin(labels_on(labels, plane)[:, 0], REGION_LABELS["hippocampus"])
        views.append(CoronalView(VISIT_WORDS[name], scan, inside))
    return views


def draw_view(axes: Axes, view: CoronalView) -> None:
    greys = np.clip(view.scan.T, 0, 1) ** GREY_GAMMA
    axes.imshow(greys, "gray", vmin=0, vmax=1.1, origin="lower", interpolation="none")
    soft = ndimage.gaussian_filter(view.inside.T.astype(float), OUTLINE_SMOOTHING_MM / PIXEL_MM)
    if soft.max() > 0.5:
        axes.contour(soft, [0.5], colors=[np.divide(LEGEND["hippocampus"], 255)], linewidths=0.7)
    shade = {"facecolor": "black", "alpha": 0.7, "linewidth": 0, "pad": 1.5}
    for text, x, y, side in (
        (view.title, 0.01, 0.93, "left"),
        ("L", 0.01, 0.5, "left"),
        ("R", 0.99, 0.5, "right"),
    ):
        axes.text(
            x, y, text, transform=axes.transAxes, color="white", ha=side, va="center", bbox=shade
        )
    axes.axis("off")


def _plane(hippocampi: Array) -> Grid:
    centre = np.array(USUAL_HIPPOCAMPUS_MM["left"], float)
    if hippocampi.any():
        centre = apply(SEARCHED.affine, np.median(np.argwhere(hippocampi), axis=0))
    across, up = (round(side / PIXEL_MM) for side in FIELD_MM)
    return Grid.around(centre * (0, 1, 1), (across, 1, up), PIXEL_MM)
