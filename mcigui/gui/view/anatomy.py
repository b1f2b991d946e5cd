"""The regions that the viewer names and outlines. There is no Qt here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy import ndimage

from mcigui.gui.view.sampling import cut
from mcigui.gui.view.state import Outlines, Point
from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume, apply
from mcigui.morphometry.labels.in_maps import atlas_part_of, in_map_space, labels_on, part_of
from mcigui.morphometry.labels.table import LABELS
from mcigui.report.labels import MAIN_STRUCTURES, outline_colour
from mcigui.results.result import VisitResult

Colour = tuple[int, ...]
TEMPLATE_COLOUR = (120, 230, 160)
TEMPLATE_MAIN = ("Hippocampus", "Amygdala", *template.VENTRICLES)
# A region is entered where it is at least this share of its greatest thickness.
MIN_DEPTH = 0.7
WITHHELD = "withheld"


@dataclass(frozen=True)
class Region:
    name: str
    colour: Colour
    outlined_in: tuple[Outlines, ...]
    part_of: tuple[str, ...]
    """The regions of volumes.csv that hold it, from the smallest."""


@dataclass(frozen=True, eq=False)
class Anatomy:
    """One visit's labels or, for a result that has none, the template's atlas."""

    labels: Volume
    """In the maps' millimetres."""
    regions: Mapping[int, Region]
    on_maps: Array
    """The labels on the maps' grid."""
    ml_text: Mapping[int, str] = field(default_factory=dict)
    """Each label's volume, as the table writes it."""

    def cut(self, plane: Grid) -> Array:
        return cut(self.labels, plane, nearest=True)

    def colours(self, outlines: Outlines, at_cursor: int) -> dict[int, Colour]:
        """The labels to outline. The one at the cursor is among them unless there are none."""
        return {
            number: region.colour
            for number, region in self.regions.items()
            if outlines in region.outlined_in
            or (number == at_cursor and region.outlined_in and outlines != "none")
        }


def anatomy_of(visit: VisitResult) -> Anatomy:
    if not (visit.labels and visit.to_scan):
        return template_anatomy()
    labels = in_map_space(visit.labels, visit.to_scan)
    for box in ndimage.find_objects((labels.data > 0).view(np.uint8)):
        labels = labels.cropped(box)
    regions = {}
    for number, label in LABELS.items():
        outlined_in: tuple[Outlines, ...] = ("all",)
        if label.structure in MAIN_STRUCTURES:
            outlined_in = ("main", "all")
        elif label.structure == "white matter":  # its neighbours' outlines are its own
            outlined_in = ()
        regions[number] = Region(label.words, outline_colour(label), outlined_in, part_of(number))
    volumes = {*visit.volumes.ml, *visit.volumes.withheld} if visit.volumes else set()
    ml = {
        number: visit.volume_cells(label.region)[0]
        for number, label in LABELS.items()
        if label.region in volumes
    }
    return Anatomy(labels, regions, labels_on(labels, template.GRID), ml)


@cache
def template_anatomy() -> Anatomy:
    regions = {}
    for number, (name, side) in template.names().items():
        outlined_in: tuple[Outlines, ...] = ("main", "all") if name in TEMPLATE_MAIN else ("all",)
        words = f"{side} {name.lower()}"
        regions[number] = Region(words, TEMPLATE_COLOUR, outlined_in, atlas_part_of(number))
    return Anatomy(Volume(template.atlas(), template.GRID.affine), regions, template.atlas())


def describe(visits: Sequence[Anatomy], voxel: tuple[int, ...]) -> str:
    """Each visit's region at a voxel of the maps, with its volume."""
    names, volumes = [], []
    for anatomy in visits:
        number = int(anatomy.on_maps[voxel])
        names.append(anatomy.regions[number].name if number in anatomy.regions else "no region")
        volumes.append(anatomy.ml_text.get(number, ""))
    if all(anatomy is template_anatomy() for anatomy in visits):
        return f"{names[0]} in the template"
    if len(set(names)) == 1 and all(volumes) and WITHHELD not in volumes:
        return f"{names[0]} {' / '.join(volumes)} ml"
    texts = (
        f"{name}, volume withheld" if ml == WITHHELD else f"{name} {ml} ml" if ml else name
        for name, ml in zip(names, volumes, strict=True)
    )
    return " / ".join(dict.fromkeys(texts))


def middle_of(visits: Sequence[Anatomy], name: str) -> Point | None:
    """A point well inside a region, in every visit if it can be. A centroid may lie outside."""
    masks = [
        anatomy.on_maps == number
        for anatomy in visits
        for number, region in anatomy.regions.items()
        if region.name == name
    ]
    if not masks:
        return None
    shared = np.logical_and.reduce(masks)
    inside = shared if shared.any() else np.logical_or.reduce(masks)
    if not inside.any():
        return None
    (box,) = ndimage.find_objects(inside.view(np.uint8))
    part = Volume(inside, template.GRID.affine).cropped(box)
    depth = ndimage.distance_transform_edt(np.pad(part.data, 1))[1:-1, 1:-1, 1:-1]
    deep = np.argwhere(depth >= MIN_DEPTH * depth.max())
    distances = np.linalg.norm(deep - np.argwhere(part.data).mean(axis=0), axis=1)
    x, y, z = apply(part.affine, deep[distances.argmin()]).tolist()
    return x, y, z
