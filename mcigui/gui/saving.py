"""The menu's commands that write files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from mcigui.core.errors import InputError
from mcigui.core.findings import CheckedScan
from mcigui.gui.jobs import Job, Jobs
from mcigui.gui.operations import operations
from mcigui.gui.pair_form import SCAN_FILTER
from mcigui.gui.preferences import Preferences
from mcigui.gui.score_tab import ScoreTab
from mcigui.gui.widgets import ask_to_save, tell


class Saving(QObject):
    began = Signal()
    said = Signal(str)

    def __init__(self, jobs: Jobs, scoring: ScoreTab, preferences: Preferences) -> None:
        super().__init__(scoring)
        self._jobs, self._tab, self._preferences = jobs, scoring, preferences

    def result(self) -> None:
        def saved(_: None) -> None:
            self._tab.unsaved = False
            self._preferences.remember("result", Path(folder), *scans)
            self.said.emit(f"Saved in {folder}")

        scans = self._tab.scans
        folder = QFileDialog.getExistingDirectory(self._tab, "Save the result in a folder")
        if folder and self._tab.result:
            self._run(partial(operations.save_result, self._tab.result, folder), saved)

    def report(self) -> None:
        path = ask_to_save(self._tab, "report", "PDF (*.pdf);;Web page (*.html)")
        if path and self._tab.result:
            call = partial(operations.save_report, self._tab.result, path, overwrite=True)
            self._run(call, lambda _: self.said.emit(f"Saved as {path}"))

    def native_maps(self) -> None:
        folder = QFileDialog.getExistingDirectory(self._tab, "Save the maps in a folder")
        if folder and self._tab.result:
            call = partial(operations.save_native_maps, self._tab.result, folder)
            self._run(call, lambda _: self.said.emit(f"Saved in {folder}"))

    def figure(self) -> None:
        from mcigui.gui.view.figure import PartsDialog, render_figure, save_figure

        def export() -> None:
            parts = dialog.parts()
            if path := ask_to_save(self._tab, "figure", "PNG (*.png);;TIFF (*.tif);;PDF (*.pdf)"):
                try:
                    save_figure(render_figure(self._tab.viewer, parts), path)
                    self.said.emit(f"Saved as {path}")
                except InputError as error:
                    tell(self._tab, str(error))

        self._tab.views.setCurrentWidget(self._tab.viewer)
        dialog = PartsDialog(self._tab)
        dialog.accepted.connect(export)
        dialog.open()

    def preprocess(self) -> None:
        scans, _ = QFileDialog.getOpenFileNames(self._tab, "Scans to preprocess", "", SCAN_FILTER)
        if scans and (out := QFileDialog.getExistingDirectory(self._tab, "The folder to write to")):
            call = partial(operations.preprocess_files, scans, out, self._preferences.backend)
            self._run(call, self._show_outcomes)

    def clear_cache(self) -> None:
        self._run(
            partial(operations.clear_cache),
            lambda size: self.said.emit(f"Freed {size / 1e6:.0f} MB."),
        )

    def _show_outcomes(self, outcomes: list[CheckedScan]) -> None:
        passed = sum(outcome.status != "failed" for outcome in outcomes)
        reasons = [reason for outcome in outcomes for reason in outcome.reasons]
        tell(self._tab, f"{passed} of {len(outcomes)} scans passed.", "\n".join(reasons))

    def _run[Output](self, call: partial[Output], done: Callable[[Output], object]) -> None:
        self._jobs.start(Job(call, done, partial(tell, self._tab)))
        self.began.emit()
