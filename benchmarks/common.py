"""What the benchmarks share. Run each from the project's root, as `python -m benchmarks.NAME`."""

import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("MCIGUI_DATA", ROOT.parent / "shared" / "data"))
PEER = Path(os.environ.get("MCIGUI_PEER_VENV", ROOT / ".venv-peer"))
# The peers were measured under this one, and SAMSEG needs NumPy 1, which has no build for ours.
PYTHON_FOR_PEERS = os.environ.get("MCIGUI_PEER_PYTHON", "python3.11")


def create_peer_environment(folder: Path) -> None:
    subprocess.run([PYTHON_FOR_PEERS, "-m", "venv", folder], check=True)


def peer_python() -> Path:
    """The peer's own environment, made on first use."""
    python = PEER / "bin" / "python"
    if not python.exists():
        create_peer_environment(PEER)
    pins = ROOT / "benchmarks" / "peer-requirements.txt"
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "-r", pins], check=True, capture_output=True
    )
    return python


def in_own_process(
    module: str, *arguments: object, python: Path | str = sys.executable, **env: str
):
    """Run a benchmark module and return the JSON on its last line."""
    command = [python, "-m", f"benchmarks.{module}", *map(str, arguments)]
    printed = subprocess.check_output(command, cwd=ROOT, env=os.environ | env, text=True)
    return json.loads(printed.splitlines()[-1])


def cpu_name() -> str:
    """The CPU, and those of its instruction sets on which the speeds depend."""
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    info = {key.strip(): value.strip() for key, _, value in lines}
    flags = info.get("flags", "").split()
    sets = [name for name in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if name in flags]
    return f"{info.get('model name', 'an unnamed CPU')} ({', '.join(sets)}), {os.cpu_count()} cores"


def timed(job: Callable[[], object]) -> tuple[float, float]:
    """Seconds by the clock, and CPU seconds over all threads, which other programs move less."""
    start, cpu_start = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - start, time.process_time() - cpu_start


def peak_mb() -> int:
    """This process's own peak. getrusage would include its parent's, from before the exec."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) // 1024


def ixi_ages() -> dict[Path, float]:
    with (DATA / "ixi" / "participants.csv").open() as file:
        return {
            DATA / f"ixi/t1/{r['subject']}.nii.gz": float(r["age"]) for r in csv.DictReader(file)
        }


def write_1mm_pair(folder: Path) -> list[Path]:
    """A real scan, and a simulated rescan of it."""
    import numpy as np

    from mcigui import read_scan
    from mcigui.io.scans.nifti import write_volume
    from mcigui.simulation.rescan import Scanner, rescan

    scan, again = DATA / "scans/philips_mprage.nii.gz", folder / "again.nii.gz"
    rescanned = rescan(read_scan(scan).volume.binned(1), np.random.default_rng(0), Scanner())
    write_volume(again, rescanned, standard_space=False)
    return [scan, again]


def write_pairs(folder: Path, count: int) -> list[list[Path]]:
    """Simulated rescans of IXI's people, each person in turn and every pair different."""
    import numpy as np

    from mcigui.io.scans.nifti import write_volume
    from mcigui.io.scans.read import read_scan
    from mcigui.runtime.parallel import each
    from mcigui.simulation.rescan import Scanner, degrade, rescan

    def write(n: int) -> list[Path]:
        head, rng = read_scan(people[n % len(people)]).volume.binned(2), np.random.default_rng(n)
        paths = [folder / f"s{n}_{visit}.nii.gz" for visit in ("bl", "m12")]
        for path, scan in zip(paths, (degrade, rescan), strict=True):
            made = scan(head, rng, Scanner())
            write_volume(
                path,
                made.with_data((made.data * (4095 / made.data.max())).astype("i2")),
                standard_space=False,
            )
        return paths

    people = sorted(ixi_ages())
    return list(each(write, range(count)))


def show(headings, rows) -> None:
    from mcigui.io.tables import aligned_text

    print(aligned_text(headings, [list(map(str, row)) for row in rows]), end="\n\n", flush=True)


def write_table(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from mcigui.io.tables import encode_table

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_table(headings, rows, path.suffix))
