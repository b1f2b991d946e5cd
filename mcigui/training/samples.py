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

    def load(self) -> Volume:
        """From the cache, or afresh if it has been dropped from there."""
        entry = cache.fetch(self.cache_key) or preprocess_scan(read_scan(self.path), self.backend)
        return entry.volume()


@dataclass(frozen=True, eq=False)
class Sample:
    subject: str
    positive: bool
    scans: Mapping[Visit, StoredScan]

    def load(self, visits: Sequence[Visit]) -> list[Volume]:
        return [self.scans[visit].load() for visit in visits]


def labels_of(samples: Sequence[Sample]) -> Array:
    return np.array([sample.positive for sample in samples])


def augment(visits: Sequence[Volume], rng: np.random.Generator) -> list[Volume]:
    """One rotation about each axis and perhaps a left-right flip, the same for every visit."""
    angles = rng.uniform(-ROTATION_DEGREES, ROTATION_DEGREES, 3)
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    motion[:3, 0] *= rng.choice([-1, 1])
    motion[:3, 3] = template.BRAIN_CENTRE_MM - motion[:3, :3] @ template.BRAIN_CENTRE_MM
    return [visit.with_data(visit.resampled(visit.grid.moved(motion)).data) for visit in visits]
