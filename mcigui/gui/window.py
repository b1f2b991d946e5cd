"""The main window: menus, tabs and the status bar."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

import qtawesome
from PySide6.QtCore import QSettings
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent
from PySide6.QtWidgets import QFileDialog, QLabel, QMainWindow, QMenu, QProgressBar, QTabWidget

from mcigui.errors import InputError
from mcigui.findings import Outcome
from mcigui.gui.clinical.tab import ClinicalTab
from mcigui.gui.jobs import Job, Jobs
from mcigui.gui.pair_form import SCAN_FILTER
from mcigui.gui.score_tab import ScoreTab
from mcigui.gui.training_tab import TrainingTab
from mcigui.gui.widgets import button, confirm, paragraph, tell
from mcigui.options import DEFAULT_BACKEND, Backend
from mcigui.preprocess.fsl import require_flirt
from mcigui.scoring.export import SUMMARY
from mcigui.scoring.result import DISCLAIMER, Result

BACKEND_NAMES: dict[Backend, str] = {"simpleitk": "Built in (SimpleITK)", "fsl": "FSL FLIRT"}


class MainWindow(QMainWindow):
    def __init__(self, settings: QSettings) -> None:
        super().__init__()
        self._settings = settings
        self.jobs = Jobs(self)
        self.scoring = ScoreTab(self.jobs)
        self.commands: dict[str, QAction] = {}
        self.training = TrainingTab(lambda: self.backend)
        self.training.model_chosen.connect(self._use_model)
        self.clinical = ClinicalTab()
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self.scoring, "Score")
        self.tabs.addTab(self.training, "Training")
        self.tabs.addTab(self.clinical, "Clinical")
        self.setCentralWidget(self.tabs)
        self.setWindowIcon(qtawesome.icon("mdi6.brain", color="#d9480f"))
        self.resize(1320, 720)
        self._build_menus()
        self._build_status_bar()
        self.scoring.result_changed.connect(self._result_changed)
        self._result_changed(None)

    @property
    def backend(self) -> Backend:
        return "fsl" if self._settings.value("backend") == "fsl" else DEFAULT_BACKEND

    def closeEvent(self, event: QCloseEvent) -> None:
        question = "Stop training and quit? It can be resumed from its last epoch."
        if self.training.jobs.current and not confirm(self, question):
            event.ignore()
            return
        self.jobs.close()
        self.training.jobs.close()
        self.clinical.jobs.close()
        self.scoring.viewer.release()
        super().closeEvent(event)

    def _build_menus(self) -> None:
        form = self.scoring.form
        menu = self.menuBar().addMenu("&File")
        self._add(menu, "Open Pair…", form.browse_pair, "Ctrl+O")
        self._add(menu, "Open Baseline…", partial(form.browse, "baseline"))
        self._add(menu, "Open Follow-up…", partial(form.browse, "followup"))
        self._add(menu, "Open Example", self.scoring.open_example, "Ctrl+E")
        menu.addSeparator()
        self._add(menu, "Save Result…", self._save, "Ctrl+S")
        self._add(menu, "Preprocess Scans…", self._preprocess)
        menu.addSeparator()
        self._add(menu, "Quit", self.close, "Ctrl+Q")

        menu = self.menuBar().addMenu("&Preferences")
        self._add(menu, "Choose Model…", form.browse_model)
        self._add(menu, "Use the Starter Model", partial(form.set_model, None))
        pooled = menu.addAction("Grad-CAM with Pooled Gradients, as in the Paper")
        pooled.setCheckable(True)
        pooled.toggled.connect(form.use_pooled_heatmap)
        backends, group = menu.addMenu("Registration"), QActionGroup(self)
        backends.setToolTipsVisible(True)
        for backend in get_args(Backend):
            action = self._add(backends, BACKEND_NAMES[backend], partial(self._choose, backend))
            action.setToolTip("For preprocessing and training. Scoring follows its model.")
            action.setCheckable(True)
            action.setChecked(backend == self.backend)
            group.addAction(action)
        self._add(menu, "Clear the Cache", self._clear_cache)

        self._new_work = QActionGroup(self)
        self._new_work.setExclusive(False)
        for action in (*self.commands.values(), pooled):
            if action.actionGroup() is None and action.text() != "Quit":
                self._new_work.addAction(action)

    def _add(self, menu: QMenu, text: str, run: Callable[[], object], keys: str = "") -> QAction:
        action = self.commands[text] = menu.addAction(text)
        action.setShortcut(keys)
        action.triggered.connect(lambda: run())
        return action

    def _build_status_bar(self) -> None:
        self.stage, self.device = paragraph(DISCLAIMER), QLabel()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedWidth(220)
        self.cancel = button("Cancel", "close", self.jobs.cancel)
        self.cancel.setShortcut("Esc")
        status = self.statusBar()
        status.setMinimumHeight(self.cancel.sizeHint().height() + 6)
        status.setContentsMargins(6, 0, 0, 0)
        status.addWidget(self.bar)
        status.addWidget(self.cancel)
        status.addWidget(self.stage, 1)
        status.addPermanentWidget(self.device)
        self.jobs.busy_changed.connect(self._show_busy)
        self.jobs.progressed.connect(self._show_progress)
        self.jobs.device_found.connect(self.device.setText)
        self._show_busy(False)

    def _show_busy(self, busy: bool) -> None:
        self.bar.setVisible(busy)
        if busy:
            self.tabs.setCurrentWidget(self.scoring)
        self.cancel.setVisible(busy)
        self.stage.setText(DISCLAIMER)
        for name in ("Preprocess Scans…", "Clear the Cache"):
            self.commands[name].setEnabled(not busy)
        if not busy:
            self._allow_new_work(True)

    def _allow_new_work(self, allowed: bool) -> None:
        """A new pair may take the place of one being scored, but never of files being written."""
        for part in (self.scoring, self._new_work):
            part.setEnabled(allowed)

    def _show_progress(self, stage: str, fraction: float) -> None:
        self.stage.setText(stage)
        self.bar.setValue(round(100 * fraction))

    def _result_changed(self, result: Result | None) -> None:
        self.setWindowTitle(f"{result.subject} - mcigui" if result else "mcigui")
        self.commands["Save Result…"].setEnabled(result is not None)
        if result and result.device:
            self.device.setText(result.device)

    def _use_model(self, folder: Path) -> None:
        self.scoring.form.set_model(folder)
        self.tabs.setCurrentWidget(self.scoring)

    def _save(self) -> None:
        result = self.scoring.result
        folder = QFileDialog.getExistingDirectory(self, "Save the result in a folder")
        if not (folder and result):
            return
        question = "This folder already holds a result. Replace it?"
        if Path(folder, SUMMARY).exists() and not confirm(self, question):
            return
        arguments = {"result": result, "out": folder}
        self._run("save_result", arguments, lambda _: self.stage.setText(f"Saved in {folder}"))

    def _preprocess(self) -> None:
        scans, _ = QFileDialog.getOpenFileNames(self, "Scans to preprocess", "", SCAN_FILTER)
        if scans and (out := QFileDialog.getExistingDirectory(self, "The folder to write to")):
            arguments = {"scans": scans, "out": out, "backend": self.backend}
            self._run("preprocess_files", arguments, self._show_outcomes)

    def _show_outcomes(self, outcomes: list[Outcome]) -> None:
        passed = sum(outcome.status != "failed" for outcome in outcomes)
        reasons = [reason for outcome in outcomes for reason in outcome.reasons]
        tell(self, f"{passed} of {len(outcomes)} scans passed.", "\n".join(reasons))

    def _choose(self, backend: Backend) -> None:
        try:
            if backend == "fsl":
                require_flirt()
            self._settings.setValue("backend", backend)
        except InputError as error:
            self.commands[BACKEND_NAMES[self.backend]].setChecked(True)
            tell(self, str(error))

    def _clear_cache(self) -> None:
        self._run("clear_cache", {}, lambda size: self.stage.setText(f"Freed {size / 1e6:.0f} MB."))

    def _run(self, operation: str, arguments: dict[str, Any], done: Callable[..., None]) -> None:
        self.jobs.start(Job(operation, arguments, done, partial(tell, self)))
        self._allow_new_work(False)
