"""A result, made ready to draw. There is no Qt here, so it is built off the window's thread."""

from dataclasses import dataclass

import numpy as np
import pyvista as pv
from matplotlib import colormaps

from mcigui.options import Visit
from mcigui.scans.volume import Array, Volume
from mcigui.scoring.result import Result

COLOUR_MAP = "inferno"
COLOURS = colormaps[COLOUR_MAP](np.linspace(0, 1, 256), bytes=True)
SURFACE_SHARE = 0.75  # of the brain's median intensity: between fluid and grey matter


@dataclass(frozen=True)
class Overlay:
    """How the heatmap is drawn."""

    threshold: float = 0.4
    opacity: float = 0.7

    def colours(self) -> Array:
        """An RGBA table over 0 to 1, clear below the threshold and always at zero."""
        table = COLOURS.copy()
        shown = np.linspace(0, 1, 256) >= max(self.threshold, 1e-6)
        table[:, 3] = shown * round(self.opacity * 255)
        return table


@dataclass(frozen=True, eq=False)
class Solid:
    """One visit in 3D, in the template's millimetres."""

    surface: pv.PolyData
    heat: pv.ImageData | None


@dataclass(frozen=True, eq=False)
class Scene:
    result: Result
    solids: dict[Visit, Solid]


def build_scene(result: Result) -> Scene:
    solids = {
        visit: Solid(_surface(part.mni), _image(part.heatmap) if part.heatmap else None)
        for visit, part in result.visits.items()
        if part.mni
    }
    return Scene(result, solids)


def _surface(brain: Volume) -> pv.PolyData:
    level = SURFACE_SHARE * np.median(brain.data[brain.data > 0])
    return _image(brain.smoothed(1.2)).contour([level], method="flying_edges", compute_normals=True)


def _image(volume: Volume) -> pv.ImageData:
    """The template's grid is upright and right-handed, so spacing and origin describe it whole."""
    image = pv.ImageData(
        dimensions=volume.data.shape, spacing=volume.grid.spacing_mm, origin=volume.affine[:3, 3]
    )
    image.point_data["value"] = volume.data.ravel(order="F")
    return image
