"""One pair through the command line, Python and the window, with the cache off. Needs a display."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

import mcigui
from benchmarks.common import DATA, show, write_1mm_pair, write_pairs
from benchmarks.window import scoring, warm
from mcigui.gui.window import MainWindow


def timed(job) -> str:
    start = time.perf_counter()
    job()
    return f"{time.perf_counter() - start:.1f} s"


def main(folder: Path) -> None:
    os.environ.update(MCIGUI_CACHE_GB="0", MCIGUI_CACHE_DIR=str(folder))
    pairs = {
        "2 mm": write_pairs(folder, 1)[0],
        "1 mm": write_1mm_pair(folder),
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
