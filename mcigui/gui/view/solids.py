"""The surfaces of the 3D view, and their colours. There is no Qt here."""

from dataclasses import dataclass

import numpy as np
import pyvista as pv
from scipy import ndimage

from mcigui.gui.view.anatomy import Anatomy, template_anatomy
from mcigui.gui.view.sampling import cut
from mcigui.image.volume import Array, Grid, Volume, apply
from mcigui.report.maps import GREY_GAMMA, Scale

SURFACE_SHARE = 0.8  # of the brain's median intensity: between fluid and grey matter
SULCUS_DEPTH_MM = 9  # all that lies deeper is filled, so that there is no surface inside
# The meshes' spacing, coarse enough for software OpenGL.
CORTEX_MM, SOLID_MM, GLASS_MM = 2.3, 1.5, 4.0
MIN_PIECE_SHARE = 0.03  # of a surface's largest piece
CORTEX_COLOUR, SULCUS_SHADE = (240, 234, 226), 0.5
GLASS_COLOUR = (200, 215, 240)
SOLID_COLOURS = {"hippocampus": (150, 205, 150), "ventricles": (120, 165, 225)}
PAINTED_DEPTHS_MM = (1.5, 3.5)


@dataclass(frozen=True, eq=False)
class Surfaces:
    """Each mesh has its points' own colours, under "colours"."""

    cortex: pv.PolyData
    glass: pv.PolyData
    """The brain's outline without its folds, which would hide what lies inside."""
    solids: pv.PolyData


def surfaces_of(brain: Volume, anatomy: Anatomy) -> Surfaces:
    solids = [_solid(anatomy, region, colour) for region, colour in SOLID_COLOURS.items()]
    return Surfaces(_cortex(brain, anatomy), _glass(brain), pv.PolyData().append_polydata(*solids))


def painted(mesh: pv.PolyData, values: Volume | None, scale: Scale, table: Array) -> pv.PolyData:
    """With the strongest of the map that lies just under each point. `table` is RGBA."""
    if values is None or not mesh.n_points:
        return mesh
    depths = np.array(PAINTED_DEPTHS_MM)[:, None, None]
    under = np.stack(
        [_sampled(values, points) for points in mesh.points - depths * mesh["Normals"]]
    )
    strongest = np.take_along_axis(under, np.abs(under).argmax(0)[None], 0)[0]
    coloured = mesh.copy(deep=False)
    coloured.point_data["colours"] = _blended(mesh["colours"], strongest, scale, table)
    return coloured


def cut_face(
    brain: Volume, white: float, plane: Grid, values: Volume | None, scale: Scale, table: Array
) -> Array:
    """The scan and the map on a plane as RGBA, clear outside the brain. Its top is `white`."""
    levels = cut(brain, plane) / white
    pixels = np.repeat((240 * np.clip(levels, 0, 1) ** GREY_GAMMA)[..., None], 3, axis=-1)
    if values is not None:
        pixels = _blended(pixels, values.resampled(plane).data, scale, table)
    is_brain = ndimage.binary_fill_holes(levels.squeeze() > 0.05).reshape(plane.shape)
    return np.concatenate([pixels, 255 * is_brain[..., None]], axis=-1).astype(np.uint8)


def as_image(volume: Volume) -> pv.ImageData:
    """The template's grid is upright and right-handed, so spacing and origin describe it whole."""
    image = pv.ImageData(
        dimensions=volume.data.shape, spacing=volume.grid.spacing_mm, origin=volume.affine[:3, 3]
    )
    image.point_data["value"] = volume.data.ravel(order="F")
    return image


def _cortex(brain: Volume, anatomy: Anatomy) -> pv.PolyData:
    if anatomy is not template_anatomy():  # the brain's mask holds some dura, and the labels none
        brain = brain.with_data(
            brain.data * ndimage.binary_closing(anatomy.on_maps > 0, iterations=2)
        )
    level = SURFACE_SHARE * np.median(brain.data[brain.data > 0])
    envelope = brain.with_data(ndimage.binary_fill_holes(brain.data > 0))
    depth = brain.with_data(ndimage.distance_transform_edt(envelope.data, brain.grid.spacing_mm))
    filled = np.maximum(brain.data / level, depth.data / SULCUS_DEPTH_MM * (depth.data > 4))
    shape = tuple(int(n) for n in brain.grid.extent_mm // CORTEX_MM)
    field = brain.with_data(np.minimum(filled, 1.3)).smoothed(0.7)
    mesh = _mesh(
        field.resampled(Grid.around(brain.grid.centre_mm, shape, CORTEX_MM)), 1, CORTEX_COLOUR
    )
    if not mesh.n_points:
        return mesh
    # Sulci are darker, as they would be in shadow.
    sunk = np.clip((_sampled(depth, mesh.points) - 3) / (SULCUS_DEPTH_MM - 3), 0, 1)
    mesh.point_data["colours"] = np.outer(1 - SULCUS_SHADE * sunk, CORTEX_COLOUR).astype(np.uint8)
    return mesh


def _glass(brain: Volume) -> pv.PolyData:
    envelope = brain.with_data(ndimage.binary_fill_holes(brain.data > 0).astype(np.float32))
    return _mesh(envelope.binned(GLASS_MM).smoothed(GLASS_MM * 0.55), 0.75, GLASS_COLOUR)


def _solid(anatomy: Anatomy, region: str, colour: tuple[int, ...]) -> pv.PolyData:
    numbers = [
        n for n, found in anatomy.regions.items() if any(region in name for name in found.part_of)
    ]
    grid = Grid.around(np.array([0, -18, 0]), (68, 96, 64), SOLID_MM)
    inside = Volume(np.isin(anatomy.cut(grid), numbers), grid.affine)
    return _mesh(inside.smoothed(SOLID_MM * 0.8), 0.4, colour)


def _mesh(field: Volume, level: float, colour: tuple[int, ...]) -> pv.PolyData:
    """A smooth surface, without specks or hollows, whose normals point outwards."""
    pieces, _ = ndimage.label(field.data > level)
    sizes = np.bincount(pieces.ravel())[1:]
    if not len(sizes):
        return pv.PolyData()
    kept = ndimage.binary_fill_holes(
        np.append(False, sizes >= MIN_PIECE_SHARE * sizes.max())[pieces]
    )
    margin = 0.02 * level
    data = np.where(
        kept, np.maximum(field.data, level + margin), np.minimum(field.data, level - margin)
    )
    mesh = as_image(field.with_data(data)).contour([level], method="flying_edges")
    if not mesh.n_points:  # the field is inside everywhere
        return mesh
    mesh.clear_data()
    smooth = mesh.smooth_taubin(n_iter=12, pass_band=0.15)
    smooth.point_data["colours"] = np.tile(np.array(colour, np.uint8), (smooth.n_points, 1))
    return smooth.compute_normals(cell_normals=False, consistent_normals=False)


def _sampled(volume: Volume, points_mm: Array) -> Array:
    return ndimage.map_coordinates(
        volume.data, apply(np.linalg.inv(volume.affine), points_mm).T, order=1
    )


def _blended(under: Array, values: Array, scale: Scale, table: Array) -> Array:
    places = np.clip((values - scale.low) / (scale.high - scale.low), 0, 1)
    over = table[np.rint(255 * places).astype(int)]
    opacity = over[..., 3:] / 255
    return (under * (1 - opacity) + over[..., :3] * opacity).astype(np.uint8)
