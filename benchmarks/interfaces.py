"""One pair through the command line, Python and the window, with the cache off. Needs a display."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import mcigui
from benchmarks.common import DATA, show
from mcigui.scans.nifti import write_volume
from mcigui.training.rescan import Scanner, degrade


def timed(job) -> str:
    start = time.perf_counter()
    job()
    return f"{time.perf_counter() - start:.1f} s"


def in_the_window(pairs, folder: Path) -> list[list[str]]:
    """Seconds from opening a pair to seeing it, and the event loop's longest stall meanwhile."""
    from PySide6.QtCore import QEventLoop, QSettings, QTimer
    from PySide6.QtWidgets import QApplication

    from mcigui.gui.window import MainWindow

    app = QApplication([])
    window = MainWindow(QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat))
    window.show()
    loop, ticks, figures = QEventLoop(app), [], []
    window.jobs.device_found.connect(loop.quit)
    window.jobs.busy_changed.connect(lambda busy: busy or QTimer.singleShot(50, loop.quit))
    window.jobs.warm_up()
    loop.exec()
    timer = QTimer(interval=5)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    for baseline, followup in pairs:
        ticks[:] = [time.perf_counter()]
        window.scoring.form.set_scans({"baseline": baseline, "followup": followup})
        loop.exec()
        assert window.scoring.result.score is not None
        figures.append([f"{ticks[-1] - ticks[0]:.1f} s", f"{np.diff(ticks).max() * 1000:.0f} ms"])
    window.close()
    return figures


def main(folder: Path) -> None:
    os.environ.update(MCIGUI_CACHE_GB="0", MCIGUI_CACHE_DIR=str(folder))
    scan, again = DATA / "scans/philips_mprage.nii.gz", folder / "again.nii.gz"
    rescanned = degrade(
        mcigui.read_scan(scan).volume, np.random.default_rng(0), Scanner(noise=0.08)
    )
    write_volume(again, rescanned, standard_space=False)
    pairs = {"ms_patient01": sorted(DATA.glob("pairs/ms_patient01/*")), "1 mm": [scan, again]}
    windows, rows = in_the_window(pairs.values(), folder), []
    mcigui.warm_up()
    for (name, pair), window in zip(pairs.items(), windows, strict=True):
        command = [sys.executable, "-m", "mcigui", "score", *pair, "--out", folder / name]
        cold = timed(lambda c=command: subprocess.run(c, check=True, capture_output=True))
        rows.append([name, cold, timed(lambda p=pair: mcigui.score(*p, folder / "out")), *window])
    show(("pair", "command", "Python, warm", "window, warm", "longest stall"), rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
