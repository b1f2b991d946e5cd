"""A voxelwise test that controls the family-wise error, by the largest t over permutations."""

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
    largest = []
    for done in range(0, permutations, PERMUTATIONS_AT_ONCE):
        progress("Permuting", done / permutations)
        found = permuted_ols(
            tested[:, None],
            values,
            nuisance if nuisance.size else None,
            n_perm=min(PERMUTATIONS_AT_ONCE, permutations - done),
            random_state=done,
        )
        largest.append(found["h0_max_t"][0])
    by_chance = np.sort(np.concatenate(largest))
    # A permutation that only swaps people within groups gives the same t, but for rounding.
    as_large = len(by_chance) - np.searchsorted(by_chance, np.abs(found["t"][0]) * (1 - 1e-6))
    alone = residuals_after(nuisance, tested)
    return VoxelTest(alone @ values / (alone @ alone), (as_large + 1) / (len(by_chance) + 1))
