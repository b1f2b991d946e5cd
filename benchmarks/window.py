"""The window's speed. Run under xvfb-run -s "-screen 0 1366x768x24".

Parts: start, frames, stalls, large, memory.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.clinical_tables import write as write_large_table
from benchmarks.common import ROOT, show, write_pairs
from mcigui.gui.window import MainWindow
from mcigui.results.batch_rows import ResultRow

AFTERWARDS_MS = 1200
STALLS = ("time", "longest stall", "in CPU time")
UNTIL_SHOWN = """
import os
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMainWindow
show = QMainWindow.show
def show_and_stop(window):
    show(window)
    QTest.qWaitForWindowExposed(window)
    QApplication.processEvents()
    os._exit(0)
QMainWindow.show = show_and_stop
"""
PROGRAMS = {
    "bare PySide6 and pyvistaqt": UNTIL_SHOWN + "from pyvistaqt import QtInteractor\n"
    "app = QApplication([]); w = QMainWindow(); w.setCentralWidget(QtInteractor(w)); w.show()",
    "mcigui": UNTIL_SHOWN + "from mcigui.cli.main import main; main()",
    "mcigui --help": "from mcigui.cli.main import app; app(['--help'])",
}


def start(window: MainWindow, folder: Path) -> None:
    seconds = {name: [] for name in PROGRAMS}
    for _ in range(5):
        for name, program in PROGRAMS.items():
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", program], cwd=ROOT, check=True, capture_output=True
            )
            seconds[name].append(time.perf_counter() - began)
    show(("until shown", "seconds"), [(n, f"{np.median(s):.2f}") for n, s in seconds.items()])


def watched(begin, done) -> tuple[str, str, str]:
    """Seconds until `done`, and the event loop's longest stall until a little after.

    The stall is given by the clock, and in the CPU time of the window's thread.
    """
    loop, ticks, end = QEventLoop(), [(time.perf_counter(), time.thread_time())], []

    def tick() -> None:
        ticks.append((time.perf_counter(), time.thread_time()))
        if not end and done():
            end.append(ticks[-1][0])
            QTimer.singleShot(AFTERWARDS_MS, loop.quit)

    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    begin()
    loop.exec()
    timer.stop()
    stalls = np.diff(ticks, axis=0).max(axis=0)
    return f"{end[0] - ticks[0][0]:.1f} s", *(f"{1000 * stall:.0f} ms" for stall in stalls)


def doing_nothing() -> tuple[str, str, str]:
    """While every core is busy. A virtual machine's host may hold up even an idle thread."""
    spin = [sys.executable, "-c", "while True: pass"]
    busy = [subprocess.Popen(spin) for _ in range(os.process_cpu_count() + 1)]
    try:
        end = time.perf_counter() + 20
        return watched(lambda: None, lambda: time.perf_counter() > end)
    finally:
        for process in busy:
            process.kill()


def warm(window: MainWindow) -> tuple[str, str, str]:
    def begin() -> None:
        window.prepare()
        window.jobs.warm_up()

    return watched(begin, window.status.device.text)


def scoring(window: MainWindow, pair) -> tuple[str, str, str]:
    tab = window.scoring
    figures = watched(lambda: tab.open_scans(*pair, months=12), lambda: not window.jobs.current)
    assert tab.result.status != "failed"
    tab.unsaved = False  # so that the window does not ask
    return figures


def per_second(step, frames: int = 60) -> str:
    began = time.perf_counter()
    for frame in range(frames):
        step(frame)
        QApplication.processEvents()
    return f"{frames / (time.perf_counter() - began):.0f}"


def frames(window: MainWindow, folder: Path) -> None:
    scoring(window, write_pairs(folder / "frames", 1)[0])
    viewer, rows = window.scoring.viewer, []

    def slide(frame: int) -> None:
        viewer.change(cursor_mm=(frame - 30, frame - 50, frame - 20))
        viewer.slices.viewport().repaint()

    def turn(frame: int) -> None:
        viewer.brain.camera.Azimuth(3)
        viewer.brain.update()
        viewer.brain.repaint()

    for name, fields in {
        "slices": {},
        "slices with every region outlined": {"outlines": "all"},
        "lightbox": {"outlines": "main", "layout": "lightbox"},
        "3D, glass": {"layout": "both"},
        "3D, cortex": {"is_opaque": True},
        "3D, cut": {"is_opaque": False, "clip_axis": 2},
        "3D, volume": {"clip_axis": None, "as_volume": True},
    }.items():
        watched(lambda f=fields: viewer.change(**f), lambda: True)
        rows.append((name, per_second(turn if "3D" in name else slide, 30)))
    viewer.change(as_volume=False)
    show((f"on {viewer.brain.driver}", "frames a second"), rows)


def stalls(window: MainWindow, folder: Path) -> None:
    pairs, rows = write_pairs(folder / "stalls", 12), [("starting up", *warm(window))]
    rows += [(f"scoring pair {n + 1}", *scoring(window, pair)) for n, pair in enumerate(pairs[:3])]
    rows.append(("opening the Study tab", *watched(window.show_study, lambda: True)))
    study = window.study
    watched(lambda: study.open(folder / "stalls"), lambda: not study.jobs.current)
    rows.append(("a batch of 12", *watched(study.start.click, lambda: not study.jobs.current)))
    rows.append(
        ("opening the review", *watched(lambda: study.pages.setCurrentIndex(2), lambda: True))
    )

    lines = [f"s{n},{pair[0]},{'AB'[n % 2]}" for n, pair in enumerate(pairs)]
    (folder / "cohort.csv").write_text("\n".join(["subject,baseline,label", *lines]))
    turn_to = window.tabs.setCurrentIndex
    rows.append(("opening the Training tab", *watched(lambda: turn_to(2), lambda: True)))
    training = window.training
    training.form.set_cohort(folder / "cohort.csv")
    training.form.set_out(folder / "model")
    training.form.epochs.setValue(3)
    training.form.folds.setValue(2)
    rows.append(("training", *watched(training.start.click, lambda: not training.jobs.current)))
    assert (folder / "model/card.json").exists()

    rows.append(("opening the Clinical tab", *watched(lambda: turn_to(3), lambda: True)))
    clinical = window.clinical
    write_large_table(table := folder / "large.csv")
    for name, begin in {
        "opening the clinical example": clinical.example.click,
        "training on it": clinical.train.click,
        "opening a table of ADNIMERGE's size": lambda: clinical.open_table(table),
    }.items():
        figures = watched(begin, lambda: not (clinical.jobs.current or clinical.form.is_judging))
        rows.append((name, *figures))
    rows.append(("doing nothing, with every core busy", *doing_nothing()))
    show(("in the window", *STALLS), rows)


def large(window: MainWindow, folder: Path) -> None:
    (scans := folder / "large").mkdir()
    for n in range(10_000):
        (scans / f"s{n // 2}_{('bl', 'm12')[n % 2]}.nii.gz").touch()
    study, rng = window.show_study(), np.random.default_rng(0)
    rows = [
        (
            "pairing 10,000 files",
            *watched(lambda: study.open(scans), lambda: not study.jobs.current),
        )
    ]
    assert len(study.pairs.plan.chosen) == 5000
    results, made = (
        study.results,
        [ResultRow(f"s{n}", "", "ok", score=rng.random()) for n in range(10_000)],
    )
    study.pages.setCurrentWidget(results)
    for name, action in {
        "showing 10,000 rows": lambda: results.model.replace_all(made),
        "sorting them by name": lambda: results.table.sortByColumn(0, Qt.SortOrder.DescendingOrder),
        "sorting them by score": lambda: results.table.sortByColumn(2, Qt.SortOrder.AscendingOrder),
        "a new result": lambda: results.model.update(made[:1]),
        "filtering": lambda: results.search.setText("s"),
    }.items():
        rows.append((name, *watched(action, lambda: True)))
    show(("a large study", *STALLS), rows)

    def scroll(frame: int) -> None:
        results.table.verticalScrollBar().setValue(frame * 160)
        results.table.viewport().repaint()

    print("scrolling:", per_second(scroll), "pages a second\n")


def memory(window: MainWindow, folder: Path) -> None:
    rows = []
    for n, pair in enumerate(write_pairs(folder / "memory", 50), 1):
        scoring(window, pair)
        if n in (5, 10, 25, 50):
            both = psutil.Process(), psutil.Process(window.jobs.worker.pid)
            rows.append((n, *(f"{p.memory_info().rss / 1e6:.0f}" for p in both)))
    show(("pairs opened", "window, MB", "worker, MB"), rows)


if __name__ == "__main__":
    app = QApplication([])
    with TemporaryDirectory() as scratch:
        os.environ.update(MCIGUI_CACHE_DIR=scratch, XDG_CONFIG_HOME=scratch, QT_API="pyside6")
        window = MainWindow(QSettings(f"{scratch}/settings.ini", QSettings.Format.IniFormat))
        window.show()
        try:
            for part in sys.argv[1:] or ("start", "stalls", "frames", "large", "memory"):
                globals()[part](window, Path(scratch))
        finally:
            window.hide()
            window.close()
