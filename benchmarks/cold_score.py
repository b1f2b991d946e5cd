"""A cold `mcigui score` of a 1 mm pair, in turn with the first release's, on the same libraries."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import ROOT, cpu_name, show, write_1mm_pair

RELEASE, REPEATS = "0da0bc9", 3


def seconds(source: Path, pair: list[Path], out: Path) -> float:
    command = [sys.executable, "-m", "mcigui", "score", *pair, "--months", "12", "--out", out]
    start = time.perf_counter()
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    return time.perf_counter() - start


def main(folder: Path) -> None:
    os.environ.update(MCIGUI_CACHE_GB="0", MCIGUI_CACHE_DIR=str(folder))
    released, pair = folder / "released", write_1mm_pair(folder)
    subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, released], check=True)
    subprocess.run(["git", "checkout", "-q", RELEASE], cwd=released, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", released / "mcigui"], check=True)
    rounds = [
        [seconds(source, pair, folder / f"{source.name}_{n}") for source in (released, ROOT)]
        for n in range(REPEATS)
    ]
    then, now = np.median(rounds, axis=0)
    print(cpu_name())
    show(
        (f"{RELEASE}, s", "now, s", "times as fast"),
        [(f"{then:.1f}", f"{now:.1f}", f"{then / now:.2f}")],
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
