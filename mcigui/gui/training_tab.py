"""Build cohorts, train with live curves, stop, resume, and hand the model over for scoring."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QInputDialog,
    QProgressBar,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from mcigui.core.options import Backend
from mcigui.datasets.cohort_file import Refused
from mcigui.gui.curves import Curves
from mcigui.gui.figures import Figures
from mcigui.gui.jobs import Job, Jobs
from mcigui.gui.operations import operations
from mcigui.gui.report_view import ReportView
from mcigui.gui.training_form import TABLE_FILTER, TrainingForm
from mcigui.gui.widgets import button, paragraph, side_panel
from mcigui.models.card import Card
from mcigui.models.networks.folder import CALIBRATION_PLOT, ROC_PLOT
from mcigui.results.cohorts import AD_CN_FILE, HORIZONS, Cohorts
from mcigui.results.training import PaperStudy, Report, can_resume
from mcigui.results.validation import FOLDER, PAGE, figures_in


class TrainingTab(QWidget):
    """It has a worker of its own, so that pairs can be scored while it trains."""

    model_chosen = Signal(object)

    def __init__(self, backend: Callable[[], Backend], parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._backend = backend
        self._model: Path | None = None
        self.jobs = Jobs(self)
        self.form, self.curves, self.stage = TrainingForm(), Curves(), paragraph()
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.log = ReportView("Results appear here.")
        self.build = button(
            "Build cohorts from ADNI or BIDS…", "account-group", self._build_cohorts
        )
        self.start = button("Start", "play", self._start)
        self.stop = button(
            "Stop", "stop", self.jobs.cancel, "Finished epochs are kept, so you can resume"
        )
        self.use = button("Use for scoring", "brain", lambda: self.model_chosen.emit(self._model))

        side = QWidget()
        column = QVBoxLayout(side)
        column.addWidget(self.build)
        column.addWidget(self.form)
        column.addLayout(row := QHBoxLayout())
        row.addWidget(self.start)
        row.addWidget(self.stop)
        for widget in (self.use, self.bar, self.stage):
            column.addWidget(widget)
        column.addStretch()
        views = QSplitter(Qt.Orientation.Vertical)
        self.plots, self.figures = QTabWidget(), Figures()
        self.plots.addTab(self.curves, "Training curves")
        self.plots.addTab(self.figures, "Figures")
        self._show_figures([])
        views.addWidget(self.plots)
        views.addWidget(self.log)
        views.setSizes([1300, 1000])
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(side_panel(side))
        layout.addWidget(views, 1)

        self.form.changed.connect(self._update)
        self.form.refused.connect(self.log.show_message)
        self.jobs.busy_changed.connect(self._update)
        self.jobs.progressed.connect(self._show_progress)
        self._update()

    def _start(self) -> None:
        if call := self.form.request(self._backend()):
            self._model = None
            self.curves.reset()
            self._show_figures([])
            self._run(call, self._show_report)

    def _show_report(self, report: Report | PaperStudy | tuple[Card, list[Refused]]) -> None:
        """The form cannot change while its job runs, so it still says what was asked for."""
        job, out = self.form.job.currentData(), self.form.out.path
        assert out
        text, self._model = str(report), None if job == "evaluate" else out
        validation = self.form.report.path if job in ("train", "volumes") else out / FOLDER
        figures = figures_in(validation) if validation and job != "calibrate" else []
        if figures and validation:
            text += f"\nThe validation report is {validation / PAGE}"
        if isinstance(report, tuple):
            text = "\n".join([report[0].meaning, *(f"Left out: {p}" for p in report[1])])
            figures = [out / Path(CALIBRATION_PLOT).stem]
        elif isinstance(report, PaperStudy):
            self._model = report.conversion_model
        else:
            figures = figures or [out / Path(ROC_PLOT).stem]
        self.log.show_report(f"{text}\nWritten to {out}")
        self._show_figures(figures)
        self._update()

    def _show_figures(self, stems: list[Path]) -> None:
        self.figures.show_figures(stems)
        self.plots.setTabEnabled(self.plots.indexOf(self.figures), bool(stems))
        self.plots.setCurrentWidget(self.figures if stems else self.curves)

    def _build_cohorts(self) -> None:
        if not (folder := QFileDialog.getExistingDirectory(self, "The ADNI or BIDS folder")):
            return
        table = None
        if not any(Path(folder).glob("sub-*/")):
            table = QFileDialog.getOpenFileName(self, "ADNIMERGE or DXSUM", folder, TABLE_FILTER)[0]
            if not table:
                return
        question, years = "Years from baseline to the final diagnosis", [str(n) for n in HORIZONS]
        horizon, chosen = QInputDialog.getItem(
            self, "Horizon", question, years, years.index("3"), False
        )
        if chosen and (out := QFileDialog.getExistingDirectory(self, "Where to write the cohorts")):
            call = partial(operations.build_cohorts, folder, out, table, horizon_years=int(horizon))
            self._run(call, self._show_cohorts)

    def _show_cohorts(self, cohorts: Cohorts) -> None:
        self.form.set_cohort(cohorts.folder / AD_CN_FILE)
        self.log.show_report(f"{cohorts}\nWritten to {cohorts.folder}")

    def _run[Output](self, call: partial[Output], done: Callable[[Output], object]) -> None:
        self.log.show_message("")
        streams: dict[str, Callable[..., None]] = {
            "on_epoch": self.curves.show_fold,
            "on_forecast": self.log.show_message,
        }
        self.jobs.start(Job(call, done, self.log.show_message, streams=streams))

    def _show_progress(self, stage: str, fraction: float) -> None:
        self.stage.setText(stage)
        self.bar.setValue(round(1000 * fraction))

    def _update(self) -> None:
        busy, out = self.jobs.current is not None, self.form.out.path
        self.start.setText("Resume" if out and can_resume(out) else "Start")
        self.start.setEnabled(not busy and self.form.request(self._backend()) is not None)
        self.use.setEnabled(self._model is not None)
        self.stop.setEnabled(busy)
        for idle_only in (self.form, self.build):
            idle_only.setEnabled(not busy)
        for busy_only in (self.bar, self.stage):
            busy_only.setVisible(busy)
