"""People as the trainer sees them: labels in memory, volumes in the cache until they are needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from mcigui.options import Backend, Visit
from mcigui.preprocess import cache, template
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.scans.read import read_scan
from mcigui.scans.volume import Array, Volume

ROTATION_DEGREES = 5.0


@dataclass(frozen=True)
class StoredScan:
    path: Path
    backend: Backend
    cache_key: str
    fingerprint: str

    def load(self) -> Volume:
        """From the cache, or afresh if it has been dropped from there."""
        entry = cache.fetch(self.cache_key) or preprocess_scan(read_scan(self.path), self.backend)
        return entry.volume()


@dataclass(frozen=True, eq=False)
class Sample:
    subject: str
    positive: bool
    scans: Mapping[Visit, StoredScan]
    months: float | None = None
    line: int = 0
    """In the cohort file. Model folders name people by this alone."""

    def load(self, visits: Sequence[Visit]) -> list[Volume]:
        return [self.scans[visit].load() for visit in visits]


def labels_of(samples: Sequence[Sample]) -> Array:
    return np.array([sample.positive for sample in samples])


def augment(visits: Sequence[Volume], rng: np.random.Generator) -> list[Volume]:
    """Perhaps a left-right flip and perhaps a small rotation, the same for every visit.

    Rotating blurs. If every training scan were rotated, sharp ones would shift the score.
    """
    if rng.random() < 0.5:  # the grid is symmetric about the midline
        visits = [visit.with_data(visit.data[::-1]) for visit in visits]
    if rng.random() < 0.5:
        return list(visits)
    angles = rng.uniform(-ROTATION_DEGREES, ROTATION_DEGREES, 3)
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    motion[:3, 3] = template.BRAIN_CENTRE_MM - motion[:3, :3] @ template.BRAIN_CENTRE_MM
    return [visit.with_data(visit.resampled(visit.grid.moved(motion)).data) for visit in visits]
