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

import numpy as np
import psutil

from benchmarks.common import cpu_name, show, write_pairs

LOOPED = 5  # each is a process of its own, so a few give the pace


def run(*arguments: object) -> tuple[float, float, float]:
    """Seconds, and for all its processes together the CPU seconds and the peak memory in MB."""
    began, cpu_seconds, peak = time.perf_counter(), {}, 0
    command = [sys.executable, "-m", "mcigui", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.TimeoutExpired):
            assert process.wait(0.1) == 0 or arguments[0] == "batch"  # which names any failure
            return time.perf_counter() - began, sum(cpu_seconds.values()), peak / 1e6
        with suppress(psutil.NoSuchProcess):
            family = process, *process.children(True)
            peak = max(peak, sum(member.memory_info().rss for member in family))
            cpu_seconds |= {member.pid: sum(member.cpu_times()[:2]) for member in family}


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [20, 200]
    with TemporaryDirectory() as scratch:
        os.environ.update(MCIGUI_CACHE_DIR=scratch, MCIGUI_CACHE_GB="0")
        pairs, folder = write_pairs(Path(scratch, "scans"), max(sizes)), Path(scratch)
        looped = np.array(
            [
                run("score", *pair, "--months", 12, "--out", folder / f"one{n}")
                for n, pair in enumerate(pairs[:LOOPED])
            ]
        )
        loop_pace, rows = looped[:, :2].mean(axis=0), []

        def add_row(name: str, size: int, pace: np.ndarray, peak: float) -> None:
            ratios = "{:.1f}, {:.1f}".format(*loop_pace / pace)
            rows.append((name, size, "{:.2f}, {:.2f}".format(*pace), ratios, f"{peak:.0f}"))
            print(*rows[-1], file=sys.stderr, flush=True)

        add_row("score in a loop", len(looped), loop_pace, looped[:, 2].max())
        for size in sizes:
            lines = [f"s{n},{first},{second},12" for n, (first, second) in enumerate(pairs[:size])]
            (folder / "list.csv").write_text(
                "\n".join(["subject,baseline,followup,months", *lines])
            )
            for name in ("batch", "the same again"):
                *times, peak = run("batch", folder / "list.csv", "--out", folder / f"out{size}")
                add_row(name, size, np.array(times) / size, peak)
        print(cpu_name())
        show(("run", "pairs", "s, CPU s a pair", "throughput by each", "peak MB"), rows)
