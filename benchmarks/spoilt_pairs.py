"""Pairs with what real scanners add. The kinds in `UNSEEN` took no part in any tuning."""

import zlib

import numpy as np
from scipy import fft, ndimage

from mcigui.image.volume import Volume
from mcigui.simulation import artefacts
from mcigui.simulation.rescan import Scanner, rescan
from mcigui.simulation.spoiler import KINDS as TUNED
from mcigui.simulation.spoiler import Spoiler

SEVERITIES = {"moderate": 1.0, "severe": 2.0}


class WithUnseenKinds(Spoiler):
    def shim(self):
        """Another shim moves the tissue near the sinuses and ears along the read-out axis."""
        at = artefacts.positions_mm(self.followup) - self.centre.reshape(3, 1, 1, 1)
        cavities = np.reshape([(0, 55, -40), (-50, 0, -50), (50, 0, -50)], (3, 3, 1, 1, 1))
        near = sum(np.exp(-np.square(at - c).sum(axis=0) / (2 * 18**2)) for c in cavities)
        shift_mm = np.multiply.outer([0, 0, self.signed(0.15, 0.3)], near)
        self.followup = artefacts.distorted(self.followup, shift_mm.astype("f"))

    def tremor(self):
        """The head wanders through six positions as k-space is filled."""
        head, axis = self.followup, self.rng.integers(3)
        walk = self.rng.normal(0, 0.3 * self.size, (6, 2, 3)).cumsum(axis=0)
        lines = np.array_split(fft.fftshift(np.arange(head.data.shape[axis])), len(walk))
        spectrum = np.zeros(head.data.shape, np.complex64)
        for own, pose in zip(lines, walk - walk.mean(axis=0), strict=True):
            moved = fft.fft(artefacts.turned(head, *pose), axis=axis)
            np.moveaxis(spectrum, axis, 0)[own] = np.moveaxis(moved, axis, 0)[own]
        self.followup = head.with_data(np.abs(fft.ifft(spectrum, axis=axis)))

    def fat_shift(self):
        """Another bandwidth moves the bright fat along the read-out axis, and leaves the water."""
        head = self.followup
        outside = ~ndimage.maximum_filter(self.brain, int(8 / head.grid.spacing_mm[0]) | 1)
        fat = head.with_data(
            np.maximum(head.data - np.median(head.data[self.brain]) / 2, 0) * outside
        )
        shifted = artefacts.turned(fat, np.zeros(3), np.array([0, 0, self.signed(0.4, 0.8)]))
        self.followup = head.with_data(head.data - fat.data + shifted)

    def coil(self):
        """Another coil, far more sensitive near each of its elements."""
        at = artefacts.positions_mm(self.followup) - self.centre.reshape(3, 1, 1, 1)
        elements = [120 * self.direction().reshape(3, 1, 1, 1) for _ in range(12)]
        near = sum(np.exp(-np.square(at - e).sum(axis=0) / (2 * 40**2)) for e in elements)
        gain = 1 + self.amount(0.7, 1.2) * near
        self.followup = self.followup.with_data((self.followup.data * gain).astype("f"))

    def spike(self):
        """One wrong point of k-space lays stripes over everything."""
        wave = self.direction() * 2 * np.pi / self.rng.uniform(8, 25)
        phase = np.tensordot(wave, artefacts.positions_mm(self.followup), 1)
        stripes = (
            self.amount(0.02, 0.04) * self.baseline.data[self.brain].mean() * np.exp(1j * phase)
        )
        self.followup = self.followup.with_data(np.abs(self.followup.data + stripes).astype("f"))

    def three_at_once(self):
        self.size *= 0.7
        for name in sorted(self.rng.choice(TUNED, 3, replace=False), key=TUNED.index):
            getattr(self, name)()


UNSEEN = ("shim", "tremor", "fat_shift", "coil", "spike", "three_at_once")


def spoilt_pair(name: str, head: Volume, brain: np.ndarray, kind: str, severity: str):
    """Two scans of a brain that has not changed. `brain` holds its fluid too."""
    rng = np.random.default_rng(zlib.crc32(f"{name} {kind} {severity}".encode()))
    head, brain = head.canonical(), head.with_data(brain).canonical().data
    spoiler = WithUnseenKinds(head, head, brain, rng, SEVERITIES[severity])
    if kind != "clean":
        getattr(spoiler, kind)()
    followup = spoiler.scanned()
    return rescan(spoiler.baseline, rng, Scanner()), followup
