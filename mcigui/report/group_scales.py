"""How a group's map is coloured. Maps that are to be compared share a scale."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from mcigui.image import template
from mcigui.image.volume import Volume
from mcigui.report.maps import Scale
from mcigui.results.analysis import SIGNIFICANT, GroupMap

MAX_LOG_P = 3
# The template is drawn this much darker under a group's map, whose weak colours are pale.
DIMMED = 0.75
TITLES = {"change": "Change, % a year", "heatmap": "Evidence"}


def scale_of(shown: GroupMap, maps: Sequence[GroupMap]) -> Scale:
    if shown.content == "logp":
        return Scale(
            "-log10 corrected p", "autumn", 0, MAX_LOG_P, -np.log10(SIGNIFICANT) / MAX_LOG_P
        )
    alike = [m.volume.data for m in maps if (m.kind, m.content) == (shown.kind, shown.content)]
    peak = max(np.percentile(np.abs(data[data != 0]), 99.8) if data.any() else 0 for data in alike)
    high = float(f"{peak:.2g}") or 1
    if (shown.kind, shown.content) == ("heatmap", "mean"):
        return Scale(TITLES[shown.kind], "inferno", 0, high, 0.2)
    return Scale(TITLES[shown.kind], "RdBu_r", -high, high, 0.2)


@cache
def backdrop() -> Volume:
    brain = template.brain()
    return brain.with_data(DIMMED * brain.data / brain.data.max())
