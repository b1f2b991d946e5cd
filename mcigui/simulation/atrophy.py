"""Simulated atrophy: a deformation of a real head that changes its regions by stated amounts.

Each region is given a change of volume, nearby fluid takes up the balance so that the skull stays
put, and Poisson's equation turns that into a displacement. Regions come from the atlas and the
scan's own intensities.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from mcigui.core.options import SIDES
from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume
from mcigui.morphometry.labels.table import REGION_LABELS
from mcigui.preprocess.preprocessed import Preprocessed

# Where the cortex thins most in Alzheimer's disease: our choice of atlas regions.
TEMPOROPARIETAL = (
    "Inferior temporal",
    "Middle Temporal",
    "Fusiform",
    "Inferior Parietal",
    "Supramarginal",
    "Precuneus",
    "Isthmus Cingulate",
)
LABELLED = ("ventricles", "left_hippocampus", "right_hippocampus")


@dataclass(frozen=True)
class Change:
    """Changes of volume in percent, loss negative."""

    brain: float = 0.0
    ventricles: float = 0.0
    left_hippocampus: float = 0.0
    right_hippocampus: float = 0.0
    cortex: float = 0.0
    """Of the temporal and parietal grey matter."""

    def fractions(self) -> Array:
        return np.array(list(vars(self).values())) / 100

    def over(self, years: float) -> Change:
        """This yearly change, compounded."""
        return Change(*(((1 + self.fractions()) ** years - 1) * 100))

    def then(self, later: Change) -> Change:
        return Change(*(((1 + self.fractions()) * (1 + later.fractions()) - 1) * 100))


class Anatomy:
    """One head, ready to be deformed by any `Change`.

    With the head's `labels`, the hippocampi change alone, without the lobes round them.
    """

    def __init__(self, head: Volume, aligned: Preprocessed, labels: Volume | None = None) -> None:
        self._shape, self._spacing = head.data.shape, head.grid.spacing_mm
        inside = aligned.mask_for(head).data
        margin = np.ceil(10 / self._spacing).astype(int)
        self._box = tuple(
            slice(max(span.start - pad, 0), span.stop + pad)
            for span, pad in zip(ndimage.find_objects(inside)[0], margin, strict=True)
        )
        cranium = head.with_data(inside.astype(np.float32)).cropped(self._box)

        regions, fluid = _regions(cranium, aligned)
        if labels is not None:
            regions[1:4] = [_share(labels, name, cranium.grid) for name in LABELLED]
        # What the brain loses goes to the spaces that are mostly fluid, and to a rim around it.
        rim = (cranium.smoothed(1.5).data > 0.1) & (cranium.data == 0)
        sulci = np.maximum(fluid * 2 - 1, 0) * (1 - np.minimum(regions[1] * 2, 1)) + rim
        # For each region of a `Change`: the fluid that balances it, and from how far away.
        sinks = (sulci, sulci, fluid, fluid, sulci)
        reaches_mm = (12, 30, 6, 6, 6)
        sources = [
            _balanced(cranium.with_data(region), sink, reach_mm)
            for region, sink, reach_mm in zip(regions, sinks, reaches_mm, strict=True)
        ]
        # How much each source changes each region: inverted, it gives the mix for any request.
        effects = []
        for region in regions:
            effects.append([np.average(source, weights=region) for source in sources])
        self._effects = np.array(effects)
        taper = np.minimum(cranium.smoothed(4).data * 5, 1)
        self._flows = np.stack(
            [curl_free_flow(source, self._spacing) * taper for source in sources]
        )

    def displacement_mm(self, change: Change) -> Array:
        """For each voxel of the changed head, how far along each axis its tissue lay before."""
        mix = np.linalg.solve(self._effects, change.fractions()).astype(np.float32)
        spacing = self._spacing.astype(np.float32)[:, None, None, None]
        forward = np.tensordot(mix, self._flows, 1) / spacing
        lattice = np.indices(forward.shape[1:], np.float32)
        back = -forward
        for _ in range(3):  # invert by fixed-point iteration, damped for large ventricles
            at = lattice + back
            moved = np.stack([ndimage.map_coordinates(axis, at, order=1) for axis in forward])
            back = 0.25 * back - 0.75 * moved
        whole = np.zeros((3, *self._shape), np.float32)
        whole[(slice(None), *self._box)] = back * spacing
        return whole


def _regions(cranium: Volume, aligned: Preprocessed) -> tuple[list[Array], Array]:
    """Each voxel's share in the regions of a `Change`, in its order, and its share of fluid."""
    in_template = cranium.grid.moved(np.linalg.inv(aligned.transform))

    def zone(mask: Array, sigma_mm: float, gain: float = 1) -> Array:
        soft = Volume(mask, template.GRID.affine).smoothed(sigma_mm)
        return np.minimum(soft.resampled(in_template).data * gain, 1)

    mni = aligned.volume()
    intensity = mni.resampled(in_template).data
    white = np.percentile(mni.data[template.mask()], 85)
    grey = np.percentile(mni.data[template.region("Hippocampus", "Amygdala")], 50)
    dark = np.percentile(mni.data[template.region(*template.VENTRICLES)], 10)
    fluid = np.clip((0.92 * grey - intensity) / max(0.92 * grey - dark, 0.05), 0, 1) * cranium.data
    tissue = cranium.data - fluid
    greyness = np.clip((white - intensity) / max(white - grey, 0.05), 0, 1)

    deep = zone(template.depth_mm() > 14, 1)
    midline = zone(template.region("Third Ventricle"), 3, 6)
    ventricles = fluid * zone(template.region(*template.VENTRICLES), 3.5, 6) * deep * (1 - midline)
    lobes = [
        tissue * zone(template.region(*template.MEDIAL_TEMPORAL, side=side), 1.5, 1.5)
        for side in SIDES
    ]
    cortex = tissue * greyness * zone(template.region(*TEMPOROPARIETAL), 3, 1.5)
    return [tissue, ventricles, *lobes, cortex], fluid


def _share(labels: Volume, region: str, grid: Grid) -> Array:
    return labels.with_data(np.isin(labels.data, REGION_LABELS[region])).resampled(grid).data


def _balanced(region: Volume, sink: Array, reach_mm: float) -> Array:
    """Unit growth of the region, with as much taken from the fluid within about `reach_mm`."""
    coarse = region.with_data(sink + 0.01).binned(4.5).smoothed(reach_mm)
    share = region.binned(4.5).smoothed(reach_mm).data / coarse.data
    taken = sink * coarse.with_data(share).resampled(region.grid, extend=True).data
    source = region.data - taken * (region.data.sum() / taken.sum())
    return region.with_data(source).smoothed(1.0).data


def curl_free_flow(source: Array, spacing_mm: Array) -> Array:
    """The curl-free field whose divergence is `source`."""
    shape = [fft.next_fast_len(n, real=True) for n in source.shape]
    frequencies = (fft.fftfreq, fft.fftfreq, fft.rfftfreq)
    wavenumbers = [
        2 * np.pi * frequency(size, spacing)
        for frequency, size, spacing in zip(frequencies, shape, spacing_mm, strict=True)
    ]
    waves = np.meshgrid(*wavenumbers, indexing="ij", sparse=True)
    potential = fft.rfftn(source, shape) / np.maximum(sum(k**2 for k in waves), 1e-12)
    crop = tuple(slice(n) for n in source.shape)
    flow = [fft.irfftn((-1j * k * potential).astype(np.complex64), shape)[crop] for k in waves]
    return np.stack(flow)
