"""What real scanners and restless people add to a scan. None of it changes the brain.

Each function takes a head whose axes run to the right, the front and the top.
"""

import numpy as np
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from mcigui.image.volume import Array, Grid, Volume, apply


def in_bore(head: Volume, isocentre_mm: Array, error_mm: float = 3) -> Volume:
    """As if scanned with uncorrected gradients, which err by `error_mm` at 100 mm along the bore.

    Each axis's displacement is its gradient coil's third-order solid harmonic.
    """
    x, y, z = positions_mm(head) - np.reshape(isocentre_mm, (3, 1, 1, 1)).astype(np.float32)
    radial = x * x + y * y
    across = 0.375 * (4 * z * z - radial)
    shift_mm = error_mm / 100**3 * np.array([x * across, y * across, z**3 - 1.5 * z * radial])
    return distorted(head, shift_mm)


def distorted(head: Volume, shift_mm: Array) -> Volume:
    """Each point shows what lies `shift_mm` from it, and is brighter where space is squeezed."""
    shift = np.tensordot(np.linalg.inv(head.affine[:3, :3]).astype(np.float32), shift_mm, 1)
    density = 1 + sum(np.gradient(shift[axis], axis=axis) for axis in range(3))
    return head.with_data(np.maximum(_moved(head, shift) * density, 0))


def with_thicker_scalp(head: Volume, brain: Array, mm: float, from_mm: float = 8) -> Volume:
    """The scalp, which begins `from_mm` outside the brain, swells by `mm`, or thins if negative."""
    spacing = head.grid.spacing_mm
    outside_mm = head.with_data(ndimage.distance_transform_edt(~brain, spacing))
    outwards = np.array(np.gradient(outside_mm.smoothed(4).data, *np.square(spacing)))
    share = np.clip((outside_mm.data - from_mm) / 6, 0, 1)
    return head.with_data(_moved(head, -mm * share * outwards))


def nodded(
    head: Volume, turn_degrees: Array, shift_mm: Array, when: float, axis: int = 1
) -> Volume:
    """The head moves once, when this share of the phase-encoding lines along `axis` is done."""
    spectra = [
        np.moveaxis(fft.fftshift(fft.fft(data, axis=axis), axis), axis, 0)
        for data in (head.data, turned(head, turn_degrees, shift_mm))
    ]
    line = int(when * head.data.shape[axis])
    lines = np.moveaxis(np.concatenate([spectra[0][:line], spectra[1][line:]]), 0, axis)
    return head.with_data(np.abs(fft.ifft(fft.ifftshift(lines, axis), axis=axis)))


def ghosted(head: Volume, strength: float, copies: int = 2, axis: int = 1) -> Volume:
    """Faint copies of the head, evenly spaced along `axis`, as from a periodic movement."""
    size = head.data.shape[axis]
    ghosts = sum(np.roll(head.data, n * size // copies, axis) for n in range(1, copies))
    return head.with_data(head.data + np.float32(strength) * ghosts)


def wrapped(head: Volume, brain: Array, margin_mm: float, axis: int = 1) -> Volume:
    """The field of view ends `margin_mm` past the brain, and what lies beyond it folds over."""
    span = ndimage.find_objects(brain.astype(np.uint8))[0][axis]
    margin, size = round(margin_mm / head.grid.spacing_mm[axis]), head.data.shape[axis]
    start, stop = max(span.start - margin, 0), min(span.stop + margin, size)
    view = head.cropped((*[slice(None)] * axis, slice(start, stop), *[slice(None)] * (2 - axis)))
    folded = np.zeros_like(view.data)
    for row, plane in enumerate(np.moveaxis(head.data, axis, 0)):
        np.moveaxis(folded, axis, 0)[(row - start) % (stop - start)] += plane
    return view.with_data(folded)


def with_contrast(head: Volume, brain: Array, grey_gain: float, fluid_gain: float = 1) -> Volume:
    """Another sequence, in which grey matter and fluid are brighter by these factors."""
    fluid, grey, white = np.percentile(head.data[brain], (3, 40, 85))
    brightest = 10 * head.data.max()
    old = 0, fluid, grey, white, brightest
    new = 0, fluid * fluid_gain, grey * grey_gain, white, brightest
    return head.with_data(np.interp(head.data, old, new).astype(np.float32))


def with_lesion(head: Volume, centre_mm: Array, radius_mm: float, gain: float = 0.3) -> Volume:
    """A round patch that is darker, as after an infarct, or brighter. No tissue moves."""
    distance = np.linalg.norm(positions_mm(head) - np.reshape(centre_mm, (3, 1, 1, 1)), axis=0)
    inside = np.clip((radius_mm - distance) / 2 + 0.5, 0, 1)
    return head.with_data((head.data * (1 + (gain - 1) * inside)).astype(np.float32))


def with_voxels(head: Volume, spacing_mm: Array) -> Volume:
    """As if scanned with larger voxels: less of k-space is acquired, so edges ring a little."""
    shape = np.rint(head.grid.extent_mm / spacing_mm).astype(int)
    data = head.data
    for axis, size in enumerate(shape):
        spectrum = fft.rfft(data, axis=axis)
        data = fft.irfft(spectrum, size, axis) * np.float32(size / data.shape[axis])
    grid = Grid(tuple(shape), head.affine @ np.diag([*(head.data.shape / shape), 1]))
    return Volume(np.abs(data), grid.affine)


def positions_mm(head: Volume) -> Array:
    indices = np.moveaxis(np.indices(head.data.shape, np.float32), 0, -1)
    return np.moveaxis(apply(head.affine.astype(np.float32), indices), -1, 0)


def turned(head: Volume, turn_degrees: Array, shift_mm: Array) -> Array:
    motion, centre = np.eye(4), head.grid.centre_mm
    motion[:3, :3] = Rotation.from_rotvec(turn_degrees, degrees=True).as_matrix()
    motion[:3, 3] = centre + shift_mm - motion[:3, :3] @ centre
    return ndimage.affine_transform(head.data, np.linalg.inv(head.affine) @ motion @ head.affine)


def _moved(head: Volume, shift_voxels: Array) -> Array:
    return ndimage.map_coordinates(
        head.data, np.indices(head.data.shape, np.float32) + shift_voxels
    )
