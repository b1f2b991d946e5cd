"""Measured change beside ANTs and SAMSEG's longitudinal mode: `python -m benchmarks.change_peers`.

The methods take turns on each simulated pair, with every core. Ours is timed from the files to the
result with an empty cache, in a process that has loaded TensorFlow, as in a batch. ANTs is given
the true labels, and SAMSEG visits that are already aligned.
"""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
from scipy import ndimage
from scipy.linalg import sqrtm

import mcigui
from benchmarks import known_change
from benchmarks.anatomy_peer import samseg_program
from benchmarks.change_accuracy import PEOPLE
from benchmarks.common import cpu_name, in_own_process, peer_python, show
from benchmarks.known_change import COURSES, KINDS, REGIONS, USUAL
from mcigui.image.volume import Volume
from mcigui.simulation.rescan import rescan

VISITS = ("baseline", "followup")
CASES = (("labels", "AD-like"), ("surfaces", "AD-like"), ("atlas", "none"))
NOT_BRAIN = ("Unknown", "Vent", "CSF", "Skull", "Soft", "Fluid", "choroid", "vessel", "Chiasm")


def save(scan: Volume, path: Path) -> None:
    nib.save(nib.Nifti1Image(scan.data, scan.affine), path)


def halfway(scans: list[Volume], result) -> list[Volume]:
    """Both on one grid, moved alike and rigidly, as mri_robust_template would leave them."""
    first, second = (np.array(visit.to_scan) for visit in result.visits.values())
    motion = second @ np.linalg.inv(first)
    left, _, right = np.linalg.svd(motion[:3, :3])
    centre = scans[0].grid.centre_mm
    motion[:3, 3] += (motion[:3, :3] - left @ right) @ centre
    motion[:3, :3] = left @ right
    half = sqrtm(motion).real
    moved = []
    for scan, pose in zip(scans, (np.linalg.inv(half), half), strict=True):
        matrix = np.linalg.inv(scan.affine) @ pose @ scans[0].affine
        moved.append(scans[0].with_data(ndimage.affine_transform(scan.data, matrix).clip(0)))
    return moved


def samseg(scans: list[Volume], folder: Path) -> dict[str, float]:
    command = [samseg_program("run_samseg_long"), "-o", folder, "--threads", str(os.cpu_count())]
    for visit, scan in zip(VISITS, scans, strict=True):
        save(scan, folder / f"aligned_{visit}.nii.gz")
        command += ["-t", folder / f"aligned_{visit}.nii.gz"]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    before, after = (samseg_volumes(folder / f"tp00{n}/samseg.stats") for n in (1, 2))
    return {r: 100 * (after[r] / before[r] - 1) for r in REGIONS} | {"seconds": seconds}


def samseg_volumes(path: Path) -> dict[str, float]:
    rows = [line.split(",") for line in path.read_text().splitlines()]

    def total(*words: str) -> float:
        return sum(float(row[1]) for row in rows if any(word in row[0] for word in words))

    return {
        "brain": total("") - total(*NOT_BRAIN) + total("VentralDC"),
        "ventricles": total("Lateral-Ventricle", "Inf-Lat-Vent", "choroid"),
        "hippocampus": total("Hippocampus"),
    }


def compare(name: str, kind: str, course: str) -> list[list[str]]:
    (head, regions), rng = known_change.labelled(name), np.random.default_rng(0)
    back = KINDS[kind](head, regions, rng).displacement_mm(COURSES[course])
    truth = known_change.true_change(head, regions, back)
    still = replace(USUAL, tilt_degrees=0, shift_mm=0)  # so that the true labels fit the baseline
    scans = [rescan(head, rng, still), rescan(head, rng, USUAL, back)]
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        paths = [folder / f"{visit}.nii.gz" for visit in VISITS]
        for scan, path in zip(scans, paths, strict=True):
            save(scan, path)
        np.savez(folder / "regions.npz", **regions)
        start = time.perf_counter()
        result = mcigui.measure(*paths, months=12)
        ours = {region: figure.percent for region, figure in result.change.figures.items()}
        found = {"mcigui": ours | {"seconds": time.perf_counter() - start}}
        found["ANTs"] = in_own_process("peer_change", folder, python=peer_python())
        found["SAMSEG"] = samseg(halfway(scans, result), folder)
    rows = [
        [
            f"{name[:6]}, {course}, {kind}",
            method,
            *(f"{own[region] - truth[region]:+.2f}" for region in REGIONS),
            f"{own['seconds']:.1f} ({own['seconds'] / found['mcigui']['seconds']:.0f} x)",
        ]
        for method, own in found.items()
    ]
    print(rows, file=sys.stderr, flush=True)
    return rows


if __name__ == "__main__":
    os.environ["MCIGUI_CACHE_GB"] = "0"
    mcigui.warm_up()
    table = [row for name, case in zip(PEOPLE, CASES, strict=False) for row in compare(name, *case)]
    print(cpu_name())
    show(
        ["simulated pair", "method", *(f"{region}: error" for region in REGIONS), "seconds"], table
    )
