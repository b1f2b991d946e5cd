"""The regions whose change is measured, from all the visits' labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from mcigui.image.volume import Array, Volume
from mcigui.morphometry.labels.labelled import Labelled
from mcigui.morphometry.labels.table import LABELS, REGION_LABELS
from mcigui.morphometry.lattice import GRID
from mcigui.morphometry.visits import AlignedVisits
from mcigui.runtime.parallel import each

NAMES = tuple(REGION_LABELS)
# A voxel's labels are read at these eight points in it.
CORNERS = np.array(list(product((-0.25, 0.25), repeat=3)), np.float32)
_MEMBERS = sparse.csr_array(
    [np.isin(range(max(LABELS) + 1), numbers) for numbers in REGION_LABELS.values()], dtype="f"
)


@dataclass(frozen=True, eq=False)
class Regions:
    """Matrices with a row for each of `NAMES`, and a column for each voxel of the lattice."""

    shares: sparse.csr_array
    borders: sparse.csr_array
    """1 where a voxel is half in the region, and 0 where it is wholly in or out."""

    def share(self, *names: str) -> Array:
        rows = self.shares[[NAMES.index(name) for name in names]]
        return rows.sum(axis=0).reshape(GRID.shape)


def find_regions(labelled: Sequence[Labelled], visits: AlignedVisits) -> Regions:
    """The mean of the visits. If a user has corrected some visits' labels, those alone count."""
    everyone = range(len(labelled))
    chosen = [n for n in everyone if labelled[n].volumes.source == "corrected"] or everyone

    def counts(n: int) -> sparse.csr_array:
        return _label_counts(labelled[n].labels, visits.transforms[n], visits.bends[n])

    shares = _MEMBERS @ sum(each(counts, chosen)) / np.float32(len(CORNERS) * len(chosen))
    borders = shares.copy()
    borders.data *= 4 * (1 - borders.data)
    # Interpolating spreads an edge over two voxels, which mixes in the opposite change beyond it.
    shares.data = np.clip(2 * shares.data - 0.5, 0, 1)
    return Regions(shares, borders)


def _label_counts(labels: Volume, to_scan: Array, shift_mm: Array) -> sparse.csr_array:
    """For each label and voxel, how many of the voxel's corners have that label."""
    to_index = (np.linalg.inv(labels.affine) @ to_scan @ GRID.affine).astype(np.float32)
    voxels = np.indices(GRID.shape, np.float32) + shift_mm / np.float32(GRID.spacing_mm[0])
    centres = to_index[:3, :3] @ voxels.reshape(3, -1) + to_index[:3, 3:]
    numbers = np.pad(labels.data, 1).ravel()  # beyond the scan lies no label
    padded_shape = np.add(labels.data.shape, 2)
    found = []
    for corner in CORNERS:
        nearest = (centres + (to_index[:3, :3] @ corner)[:, None] + 1.5).astype(np.int32)
        found.append(numbers[np.ravel_multi_index(tuple(nearest), padded_shape, mode="clip")])
    rows = np.stack(found, axis=1).ravel().astype(np.int32)
    starts = np.arange(0, rows.size + 1, len(CORNERS), dtype=np.int32)
    shape = _MEMBERS.shape[1], centres.shape[1]
    counts = sparse.csc_array(((rows > 0).astype(np.float32), rows, starts), shape)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts.tocsr()
