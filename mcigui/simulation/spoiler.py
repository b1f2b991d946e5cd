"""Draw an artefact of a realistic size, and add it to the later of two scans."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from mcigui.image.volume import Array, Volume, apply
from mcigui.simulation import artefacts
from mcigui.simulation.rescan import Scanner, rescan

KINDS = (
    *("lesion", "contrast", "scalp", "drift", "gradients", "short_bore", "nod", "ghosts", "wrap"),
    *("noise", "blur", "gamma", "voxels"),
)
"""The methods of `Spoiler` that add one, in the order in which a scan would meet them."""


@dataclass
class Spoiler:
    """Each method changes what the follow-up's scanner sees, or how it scans. `size` is 1 or 2."""

    followup: Volume
    baseline: Volume
    brain: Array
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

    def direction(self) -> Array:
        direction = self.rng.normal(size=3)
        return direction / np.linalg.norm(direction)

    def isocentres(self) -> tuple[Array, Array]:
        first = self.centre + self.rng.normal(0, (3, 8, 10))
        return first, first + np.array([*self.rng.normal(0, 4, 2), self.signed(15, 25)])

    def gradients(self) -> None:
        """The head lies 15 to 25 mm elsewhere along a bore with uncorrected gradients."""
        heads = zip((self.baseline, self.followup), self.isocentres(), strict=True)
        self.baseline, self.followup = (artefacts.in_bore(*head) for head in heads)

    def scalp(self) -> None:
        mm, start = self.signed(0.7, 1.3), self.rng.uniform(7, 10)
        self.followup = artefacts.with_thicker_scalp(self.followup, self.brain, mm, start)

    def drift(self) -> None:
        stretch = np.array([self.signed(0.004, 0.012) for _ in "xyz"]).reshape(3, 1, 1, 1)
        offsets = artefacts.positions_mm(self.followup) - self.centre.reshape(3, 1, 1, 1)
        self.followup = artefacts.distorted(self.followup, (stretch * offsets).astype("f"))

    def nod(self) -> None:
        turn, shift = (self.direction() * self.amount(0.7, 1.5) for _ in range(2))
        when = 0.5 + self.rng.choice([-1, 1]) * self.rng.uniform(0.06, 0.25)
        self.followup = artefacts.nodded(
            self.followup, turn, shift, when, int(self.rng.integers(2))
        )

    def ghosts(self) -> None:
        copies, axis = int(self.rng.integers(2, 5)), int(self.rng.integers(2))
        self.followup = artefacts.ghosted(self.followup, self.amount(0.03, 0.06), copies, axis)

    def wrap(self) -> None:
        margin_mm = self.rng.uniform(14, 22) / self.size**1.5
        self.followup = artefacts.wrapped(self.followup, self.brain, margin_mm)

    def noise(self) -> None:
        self.scanner = replace(self.scanner, noise=self.amount(0.04, 0.06))

    def blur(self) -> None:
        self.scanner = replace(self.scanner, blur_mm=self.size**0.5 * self.rng.uniform(0.8, 1.1))

    def contrast(self) -> None:
        grey, fluid = 1 + self.signed(0.04, 0.08), 1 + self.signed(0, 0.25)
        self.followup = artefacts.with_contrast(self.followup, self.brain, grey, fluid)

    def gamma(self) -> None:
        self.scanner = replace(self.scanner, gamma=np.exp(self.signed(0.1, 0.2)))

    def voxels(self) -> None:
        self.voxel_factor = 1 + self.rng.uniform(0.1, 0.2) * self.size**0.3

    def lesion(self) -> None:
        deep = np.argwhere(ndimage.minimum_filter(self.brain[::2, ::2, ::2], 3)) * 2
        centre, gain = (
            apply(self.baseline.affine, deep[self.rng.choice(len(deep))]),
            self.rng.uniform(0.2, 0.6),
        )
        self.followup = artefacts.with_lesion(self.followup, centre, self.amount(7, 12), gain)

    def short_bore(self) -> None:
        """As `gradients`, with a fifth-order harmonic too."""

        def scanned(head: Volume, isocentre: Array) -> Volume:
            x, y, z = (artefacts.positions_mm(head) - isocentre.reshape(3, 1, 1, 1)) / 100
            r = x * x + y * y
            across = z**4 - 1.5 * z * z * r + r * r / 8
            shift_mm = -0.6 * np.array(
                [x * across, y * across, z**5 - 5 * z**3 * r + 1.875 * z * r * r]
            )
            head = artefacts.distorted(head, shift_mm.clip(-8, 8).astype("f"))
            return artefacts.in_bore(head, isocentre, 4)

        heads = (self.baseline, self.followup)
        self.baseline, self.followup = map(scanned, heads, self.isocentres(), strict=True)

    def scanned(self, displacement_mm: Array | None = None) -> Volume:
        """The follow-up, as `rescan` gives it. The displacement is on the baseline's grid."""
        if displacement_mm is not None:
            parts = map(self.baseline.with_data, displacement_mm)
            displacement_mm = np.array([part.resampled(self.followup.grid).data for part in parts])
        scan = rescan(self.followup, self.rng, self.scanner, displacement_mm)
        if self.voxel_factor == 1:
            return scan
        return artefacts.with_voxels(scan, scan.grid.spacing_mm * self.voxel_factor)
