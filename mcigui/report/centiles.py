"""Centile curves over age, with one person's visits on them."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mcigui.core.options import Sex
from mcigui.morphometry.labels.table import INTRACRANIAL, MAIN_REGIONS
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.morphometry.norms import SEX_WORDS, Norms, centile_text

DEFAULT_REGIONS = ("hippocampus", "ventricles", "brain")
BANDS = ((5, 95), (25, 75))
PANEL_INCHES = (3.1, 2.6)
# Light, then dark, as in the window.
BACKGROUND, INK = ("#ffffff", "#1a1c20"), ("#1c1f24", "#e4e6ea")
BAND, PERSON = ("#2568c4", "#7fb3ff"), ("#c2410c", "#ffb454")


def centile_figure(
    norms: Norms,
    sex: Sex,
    visits: Sequence[tuple[float, Volumes]],
    regions: Sequence[str] = DEFAULT_REGIONS,
    *,
    dark: bool = False,
    columns: int = 3,
) -> Figure:
    """A panel for each region. `visits` are the age and the volumes of each, the first first.

    Visits and regions without a centile are left out. If none is left, the figure says why.
    """
    centiles = [norms.centiles(volumes, age, sex) for age, volumes in visits]
    regions = [name for name in regions if any(name in found.values for found in centiles)]
    columns = max(min(columns, len(regions)), 1)
    rows = max(math.ceil(len(regions) / columns), 1)
    size = PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows + 0.5
    figure = Figure(size, layout="constrained", facecolor=BACKGROUND[dark])
    if not regions:
        reasons = [found.missing for found in centiles if found.missing]
        reason = reasons[0] if reasons else "This region has no centile."
        figure.text(0.5, 0.5, reason, color=INK[dark], ha="center", va="center", wrap=True)
        return figure

    for number, region in enumerate(regions, start=1):
        draw_region(figure.add_subplot(rows, columns, number), norms, sex, visits, region, dark)
    intracranial_ml = next(
        v.ml[INTRACRANIAL] for (_, v), c in zip(visits, centiles, strict=True) if c.values
    )
    figure.supxlabel(
        f"Bands: the 5th to 95th and the 25th to 75th centile of healthy {SEX_WORDS[sex]} with an "
        f"intracranial volume of {intracranial_ml:.0f} ml.",
        color=INK[dark],
        fontsize="small",
        wrap=True,
    )
    return figure


def draw_region(
    axes: Axes,
    norms: Norms,
    sex: Sex,
    visits: Sequence[tuple[float, Volumes]],
    region: str,
    dark: bool,
) -> None:
    """The curves are for the head of the first visit that has a centile."""
    found = [(age, volumes, norms.centiles(volumes, age, sex).values) for age, volumes in visits]
    points = [
        (age, volumes.ml[region], own[region]) for age, volumes, own in found if region in own
    ]
    if not points:
        axes.axis("off")
        return
    intracranial_ml = next(volumes.ml[INTRACRANIAL] for _, volumes, own in found if own)
    _draw_bands(axes, norms, region, sex, intracranial_ml, dark)
    _draw_person(axes, region, points, dark)


def _draw_bands(
    axes: Axes, norms: Norms, region: str, sex: Sex, intracranial_ml: float, dark: bool
) -> None:
    ages = np.linspace(*norms.age_range, 100)
    for band in BANDS:
        low, high = (norms.curve(region, edge, ages, sex, intracranial_ml) for edge in band)
        axes.fill_between(ages, low, high, color=BAND[dark], alpha=0.2, linewidth=0)
    axes.plot(ages, norms.curve(region, 50, ages, sex, intracranial_ml), color=BAND[dark])
    axes.set_facecolor(BACKGROUND[dark])
    axes.set_xlabel("Age (years)", color=INK[dark])
    axes.set_ylabel("Volume (ml)", color=INK[dark])
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.margins(x=0.03, y=0.08)
    axes.tick_params(colors=INK[dark])
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(INK[dark])


def _draw_person(
    axes: Axes, region: str, points: Sequence[tuple[float, float, float]], dark: bool
) -> None:
    """`points` are the age, volume and centile of each visit."""
    ages, ml, centiles = zip(*points, strict=True)
    axes.plot(ages, ml, "o-", color=PERSON[dark], markeredgecolor=BACKGROUND[dark], markersize=7)
    first, last = centile_text(centiles[0]), centile_text(centiles[-1])
    course = first if first == last else f"{first}, then {last}"
    axes.set_title(f"{MAIN_REGIONS[region]}\ncentile {course}", color=INK[dark], fontsize="medium")
