"""A person's visits, aligned and ready to be compared at any displacement."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import ndimage

from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume, apply
from mcigui.morphometry import poses as posing
from mcigui.morphometry.alike import with_the_rest
from mcigui.morphometry.distortion import fit_to_brain, fit_to_skull, straightened
from mcigui.morphometry.harmonics import harmonics
from mcigui.morphometry.lattice import BOX, GRID, Spline, on_template, subdivided
from mcigui.morphometry.matching import Compared, compare, smooth_ratio
from mcigui.morphometry.measured import MIN_MONTHS
from mcigui.morphometry.resolution import at_working_size, blurred, blurs_to_match
from mcigui.morphometry.skull import scalp_moves, skull_zone
from mcigui.preprocess.coverage import find_coverage
from mcigui.preprocess.mp2rage import without_background_noise
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.runtime.parallel import each

FINEST_MM = 1.25  # finer voxels are averaged up to this size
FINE_BELOW_MM = 1.6
MARGIN_MM = 10  # includes the skull, whose change between visits is due to the scanner alone
MIN_SKULL = 0.3  # the share of the skull zone that must be in view in every visit


class AlignedVisits:
    """The visits on the template's grid, registered to each other in a space at their mean.

    A field of displacements has one row for each visit, in the template's millimetres.
    """

    def __init__(self, scans: Sequence[Volume], aligned: Sequence[Preprocessed]) -> None:
        def tidied(n: int) -> Volume:
            scan = without_background_noise(scans[n].canonical())
            box = scan.box_around(template.GRID.moved(aligned[n].transform))
            return scan.cropped(box).binned(FINEST_MM)

        self._scans, self._aligned = list(each(tidied, range(len(scans)))), aligned
        self.stripped = any(visit.stripped for visit in aligned)
        heads = at_working_size(self._scans)
        poses, self.to_person = posing.equally_scaled([visit.transform for visit in aligned])
        self.voxel_ml = GRID.moved(self.to_person).voxel_ml

        def mask_and_view(n: int) -> tuple[Array, Array]:
            return _mask_and_view(heads[n], aligned[n], poses[n].matrix @ self.to_person)

        masks, views = zip(*each(mask_and_view, range(len(scans))), strict=True)
        brain, seen = np.mean(masks, axis=0) > 127.5, np.logical_and.reduce(views)  # in 255ths
        depth = template.depth_in(brain)
        self.has_skull = not self.stripped and seen[skull_zone(depth)].mean() > MIN_SKULL
        """Without it the brain itself sets the scale, so that its own change is lost."""
        self.poses = self._registered(heads, poses, depth, seen)
        self.transforms = [pose.matrix @ self.to_person for pose in self.poses]
        """From the template's millimetres to each scan's, less the bend."""
        self.brain = brain[BOX]
        self.in_view = ndimage.minimum_filter(seen, 3)[BOX] & (depth[BOX] > -MARGIN_MM)
        self.usable = self.in_view
        """What is in view in every visit, less any lesions."""
        in_any_mask = np.max(masks, axis=0) > 127
        self.shared = float(self.usable[in_any_mask[BOX]].mean())
        """The share of the brain (the union of the masks) that is in view in every visit."""
        self._splines = list(
            each(lambda n: Spline(heads[n], self.transforms[n]), range(len(heads)))
        )

    def _registered(
        self, heads: Sequence[Volume], poses: Sequence[posing.Pose], depth: Array, seen: Array
    ) -> list[posing.Pose]:
        smooth = list(each(lambda head: head.smoothed(posing.SMOOTHING_MM), heads))
        to_mm = self.to_person @ template.GRID.affine
        inner = np.argwhere(((depth > 4) & seen)[::3, ::3, ::3]) * 3
        brain = posing.Sample(apply(to_mm, inner))
        poses = fit_to_brain(smooth, posing.rigidly_aligned(smooth, poses, brain), brain)
        if not self.has_skull:
            return list(map(straightened, poses))
        shell = np.argwhere(skull_zone(depth) & seen)[::2]
        points = apply(to_mm, shell)
        poses = fit_to_skull(
            smooth, poses, posing.Sample(points), scalp_moves(depth, shell, points)
        )
        # The brain can shift within the skull, so it is aligned once more.
        return posing.rigidly_aligned(smooth, list(map(straightened, poses)), brain)

    def __len__(self) -> int:
        return len(self.poses)

    @property
    def has_fine_detail(self) -> bool:
        sizes = [np.cbrt(scan.grid.nominal_spacing_mm.prod()).round(3) for scan in self._scans]
        return bool(max(sizes) < FINE_BELOW_MM)

    @cached_property
    def points_mm(self) -> Array:
        """The lattice's voxels in the person's space, in columns."""
        matrix = (self.to_person @ GRID.affine).astype(np.float32)
        return matrix[:3, :3] @ np.indices(GRID.shape, np.float32).reshape(3, -1) + matrix[:3, 3:]

    @cached_property
    def bends(self) -> Array:
        """The displacements that are the scanner's distortion."""
        amounts = [np.linalg.solve(self.to_person[:3, :3], pose.bend_mm) for pose in self.poses]
        bends = np.array(amounts, np.float32) @ harmonics(self.points_mm)
        return bends.reshape(len(self), 3, *GRID.shape)

    @cached_property
    def as_scanned(self) -> list[Compared]:
        return list(self.compared(np.zeros_like(self.bends)))

    def leave_out(self, lesions: Array) -> None:
        self.usable = self.usable & ~lesions
        vars(self).pop("as_scanned", None)

    def volumes(self, first: int = 0, second: int = 1) -> list[Volume]:
        """Two of the brains with scanner effects removed: they differ by real change and noise."""
        if len(self) == 2 and self.usable is self.in_view:
            (pair,) = self.as_scanned
        else:
            images = [self._image(n, self.bends[n]) for n in (first, second)]
            pair = compare(images[0], images[1], self.in_view, self.brain, GRID)
        # The gain takes the visits' mean to bias-corrected, normalised intensities.
        corrected = sum(self._aligned[n].volume().data[BOX] for n in (first, second)) / np.float32(
            2
        )
        inside = self.in_view & ndimage.minimum_filter(corrected > 0, 3) & self.brain
        gain = smooth_ratio(corrected * inside, pair.mean * inside, GRID)
        gain *= self.in_view & _grown(self.brain)
        return [on_template((pair.mean + half * pair.difference) * gain) for half in (-0.5, 0.5)]

    def compared(self, fields_mm: Array) -> Iterator[Compared]:
        """Each visit against the rest at 2 mm, as from `with_the_rest`."""
        images = list(
            each(lambda n: self._image(n, self.bends[n] + fields_mm[n]), range(len(self)))
        )
        return _compared(images, self.usable, self.brain, GRID)

    def compared_finely(self, fields_mm: Array) -> Iterator[Compared]:
        """Like `compared`, but at 1 mm."""

        def upsampled(mask: Array) -> Array:
            return mask.repeat(2, 0).repeat(2, 1).repeat(2, 2)

        grid = subdivided(2)
        usable, brain = upsampled(self.usable & _grown(self.brain, 7)), upsampled(self.brain)
        wider = _grown(usable)
        blurs = blurs_to_match([scan.grid for scan in self._scans])

        def image(n: int) -> Array:
            parts = (Volume(part, GRID.affine) for part in self.bends[n] + fields_mm[n])
            field = np.array([part.resampled(grid, extend=True).data for part in parts])
            scan = self._scans[n]
            scan = scan.cropped(scan.box_around(GRID.moved(self.transforms[n])))
            return Spline(blurred(scan, blurs[n]), self.transforms[n]).read(grid, wider, field)

        return _compared(list(each(image, range(len(self)))), usable, brain, grid)

    def _image(self, visit: int, field_mm: Array) -> Array:
        return self._splines[visit].read(GRID, _grown(self.in_view), field_mm)


def _compared(
    images: Sequence[Array], usable: Array, brain: Array, grid: Grid
) -> Iterator[Compared]:
    return each(lambda pair: compare(*pair, usable, brain, grid), with_the_rest(images))


def _mask_and_view(head: Volume, aligned: Preprocessed, to_scan: Array) -> tuple[Array, Array]:
    assert aligned.mask is not None
    mask = aligned.mask.resampled(template.GRID.moved(to_scan)).data
    seen = find_coverage(head, to_scan, aligned.stripped).in_view
    if aligned.stripped:
        # The edge of a stripped scan was drawn by the skull-stripping tool, so it is not anatomy.
        seen = seen & (mask > 127)
    return mask, seen


def _grown(mask: Array, size: int = 3) -> Array:
    return ndimage.maximum_filter(mask, size)


def as_one_year(visits: Sequence[Volume], months: float) -> list[Volume]:
    """Scale the aligned visits' difference to one year, so that it shows a rate of change.

    An interval under 6 months counts as 6, to avoid amplifying noise.
    """
    first, second = (visit.data for visit in visits)
    excess = (second - first) * np.float32((12 / max(months, MIN_MONTHS) - 1) / 2)
    return [visits[0].with_data(first - excess), visits[1].with_data(second + excess)]
