"""How the user has set the viewer. There is no Qt here."""

from dataclasses import dataclass
from typing import Literal

from mcigui.core.options import TIMEPOINTS
from mcigui.report.maps import CHANGE, HEAT, Scale

Point = tuple[float, float, float]
Layout = Literal["both", "flicker", "difference", "lightbox", "original"]
Overlay = Literal["heatmap", "change", "none"]
Outlines = Literal["main", "all", "none"]

LEFT_HIPPOCAMPUS_MM = (-26.0, -22.0, -16.0)


@dataclass(frozen=True)
class View:
    cursor_mm: Point = LEFT_HIPPOCAMPUS_MM
    layout: Layout = "both"
    visits: tuple[str, ...] = TIMEPOINTS
    """The two that are compared, by their names in the result. A single scan has only one."""
    axis: int = 2
    """The axis of the plane last used. The arrow keys step along it, and the lightbox slices it."""
    is_filled: bool = False
    """Whether that plane alone fills the slices' space."""
    flickered: bool = False
    zoom: float = 1.0
    pan_mm: Point = (0.0, 0.0, 0.0)
    levels: tuple[float, float] = (0.0, 1.0)
    radiological: bool = False
    has_crosshair: bool = True
    overlay: Overlay = "heatmap"
    threshold: float = HEAT.threshold
    opacity: float = 0.7
    outlines: Outlines = "main"
    as_volume: bool = False
    is_opaque: bool = False
    """Of the cortex in 3D."""
    clip_axis: int | None = None
    group_scale: Scale | None = None
    """That of a study's map, in place of the overlay's own."""

    @property
    def shows_cortex(self) -> bool:
        """In place of the glass brain, through whose cut there would be nothing to see."""
        return self.is_opaque or self.clip_axis is not None

    @property
    def scale(self) -> Scale:
        return self.group_scale or (CHANGE if self.overlay == "change" else HEAT)
