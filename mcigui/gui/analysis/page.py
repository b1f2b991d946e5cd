"""Compare a finished study's groups, and look through the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QTabWidget, QVBoxLayout, QWidget

from mcigui.gui.analysis.form import AnalysisForm
from mcigui.gui.analysis.maps import GroupMaps
from mcigui.gui.figures import Figures
from mcigui.gui.jobs import Job, Jobs
from mcigui.gui.operations import operations
from mcigui.gui.study.listing import Field, Listing, table_of
from mcigui.gui.widgets import button, in_a_row, paragraph, side_panel
from mcigui.results.analysis import PAGE, Analysis, effect_cells, p_text

if TYPE_CHECKING:
    from pandas import DataFrame

NO_STUDY = "Score a study, or open its folder of results, to compare its groups here."
NO_COLUMNS = "This study has no covariates. Join a table with each subject's group."
READY = "Choose what to compare, and press Analyse."


@dataclass(frozen=True)
class Line:
    subject: str
    """Its key in a `Listing`."""
    cells: Sequence[str]
    numbers: Sequence[float | None] = ()


def _text(title: str, column: int, width: int) -> Field:
    return Field(title, lambda line: line.cells[column], width)


EFFECT_FIELDS = (
    _text("Region", 0, 190),
    _text("Measure", 1, 110),
    _text("Group", 2, 100),
    _text("Estimate (95% interval)", 3, 200),
    Field("Effect size", lambda line: line.numbers[0], 85, "+.2f"),
    Field("p", lambda line: line.numbers[1], 65, ".3f", p_text),
    Field("q", lambda line: line.numbers[2], 65, ".3f", p_text),
    _text("Model", 7, 100),
)


class AnalysisPage(QWidget):
    """It shares the Study tab's worker, and so its progress bar and Cancel."""

    def __init__(
        self, jobs: Jobs, before_running: Callable[[], None], radiological: Callable[[], bool]
    ) -> None:
        super().__init__()
        self._jobs, self._before_running, self._radiological = jobs, before_running, radiological
        self._batch: Path | None = None
        self._has_columns = False
        self.analysis: Analysis | None = None
        self.form, self.message = AnalysisForm(), paragraph(NO_STUDY)
        self.start = button("Analyse", "chart-box-outline", self._analyse)
        self.report = button("Open the Report", "open-in-new", self._open_report)
        self.form.rows.addRow(in_a_row(self.start, self.report))
        self.effects, self.figures, self.maps = Listing(EFFECT_FIELDS), Figures(), GroupMaps()
        self.demographics, self.flow = table_of(Listing(())), table_of(Listing(()))
        self.methods = QPlainTextEdit(readOnly=True)
        self.views = QTabWidget()
        for view, name in (
            (self.figures, "Figures"),
            (table_of(self.effects), "Effects"),
            (self.maps, "Maps"),
            (self.demographics, "People"),
            (self.flow, "Who was lost"),
            (self.methods, "Notes and methods"),
        ):
            self.views.addTab(view, name)
        results, layout = QVBoxLayout(), QHBoxLayout(self)
        results.addWidget(self.message)
        results.addWidget(self.views, 1)
        results.addStretch()
        layout.addWidget(side_panel(self.form))
        layout.addLayout(results, 1)
        self.form.table_chosen.connect(self._read_columns)
        jobs.busy_changed.connect(self._update)
        self._update()

    def show_batch(self, folder: Path | None) -> None:
        self._batch, self._has_columns, self.analysis = folder, False, None
        self.form.start_afresh(folder or Path())
        self.message.setText(READY if folder else NO_STUDY)
        self._update()

    def prepare(self) -> None:
        """Read the study's columns, once its run has ended."""
        if self._batch and not self._has_columns and not self._jobs.current:
            self._read_columns()

    def _read_columns(self) -> None:
        def offer(columns: dict[str, list[str]]) -> None:
            self.form.offer(columns)
            self.message.setText(READY if columns else NO_COLUMNS)
            self._update()

        assert self._batch
        self._has_columns = True
        call = partial(operations.study_columns, self._batch, self.form.table.path)
        self._jobs.start(Job(call, offer, self.message.setText))

    def _analyse(self) -> None:
        by, out = self.form.by.currentText(), self.form.out.path
        assert self._batch and out
        self._before_running()
        self.analysis = None
        self.message.setText("Analysing.")
        call = partial(operations.analyse, self._batch, by, out, **self.form.options)
        self._jobs.start(Job(call, self._show, self.message.setText))

    def _show(self, analysis: Analysis) -> None:
        self.analysis, effects = analysis, analysis.effects
        numbers = effects[["effect_size", "p", "q"]].astype(object)
        lines = zip(
            effect_cells(effects),
            effects["model"],
            numbers.where(numbers.notna(), None).to_numpy().tolist(),
            strict=True,
        )
        self.effects.replace_all(
            Line(str(n), (*cells, model), figures)
            for n, (cells, model, figures) in enumerate(lines)
        )
        self.figures.show_figures(analysis.folder / "figures" / name for name in analysis.figures)
        self.maps.show_analysis(analysis, self._radiological())
        self.views.setTabEnabled(self.views.indexOf(self.maps), bool(analysis.maps))
        for table, frame in (
            (self.demographics, analysis.demographics),
            (self.flow, analysis.flow),
        ):
            table.setModel(_listing_of(frame, table))
            table.horizontalHeader().setStretchLastSection(False)
            table.resizeColumnsToContents()
        self.methods.setPlainText("\n\n".join([*analysis.notes, analysis.methods]))
        analysed = analysis.flow.set_index("stage")["all"]
        self.message.setText(
            f"{analysed['Analysed']} of {analysed['In the study']} people were analysed. "
            f"{analysis.contrast}{' Read the notes too.' if analysis.notes else ''}"
        )
        self._update()

    def _open_report(self) -> None:
        assert self.analysis
        QDesktopServices.openUrl(QUrl.fromLocalFile(self.analysis.folder / PAGE))

    def _update(self) -> None:
        self.form.setEnabled(bool(self._batch) and not self._jobs.current)
        self.start.setEnabled(bool(self.form.by.currentText()))
        self.report.setEnabled(self.analysis is not None)
        self.views.setVisible(self.analysis is not None)


def _listing_of(frame: DataFrame, parent: QWidget) -> Listing:
    listing = Listing([_text(title, n, 100) for n, title in enumerate(frame.columns)])
    listing.setParent(parent)
    rows = frame.astype(str).to_numpy().tolist()
    listing.replace_all(Line(str(n), cells) for n, cells in enumerate(rows))
    return listing
