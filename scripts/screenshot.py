"""Take the docs' pictures, all simulated: xvfb-run ... screenshot.py FOLDER [BATCH]

BATCH is that of `benchmarks.analysis scans`, for the picture of the Analysis page.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from mcigui.gui.window import MainWindow
from mcigui.io.scans.nifti import write_volume
from mcigui.io.scans.scan import Scan
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.simulation.atrophy import Anatomy
from mcigui.simulation.example import YEARS_BEFORE_BASELINE, example_head, write_example
from mcigui.simulation.rescan import Scanner, rescan
from mcigui.simulation.simulate import ALZHEIMERS, mean_rates

VISIT_MONTHS = (0, 6, 12, 24)


def settle(jobs) -> None:
    while True:
        QTimer.singleShot(1500, (loop := QEventLoop()).quit)
        busy = jobs.current
        loop.exec()
        if not busy:
            return


def write_visits(folder: Path) -> list[Path]:
    """The example's head at four visits, losing tissue at the mean rates of Alzheimer's disease."""
    head, rates, rng = example_head(), mean_rates(ALZHEIMERS), np.random.default_rng(0)
    anatomy = Anatomy(head, preprocess_scan(Scan("template", head)))
    paths = [folder / f"simulated_m{months:02}.nii.gz" for months in VISIT_MONTHS]
    for path, months in zip(paths, VISIT_MONTHS, strict=True):
        shift_mm = anatomy.displacement_mm(rates.over(YEARS_BEFORE_BASELINE + months / 12))
        write_volume(path, rescan(head, rng, Scanner(), shift_mm), standard_space=False)
    return paths


def main(out: Path, scratch: Path, batch: Path | None = None) -> None:
    window = MainWindow(QSettings(str(scratch / "settings.ini"), QSettings.Format.IniFormat))
    window.show()

    def shoot(name: str, jobs) -> None:
        settle(jobs)
        window.screen().grabWindow(window.winId()).save(str(out / f"{name}.png"))

    window.scoring.open_example()
    settle(window.jobs)
    window.scoring.form.person.age_box.setText("70")
    window.scoring.form.person.age_box.editingFinished.emit()
    window.scoring.form.person.sex_box.setCurrentText("Female")
    shoot("example", window.jobs)
    window.commands["Dark"].trigger()
    viewer = window.scoring.viewer
    viewer.change(overlay="change", cursor_mm=(-24, -20, -14), clip_axis=2)
    viewer.change(threshold=0.45)
    shoot("viewer", window.jobs)

    window.commands["Light"].trigger()
    window.scoring.open_scans(*write_visits(scratch), months=VISIT_MONTHS[1:])
    settle(window.jobs)
    window.scoring.unsaved = False
    window.scoring.views.setCurrentWidget(window.scoring.visits)
    shoot("visits", window.jobs)

    (scans := scratch / "simulated").mkdir()
    for n, months in enumerate((12, 36, 48, 6, 24)):
        for path, visit in zip(write_example(scratch, n), ("bl", f"m{months}"), strict=True):
            shutil.move(path, scans / f"simulated{n + 1}_{visit}.nii.gz")
    (scans / "simulated4_m6.nii.gz").write_text("damaged")
    study = window.show_study()
    study.open(scans)
    settle(study.jobs)
    study.start.click()
    size = window.size()
    window.resize(size.width(), 400)
    shoot("study", study.jobs)
    if batch:
        window.resize(size)
        study.open(batch)
        settle(study.jobs)
        study.pages.setCurrentWidget(study.analysis)
        settle(study.jobs)
        study.analysis.start.click()
        settle(study.jobs)
        study.analysis.figures.choice.setCurrentText("Trajectories")
        shoot("analysis", study.jobs)
    window.close()


if __name__ == "__main__":
    app = QApplication([])
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder), *map(Path, sys.argv[2:]))
