"""A 3D array with its place in space, and the geometry that every other part builds on."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import SimpleITK as sitk
from nibabel import orientations
from numpy.typing import NDArray
from scipy import ndimage

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Grid:
    """A lattice of voxels. `affine` takes a voxel's indices to millimetres, RAS+."""

    shape: tuple[int, ...]
    affine: Array

    @property
    def spacing_mm(self) -> Array:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def nominal_spacing_mm(self) -> Array:
        """The spacing rounded to 0.01 mm, for limits: a header's 2.5 may be 2.5000002."""
        return self.spacing_mm.astype(float).round(2)

    @property
    def extent_mm(self) -> Array:
        return self.spacing_mm * self.shape

    @property
    def voxel_ml(self) -> float:
        return float(abs(np.linalg.det(self.affine))) / 1000

    @property
    def centre_mm(self) -> Array:
        return apply(self.affine, (np.array(self.shape) - 1) / 2)

    def moved(self, transform: Array) -> Grid:
        """The same lattice, carried into another space."""
        return Grid(self.shape, transform @ self.affine)

    def covers(self, other: Grid) -> Array:
        """Which voxels of `other` lie in this grid's field of view."""
        box = np.diag([*self.shape, 1.0])  # one voxel as large as the whole grid
        box[:3, 3] = (np.array(self.shape) - 1) / 2
        return Volume(np.ones((1, 1, 1)), self.affine @ box).resampled(other, nearest=True).data > 0

    @staticmethod
    def around(centre_mm: Array, shape: tuple[int, ...], spacing_mm: float) -> Grid:
        """An axis-aligned grid of isotropic voxels with this centre."""
        affine = np.diag([spacing_mm, spacing_mm, spacing_mm, 1.0])
        affine[:3, 3] = centre_mm - spacing_mm * (np.array(shape) - 1) / 2
        return Grid(shape, affine)


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels, and the affine that takes their indices to millimetres, RAS+."""

    data: Array
    affine: Array

    @property
    def grid(self) -> Grid:
        return Grid(self.data.shape, self.affine)

    def with_data(self, data: Array) -> Volume:
        return Volume(data, self.affine)

    def canonical(self) -> Volume:
        """A view whose axes run as nearly as they can to the right, the front and the top."""
        order = orientations.io_orientation(self.affine)
        return Volume(
            orientations.apply_orientation(self.data, order),
            self.affine @ orientations.inv_ornt_aff(order, self.data.shape),
        )

    def cropped(self, box: tuple[slice, ...]) -> Volume:
        corner = np.eye(4)
        corner[:3, 3] = [span.start or 0 for span in box]
        return Volume(self.data[box], self.affine @ corner)

    def box_around(self, other: Grid) -> tuple[slice, ...]:
        """The index ranges of this volume that contain `other`, padded by one of its voxels."""
        corners = np.array(list(product(*((-1, n) for n in other.shape))))
        indices = apply(np.linalg.inv(self.affine) @ other.affine, corners)
        limits = zip(indices.min(axis=0), indices.max(axis=0), strict=True)
        return tuple(slice(max(int(low), 0), int(high) + 2) for low, high in limits)

    def smoothed(self, sigma_mm: float) -> Volume:
        sigma = sigma_mm / self.grid.spacing_mm
        data = self.data.astype(np.float32, copy=False)
        return self.with_data(ndimage.gaussian_filter(data, sigma, mode="nearest", truncate=2.5))

    def binned(self, at_most_mm: float) -> Volume:
        """Downsample by averaging blocks no larger than `at_most_mm`. Partial blocks are dropped.

        An axis whose voxels are already over half of that size is left as it is.
        """
        data, affine = self.data, self.affine.copy()
        # The margin stops a rounding error in the header from changing a factor.
        factors = np.maximum(at_most_mm / self.grid.spacing_mm + 1e-3, 1).astype(int)
        # The axis with the longest stride goes first, since its sums run over whole planes.
        for axis in np.argsort(np.abs(data.strides))[::-1]:
            factor = min(factors[axis], data.shape[axis])
            if factor > 1:
                planes = np.moveaxis(data, axis, 0)[: data.shape[axis] // factor * factor]
                total = np.add(planes[::factor], planes[1::factor], dtype=np.float32)
                for offset in range(2, factor):
                    total += planes[offset::factor]
                total /= factor
                data = np.moveaxis(total, 0, axis)
                affine[:3, 3] += affine[:3, axis] * (factor - 1) / 2
                affine[:3, axis] *= factor
        return Volume(np.ascontiguousarray(data, np.float32), affine)

    def resampled(self, grid: Grid, *, nearest: bool = False, extend: bool = False) -> Volume:
        """Interpolate onto `grid`. Beyond the edge is zero or, with `extend`, the edge's value."""
        if (
            not nearest
            and (places := _finer_places(self.grid, grid))
            and np.isfinite(self.data).all()
        ):
            return Volume(_interpolated_by_axis(self.data, places), grid.affine)
        resampler = resampler_between(self.affine, grid, nearest=nearest)
        resampler.SetUseNearestNeighborExtrapolator(extend)
        image = sitk.GetImageFromArray(self.data.astype(np.float32, copy=False))
        return Volume(sitk.GetArrayFromImage(resampler.Execute(image)), grid.affine)


def _finer_places(coarse: Grid, fine: Grid) -> list[Array] | None:
    """If `fine` lies within `coarse` and along its axes: its places on each of them, in voxels."""
    to_coarse = np.linalg.inv(coarse.affine) @ fine.affine
    steps, starts = np.diag(to_coarse)[:3], to_coarse[:3, 3]
    if np.abs(to_coarse[:3, :3] - np.diag(steps)).max() > 1e-9 or np.abs(steps).max() > 0.75:
        return None
    places = [starts[axis] + steps[axis] * np.arange(fine.shape[axis]) for axis in range(3)]
    ends = zip(places, coarse.shape, strict=True)
    return (
        places if all((np.abs(at - (n - 1) / 2) < n / 2 - 1e-6).all() for at, n in ends) else None
    )


def _interpolated_by_axis(data: Array, places: list[Array]) -> Array:
    """As three matrix products, which is ten times as quick as voxel by voxel."""
    data = data.astype(np.float32, copy=False)
    for at in places:  # each product takes the first axis, and makes the last
        distances = np.clip(at, 0, len(data) - 1) - np.arange(len(data))[:, None]
        data = np.tensordot(data, np.maximum(1 - np.abs(distances), 0).astype(np.float32), (0, 0))
    return data


def resampler_between(affine: Array, grid: Grid, *, nearest: bool) -> sitk.ResampleImageFilter:
    """ITK works here in array indices, last axis first.

    Its own geometry is never used, so that sheared or mirrored axes need no special case.
    """
    to_source = np.linalg.inv(affine) @ grid.affine
    resampler = sitk.ResampleImageFilter()
    resampler.SetSize([int(n) for n in grid.shape[::-1]])
    resampler.SetTransform(
        sitk.AffineTransform(to_source[2::-1, 2::-1].ravel(), to_source[2::-1, 3].tolist())
    )
    resampler.SetInterpolator(sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear)
    return resampler


def apply(affine: Array, points: Array) -> Array:
    """Transform a point, or points in rows."""
    return points @ affine[:3, :3].T + affine[:3, 3]


def correlation(first: Array, second: Array) -> float:
    """Pearson's correlation over all elements; zero where either is constant or empty."""
    if not first.size:
        return 0.0
    first, second = first - first.mean(), second - second.mean()
    norm = np.sqrt(np.square(first).sum(dtype=float) * np.square(second).sum(dtype=float))
    return float((first * second).sum(dtype=float) / norm) if norm > 0 else 0.0


def dice(first: Array, second: Array) -> float:
    """The overlap of two masks, from 0 to 1."""
    total = int(np.count_nonzero(first) + np.count_nonzero(second))
    return float(2 * np.count_nonzero(np.logical_and(first, second)) / max(total, 1))
