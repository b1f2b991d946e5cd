"""A voxelwise test that controls the family-wise error, by the largest statistic over voxels.

Permuting people holds if the groups vary alike, whatever the shape of the values. Flipping the
signs of their residuals, the wild bootstrap, holds if those are symmetric, however the groups vary.
The first alone often fails for a small group that varies more, so a voxel must pass both.
"""

from dataclasses import dataclass

import numpy as np

from mcigui.core.progress import Progress, silent
from mcigui.image.volume import Array
from mcigui.stats.design import independent_columns, residuals_after

# nilearn reports no progress and cannot be stopped, so it gets this many at a time.
PERMUTATIONS_AT_ONCE = 200


@dataclass(frozen=True, eq=False)
class VoxelTest:
    estimate: Array
    p: Array
    """Two-sided, and corrected for all the voxels."""


def permutation_test(
    values: Array, tested: Array, nuisance: Array, permutations: int, progress: Progress = silent
) -> VoxelTest:
    """`values` has a row for each person and a column for each voxel. `tested` is one column."""
    from nilearn.mass_univariate import permuted_ols  # it takes seconds to import

    nuisance = np.column_stack([np.ones(len(tested)), nuisance])
    nuisance = nuisance[:, independent_columns(nuisance)][:, 1:]
    alone = residuals_after(nuisance, tested)
    robust = _RobustT(nuisance, alone)
    residuals = residuals_after(nuisance, values).astype(np.float32)
    observed = robust(residuals, np.ones((1, len(tested)), np.float32))[0]
    # They are enlarged by what fitting the nuisance took from each person.
    residuals /= np.sqrt(_unexplained(_basis(nuisance)))[:, None]
    permuted, flipped = [], []
    for done in range(0, permutations, PERMUTATIONS_AT_ONCE):
        progress("Permuting", done / permutations)
        count = min(PERMUTATIONS_AT_ONCE, permutations - done)
        confounds = nuisance if nuisance.size else None
        found = permuted_ols(tested[:, None], values, confounds, n_perm=count, random_state=done)
        permuted.append(found["h0_max_t"][0])
        signs = np.random.default_rng(done).choice([-1, 1], (count, len(tested)))
        flipped.append(np.abs(robust(residuals, signs.astype(np.float32))).max(1))
    p = np.maximum(_corrected_p(found["t"][0], permuted), _corrected_p(observed, flipped))
    return VoxelTest(alone @ values / (alone @ alone), p)


class _RobustT:
    """Each voxel's t with HC2's error, for each line of signs that people's values are given."""

    def __init__(self, nuisance: Array, tested: Array) -> None:
        basis = _basis(np.column_stack([nuisance, tested]))
        weights = tested**2 / _unexplained(basis)
        # In this basis the weighted sum of squared residuals has a term for each column alone.
        self._sizes, turn = np.linalg.eigh(basis.T @ (weights[:, None] * basis))
        self._basis, self._weights, self._tested = (
            part.astype(np.float32) for part in (basis @ turn, weights, tested)
        )

    def __call__(self, values: Array, signs: Array) -> Array:
        total = self._weights @ values**2
        variance = np.tile(total, (len(signs), 1))
        for column, size in zip(self._basis.T, self._sizes.tolist(), strict=True):
            fitted = (signs * column) @ values
            variance += fitted * (size * fitted - 2 * (signs * column * self._weights) @ values)
        floor = 1e-6 * total + np.finfo(np.float32).tiny
        return (signs * self._tested) @ values / np.sqrt(np.maximum(variance, floor))


def _basis(columns: Array) -> Array:
    return np.linalg.qr(np.column_stack([np.ones(len(columns)), columns]))[0]


def _unexplained(basis: Array) -> Array:
    """One less each person's leverage."""
    return np.maximum(1 - np.square(basis).sum(1), 1e-6)


def _corrected_p(statistics: Array, largest: list[Array]) -> Array:
    by_chance = np.sort(np.concatenate(largest))
    # A permutation that only swaps people within groups gives the same value, but for rounding.
    as_large = len(by_chance) - np.searchsorted(by_chance, np.abs(statistics) * (1 - 1e-6))
    return (as_large + 1) / (len(by_chance) + 1)
