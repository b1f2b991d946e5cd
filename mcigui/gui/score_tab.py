"""Scoring one pair: the form and the result on the left, the pictures on the right."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QTabWidget, QVBoxLayout, QWidget

from mcigui.gui.alignment import Alignment
from mcigui.gui.jobs import Job, Jobs
from mcigui.gui.pair_form import PairForm
from mcigui.gui.result_panel import ResultPanel
from mcigui.gui.scene import Scene, build_scene
from mcigui.gui.viewer import Viewer
from mcigui.gui.widgets import SIDE_WIDTH, button, paragraph
from mcigui.options import VISITS
from mcigui.scans.order import in_visit_order
from mcigui.scoring.result import Result


class ScoreTab(QWidget):
    result_changed = Signal(object)

    def __init__(self, jobs: Jobs, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self._job: Job | None = None
        self.result: Result | None = None
        self.form, self.panel = PairForm(), ResultPanel()
        self.viewer, self.alignment = Viewer(), Alignment()
        self.form.changed.connect(self._forget)
        self.form.submitted.connect(lambda: self._start("score", self.form.arguments()))

        self.views = QTabWidget(tabPosition=QTabWidget.TabPosition.North, documentMode=True)
        self.views.addTab(self.viewer, "Heatmaps")
        self.views.addTab(self.alignment, "Alignment")
        self._pages = QStackedWidget()
        self._pages.addWidget(self._welcome())
        self._pages.addWidget(self.views)
        side = QWidget()
        side.setFixedWidth(SIDE_WIDTH)
        column = QVBoxLayout(side)
        column.addWidget(self.form)
        column.addWidget(self.panel, 1)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(side)
        layout.addWidget(self._pages, 1)
        self.setAcceptDrops(True)

    def open_example(self) -> None:
        self.form.set_scans(dict.fromkeys(VISITS))
        self._start("score_example", self.form.options())

    def show_scene(self, scene: Scene) -> None:
        result = self.result = scene.result
        self.panel.show_result(result)
        self.alignment.show_result(result)
        self.views.setTabEnabled(0, bool(scene.solids))
        self.views.setCurrentIndex(0 if scene.solids else 1)
        self._pages.setCurrentIndex(1 if result.visits else 0)
        self.viewer.show_scene(scene)
        self.result_changed.emit(result)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        if len(paths) == 1:
            visit = self.form.visit_for_drop(self.childAt(event.position().toPoint()))
            self.form.set_scans({visit: paths[0]})
        elif len(paths) == len(VISITS):
            ordered = in_visit_order(*paths)
            self.form.set_scans(
                dict(zip(VISITS, ordered or paths, strict=True)), start=bool(ordered)
            )
            if not ordered:
                self.panel.show_message("Check which scan is the baseline, then press Score.")
        else:
            self._forget()
            self.panel.show_message("Drop one scan or two. For DICOM, drop each visit's folder.")

    def _start(self, operation: str, arguments: dict[str, Any]) -> None:
        self._forget()
        self._job = Job(operation, arguments, self.show_scene, self.panel.show_message, build_scene)
        self._jobs.start(self._job)

    def _forget(self) -> None:
        """A score must never stand beside the names of other scans."""
        if self._job and self._jobs.current is self._job:
            self._jobs.cancel()
        self.result = self._job = None
        self.panel.show_message("")
        self._pages.setCurrentIndex(0)
        self.result_changed.emit(None)

    def _welcome(self) -> QWidget:
        layout = QVBoxLayout(page := QWidget())
        layout.addStretch()
        for label in (
            paragraph("Open a baseline and a follow-up T1 scan", 16),
            paragraph("Drop two files or DICOM folders here. NIfTI, Analyze and MGZ are read too."),
        ):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            layout.addWidget(label)
        layout.addSpacing(12)
        layout.addLayout(row := QHBoxLayout())
        row.addStretch()
        row.addWidget(button("Open pair…", "folder-open-outline", self.form.browse_pair))
        row.addWidget(button("Open example (simulated)", "brain", self.open_example))
        row.addStretch()
        layout.addStretch()
        self._jobs.busy_changed.connect(page.setDisabled)
        return page
