"""Find a study's visits, run them, and review and analyse the results."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QProgressBar, QTabWidget, QVBoxLayout, QWidget

from mcigui.core.errors import InputError
from mcigui.core.output_names import BATCH_FILE
from mcigui.datasets.plan import Plan
from mcigui.gui.analysis.page import AnalysisPage
from mcigui.gui.jobs import Job, Jobs
from mcigui.gui.norms_choice import NORMS_FILTER
from mcigui.gui.operations import operations
from mcigui.gui.pair_form import ScoringOptions
from mcigui.gui.study.controls_dialog import ControlsDialog
from mcigui.gui.study.pairs import Pairs
from mcigui.gui.study.reliability_dialog import ReliabilityDialog
from mcigui.gui.study.results import Results
from mcigui.gui.study.review import Review
from mcigui.gui.widgets import PathField, ask_to_save, button, in_a_row, paragraph, tell
from mcigui.morphometry.norms import Norms, read_norms
from mcigui.morphometry.rescan_errors import read_errors
from mcigui.results import batch_folder
from mcigui.results.batch_folder import BatchFile
from mcigui.results.batch_rows import ResultRow, Verdict
from mcigui.results.reliability import ERRORS_FILE, PAGE, Reliability

OTHERS_CHOSEN = "Other {} are chosen now: open the scans and press Start for theirs."
USE_ERRORS = f"To set the intervals by it, give {ERRORS_FILE} to Choose Your Lab's Errors."


class Export(Protocol):
    def __call__(self, out: Path, path: Path, *, overwrite: bool) -> None: ...


class StudyTab(QWidget):
    """The run has a worker of its own, and verdicts and exports another, so neither waits."""

    subject_opened = Signal(object)
    folder_used = Signal(object)
    norms_made = Signal(object)

    def __init__(
        self,
        options: Callable[[], ScoringOptions],
        chosen_norms: Callable[[], Path | None],
        chosen_errors: Callable[[], Path | None] = lambda: None,
        radiological: Callable[[], bool] = lambda: False,
    ) -> None:
        super().__init__()
        self._options, self._chosen_norms = options, chosen_norms
        self._chosen_errors = chosen_errors
        self._settings: BatchFile | None = None
        self._folder: Path | None = None
        self._unsaved: dict[str, Verdict] = {}
        self.jobs, self.errands = Jobs(self), Jobs(self)
        self.pairs, self.results, self.review = Pairs(), Results(), Review()
        self.analysis = AnalysisPage(self.jobs, self.save_verdicts, radiological)
        self.source, self.out = (
            PathField("A folder or a manifest"),
            PathField("A folder for results"),
        )
        self.source.takes_pasted(self.open)
        self.out.takes_pasted(self._use_out)
        self.stage, self.bar = paragraph(), QProgressBar(maximum=1000, textVisible=False)
        self.start = button("Start", "play", self._start, "Finished subjects are kept")
        self.pause = button(
            "Pause", "pause", self._toggle_pause, "The subjects in progress will finish first"
        )
        self.stop = button("Cancel", "stop", self.jobs.cancel, "Start again later to resume")
        self._choosers = (
            button(
                "Folder…", "folder-open-outline", self.browse_folder, "BIDS, ADNI, or plain files"
            ),
            button(
                "Manifest…", "table", self.browse_manifest, "subject, baseline, followup, months"
            ),
            button("", "folder-open-outline", self._browse_out, "Choose where to save"),
        )
        self.export = button(
            "Export…", "table-arrow-right", self._export, "The table, as CSV or xlsx"
        )
        self.report = button("Report…", "file-chart-outline", self._report, "As HTML or PDF")
        self.norms = button(
            "Norms…", "chart-bell-curve-cumulative", self.make_norms, "From this study's controls"
        )
        self.reliability = button(
            "Reliability…", "repeat", self.check_reliability, "The error on your own scans"
        )
        self.pages = QTabWidget(documentMode=True)
        for page, name in (
            (self.pairs, "1  Visits"),
            (self.results, "2  Results"),
            (self.review, "3  Review"),
            (self.analysis, "4  Analysis"),
        ):
            self.pages.addTab(page, name)

        folder, manifest, out = self._choosers
        layout = QVBoxLayout(self)
        layout.addLayout(
            in_a_row("Scans", self.source, folder, manifest, "  Save in", self.out, out)
        )
        layout.addWidget(self.pages, 1)
        outputs = self.norms, self.reliability, self.export, self.report
        row = in_a_row(self.start, self.pause, self.stop, self.bar, self.stage, *outputs)
        row.setStretchFactor(self.stage, 1)
        self.bar.setFixedWidth(200)
        layout.addLayout(row)

        self.jobs.busy_changed.connect(self._update)
        self.jobs.progressed.connect(self._show_progress)
        self.errands.busy_changed.connect(self._update)
        self.pairs.edited.connect(self._update)
        self.pages.currentChanged.connect(self._fill_review)
        self.pages.currentChanged.connect(self._prepare_analysis)
        self.jobs.busy_changed.connect(self._prepare_analysis, Qt.ConnectionType.QueuedConnection)
        self.review.judged.connect(self._judge)
        for source in (self.results, self.review):
            source.opened.connect(
                lambda row: self.subject_opened.emit(self.review.folder / row.folder)
            )
        self._update()

    def browse_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The study's folder of scans"):
            self.open(Path(folder))

    def browse_manifest(self) -> None:
        kinds = "Tables (*.csv *.tsv *.txt *.xlsx);;Any file (*)"
        if name := QFileDialog.getOpenFileName(self, "Open a manifest", "", kinds)[0]:
            self.open(Path(name))

    def open(self, path: Path) -> None:
        """Scans to pair, or a finished batch to look through."""
        if self.jobs.current:
            tell(self, "A study is being scored. Cancel it first, or let it finish.")
            return
        self.save_verdicts()
        self._show_folder(None)
        self.pairs.show_plan(Plan(path, []))
        if (path / BATCH_FILE).exists():
            self.source.set_path(None)
            self.out.set_path(path)
            self._run(
                partial(operations.read_batch, path), lambda read: self._show_finished(path, *read)
            )
        else:
            self.source.set_path(path)
            self.out.set_path(
                Path(f"{os.path.abspath(path.with_suffix('') if path.is_file() else path)}_results")
            )
            self._run(
                partial(operations.find_pairs, path, model=self._options().model), self._show_plan
            )

    def save_verdicts(self) -> None:
        """Now and in this process, for when the window cannot wait."""
        if self._unsaved and self._folder:
            self.errands.cancel()
            try:
                batch_folder.save_verdicts(self._folder, self._unsaved, overwrite=False)
            except InputError as error:
                tell(self, f"The last verdicts were not saved. {error}")
        self._unsaved = {}

    def make_norms(self) -> None:
        if not self._folder or self.jobs.current or self.errands.current:
            tell(self, "Norms are made from a finished study. Score your controls, or open theirs.")
            return
        try:
            dialog = ControlsDialog(self, self._folder)
        except InputError as error:
            tell(self, str(error))
            return
        dialog.accepted.connect(partial(self._fit_norms, self._folder, dialog))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def check_reliability(self) -> None:
        if not self._folder or self.jobs.current or self.errands.current:
            tell(self, "Reliability is checked on a finished study. Score one, or open its folder.")
            return
        dialog = ReliabilityDialog(self, self._folder)
        dialog.accepted.connect(partial(self._run_reliability, self._folder, dialog))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def describe_centiles(self) -> None:
        """Say which norms and errors the table rests on, and whether others are chosen now."""
        used, sentences = self._settings, []
        if used and used.norms:
            sentences.append(f"Volumes and centiles are the baseline's. {used.norms.description}")
            with suppress(InputError):  # Start will report it
                if used.norms != read_norms(self._chosen_norms()):
                    sentences.append(OTHERS_CHOSEN.format("norms"))
        if used and used.has_rates:
            sentences.append("In brackets are 95% intervals.")
            sentences += [used.errors.description] if used.errors else []
            with suppress(InputError):
                if used.errors != read_errors(self._chosen_errors()):
                    sentences.append(OTHERS_CHOSEN.format("errors"))
        text = " ".join(sentences)
        self.results.norms.setText(text)
        self.results.norms.setVisible(bool(text))

    def _fit_norms(self, folder: Path, dialog: ControlsDialog) -> None:
        def made(norms: Norms) -> None:
            self.norms_made.emit(path)
            tell(self, str(norms))
            self._send_verdicts()

        fit = partial(
            operations.fit_norms,
            table=dialog.table.path,
            controls=dialog.controls,
            method=dialog.method.currentData(),
            overwrite=True,  # the file dialog asks
        )
        if path := ask_to_save(self, "norms", NORMS_FILTER):
            self.save_verdicts()
            self.errands.start(Job(partial(fit, folder, path), made, partial(tell, self)))

    def _run_reliability(self, folder: Path, dialog: ReliabilityDialog) -> None:
        out = dialog.out.path
        assert out is not None

        def checked(found: Reliability) -> None:
            advice = f" {USE_ERRORS}" if found.errors else ""
            self.stage.setText(f"Saved as {out / PAGE}.{advice}")
            QDesktopServices.openUrl(QUrl.fromLocalFile(out / PAGE))
            self._send_verdicts()

        self.save_verdicts()
        call = partial(
            operations.check_reliability,
            folder,
            out,
            within_days=dialog.within_days.value(),
            rescans=dialog.rescans.isChecked(),
        )
        self.errands.start(Job(call, checked, partial(tell, self)))

    def _show_plan(self, plan: Plan) -> None:
        self.pairs.show_plan(plan)
        self.pages.setCurrentWidget(self.pairs)
        self.stage.setText(" ".join([*plan.notes[:3], "Check the visits, then press Start."]))

    def _show_finished(self, folder: Path, settings: BatchFile, rows: list[ResultRow]) -> None:
        self._show_folder(folder, settings)
        self.results.model.replace_all(rows)
        self.stage.setText(f"{len(rows)} subjects.")

    def _show_folder(self, folder: Path | None, settings: BatchFile | None = None) -> None:
        self._folder = folder
        self._settings, card = settings, settings.card if settings else None
        self.describe_centiles()
        self.results.model.replace_all(())
        self.review.show_rows(folder or Path(), [])
        self.analysis.show_batch(folder)
        self.results.meaning.setText(f"{card.score_kind}: {card.meaning}" if card else "")
        self.pages.setCurrentWidget(self.results if folder else self.pairs)
        if folder:
            self.folder_used.emit(folder)
        self._update()

    def _start(self) -> None:
        """The results on show stay until the run has begun, which it may be refused."""
        plan, folder, has_begun = self.pairs.plan, self.out.path, False
        assert folder is not None

        def show_rows(rows: Sequence[ResultRow]) -> None:
            nonlocal has_begun
            if not has_begun:
                has_begun, settings = True, batch_folder.earlier_settings(folder)
                self.save_verdicts()
                self._show_folder(folder, settings)
                self.results.expect(entry.subject for entry in plan.chosen)
            self.results.model.update(
                replace(r, verdict=self._unsaved.get(r.subject, r.verdict)) for r in rows
            )

        self.save_verdicts()
        chosen = self._options()
        call = partial(
            operations.batch,
            plan,
            folder,
            model=chosen.model,
            heatmap=chosen.heatmap,
            layer=chosen.layer,
            norms=self._chosen_norms(),
            errors=self._chosen_errors(),
        )
        self._run(call, lambda done: self.stage.setText(str(done)), on_rows=show_rows)

    def _fill_review(self) -> None:
        if self.pages.currentWidget() is self.review and self._folder:
            self.review.show_rows(self._folder, self.results.finished)

    def _prepare_analysis(self) -> None:
        if self.pages.currentWidget() is self.analysis:
            if not self.jobs.current:
                self.stage.clear()
            self.analysis.prepare()

    def _judge(self, row: ResultRow) -> None:
        self.results.model.update([row])
        self._unsaved[row.subject] = row.verdict
        self._send_verdicts()

    def _send_verdicts(self) -> None:
        """Those given while one save is under way go together in the next."""
        if self.errands.current or not self._folder or not (sent := dict(self._unsaved)):
            return

        def saved(_: object) -> None:
            self._unsaved = dict(self._unsaved.items() - sent.items())
            self._send_verdicts()

        self.errands.start(
            Job(partial(operations.review, self._folder, sent), saved, self.stage.setText)
        )

    def _export(self) -> None:
        self._save(operations.export_results, "results", "Workbook (*.xlsx);;CSV (*.csv)")

    def _report(self) -> None:
        self._save(operations.save_study_report, "study_report", "Web page (*.html);;PDF (*.pdf)")

    def _save(self, export: Export, name: str, kinds: str) -> None:
        def saved(_: object) -> None:
            self.stage.setText(f"Saved as {path}")
            self._send_verdicts()

        if self._folder and (path := ask_to_save(self, name, kinds)):
            self.save_verdicts()
            call = partial(export, self._folder, path, overwrite=True)
            self.errands.start(Job(call, saved, self.stage.setText))

    def _browse_out(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The folder to save the results in"):
            self._use_out(Path(folder))

    def _use_out(self, folder: Path) -> None:
        if not self.jobs.current:
            self.out.set_path(folder)
            self._update()

    def _toggle_pause(self) -> None:
        if job := self.jobs.current:
            paused = job.control.paused
            paused.clear() if paused.is_set() else paused.set()
            self._update()

    def _run[Output](
        self,
        call: partial[Output],
        done: Callable[[Output], object],
        **streams: Callable[..., None],
    ) -> None:
        self.jobs.start(Job(call, done, self.stage.setText, streams=streams))

    def _show_progress(self, stage: str, fraction: float) -> None:
        self.stage.setText(stage)
        self.bar.setValue(round(1000 * fraction))

    def _update(self) -> None:
        job = self.jobs.current
        self.start.setEnabled(not job and bool(self.out.path and self.pairs.plan.chosen))
        self.pause.setEnabled(bool(job and job.call.func == operations.batch))
        self.pause.setText("Resume" if job and job.control.paused.is_set() else "Pause")
        self.stop.setEnabled(bool(job))
        self.bar.setVisible(bool(job))
        for widget in (self.pairs, *self._choosers):
            widget.setEnabled(not job)
        for widget in (self.export, self.report):
            widget.setEnabled(bool(self._folder) and not self.errands.current)
        for widget in (self.norms, self.reliability):
            widget.setEnabled(self.export.isEnabled() and not job)
