"""Dice against deepbet's masks, and correlation with the template beside ANTs' affine result."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import ndimage

from benchmarks.common import DATA, in_own_process, ixi_ages, peer_python, show
from mcigui import read_scan
from mcigui.image import template
from mcigui.image.volume import Grid, Volume, correlation, dice
from mcigui.io.scans.scan import Scan
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime.parallel import each
from mcigui.simulation.rescan import Scanner, degrade, random_motion

IXI = sorted(ixi_ages())
NOT_TUNED_ON = IXI[20::15]


def measure(volume: Volume, reference: Volume) -> tuple[str, float, float]:
    result = preprocess_scan(Scan("scan", volume))
    if result.mni is None:
        return result.status, 0, 0
    overlap = dice(result.mask_for(volume).data, reference.data > 0.5)
    return result.status, overlap, correlation(result.mni.data, template.brain().data)


def ixi(path: Path) -> tuple[Volume, Volume]:
    return read_scan(path).volume, read_scan(DATA / "ixi/masks" / path.name).volume


def beside_the_peer(folder: Path) -> None:
    scans = [*sorted(DATA.glob("scans/[cps]*.gz")), *sorted(DATA.glob("pairs/*/*")), *NOT_TUNED_ON]
    in_own_process("run_pipeline", "defaults", folder, *scans, python=peer_python())
    rows = []
    for number, path in enumerate(scans):
        mask, mni = (
            read_scan(folder / f"defaults/{number}/{n}.nii.gz").volume for n in ("mask", "mni")
        )
        _, overlap, ours = measure(read_scan(path).volume, mask)
        theirs = correlation(mni.data, template.brain().data)
        rows.append(
            [
                path.name.removesuffix(".nii.gz"),
                *(f"{v:.3f}" for v in (overlap, ours, theirs)),
                f"{ours - theirs:+.3f}",
            ]
        )
    show(("scan", "Dice", "correlation", "ANTs", "difference"), rows)


def tilted(head, mask, rng):
    motion = random_motion(rng, 45, 10, head.grid.centre_mm)
    grid = Grid.around(head.grid.centre_mm, (140,) * 3, 2)
    far = Grid.around(rng.uniform(-300, 300, 3), grid.shape, 2).affine
    return [Volume(volume.resampled(grid.moved(motion)).data, far) for volume in (head, mask)]


def long_neck(head, mask, rng):
    head, mask = head.canonical(), mask.canonical()
    shift = np.eye(4)
    shift[2, 3] = -70
    pad = ((0, 0), (0, 0), (70, 0))
    neck = np.concatenate([np.tile(head.data[..., 2:16], 5), head.data], axis=2)
    return Volume(neck, head.affine @ shift), Volume(np.pad(mask.data, pad), head.affine @ shift)


def thick(head, mask, rng):
    factor = np.diag([1, 1, 2, 1])
    slabs = [v.canonical() for v in (head, mask)]
    return [Volume((v.data[..., ::2] + v.data[..., 1::2]) / 2, v.affine @ factor) for v in slabs]


def enhanced(head, mask, rng):
    """Bright dura and vessels, as after a contrast agent."""
    inside = mask.data > 0
    rim = ndimage.binary_dilation(inside) & ~inside
    patches = ndimage.gaussian_filter(rng.normal(size=inside.shape), 3) > 0
    vessels = inside & (rng.random(inside.shape) < 0.004)
    bright = 1.8 * np.median(head.data[inside])
    return head.with_data(np.where((rim & patches) | vessels, bright, head.data)), mask


def scanned(**settings):
    return lambda head, mask, rng: (degrade(head, rng, Scanner(**settings)), mask)


CONDITIONS = {
    "tilt to 45 degrees, origin to 300 mm away": tilted,
    "14 cm more neck": long_neck,
    "4 mm slices": thick,
    "bright dura and vessels": enhanced,
    "strong bias (log SD 0.4)": scanned(bias=0.4),
    "low contrast (gamma 0.5)": scanned(gamma=0.5),
    "high contrast (gamma 1.7)": scanned(gamma=1.7),
    "noise at 12% of tissue": scanned(noise=0.12),
}


def summary(label: str, results) -> list[object]:
    statuses, overlaps, matches = zip(*results, strict=True)
    figures = np.mean(overlaps), min(overlaps), np.mean(matches)
    return [label, len(statuses), statuses.count("failed"), *(f"{v:.3f}" for v in figures)]


def under_stress() -> None:
    rows = [summary("all of IXI, as it is", each(lambda path: measure(*ixi(path)), IXI))]
    for label, change in CONDITIONS.items():
        cases = (change(*ixi(p), np.random.default_rng(n)) for n, p in enumerate(NOT_TUNED_ON))
        rows.append(summary(f"simulated: {label}", each(lambda case: measure(*case), cases)))
    show(("scans", "number", "refused", "mean Dice", "lowest Dice", "mean correlation"), rows)


if __name__ == "__main__":
    under_stress()
    with TemporaryDirectory() as scratch:
        beside_the_peer(Path(scratch))
