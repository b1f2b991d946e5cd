"""Pairs whose change is known, with the truth taken over IXI's automatic labels."""

import zlib

import nibabel as nib
import numpy as np
from scipy import ndimage

from benchmarks.common import DATA
from mcigui.image.volume import Volume
from mcigui.io.scans.scan import Scan
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.simulation import simulate
from mcigui.simulation.atrophy import Anatomy, Change, curl_free_flow
from mcigui.simulation.rescan import Scanner, rescan

COURSES = {
    "none": Change(),
    "normal": simulate.mean_rates(simulate.NORMAL),
    "AD-like": simulate.mean_rates(simulate.ALZHEIMERS),
}
USUAL = Scanner()
REGIONS = ("brain", "ventricles", "hippocampus")
FLUID = (0, 1, 4, 11, 46, 49, 50, 51, 52)


def labelled(subject: str) -> tuple[Volume, dict[str, np.ndarray]]:
    scan, labels = (nib.load(DATA / f"ixi/{kind}/{subject}.nii.gz") for kind in ("t1", "labels"))
    return Volume(scan.get_fdata(dtype=np.float32), scan.affine), masks(np.asarray(labels.dataobj))


def masks(labels: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "brain": ~np.isin(labels, FLUID),
        "ventricles": np.isin(labels, (49, 50, 51, 52)),
        "hippocampus": np.isin(labels, (47, 48)),
        "left_hippocampus": labels == 48,
        "right_hippocampus": labels == 47,
    }


def true_change(head: Volume, regions: dict, back_mm: np.ndarray) -> dict[str, float]:
    """`back_mm` says where each voxel of the follow-up lay at baseline."""
    back = back_mm / head.grid.spacing_mm.astype(np.float32)[:, None, None, None]
    box = ndimage.find_objects(ndimage.maximum_filter(regions["brain"], 5).astype(int))[0]
    back = back[(slice(None), *box)]
    (a, b, c), (d, e, f), (g, h, i) = (np.gradient(part) for part in back)
    a, e, i = a + 1, e + 1, i + 1
    shrunk = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    at = np.indices(shrunk.shape, np.float32) - back
    growth = 1 / ndimage.map_coordinates(shrunk, at, order=1, mode="nearest")
    return {name: 100 * (growth[mask[box]].mean(dtype=float) - 1) for name, mask in regions.items()}


class Mix:
    """A field for each region, mixed so that the labels change as asked."""

    def __init__(self, head: Volume, regions: dict, fields: list, constant=0.0) -> None:
        spacing, self.fields, self.constant = head.grid.spacing_mm, np.array(fields), constant
        divergences = [sum(np.gradient(f[a], spacing[a], axis=a) for a in range(3)) for f in fields]
        self.effects = np.array([[-d[regions[n]].mean() for d in divergences] for n in REGIONS])

    def displacement_mm(self, change: Change) -> np.ndarray:
        hippocampus = (change.left_hippocampus + change.right_hippocampus) / 2
        asked = np.array([change.brain, change.ventricles, hippocampus]) / 100
        mix = np.linalg.solve(self.effects, asked)
        return (np.tensordot(mix, self.fields, 1) + self.constant * asked.any()).astype(np.float32)


def by_labels(head: Volume, regions: dict, rng: np.random.Generator) -> Mix:
    """Each label changes evenly up to its sharp edge, and all the other fluid takes up the rest."""
    cranium = _cranium(regions, margin=1)
    fluid = cranium & ~regions["brain"] & ~regions["ventricles"]
    taper = np.minimum(head.with_data(cranium).smoothed(2).data * 3, 1)
    sources = (regions[n] - fluid * (regions[n].sum() / fluid.sum()) for n in REGIONS)
    smooth = (head.with_data(source).smoothed(1).data for source in sources)
    return Mix(head, regions, [curl_free_flow(s, head.grid.spacing_mm) * taper for s in smooth])


def by_surfaces(head: Volume, regions: dict, rng: np.random.Generator) -> Mix:
    """Nothing here is the product's simulator's: the labels' surfaces move along their normals,
    unevenly, the tissue beside them gives way, and the whole brain swirls."""
    spacing, cranium = head.grid.spacing_mm, head.with_data(_cranium(regions))
    inside = np.minimum(cranium.smoothed(2).data * 3, 1)

    def noise() -> np.ndarray:
        coarse = head.binned(10)
        coarse = coarse.with_data(rng.normal(size=coarse.data.shape)).smoothed(10)
        return coarse.resampled(head.grid, extend=True).data / coarse.data.std()

    fields = []
    for name in REGIONS:
        mask = regions[name] | regions["ventricles"] * (name == "brain")
        slope = np.array(np.gradient(head.with_data(mask).smoothed(2.5).data, *spacing))
        fields.append(slope * np.exp(0.3 * noise()) * inside)
    stream = [np.gradient(noise() * cranium.smoothed(4).data ** 3, *spacing) for _ in "xyz"]
    swirl = np.array([stream[b][a] - stream[a][b] for a, b in ((1, 2), (2, 0), (0, 1))])
    return Mix(head, regions, fields, 0.5 * swirl)


def outwards(head: Volume, region: np.ndarray) -> np.ndarray:
    """Each voxel's place from a region's centre, fading over 5 mm round the region."""
    spacing = head.grid.spacing_mm
    points = np.indices(region.shape) * spacing[:, None, None, None]
    fade = np.exp(-np.square(ndimage.distance_transform_edt(~region, spacing) / 5))
    return (points - points[:, region].mean(axis=1)[:, None, None, None]) * fade


def contracted(field: np.ndarray, percent: float) -> np.ndarray:
    """The displacement that changes the region of an `outwards` field by so much."""
    return (field * (np.cbrt(100 / (100 + percent)) - 1)).astype(np.float32)


class Radial:
    """Each hippocampus contracts towards its centre."""

    def __init__(self, head: Volume, regions: dict, rng: np.random.Generator) -> None:
        hippocampi = regions["hippocampus"]
        x = np.tensordot(head.affine[0, :3], np.indices(head.data.shape), 1)
        is_left, self.field = x < np.median(x[hippocampi]), 0
        for side in (hippocampi & is_left, hippocampi & ~is_left):
            largest = ndimage.label(side)[0]
            self.field += outwards(head, largest == np.bincount(largest[side]).argmax())

    def displacement_mm(self, change: Change) -> np.ndarray:
        return contracted(self.field, change.left_hippocampus)


def _cranium(regions: dict, margin: int = 0) -> np.ndarray:
    solid = ndimage.binary_closing(regions["brain"] | regions["ventricles"], iterations=2)
    return ndimage.maximum_filter(ndimage.binary_fill_holes(solid), 2 * margin + 1)


KINDS = {
    "atlas": lambda head, *_: Anatomy(head, preprocess_scan(Scan("", head))),
    "labels": by_labels,
    "surfaces": by_surfaces,
}
UNSEEN_KINDS = {"radial": Radial}
"""It took no part in any tuning."""


def pairs(subject: str, kind: str, source=None, later: Scanner = USUAL, courses=COURSES):
    """For each course: its name, the two scans and the truth. `source` is as from `labelled`."""
    head, regions = source or labelled(subject)
    rng = np.random.default_rng(zlib.crc32(f"{subject} {kind}".encode()))
    model = (KINDS | UNSEEN_KINDS)[kind](head, regions, rng)
    baseline = rescan(head, rng, USUAL)
    for name, change in courses.items():
        back = model.displacement_mm(change)
        yield name, (baseline, rescan(head, rng, later, back)), true_change(head, regions, back)


def in_slices(scan: Volume, thickness_mm: float, axis: int = 2) -> Volume:
    """As if scanned in thick slices."""
    factor = thickness_mm / scan.grid.spacing_mm[axis]
    fine = ndimage.uniform_filter1d(scan.data.repeat(2, axis), round(2 * factor), axis)
    stretch, step = np.eye(4), round(2 * factor)
    stretch[axis, axis], stretch[axis, 3] = step / 2, -0.25 - 0.25 * (step % 2 == 0)
    return Volume(fine.take(range(0, fine.shape[axis], step), axis), scan.affine @ stretch)
