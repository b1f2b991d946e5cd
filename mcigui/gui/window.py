"""The main window. It opens quickly, since all but its first screen is built later."""

import sys
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QSettings, QSize, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication, QIcon, QShortcut
from PySide6.QtWidgets import (
    QFileDialog,
    QMainWindow,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from mcigui.core.bundled import ICON_FILE
from mcigui.gui.background import in_turns
from mcigui.gui.help import TextDialog
from mcigui.gui.jobs import Job, Jobs, finish_imports, import_in_background
from mcigui.gui.menus import Menus
from mcigui.gui.norms_choice import NormsChoice
from mcigui.gui.operations import operations
from mcigui.gui.preferences import Preferences, Recent, saved_work
from mcigui.gui.saving import Saving
from mcigui.gui.score_tab import ScoreTab
from mcigui.gui.status_bar import StatusBar
from mcigui.gui.theme import apply_theme
from mcigui.gui.welcome import Welcome
from mcigui.gui.widgets import confirm, scrolling, tell

if TYPE_CHECKING:
    from mcigui.gui.clinical.tab import ClinicalTab
    from mcigui.gui.study.tab import StudyTab
    from mcigui.gui.training_tab import TrainingTab

SWITCH_SECONDS = 0.0005
TABS = ("scoring", "study", "training", "clinical")
TITLES = ("Score", "Study", "Training", "Clinical")
LATER = (
    "mcigui.gui.view.viewer",
    "mcigui.gui.view.alignment",
    "mcigui.gui.result_tables",
    "mcigui.gui.visits_page",
    "mcigui.gui.study.tab",
    "mcigui.gui.training_tab",
    "mcigui.gui.clinical.tab",
    "mcigui.report.subject",
    "bs4",
    "vtkmodules.vtkViewsContext2D",
)


class MainWindow(QMainWindow):
    _imported = Signal()

    def __init__(self, settings: QSettings) -> None:
        super().__init__()
        # Qt gives up the interpreter at each call, and then waits this long for a busy thread.
        sys.setswitchinterval(SWITCH_SECONDS)
        self.preferences, self.jobs = Preferences(settings), Jobs(self)
        apply_theme(self.preferences.stored.theme, self)
        self._writing = False
        self.scoring = ScoreTab(self.jobs, self.preferences)
        self.saving = Saving(self.jobs, self.scoring, self.preferences)
        self.norms = NormsChoice(self.preferences)
        self.menus, self.status = Menus(self), StatusBar(self.jobs)
        self.status.insertPermanentWidget(3, self.norms)
        self.commands = self.menus.commands
        self.scoring.set_welcome(welcome := Welcome(self.commands, self.preferences))
        self.tabs = QTabWidget(documentMode=True)
        self._pages = {name: QWidget() for name in TABS[1:]} | {"scoring": self.scoring}
        for number, title in enumerate(TITLES):
            self.tabs.addTab(self._pages[TABS[number]], title)
            QShortcut(f"Ctrl+{number + 1}", self, partial(self.tabs.setCurrentIndex, number))
        self.setCentralWidget(self.tabs)
        self.setStatusBar(self.status)
        self.setWindowIcon(QIcon(str(ICON_FILE)))
        self.resize(self.screen().availableSize().boundedTo(QSize(1440, 900)) - QSize(16, 48))
        if geometry := self.preferences.stored.geometry:
            self.restoreGeometry(geometry)

        self.tabs.currentChanged.connect(lambda: finish_imports())
        self.tabs.currentChanged.connect(lambda number: getattr(self, TABS[number]))
        welcome.recent_chosen.connect(self.reopen)
        self.scoring.saved_work_dropped.connect(self.reopen)
        self.norms.changed.connect(self.scoring.update_centiles)
        self.norms.errors_changed.connect(self.scoring.update_intervals)
        self.saving.said.connect(self.status.stage.setText)
        self.saving.began.connect(lambda: self._update(writing=True))
        self.jobs.busy_changed.connect(lambda: self._update(writing=False))
        self.scoring.began.connect(lambda: self.tabs.setCurrentIndex(0))
        self.scoring.result_changed.connect(lambda: self._update(self._writing))
        self._imported.connect(lambda: in_turns(self, self.scoring.rehearse()))
        self._update(writing=False)

    @cached_property
    def study(self) -> StudyTab:
        from mcigui.gui.study.tab import StudyTab

        tab = StudyTab(
            self.scoring.form.options,
            lambda: self.preferences.norms,
            lambda: self.preferences.errors,
            lambda: self.scoring.viewer.view.radiological,
        )
        tab.norms_made.connect(self.norms.use)
        self.norms.changed.connect(tab.describe_centiles)
        self.norms.errors_changed.connect(tab.describe_centiles)
        tab.subject_opened.connect(self._open_subject)
        tab.folder_used.connect(partial(self.preferences.remember, "study"))
        return self._place("study", tab)

    @cached_property
    def training(self) -> TrainingTab:
        from mcigui.gui.training_tab import TrainingTab

        tab = TrainingTab(lambda: self.preferences.backend)
        tab.model_chosen.connect(lambda folder: self.reopen(Recent("model", (folder,))))
        return self._place("training", tab)

    @cached_property
    def clinical(self) -> ClinicalTab:
        from mcigui.gui.clinical.tab import ClinicalTab

        return self._place("clinical", ClinicalTab())

    def prepare(self) -> None:
        """Load the rest of the program while the user chooses files."""
        import_in_background(LATER, self._imported.emit)

    def show_study(self) -> StudyTab:
        self.tabs.setCurrentIndex(TABS.index("study"))
        return self.study

    def browse_result(self) -> None:
        kinds = "Results (result.json batch.json)"
        if name := QFileDialog.getOpenFileName(self, "Open a saved result or study", "", kinds)[0]:
            self.reopen(saved_work(Path(name)) or Recent("result", (Path(name),)))

    def reopen(self, recent: Recent) -> None:
        first = recent.paths[0]
        if recent.kind == "study":
            self.show_study().open(first)
        elif recent.kind == "result":
            scans = self.preferences.scans_of_results.get(first.absolute(), ())
            self.preferences.remember("result", first, *scans)
            self.scoring.open_result(first)
        elif recent.kind == "model":
            self.tabs.setCurrentIndex(0)
            self.scoring.use_model(first)
        else:
            self.scoring.open_scans(*recent.paths, months=recent.months)

    def show_information(self) -> None:
        def show(text: str) -> None:
            viewer, screen = self.scoring.viewer, self.screen()
            lines = [
                text,
                f"display     {QGuiApplication.platformName()}, {screen.size().width()} x "
                f"{screen.size().height()} at {screen.devicePixelRatio():g}x",
                f"3D          {viewer.no_3d or (viewer.brain and viewer.brain.driver)}",
            ]
            TextDialog(self, "System information, for a bug report", "\n".join(lines))

        self.jobs.start(Job(partial(operations.info), show, partial(tell, self)))

    def closeEvent(self, event: QCloseEvent) -> None:
        built = {name: vars(self)[name] for name in TABS if name in vars(self)}
        owners = {"scoring": self} | {name: tab for name, tab in built.items() if name != "scoring"}
        busy = [
            title
            for name, title in zip(TABS, TITLES, strict=True)
            if name in owners and owners[name].jobs.current
        ]
        risks = [f"The {title} tab is still working." for title in busy]
        if {"Study", "Training"} & set(busy):
            risks.append("Studies and training can be resumed.")
        if self.scoring.unsaved:
            risks.append("The result in the Score tab is not saved.")
        if "clinical" in built and self.clinical.models.unsaved:
            risks.append("The clinical model is not saved.")
        if risks and self.isVisible() and not confirm(self, " ".join([*risks, "Quit anyway?"])):
            event.ignore()
            return
        if "study" in built:
            self.study.save_verdicts()
        for jobs in self.findChildren(Jobs):
            jobs.close()
        finish_imports()
        self.scoring.release()
        self.preferences.store(geometry=self.saveGeometry())
        super().closeEvent(event)

    def _place(self, name: str, tab: Any) -> Any:
        layout = QVBoxLayout(self._pages[name])
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(scrolling(tab))  # so that the window never outgrows a small screen
        return tab

    def _open_subject(self, folder: Path) -> None:
        if not self._writing:
            self.scoring.open_result(folder)

    def _update(self, writing: bool) -> None:
        self._writing, result = writing, self.scoring.result
        self.scoring.setEnabled(not writing)
        self.norms.setEnabled(not writing)
        self.menus.enable(writing=writing)
        self.setWindowTitle(f"{result.subject} - mcigui" if result else "mcigui")
        if result and result.device and result.sources:
            self.status.device.setText(result.device)
