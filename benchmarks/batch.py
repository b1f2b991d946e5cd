"""A batch against `mcigui score` in a loop, on simulated pairs at 2 mm with the cache off.

python -m benchmarks.batch [PAIRS...]
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.common import show, write_pairs

LOOPED = 5  # each is a process of its own, so a few give the pace


def run(*arguments: object) -> tuple[float, float]:
    """Seconds, and the peak of all its processes' memory together, in MB."""
    began, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "mcigui", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.TimeoutExpired):
            assert process.wait(0.25) == 0 or arguments[0] == "batch"  # which names any failure
            return time.perf_counter() - began, peak / 1e6
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(True))))


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [20, 200]
    with TemporaryDirectory() as scratch:
        os.environ.update(MCIGUI_CACHE_DIR=scratch, MCIGUI_CACHE_GB="0")
        pairs, folder = write_pairs(Path(scratch, "scans"), max(sizes)), Path(scratch)
        looped = [
            run("score", *pair, "--months", 12, "--out", folder / f"loop{n}")
            for n, pair in enumerate(pairs[:LOOPED])
        ]
        each = sum(seconds for seconds, _ in looped) / len(looped)
        rows = [
            (
                "score in a loop",
                len(looped),
                f"{each:.2f}",
                "1.0",
                f"{max(m for _, m in looped):.0f}",
            )
        ]
        for size in sizes:
            lines = [f"s{n},{first},{second},12" for n, (first, second) in enumerate(pairs[:size])]
            (folder / "list.csv").write_text(
                "\n".join(["subject,baseline,followup,months", *lines])
            )
            for name in ("batch", "the same again"):
                seconds, peak = run("batch", folder / "list.csv", "--out", folder / f"out{size}")
                rows.append(
                    (
                        name,
                        size,
                        f"{seconds / size:.2f}",
                        f"{each * size / seconds:.1f}",
                        f"{peak:.0f}",
                    )
                )
                print(*rows[-1], file=sys.stderr, flush=True)
        show(("run", "pairs", "seconds a pair", "throughput", "peak MB"), rows)
