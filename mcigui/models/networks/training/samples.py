"""People as the trainer sees them: labels in memory, volumes in the cache until they are needed."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mcigui.core.findings import Finding
from mcigui.core.options import TIMEPOINTS, Backend, Timepoint
from mcigui.datasets.cohort_file import Member
from mcigui.image import template
from mcigui.image.volume import Array, Volume
from mcigui.io.scans.read import read_scan
from mcigui.models.card import Architecture
from mcigui.models.leakage import Identity
from mcigui.models.networks.region_maps import VERSION as MAPS_VERSION
from mcigui.models.networks.region_maps import (
    RegionMaps,
    as_volumes,
    excess_atrophy,
    from_volumes,
    rate_maps,
    size_maps,
)
from mcigui.morphometry.labels.in_maps import in_map_space
from mcigui.morphometry.labels.labelled import Labelled, label_scan
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.morphometry.labels.weights import labeller_digest
from mcigui.morphometry.measure import measure
from mcigui.morphometry.measured import VERSION, MeasuredChange
from mcigui.morphometry.visits import as_one_year
from mcigui.preprocess import cache
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.preprocess.preprocessed import Preprocessed

ROTATION_DEGREES = 5.0


@dataclass(frozen=True)
class StoredScan:
    path: Path
    backend: Backend
    cache_key: str
    fingerprint: str

    def load(self) -> Preprocessed:
        """From the cache, or afresh if it has been dropped from there."""
        return cache.fetch(self.cache_key) or preprocess_scan(read_scan(self.path), self.backend)

    def labelled(self) -> Labelled:
        return label_scan(read_scan(self.path).volume, self.load())


@dataclass(frozen=True, eq=False)
class Sample:
    member: Member
    scans: Mapping[Timepoint, StoredScan]
    months: float | None = None
    findings: tuple[Finding, ...] = ()
    """Of the two visits as a pair."""
    is_dated: bool = False
    """Whether the scans' dates confirm the order of the visits."""

    @property
    def name(self) -> str:
        return self.member.subject.name

    @property
    def positive(self) -> bool:
        return self.member.positive

    def load(self, visits: Sequence[Timepoint]) -> list[Volume]:
        return [self.scans[visit].load().volume() for visit in visits]

    def inputs(self, architecture: Architecture) -> list[Volume]:
        """What a network of this kind looks at."""
        if architecture.regions:
            return excess_atrophy(architecture.regions, self.region_maps(architecture))
        if not architecture.sees_change:
            return self.load(architecture.inputs)
        assert self.months is not None  # see `fit_for`
        aligned = self._measured()[1]
        return as_one_year([aligned[visit] for visit in TIMEPOINTS], self.months)

    def volumes(self, visit: Timepoint) -> Volumes:
        """Cached apart from the labels, which need the scan to be read again."""
        key = self._key("volumes", visit)
        if entry := cache.read(key):
            return Volumes.model_validate(entry[0])
        volumes = self.scans[visit].labelled().volumes
        cache.write(key, volumes.model_dump(), {})
        return volumes

    def change(self, regions: Sequence[str] = ()) -> MeasuredChange:
        """As scoring reports it. What a network of these regions, or of none, needs is cached."""
        return self._measured(regions)[0]

    def region_maps(self, architecture: Architecture) -> RegionMaps:
        if architecture.sees_change:
            return from_volumes(self._measured(architecture.region_names)[1])
        (visit,) = architecture.inputs
        scan, regions = self.scans[visit], architecture.region_names
        key = self._key("sizes", visit, regions)
        if entry := cache.read(key):
            return from_volumes(entry[1], errors=entry[0])
        labelled = scan.labelled()
        maps = size_maps(regions, labelled.labels, labelled.volumes, scan.load().transform)
        cache.write(key, {name: found.error for name, found in maps.items()}, as_volumes(maps))
        return maps

    def _measured(self, regions: Sequence[str] = ()) -> tuple[MeasuredChange, dict[str, Volume]]:
        """The change, with the maps of the regions' rates or else the aligned visits."""
        key = self._key("change", self.months, *regions)
        if entry := cache.read(key):
            return MeasuredChange.model_validate(entry[0]), entry[1]
        pair = [self.scans[visit] for visit in TIMEPOINTS]
        scans = [read_scan(scan.path).volume for scan in pair]
        measurement = measure(scans, [scan.load() for scan in pair], [0, self.months])
        measured, kept = measurement.pair(), {}
        if not regions:
            kept = dict(zip(map(str, TIMEPOINTS), measured.volumes, strict=False))
        elif measured.map and self.months is not None and not measured.change.withheld:
            labels = in_map_space(pair[0].labelled().labels, measurement.transforms[0])
            kept = as_volumes(
                rate_maps(regions, labels, measured.change, measured.map, self.months)
            )
        cache.write(key, measured.change.model_dump(), kept)
        return measured.change, kept

    def _key(self, *details: object) -> str:
        keys = [scan.cache_key for scan in self.scans.values()]
        versions = VERSION, MAPS_VERSION, labeller_digest()
        return hashlib.sha256(repr((versions, keys, details)).encode()).hexdigest()


def identity_of(member: Member, scans: Iterable[StoredScan] = ()) -> Identity:
    fingerprints, subject = [scan.fingerprint for scan in scans], member.subject
    return Identity(subject.name, subject.study, fingerprints, member.is_of_other_study)


def identities(samples: Sequence[Sample]) -> list[Identity]:
    return [identity_of(sample.member, sample.scans.values()) for sample in samples]


def labels_of(samples: Sequence[Sample]) -> Array:
    return np.array([sample.positive for sample in samples])


def augment(
    visits: Sequence[Volume], rng: np.random.Generator, thickened: float = 0
) -> list[Volume]:
    """Perhaps a left-right flip and perhaps a small rotation, the same for every visit.

    Rotating blurs. If every training scan were rotated, sharp ones would shift the score.
    """
    if thickened and rng.random() < thickened:
        axis, voxels = rng.integers(3), rng.integers(2, 4)
        visits = [_in_slabs(visit, int(axis), int(voxels)) for visit in visits]
    if rng.random() < 0.5:  # the grid is symmetric about the midline
        visits = [visit.with_data(visit.data[::-1]) for visit in visits]
    if rng.random() < 0.5:
        return list(visits)
    angles = rng.uniform(-ROTATION_DEGREES, ROTATION_DEGREES, 3)
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    motion[:3, 3] = template.BRAIN_CENTRE_MM - motion[:3, :3] @ template.BRAIN_CENTRE_MM
    return [visit.with_data(visit.resampled(visit.grid.moved(motion)).data) for visit in visits]


def _in_slabs(brain: Volume, axis: int, voxels: int) -> Volume:
    """As if scanned in slices of this many voxels, and masked as before."""
    slabs = brain.with_data(ndimage.uniform_filter1d(brain.data, voxels, axis))
    weights = brain.with_data(ndimage.uniform_filter1d((brain.data > 0).astype("f"), voxels, axis))
    stretch = np.eye(4)
    stretch[axis, axis], stretch[axis, 3] = voxels, -0.5 * (voxels % 2 == 0)
    every = (slice(None),) * axis + (slice(None, None, voxels),)
    top, bottom = (
        Volume(part.data[every], brain.affine @ stretch).resampled(brain.grid).data
        for part in (slabs, weights)
    )
    return brain.with_data(top / np.maximum(bottom, 0.8) * (brain.data > 0))
