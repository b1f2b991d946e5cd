"""The groups' maps of one kind, as rows of slices through the template."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from mcigui.image.volume import Array, Volume, apply
from mcigui.report.group_scales import backdrop, scale_of
from mcigui.report.maps import CUTS, GREY_GAMMA, SIDE_LETTERS
from mcigui.results.analysis import SIGNIFICANT, Analysis, MapKind

ROW_INCHES = 1.4


def maps_figure(analysis: Analysis, kind: MapKind, width_inches: float) -> Figure:
    """A difference is outlined where it is significant. The subject's left is on the left."""
    shown = [m for m in analysis.maps if m.kind == kind and m.content != "logp"]
    p_maps = {m.group: m.volume for m in analysis.maps if (m.kind, m.content) == (kind, "logp")}
    figure = Figure((width_inches, ROW_INCHES * len(shown)), layout="constrained")
    brain = backdrop()
    greys = brain.with_data(brain.data**GREY_GAMMA)
    widths = [_cut(brain, *cut).shape[1] / _cut(brain, *cut).shape[0] for cut in CUTS]
    for part, made in zip(
        figure.subfigures(len(shown), 1, squeeze=False)[:, 0], shown, strict=True
    ):
        scale, title = scale_of(made, analysis.maps), analysis.title_of(made)
        colours = ScalarMappable(
            Normalize(scale.low, scale.high),
            ListedColormap(scale.colours(scale.threshold, 0.9) / 255),
        )
        significant = None
        if made.content == "difference":
            significant = made.volume.with_data(p_maps[made.group].data > -np.log10(SIGNIFICANT))
            found = "outlined where" if significant.data.any() else "nowhere is"
            title += f" ({found} corrected p < {SIGNIFICANT})"
        row = part.subplots(1, len(CUTS), width_ratios=widths)
        for axes, (axis, mm) in zip(row, CUTS, strict=True):
            axes.imshow(_cut(greys, axis, mm), "gray", vmin=0, vmax=1, origin="lower")
            axes.imshow(_cut(made.volume, axis, mm), colours.cmap, colours.norm, origin="lower")
            if significant and (inside := _cut(significant, axis, mm)).any():
                axes.contour(inside, [0.5], colors="#7fff00", linewidths=0.7)
            text = f"{SIDE_LETTERS[axis == 0][0]}  {'xyz'[axis]} = {mm}"
            axes.text(0.03, 0.98, text, color="white", size=6, va="top", transform=axes.transAxes)
            axes.set_axis_off()
        part.suptitle(title, size=9)
        part.colorbar(colours, ax=row, label=scale.title, aspect=10, pad=0.01, fraction=0.03)
    return figure


def _cut(volume: Volume, axis: int, position_mm: float) -> Array:
    index = round(apply(np.linalg.inv(volume.affine), np.full(3, position_mm))[axis])
    return volume.data.take(index, axis).T
