"""One pair through the command line, Python and the window, with the cache off. Needs a display."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

import mcigui
from benchmarks.common import DATA, show, write_pairs
from benchmarks.window import scoring, warm
from mcigui.gui.window import MainWindow
from mcigui.io.scans.nifti import write_volume
from mcigui.simulation.rescan import Scanner, rescan


def timed(job) -> str:
    start = time.perf_counter()
    job()
    return f"{time.perf_counter() - start:.1f} s"


def main(folder: Path) -> None:
    os.environ.update(MCIGUI_CACHE_GB="0", MCIGUI_CACHE_DIR=str(folder))
    scan, again = DATA / "scans/philips_mprage.nii.gz", folder / "again.nii.gz"
    rescanned = rescan(mcigui.read_scan(scan).volume.binned(1), np.random.default_rng(0), Scanner())
    write_volume(again, rescanned, standard_space=False)
    pairs = {
        "2 mm": write_pairs(folder, 1)[0],
        "1 mm": [scan, again],
        "ms_patient01": sorted(DATA.glob("pairs/ms_patient01/*")),
    }
    window = MainWindow(QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat))
    window.show()
    warm(window)
    mcigui.warm_up()
    rows = []
    for name, pair in pairs.items():
        command = [sys.executable, "-m", "mcigui", "score", *pair, "--out", folder / name]
        command += ["--months", "12"]
        cold = timed(lambda c=command: subprocess.run(c, check=True, capture_output=True))
        in_python = timed(lambda p=pair, out=folder / name: mcigui.score(*p, out, months=12))
        rows.append([name, cold, in_python, scoring(window, pair)[0]])
    window.close()
    show(("pair", "command", "Python, warm", "window, warm"), rows)
    occlusion = timed(lambda: mcigui.score(*pairs["2 mm"], months=12, heatmap="occlusion"))
    print("2 mm with occlusion, in Python:", occlusion)


if __name__ == "__main__":
    app = QApplication([])
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
