"""Measured change beside ANTs and SAMSEG's longitudinal mode.

`python -m benchmarks.change_peers WORK [PAIRS]`. SAMSEG is slow, so
each method's outcome is kept in the folder WORK, and a second run goes on from there.

The methods take turns on each simulated pair, with every core. Times are CPU seconds. Ours is from
the files to the result with an empty cache, in a process that has loaded TensorFlow, as in a batch.
ANTs is given the true labels, and SAMSEG visits that are already aligned.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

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
NOT_BRAIN = (
    "Intra-Cranial",
    "Unknown",
    "Vent",
    "CSF",
    "Skull",
    "Soft",
    "Fluid",
    "choroid",
    "vessel",
    "Chiasm",
)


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
    cores = len(os.sched_getaffinity(0))
    command = [samseg_program("run_samseg_long"), "-o", folder, "--threads", str(cores)]
    for visit, scan in zip(VISITS, scans, strict=True):
        save(scan, folder / f"aligned_{visit}.nii.gz")
        command += ["-t", folder / f"aligned_{visit}.nii.gz"]
    # In this mode, version 0.4a0's default optimiser of the mesh can take tiny steps without end.
    env = os.environ | {"SAMSEG_DONT_USE_BLOCK_COORDINATE_DESCENT": "1"}
    with (folder / "samseg.log").open("w") as log:
        subprocess.run(command, check=True, stdout=log, env=env)
    before, after = (samseg_volumes(folder / f"tp00{n}/samseg.stats") for n in (1, 2))
    return {r: 100 * (after[r] / before[r] - 1) for r in REGIONS}


def samseg_volumes(path: Path) -> dict[str, float]:
    rows = [line.split(",") for line in path.read_text().splitlines()]

    def total(*words: str) -> float:
        return sum(float(row[1]) for row in rows if any(word in row[0] for word in words))

    return {
        "brain": total("") - total(*NOT_BRAIN) + total("VentralDC"),
        "ventricles": total("Lateral-Ventricle", "Inf-Lat-Vent", "choroid"),
        "hippocampus": total("Hippocampus"),
    }


def cpu_seconds() -> float:
    """Of this process and its finished children."""
    return sum(os.times()[:4])


def compare(name: str, kind: str, course: str, work: Path) -> list[list[str]]:
    (head, regions), rng = known_change.labelled(name), np.random.default_rng(0)
    back = KINDS[kind](head, regions, rng).displacement_mm(COURSES[course])
    truth = known_change.true_change(head, regions, back)
    still = replace(USUAL, tilt_degrees=0, shift_mm=0)  # so that the true labels fit the baseline
    scans = [rescan(head, rng, still), rescan(head, rng, USUAL, back)]
    folder, peer = work / name[:6], peer_python()
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{visit}.nii.gz" for visit in VISITS]
    for scan, path in zip(scans, paths, strict=True):
        save(scan, path)
    np.savez(folder / "regions.npz", **regions)

    start = cpu_seconds()
    result = mcigui.measure(*paths, months=12)
    ours = {region: figure.percent for region, figure in result.change.figures.items()}
    found = {"mcigui": ours | {"seconds": cpu_seconds() - start}}
    peers = {
        "ANTs": partial(in_own_process, "peer_change", folder, python=peer),
        "SAMSEG": partial(samseg, halfway(scans, result), folder),
    }
    for method, run in peers.items():
        if not (kept := folder / f"{method}.json").exists():
            start = cpu_seconds()
            kept.write_text(json.dumps(run() | {"seconds": cpu_seconds() - start}))
        found[method] = json.loads(kept.read_text())
    return [
        [
            f"{name[:6]}, {course}, {kind}",
            method,
            *(f"{own[region] - truth[region]:+.2f}" for region in REGIONS),
            f"{own['seconds']:.1f} ({own['seconds'] / found['mcigui']['seconds']:.0f} x)",
        ]
        for method, own in found.items()
    ]


def main(work: str, pairs: str = str(len(CASES))) -> None:
    os.environ["MCIGUI_CACHE_GB"] = "0"
    mcigui.warm_up()
    print(cpu_name())
    headings = "simulated pair", "method", *(f"{r}: error" for r in REGIONS), "CPU seconds"
    for name, case in zip(PEOPLE, CASES[: int(pairs)], strict=False):
        show(headings, compare(name, *case, Path(work)))


if __name__ == "__main__":
    main(*sys.argv[1:])
