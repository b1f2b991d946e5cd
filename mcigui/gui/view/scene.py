"""A result, made ready to draw. There is no Qt here, so it is built off the window's thread."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from mcigui.core.options import TIMEPOINTS, VISIT_WORDS
from mcigui.gui.view.anatomy import Anatomy, anatomy_of, describe, middle_of, template_anatomy
from mcigui.gui.view.sampling import cut, prepare_to_cut
from mcigui.gui.view.solids import Surfaces, surfaces_of
from mcigui.gui.view.state import Point, View
from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume, apply
from mcigui.models.networks.heatmaps import is_too_faint
from mcigui.morphometry.labels.in_maps import in_map_space
from mcigui.results.result import Result
from mcigui.results.withheld import shown_change

DIFFERENCE_RANGE = 0.2
MAX_FINENESS = 4
MIN_ZOOM_FOR_DETAIL = 1.5  # below it, a lightbox has no more pixels than the maps have voxels
FINER = 2  # the maps are at 2 mm, and the labels of most scans at 1 mm


@dataclass(frozen=True, eq=False)
class Column:
    """What one column of slices shows. All its volumes but the labels share a grid."""

    title: str
    anatomy: Volume
    map: Volume | None = None
    regions: Anatomy | None = None
    mask: Array | None = None
    from_mni: Array = field(default_factory=lambda: np.eye(4))
    detail: Volume | None = None
    """The anatomy at the scan's own resolution, from 0 to 255, in the anatomy's millimetres."""

    @property
    def fineness(self) -> int:
        """How many of the drawn pixels, and of the cursor's steps, go to a voxel of the anatomy."""
        if self.detail is None:
            return 1
        ratio = self.anatomy.grid.spacing_mm.max() / self.detail.grid.spacing_mm.min()
        return int(np.clip(np.ceil(ratio - 0.25), 2, MAX_FINENESS))

    def position(self, mni_mm: tuple[float, ...], steps: int = 0) -> Array:
        """In the anatomy's voxels, at the nearest of the cursor's steps."""
        at = apply(np.linalg.inv(self.anatomy.affine) @ self.from_mni, np.array(mni_mm))
        steps = steps or self.fineness
        return np.clip(np.rint(at * steps) / steps, 0, np.array(self.anatomy.data.shape) - 1)

    def index(self, mni_mm: tuple[float, ...]) -> Array:
        return self.position(mni_mm, steps=1).astype(int)

    def mni_mm(self, index: Array) -> tuple[float, ...]:
        inside = np.clip(index, 0, np.array(self.anatomy.data.shape) - 1)
        return tuple(apply(np.linalg.inv(self.from_mni) @ self.anatomy.affine, inside).tolist())

    def labels_in(self, axis: int, at: float) -> Array:
        """One slice of the labels, `FINER` times as fine as the anatomy and with its origin."""
        assert self.regions is not None
        plane = self.plane(axis, at, FINER)
        return self.regions.cut(plane.moved(np.linalg.inv(self.from_mni))).squeeze(axis)

    def detail_in(self, axis: int, at: float) -> Array:
        assert self.detail is not None
        return cut(self.detail, self.plane(axis, at, self.fineness)).squeeze(axis)

    def plane(self, axis: int, at: float, fineness: int) -> Grid:
        steps = np.diag([1 / fineness] * 3 + [1])
        steps[axis, 3] = at
        shape = [fineness * size for size in self.anatomy.data.shape]
        shape[axis] = 1
        return Grid(tuple(shape), self.anatomy.affine @ steps)


@dataclass(frozen=True, eq=False)
class Scene:
    result: Result
    brains: dict[str, Volume]
    surfaces: dict[str, Surfaces]
    details: dict[str, Volume]
    """Each brain at its scan's resolution, if that is finer than the maps', in the maps' space."""
    originals: dict[str, Column]
    anatomy: dict[str, Anatomy]
    change_map: Volume | None
    withheld: Array
    """The voxels whose change is withheld. The change map is zero there."""

    @property
    def visits(self) -> list[str]:
        """Those that have a picture, in time order."""
        return [name for name in self.result.visits if name in self.brains.keys() | self.originals]

    @property
    def first_shown(self) -> tuple[str, ...]:
        """The scored pair, as far as there is one."""
        by_use = sorted(self.visits, key=lambda name: name not in TIMEPOINTS)
        return tuple(name for name in self.visits if name in by_use[: len(TIMEPOINTS)])

    @property
    def region_names(self) -> list[str]:
        """The hippocampi first, then the other main regions, and then the rest."""
        is_main = {
            region.name: "main" in region.outlined_in
            for anatomy in self.anatomy.values()
            for region in anatomy.regions.values()
        }
        return sorted(
            is_main, key=lambda name: ("hippocampus" not in name, not is_main[name], name)
        )

    def middle_of(self, region: str, view: View) -> Point | None:
        return middle_of([self.anatomy[visit] for visit in view.visits], region)

    def map_for(self, visit: str, view: View) -> Volume | None:
        """The change map is the scored pair's, so it is not drawn beside any other visit."""
        if view.overlay == "change":
            return self.change_map if view.visits == TIMEPOINTS else None
        return self.result.visits[visit].heatmap if view.overlay == "heatmap" else None

    def difference(self, view: View) -> Volume | None:
        brains = [self.brains[visit] for visit in view.visits if visit in self.brains]
        return _difference(*brains) if len(brains) > 1 else None

    def columns(self, view: View) -> list[Column]:
        if view.layout == "difference" and (difference := self.difference(view)):
            first, second = (VISIT_WORDS[visit] for visit in view.visits)
            title = f"{second} minus {first.lower()}: black is -0.13, white +0.07"
            return [Column(title, difference, None, self.anatomy[view.visits[0]])]
        columns = [self._column(visit, view) for visit in view.visits]
        if view.layout == "flicker" and columns:
            return [columns[-1] if view.flickered else columns[0]]
        return columns

    def shows_face(self, view: View) -> bool:
        return any(
            shown is head for shown in self.columns(view) for head in self.originals.values()
        )

    def readout(self, view: View) -> str:
        """The coordinate, each visit's region with its volume, and every value under the cursor."""
        text = "MNI {:.0f}, {:.0f}, {:.0f} mm".format(*(np.rint(view.cursor_mm) + 0.0))
        voxel = map_voxel(view.cursor_mm)
        anatomy = [self.anatomy[visit] for visit in view.visits]
        parts = [text, describe(anatomy or [template_anatomy()], voxel)]
        brains = [self.brains.get(visit) for visit in view.visits]
        heat = [self.result.visits[visit].heatmap for visit in view.visits]
        for name, volumes in (("T1", brains), ("heatmap", heat)):
            if any(volumes):
                values = (f"{v.data[voxel]:.2f}" if v else "none" for v in volumes)
                parts.append(f"{name} {' / '.join(values)}")
        if view.visits == TIMEPOINTS:
            if self.withheld[voxel]:
                parts.append("change withheld")
            elif self.change_map:
                parts.append(f"change {self.change_map.data[voxel]:+.1f}%")
        return "   ·   ".join(parts)

    def why_no_map(self, view: View) -> str:
        """Why little or nothing is drawn over the brain, or the empty string."""
        change, maps = self.result.change, [self.map_for(visit, view) for visit in view.visits]
        withheld = next(iter(change.withheld.values()), "") if change else ""
        if not self.brains or view.layout in ("original", "difference"):
            return ""
        if view.overlay == "heatmap" and not any(maps):
            return "There is no heatmap, since no model scored these visits."
        if view.overlay == "heatmap" and all(is_too_faint(heat) for heat in maps if heat):
            return "The heatmap is too faint to draw: no region did much to raise the score."
        if withheld and self.change_map is None:
            return f"There is no map of change: {withheld}."
        if withheld and view.overlay == "change":
            return f"Some regions are left blank: {withheld}."
        return ""

    def _column(self, visit: str, view: View) -> Column:
        """A visit that failed its checks has only its original."""
        if visit in self.originals and (view.layout == "original" or visit not in self.brains):
            return self.originals[visit]
        title, values = visit_title(self.result, visit), self.map_for(visit, view)
        # Flickering shows small changes, so it needs the visits as they were matched to each other.
        is_small = view.layout == "lightbox" and view.zoom < MIN_ZOOM_FOR_DETAIL
        detail = None if view.layout == "flicker" or is_small else self.details.get(visit)
        return Column(title, self.brains[visit], values, self.anatomy[visit], detail=detail)


def build_scene(result: Result) -> Scene:
    """Prepare a result for drawing, with the visits aligned to each other where it has those."""
    brains = {}
    for visit, part in result.visits.items():
        if brain := part.aligned or part.mni:
            brains[visit] = brain
    anatomy = {visit: anatomy_of(part) for visit, part in result.visits.items()}
    originals = {}
    for visit, part in result.visits.items():
        if part.head and part.to_scan:
            inside = part.mask.data > 127 if part.mask else None
            white = np.percentile(part.head.data[::2, ::2, ::2], 99) or 1
            head = part.head.with_data(part.head.data / np.float32(white))
            title = f"{visit_title(result, visit)}, as scanned"
            regions = anatomy[visit] if part.labels else None
            originals[visit] = Column(
                title, head, None, regions, inside, np.array(part.to_scan), part.fine_head
            )
    change_map, withheld = shown_change(result)
    surfaces = {visit: surfaces_of(brain, anatomy[visit]) for visit, brain in brains.items()}
    details = {
        visit: in_map_space(part.detail, part.to_scan)
        for visit, part in result.visits.items()
        if part.detail and part.to_scan
    }
    # These are loaded here, and not as the slices are first drawn.
    template_anatomy()
    template.brain()
    for visit in details.keys() & TIMEPOINTS:
        prepare_to_cut(details[visit])
        prepare_to_cut(anatomy[visit].labels)
    return Scene(result, brains, surfaces, details, originals, anatomy, change_map, withheld)


def visit_title(result: Result, visit: str) -> str:
    """Among three or more, with its time and whether it was left out."""
    words, part = [VISIT_WORDS[visit]], result.visits[visit]
    if result.is_series and part.months is not None:
        words.append(f"month {part.months:.0f}")
    if part.left_out:
        words.append("left out")
    return ", ".join(words)


def map_voxel(mni_mm: Point) -> tuple[int, ...]:
    return tuple(Column("", template.brain()).index(mni_mm))


@lru_cache(maxsize=1)
def _difference(first: Volume, second: Volume) -> Volume:
    shared = (first.data > 0) & (second.data > 0)
    return first.with_data((0.66 + (second.data - first.data) / DIFFERENCE_RANGE) * shared)
