"""Pairs with what real scanners add. The kinds in `UNSEEN` took no part in any tuning."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, ndimage

from mcigui.image.volume import Volume, apply
from mcigui.simulation import artefacts
from mcigui.simulation.rescan import Scanner, rescan

SEVERITIES = {"moderate": 1.0, "severe": 2.0}


@dataclass
class Spoiler:
    """Each method changes what the follow-up's scanner sees, or how it scans. `size` is 1 or 2."""

    followup: Volume
    baseline: Volume
    brain: np.ndarray
    rng: np.random.Generator
    size: float
    scanner: Scanner = Scanner()
    voxel_factor: float = 1

    def __post_init__(self) -> None:
        self.centre = apply(self.baseline.affine, np.array(ndimage.center_of_mass(self.brain)))

    def amount(self, low: float, high: float) -> float:
        return self.size * self.rng.uniform(low, high)

    def signed(self, low: float, high: float) -> float:
        return self.rng.choice([-1, 1]) * self.amount(low, high)

    def direction(self) -> np.ndarray:
        direction = self.rng.normal(size=3)
        return direction / np.linalg.norm(direction)

    def isocentres(self) -> tuple[np.ndarray, np.ndarray]:
        first = self.centre + self.rng.normal(0, (3, 8, 10))
        return first, first + np.array([*self.rng.normal(0, 4, 2), self.signed(15, 25)])

    def gradients(self):
        """The head lies 15 to 25 mm elsewhere along a bore with uncorrected gradients."""
        heads = zip((self.baseline, self.followup), self.isocentres(), strict=True)
        self.baseline, self.followup = (artefacts.in_bore(*head) for head in heads)

    def scalp(self):
        mm, start = self.signed(0.7, 1.3), self.rng.uniform(7, 10)
        self.followup = artefacts.with_thicker_scalp(self.followup, self.brain, mm, start)

    def drift(self):
        stretch = np.array([self.signed(0.004, 0.012) for _ in "xyz"]).reshape(3, 1, 1, 1)
        offsets = artefacts.positions_mm(self.followup) - self.centre.reshape(3, 1, 1, 1)
        self.followup = artefacts.distorted(self.followup, (stretch * offsets).astype("f"))

    def nod(self):
        turn, shift = (self.direction() * self.amount(0.7, 1.5) for _ in range(2))
        when = 0.5 + self.rng.choice([-1, 1]) * self.rng.uniform(0.06, 0.25)
        self.followup = artefacts.nodded(self.followup, turn, shift, when, self.rng.integers(2))

    def ghosts(self):
        copies, axis = self.rng.integers(2, 5), self.rng.integers(2)
        self.followup = artefacts.ghosted(self.followup, self.amount(0.03, 0.06), copies, axis)

    def wrap(self):
        margin_mm = self.rng.uniform(14, 22) / self.size**1.5
        self.followup = artefacts.wrapped(self.followup, self.brain, margin_mm)

    def noise(self):
        self.scanner = replace(self.scanner, noise=self.amount(0.04, 0.06))

    def blur(self):
        self.scanner = replace(self.scanner, blur_mm=self.size**0.5 * self.rng.uniform(0.8, 1.1))

    def contrast(self):
        grey, fluid = 1 + self.signed(0.04, 0.08), 1 + self.signed(0, 0.25)
        self.followup = artefacts.with_contrast(self.followup, self.brain, grey, fluid)

    def gamma(self):
        self.scanner = replace(self.scanner, gamma=np.exp(self.signed(0.1, 0.2)))

    def voxels(self):
        self.voxel_factor = 1 + self.rng.uniform(0.1, 0.2) * self.size**0.3

    def lesion(self):
        deep = np.argwhere(ndimage.minimum_filter(self.brain[::2, ::2, ::2], 3)) * 2
        centre, gain = (
            apply(self.baseline.affine, self.rng.choice(deep)),
            self.rng.uniform(0.2, 0.6),
        )
        self.followup = artefacts.with_lesion(self.followup, centre, self.amount(7, 12), gain)

    def short_bore(self):
        """As `gradients`, with a fifth-order harmonic too."""

        def scanned(head: Volume, isocentre: np.ndarray) -> Volume:
            x, y, z = (artefacts.positions_mm(head) - isocentre.reshape(3, 1, 1, 1)) / 100
            r = x * x + y * y
            across = z**4 - 1.5 * z * z * r + r * r / 8
            shift_mm = -0.6 * np.array(
                [x * across, y * across, z**5 - 5 * z**3 * r + 1.875 * z * r * r]
            )
            head = artefacts.distorted(head, shift_mm.clip(-8, 8).astype("f"))
            return artefacts.in_bore(head, isocentre, 4)

        heads = (self.baseline, self.followup)
        self.baseline, self.followup = map(scanned, heads, self.isocentres())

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


TUNED = (
    *("lesion", "contrast", "scalp", "drift", "gradients", "short_bore", "nod", "ghosts", "wrap"),
    *("noise", "blur", "gamma", "voxels"),
)
UNSEEN = ("shim", "tremor", "fat_shift", "coil", "spike", "three_at_once")


def spoilt_pair(name: str, head: Volume, brain: np.ndarray, kind: str, severity: str):
    """Two scans of a brain that has not changed. `brain` holds its fluid too."""
    rng = np.random.default_rng(zlib.crc32(f"{name} {kind} {severity}".encode()))
    head, brain = head.canonical(), head.with_data(brain).canonical().data
    spoiler = Spoiler(head, head, brain, rng, SEVERITIES[severity])
    if kind != "clean":
        getattr(spoiler, kind)()
    followup = rescan(spoiler.followup, rng, spoiler.scanner)
    if spoiler.voxel_factor != 1:
        followup = artefacts.with_voxels(followup, followup.grid.spacing_mm * spoiler.voxel_factor)
    return rescan(spoiler.baseline, rng, Scanner()), followup
