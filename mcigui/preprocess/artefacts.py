"""Figures for noise, motion, ghosting and wrap-around in one scan.

They rank scans for Review, and change no status. Their usual size depends on the protocol, so
they are compared within a study. benchmarks/artefact_figures.py says how well each one works.
"""

from typing import Protocol

import numpy as np
from scipy import fft, ndimage

from mcigui.image.volume import Array, Volume, apply

ARTEFACT_WORDS = {
    "noise": "Noise",
    "motion": "Motion",
    "ghosting": "Ghosting",
    "wrap_around": "Wrap-around",
    "mismatch": "Mismatch with other visits",
    "unexplained": "Mismatch beyond noise",
    "distortion_mm": "Distortion (mm)",
    "lesion_ml": "New lesion (ml)",
}
"""The first four are of one scan, and the others of its difference from the other visits."""

# Intensities are shares of the white matter's. The limits are judgements, tried on six IXI people
# with simulated artefacts and on ten real scans of other protocols.

# Voxels are binned up to this size, so that those of 0.8 to 1.3 mm all come to about 2 mm.
BINNED_MM = 2.6
# The brain's brightest third is white matter, also in an atrophied brain.
WHITE_PERCENTILE = 67
# Skin and muscle are brighter than this, and a strong ghost of the scalp's fat is darker.
MIN_TISSUE = 0.3
# With less air round the head, a patch of hair or a headphone would decide its figures.
MIN_AIR_ML = 300
# Some scanners store half of their air as zeros. With more than this, it has been masked.
MAX_BLANK_AIR = 0.9
# Only air above this plane in the template counts. It runs from the brow to the back of the
# head, which leaves out defacing, and the harmless ghosts of the eyes and the throat.
BROW_PLANE = np.array([0, -0.3, 1, 20])
# Motion's ripples lie within this distance of the skin, and a ghost is shifted by more.
RIPPLES_MM = 25
# A ghost is sought at the shifts that put at least this much of the head's outline in the air,
# relative to the best shift. At the others its strength would be mostly noise.
MIN_GHOST_OVERLAP = 0.3
# In a folded scan the first and last planes are neighbours. Where the head was only cut off, they
# differ by more than this many times as much as neighbours do.
MAX_FOLD_STEP = 2
# Fine detail differs even between neighbours, so the planes are first smoothed by this much.
FOLD_SMOOTHING_MM = 6
MAD_TO_SD = 1.4826


class Aligned(Protocol):
    """A `Preprocessed`. Its own module leads to Keras, and the window imports this one."""

    @property
    def mask(self) -> Volume | None: ...
    @property
    def transform(self) -> Array: ...
    @property
    def stripped(self) -> bool: ...
    def corrected(self, scan: Volume) -> Volume: ...


def measure_artefacts(scan: Volume, aligned: Aligned) -> dict[str, float]:
    """Larger is worse. A figure that this scan cannot show is absent.

    - `noise` is the SD of a voxel of white matter, as a share of its intensity.
    - `motion` is the size of the ripples in the air, as a share of the white matter's intensity.
    - `ghosting` is the strength of the head's clearest copy in the air, as a share of the head's.
    - `wrap_around` is the area in cm² over which tissue leaves the field of view in line with the
      brain, and comes in again at the other side.
    """
    if aligned.mask is None:
        return {}
    scan = scan.canonical()
    floor = np.float32(np.percentile(scan.data[::5, ::5, ::5], 1))
    binned = scan.binned(BINNED_MM)
    binned = binned.with_data(binned.data - floor)
    head = aligned.corrected(binned)
    brain = aligned.mask.resampled(head.grid).data > 127
    if not (inside := head.data[brain & (head.data > 0)]).size:
        return {}
    white = brain & (head.data >= np.percentile(inside, WHITE_PERCENTILE))
    head = head.with_data(head.data / np.median(head.data[white]))

    figures = {"noise": _noise(scan, floor, head.with_data(white))}
    air = _air(head, aligned.transform)
    # The air of an MP2RAGE is as bright as tissue, so it has none.
    has_air = np.count_nonzero(air) * head.grid.voxel_ml > MIN_AIR_ML
    if has_air and not aligned.stripped:
        if np.mean(binned.data[air] == binned.data[air].min()) < MAX_BLANK_AIR:
            figures["motion"] = max(_ripples(head, air, axis) for axis in range(3))
            figures["ghosting"] = max(_ghost(head, air, axis) for axis in range(3))
        # Not the corrected head, whose bias field has a step where the two edges meet.
        as_scanned = binned.with_data(binned.data / np.median(binned.data[white]))
        if not any(_cuts_both_ends(brain, axis) for axis in range(3)):
            figures["wrap_around"] = sum(_folded_cm2(as_scanned, brain, axis) for axis in range(3))
    return {name: round(value, 5) for name, value in figures.items() if value is not None}


def _noise(scan: Volume, floor: np.float32, white: Volume) -> float | None:
    """From second differences inside the white matter, at the scan's own resolution.

    The middle one of the three axes counts: thick slices add anatomy to one, and interpolation
    takes noise from one.
    """
    to_scan = np.linalg.inv(scan.affine) @ white.affine
    # The margin stops a rounding error in the header from choosing between two voxels.
    voxels = np.floor(apply(to_scan, np.argwhere(_eroded(white.data))) + 0.51).astype(int)
    if not len(voxels):
        return None
    centre = scan.data[*voxels.T].astype(np.float32)
    level = np.maximum(centre - floor, np.finfo(np.float32).tiny)
    sds = []
    for step in np.eye(3, dtype=int):
        bend = 2 * centre - scan.data[*(voxels - step).T] - scan.data[*(voxels + step).T]
        sds.append(MAD_TO_SD * np.median(np.abs(bend) / level) / np.sqrt(6))
    return float(np.median(sds))


def _eroded(mask: Array) -> Array:
    """The voxels whose six neighbours are all in the mask. SciPy's erosion is too slow."""
    inner = np.zeros_like(mask)
    core = inner[1:-1, 1:-1, 1:-1]
    core[:] = mask[1:-1, 1:-1, 1:-1]
    core &= mask[2:, 1:-1, 1:-1] & mask[:-2, 1:-1, 1:-1]
    core &= mask[1:-1, 2:, 1:-1] & mask[1:-1, :-2, 1:-1]
    core &= mask[1:-1, 1:-1, 2:] & mask[1:-1, 1:-1, :-2]
    return inner


def _air(head: Volume, transform: Array) -> Array:
    """What is above the brow, clear of the skin, and has tissue round it along at most one axis."""
    tissue = head.data > MIN_TISSUE
    enclosed = np.zeros(tissue.shape, np.uint8)
    places = np.ix_(*(np.arange(size, dtype=np.int16) for size in tissue.shape))
    for axis, place in enumerate(places):
        first = tissue.argmax(axis, keepdims=True)
        last = place.size - np.flip(tissue, axis).argmax(axis, keepdims=True)
        enclosed += (place >= first) & (place < last * tissue.any(axis, keepdims=True))
    *slopes, offset = (BROW_PLANE @ np.linalg.inv(transform) @ head.affine).astype(np.float32)
    x, y, z = places
    above = slopes[0] * x + slopes[1] * y + offset > -slopes[2] * z
    return _eroded(_eroded(enclosed < 2)) & above


def _ripples(head: Volume, air: Array, axis: int) -> float:
    """The slopes that two neighbouring lines share in the air near the skin. Noise shares none."""
    lines, beside = _lines(head.data, axis), _lines(head.data, axis, 1)
    reach = round(RIPPLES_MM / head.grid.spacing_mm[axis])
    near = ndimage.maximum_filter1d(lines > MIN_TISSUE, 2 * reach + 1)
    used = near & _lines(air, axis) & _lines(air, axis, 1)
    shared = (_slopes(lines) * _slopes(beside))[used]
    return float(np.sqrt(max(shared.mean(), 0))) if shared.size else 0.0


def _ghost(head: Volume, air: Array, axis: int) -> float:
    """Regress the slopes in the air on the head's own, at every shift along the axis at once."""
    slopes, air = _slopes(_lines(head.data, axis)), _lines(air, axis)
    tissue, size = slopes * ~air, slopes.shape[-1]

    def summed_at_each_shift(fixed: Array, shifted: Array) -> Array:
        spectrum = fft.rfft(fixed) * fft.rfft(shifted).conj()
        return fft.irfft(spectrum.sum(axis=(0, 1)), size)

    shared = summed_at_each_shift(slopes * air, tissue)
    overlap = summed_at_each_shift(air.astype(np.float32), np.square(tissue))
    shifts_mm = np.abs(fft.fftfreq(size)) * head.grid.extent_mm[axis]
    usable = (overlap > MIN_GHOST_OVERLAP * overlap.max()) & (shifts_mm > RIPPLES_MM)
    return float(np.max(shared[usable] / overlap[usable], initial=0))


def _lines(data: Array, axis: int, start: int = 0) -> Array:
    """One in nine of the lines along an axis, which is plenty. They run along the last axis."""
    lines = np.moveaxis(data, axis, -1)
    rows, columns = (size - size % 3 for size in lines.shape[:2])
    return np.ascontiguousarray(lines[start:rows:3, start:columns:3])


def _slopes(lines: Array) -> Array:
    return np.roll(lines, 1, -1) - np.roll(lines, -1, -1)


def _cuts_both_ends(brain: Array, axis: int) -> bool:
    """The two ends of a slab through the brain are too alike to tell it from a fold."""
    return all(np.take(brain, end, axis).any() for end in (0, -1))


def _folded_cm2(head: Volume, brain: Array, axis: int) -> float:
    planes, spacing_mm = np.moveaxis(head.data, axis, 0), np.delete(head.grid.spacing_mm, axis)
    # Slices this thick are acquired one by one, and cannot fold onto each other.
    if head.grid.nominal_spacing_mm[axis] > BINNED_MM:
        return 0.0
    # Padding would hide the edge.
    shown = np.flatnonzero(np.count_nonzero(planes[:, ::3, ::3] > 0, axis=(1, 2)))
    if len(shown) < 2:
        return 0.0
    across_edge = planes[[shown[-2], shown[-1], shown[0], shown[1]]]
    coarse = ndimage.gaussian_filter(across_edge, (0, *(FOLD_SMOOTHING_MM / spacing_mm)))
    before, step, after = np.abs(np.diff(coarse, axis=0)).sum(axis=(1, 2))
    crossing = (across_edge[1:3] > MIN_TISSUE).all(axis=0) & brain.any(axis)
    if step > MAX_FOLD_STEP * (before + after) / 2:
        return 0.0
    return float(crossing.sum() * spacing_mm.prod() / 100)
