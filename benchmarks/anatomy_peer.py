"""The labeller beside SAMSEG, on the same cores: `python -m benchmarks.anatomy_peer [COUNT]`.

COUNT scans at 2 mm come first, and then one at 1 mm.
Ours is timed from the file to the saved labels, with an empty cache: once in a new process, which
has to import TensorFlow, and once more in that process, as in a batch.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import (
    DATA,
    ROOT,
    cpu_name,
    create_peer_environment,
    in_own_process,
    peak_mb,
    show,
)

SAMSEG = Path(os.environ.get("MCIGUI_SAMSEG_VENV", ROOT / ".venv-samseg"))


def samseg_program(name: str) -> Path:
    """It needs NumPy 1, and so an environment of its own."""
    if not (SAMSEG / "bin/run_samseg").exists():
        create_peer_environment(SAMSEG)
        install = [SAMSEG / "bin/pip", "install", "-q", "samseg==0.4a0", "numpy<2"]
        subprocess.run(install, check=True)
    return SAMSEG / "bin" / name


def samseg(scan: Path, out: Path) -> float:
    """Its seconds."""
    command = [
        samseg_program("run_samseg"),
        "-i",
        scan,
        "-o",
        out,
        "--threads",
        str(os.cpu_count()),
    ]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def ours(path: str, out: str) -> None:
    ends = [time.time()]
    for _ in range(2):
        from mcigui.io.scans.nifti import encode_volume
        from mcigui.io.scans.read import read_scan
        from mcigui.morphometry.labels.labelled import label_scan
        from mcigui.preprocess.pipeline import preprocess_scan

        scan = read_scan(path)
        found = label_scan(scan.volume, preprocess_scan(scan))
        Path(out, "labels.nii.gz").write_bytes(encode_volume(found.labels, standard_space=False))
        ends.append(time.time())
    print(json.dumps([ends[1], ends[2] - ends[1], peak_mb(), found.volumes.ml["intracranial"]]))


def compare(scan: Path, subject: str | None) -> list[object]:
    import numpy as np

    from benchmarks import known_change
    from benchmarks.anatomy import COMPARED, mask_of
    from mcigui.image.volume import dice
    from mcigui.io.scans.read import read_scan

    with tempfile.TemporaryDirectory() as folder:
        out, start = Path(folder), time.time()
        first_end, warm, memory, cranium = in_own_process(
            "anatomy_peer", scan, out, MCIGUI_CACHE_GB="0", MCIGUI_CACHE_DIR=folder
        )
        cold, theirs = first_end - start, samseg(scan, out)
        their_cranium = float((out / "sbtiv.stats").read_text().split(",")[1]) / 1000
        both = [read_scan(out / name).volume for name in ("labels.nii.gz", "seg.mgz")]
    # SAMSEG has labels for the choroid plexus, which the reference counts as ventricle.
    both = [
        labels.with_data(np.where(np.isin(labels.data, (31, 63)), 4, labels.data))
        for labels in both
    ]
    dices = ["", ""]
    if subject:
        reference = known_change.labelled(subject)[1]
        dices = [
            " / ".join(f"{dice(mask_of(labels, region), reference[region]):.3f}" for labels in both)
            for region in COMPARED
        ]
    seconds = (
        f"{theirs:.0f}",
        f"{warm:.1f} ({theirs / warm:.0f} x)",
        f"{cold:.1f} ({theirs / cold:.0f} x)",
    )
    row = [scan.name, *seconds, memory, *dices, f"{cranium:.0f} / {their_cranium:.0f}"]
    print(row, file=sys.stderr, flush=True)
    return row


def main(count: str = "3") -> None:
    from benchmarks.anatomy import OLDER

    scans = [(person.scan, person.name) for person in OLDER[: int(count)]]
    rows = [compare(*scan) for scan in (*scans, (DATA / "scans/philips_mprage.nii.gz", None))]
    print(cpu_name(), "Pairs of figures are ours / SAMSEG's.", sep="\n")
    times = "SAMSEG s", "ours in a batch", "ours cold"
    show(["scan", *times, "our MB", "hippocampus Dice", "ventricles Dice", "intracranial ml"], rows)


if __name__ == "__main__":
    ours(*sys.argv[1:]) if sys.argv[2:] else main(*sys.argv[1:])
