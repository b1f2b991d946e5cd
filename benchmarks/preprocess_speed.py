"""Time for each further scan and peak memory, beside the peer. Our cache is off.

python -m benchmarks.preprocess_speed [SCAN...], where SCAN names a row, such as "1 mm".
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np

from benchmarks.common import DATA, ROOT, cpu_name, peer_python, show
from mcigui import read_scan
from mcigui.image.volume import Grid

PIPELINES = ("ours", "defaults", "tuned")


def finer(source: Path, target: Path) -> Path:
    volume = read_scan(source).volume
    grid = Grid(
        tuple(2 * n for n in volume.data.shape), volume.affine @ np.diag([0.5, 0.5, 0.5, 1])
    )
    data = volume.resampled(grid).data
    nib.save(nib.Nifti1Image((data * (4095 / data.max())).astype(np.int16), grid.affine), target)
    return target


def start(name: str, folder: Path) -> subprocess.Popen:
    python = sys.executable if name == "ours" else peer_python()
    return subprocess.Popen(
        [python, "-m", "benchmarks.run_pipeline", name, folder],
        cwd=ROOT,
        env=os.environ | {"MCIGUI_CACHE_GB": "0", "MCIGUI_CACHE_DIR": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def run(process: subprocess.Popen, scan: Path) -> dict[str, float]:
    print(scan, file=process.stdin, flush=True)
    return json.loads(next(line for line in process.stdout if line.startswith("{")))


def in_turn(names: tuple[str, ...], scan: Path, repeats: int, folder: Path) -> dict[str, list]:
    """Each pipeline has its own process. They take turns, so that all meet the same load."""
    runs = {name: [] for name in names}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(start(name, folder)) for name in names}
        for process in processes.values():  # a small scan pays for imports, and is not counted
            run(process, DATA / "scans/coronal_3mm.nii.gz")
        for _ in range(repeats):
            for name, process in processes.items():
                runs[name].append(run(process, scan))
    return runs


def summary(runs: list[dict], our_runs: list[dict]) -> str:
    cells = []
    for key, unit in (("seconds", "s"), ("cpu_seconds", "CPU s")):
        median, ours = (statistics.median(r[key] for r in part) for part in (runs, our_runs))
        ratio = "" if runs is our_runs else f" ({median / ours:.1f} x)"
        cells.append(f"{median:.2f} {unit}{ratio}")
    return ", ".join([*cells, f"{runs[-1]['peak_mb']} MB"])


def main(folder: Path, labels: list[str]) -> None:
    scan = DATA / "scans/philips_mprage.nii.gz"
    shutil.unpack_archive(DATA / "dicom/philips_mprage.tar.xz", folder / "dicom", filter="data")
    inputs = {
        "1 mm": (PIPELINES, scan, 3),
        "1 mm, already stripped": (PIPELINES, DATA / "scans/IXI363_already_stripped.nii.gz", 3),
        "2 mm": (PIPELINES, DATA / "ixi/t1/IXI275-HH-1803.nii.gz", 3),
        "0.5 mm (upsampled)": (("ours", "tuned"), finer(scan, folder / "fine.nii.gz"), 1),
        "1 mm DICOM": (("ours",), folder / "dicom", 3),
    }
    rows = []
    for label in labels or inputs:
        runs = in_turn(*inputs[label], folder)
        cells = [summary(runs[n], runs["ours"]) if n in runs else "not run" for n in PIPELINES]
        rows.append([label, *cells])
        print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    print(cpu_name())
    show(("scan", "mcigui", "peer, defaults", "peer, tuned"), rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
