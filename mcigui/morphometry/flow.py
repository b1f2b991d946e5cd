"""The smooth displacement that explains a difference between two images."""

import numpy as np
from scipy import fft

from mcigui.image.volume import Array
from mcigui.runtime.cores import core_share

# The six distinct entries of a symmetric 3 x 3 tensor, and which of them make up each row.
ENTRIES = ((0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2))
ROWS = ((0, 1, 2), (1, 3, 4), (2, 4, 5))


def evidence(slope: Array, difference: Array, weights: Array) -> tuple[list[Array], Array]:
    """The normal equations of `weights * (difference + slope . u)^2` at each voxel."""
    weighted = slope * weights
    return [weighted[a] * slope[b] for a, b in ENTRIES], -weighted * difference


def product(tensor: list[Array], field: Array) -> Array:
    """The force that the data term would give if this field were the truth."""
    return np.array(
        [sum(tensor[e] * part for e, part in zip(row, field, strict=True)) for row in ROWS]
    )


def solve(
    tensor: list[Array], force: Array, stiffness: float, bending: float, iterations: int
) -> Array:
    """Minimise the data term from `evidence` plus a smoothness penalty, by conjugate gradients.

    The penalty treats every kind of motion alike: it favours neither a curl-free field, such as
    our simulator makes, nor a volume-preserving one.
    """
    shape = force.shape[1:]
    frequencies = (fft.fftfreq(shape[0]), fft.fftfreq(shape[1]), fft.rfftfreq(shape[2]))
    waves = sum(np.square(2 * np.pi * f) for f in np.ix_(*frequencies))
    typical = np.float32(np.mean(tensor[0] + tensor[3] + tensor[5]) / 3)
    inverse = (1 / (stiffness * waves + bending * waves**2 + typical)).astype(np.float32)

    field, residual = np.zeros_like(force), force.copy()
    direction, penalty = np.zeros_like(force), np.zeros_like(force)
    previous_norm = np.inf
    for _ in range(iterations):
        spectrum = fft.rfftn(residual, axes=(1, 2, 3), workers=core_share())
        spectrum *= inverse
        step = fft.irfftn(spectrum, shape, axes=(1, 2, 3), workers=core_share(), overwrite_x=True)
        norm = _dot(residual, step)  # the residual's squared norm under the preconditioner
        if not norm > 0:
            break
        direction *= norm / previous_norm
        direction += step
        # The preconditioner is the penalty plus a constant, so the penalty needs no FFT of its own.
        penalty *= norm / previous_norm
        penalty += residual
        step *= typical
        penalty -= step
        for axis, row in enumerate(ROWS):
            step[axis] = penalty[axis]
            for entry, part in zip(row, direction, strict=True):
                step[axis] += tensor[entry] * part
        length = norm / _dot(direction, step)
        step *= length
        residual -= step
        field += length * direction
        previous_norm = norm
    return field


def volume_ratios(field_mm: Array, spacing_mm: float) -> Array:
    """The Jacobian determinant of the map that adds this displacement to each point."""
    (a, b, c), (d, e, f), (g, h, i) = (np.gradient(part, spacing_mm) for part in field_mm)
    a, e, i = a + 1, e + 1, i + 1
    return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)


def _dot(first: Array, second: Array) -> float:
    return float(np.einsum("ijkl,ijkl->ij", first, second).sum(dtype=float))
