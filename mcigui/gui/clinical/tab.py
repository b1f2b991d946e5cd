"""Open a table, train a model on it in the background, test it, and score with it."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QHBoxLayout,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from mcigui.core.errors import InputError
from mcigui.gui.clinical.form import ClinicalForm
from mcigui.gui.clinical.model_bar import ModelBar
from mcigui.gui.clinical.outcome import ChosenClasses, ChosenTimes
from mcigui.gui.clinical.pages import Pages
from mcigui.gui.clinical.table_page import TABLE_FILTER
from mcigui.gui.jobs import Job, Jobs
from mcigui.gui.operations import operations
from mcigui.gui.widgets import PathField, button, paragraph, side_panel
from mcigui.models.clinical.model import ClinicalModel
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.survival.card import SurvivalModel
from mcigui.results.clinical import ClinicalScores
from mcigui.workflows.clinical_score import card_of
from mcigui.workflows.clinical_table import write_clinical_example
from mcigui.workflows.explain_person import values_of_row


class ClinicalTab(QWidget):
    """It has a separate worker, which starts with the first table and loads no TensorFlow."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.source: ClinicalTable | None = None
        self._scored: ClinicalTable | None = None
        self.jobs = Jobs(self)
        self.form, self.pages, self.models = ClinicalForm(), Pages(), ModelBar()
        self.file, self.stage = PathField("No table"), paragraph()
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.open = button("Open a table…", "table-large", self._browse)
        self.example = button("Example", "flask-outline", self._open_example, "Simulated people")
        self.train = button("Train", "play", self._train)
        self.compare = button(
            "Compare", "compare", self._compare, "Compare the clinical, MRI and combined models"
        )
        self.cancel = button("Cancel", "close", self.jobs.cancel)
        self.test = button(
            "Test",
            "check-decagram-outline",
            self._test,
            "Test the model on the outcome chosen at the left",
        )
        self.score = button("Score the table…", "table-arrow-right", self._score)
        self.other_study = QCheckBox("Another study")
        self.other_study.setToolTip(
            "These people are not of the model's study, though they may have the same identifiers. "
            "Only their values are compared with its training data."
        )

        side = QWidget()
        column = QVBoxLayout(side)
        column.addLayout(_row(self.open, self.example))
        column.addWidget(self.file)
        column.addWidget(self.form, 1)
        column.addLayout(_row(self.train, self.compare, self.cancel))
        column.addWidget(self.bar)
        column.addWidget(self.stage)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 6, 0)
        layout.addWidget(side_panel(side))
        layout.addLayout(main := QVBoxLayout(), 1)
        main.setContentsMargins(0, 9, 0, 9)
        main.addLayout(_row(self.models, self.other_study, self.test, self.score))
        main.addWidget(self.pages, 1)

        self.pages.table.changed.connect(partial(self._read, same_table=True))
        self.pages.table.cell_view.doubleClicked.connect(
            lambda at: self._explain(self.source, at.row())
        )
        self.pages.scores.doubleClicked.connect(lambda at: self._explain(self._scored, at.row()))
        self.file.takes_pasted(self.open_table)
        self.form.changed.connect(self._update)
        for signal in (self.form.refused, self.models.message):
            signal.connect(self.pages.log.show_message)
        self.models.changed.connect(self._show_model)
        self.jobs.busy_changed.connect(self._update)
        self.jobs.progressed.connect(self._show_progress)
        self._update()

    def open_table(self, path: Path) -> None:
        self.file.set_path(path)
        self.other_study.setChecked(False)
        self.pages.table.start_afresh(path.parent)
        self.form.show_source(None, same_table=False)
        self._read(same_table=False)

    def _browse(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a table", "", TABLE_FILTER)[0]:
            self.open_table(Path(name))

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="mcigui-")

    def _open_example(self) -> None:
        """Its MRI results lie beside it, where the dialog for joining them opens."""
        folder = Path(self._scratch.name)
        files = folder / "simulated_example.csv", folder / "simulated_results.csv"
        self.open_table(write_clinical_example(*files, overwrite=True))

    def _read(self, same_table: bool) -> None:
        if not self.file.path:
            return
        # Until it has been read in the new way, nothing may be trained on the old one.
        self.source = None
        self.pages.table.show_source(None)
        self.pages.tabs.setCurrentWidget(self.pages.table)
        card = card_of(self.models.model) if self.models.model else None
        reading = self.pages.table.options()
        call = partial(
            operations.open_clinical_table,
            self.file.path,
            subject=reading.subject,
            preset=reading.preset,
            horizon_years=reading.horizon_years,
            codes=reading.codes,
            missing_codes=reading.missing_codes,
            visits=reading.visits,
            order_by=reading.order_by,
            mri=reading.mri,
            network=reading.network,
            usual_subject=card.subject if card else None,
        )
        self._run(call, partial(self._show_source, same_table))

    def _show_source(self, same_table: bool, source: ClinicalTable) -> None:
        self.source, table = source, source.table
        kind = "simulated rows" if source.simulated else "rows"
        head = f"{table.name}: {len(table.rows)} {kind} and {len(table.headings)} columns."
        self.pages.log.show_report("\n".join([head, *source.notes]))
        self.pages.table.show_source(source)
        self.form.show_source(source, same_table)

    def _train(self) -> None:
        if not (self.source and (classes := self.form.outcome())):
            return
        test_share, report = self.form.test_share.value() / 100, self.form.report.path
        if isinstance(classes, ChosenTimes):
            survival = partial(
                operations.train_survival,
                self.source,
                classes.time,
                classes.event,
                horizon_years=self.form.time_fields.horizon.value(),
                time_unit=classes.unit,
                death=classes.death,
                features=self.form.features(),
                test_share=test_share,
                report=report,
            )
            self._run(survival, self.models.set_model)
            return
        search = self.form.search()
        call = partial(
            operations.train_clinical,
            self.source,
            classes.label,
            classes.positive,
            classes.negative,
            features=search.features,
            validation=search.validation,
            eliminate=search.eliminate,
            harmonise=search.harmonise,
            configurations=search.configurations,
            folds=search.folds,
            test_share=test_share,
            report=report,
        )
        self._run(call, self.models.set_model)

    def _compare(self) -> None:
        if not (self.source and isinstance(classes := self.form.outcome(), ChosenClasses)):
            return
        search = self.form.search()
        call = partial(
            operations.compare_clinical,
            self.source,
            classes.label,
            classes.positive,
            classes.negative,
            features=search.features,
            validation=search.validation,
            eliminate=search.eliminate,
            harmonise=search.harmonise,
            configurations=search.configurations,
            folds=search.folds,
            report=self.form.report.path,
        )
        self._run(call, self.pages.show_comparison)

    def _test(self) -> None:
        source, model, outcome = self.source, self.models.model, self.form.outcome()
        other_study, report = self.other_study.isChecked(), self.form.report.path
        if source and isinstance(model, SurvivalModel) and isinstance(outcome, ChosenTimes):
            survival = partial(
                operations.evaluate_survival,
                source,
                model,
                outcome.time,
                outcome.event,
                time_unit=outcome.unit,
                death=outcome.death,
                other_study=other_study,
                report=report,
            )
            self._run(survival, lambda found: self.pages.log.show_report(str(found)))
        elif source and isinstance(model, ClinicalModel) and isinstance(outcome, ChosenClasses):
            call = partial(
                operations.evaluate_clinical,
                source,
                model,
                *outcome,
                other_study=other_study,
                report=report,
            )
            self._run(call, self.pages.show_evaluation)

    def _explain(self, source: ClinicalTable | None, row: int) -> None:
        if not (source and self.models.model):
            self.pages.log.show_message("Train or load a model, and a double click explains a row.")
            return
        try:
            values, cautions = values_of_row(card_of(self.models.model), source, row)
        except InputError as error:
            self.pages.log.show_message(str(error))
        else:
            self.pages.show_person(source.names([row])[0], values, cautions)

    def _score(self) -> None:
        kinds = "Tables (*.csv *.xlsx *.tsv)"
        out, _ = QFileDialog.getSaveFileName(self, "Save the scores", "scores.csv", kinds)
        if not (out and self.source and self.models.model):
            return

        def done(scores: ClinicalScores) -> None:
            self._scored = self.source
            self.pages.show_scores(scores)
            self.pages.log.show_message(f"Written to {out}")

        call = partial(
            operations.score_clinical,
            self.source,
            self.models.model,
            out,
            other_study=self.other_study.isChecked(),
            overwrite=True,  # the dialog has asked before replacing a file
        )
        self._run(call, done)

    def _run[Output](self, call: partial[Output], done: Callable[[Output], object]) -> None:
        def show(output: Output) -> None:
            done(output)
            if report := call.keywords.get("report"):
                self.pages.show_report(report)

        self.jobs.start(Job(call, show, self.pages.log.show_message))
        self.pages.log.show_message("")

    def _show_model(self, model: ClinicalModel | SurvivalModel) -> None:
        self.other_study.setChecked(False)  # it was said of the previous model
        self.form.kind.setCurrentIndex(int(isinstance(model, SurvivalModel)))
        self.pages.show_model(model)
        self._update()

    def _show_progress(self, stage: str, fraction: float) -> None:
        self.stage.setText(stage)
        self.bar.setValue(round(1000 * fraction))

    def _update(self) -> None:
        busy, has_model = self.jobs.current is not None, self.models.model is not None
        ready = not busy and self.source is not None
        labelled = ready and self.form.outcome() is not None
        self.train.setEnabled(labelled and bool(self.form.features()))
        has_mri, is_survival = bool(self.source and self.source.joined), self.form.is_survival
        self.compare.setEnabled(self.train.isEnabled() and has_mri and not is_survival)
        is_its_kind = isinstance(self.models.model, SurvivalModel) == is_survival
        self.test.setEnabled(labelled and has_model and is_its_kind)
        self.score.setEnabled(ready and has_model)
        self.other_study.setEnabled(ready and has_model)
        self.form.setEnabled(ready)
        self.pages.table.setEnabled(not busy and self.file.path is not None)
        self.cancel.setEnabled(busy)
        for widget in (self.open, self.example, self.models):
            widget.setEnabled(not busy)
        self.bar.setVisible(busy)
        self.stage.setVisible(busy)


def _row(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for place, widget in enumerate(widgets):
        row.addWidget(widget, stretch=1 if place == 0 else 0)
    return row
