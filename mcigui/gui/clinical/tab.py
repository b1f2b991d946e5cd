"""Open a table, train the SVM on it in the background, test it, and score with it."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QProgressBar, QVBoxLayout, QWidget

from mcigui.gui.clinical.form import ClinicalForm
from mcigui.gui.clinical.model_bar import ModelBar
from mcigui.gui.clinical.pages import Pages
from mcigui.gui.clinical.table_page import TABLE_FILTER
from mcigui.gui.jobs import Job, Jobs
from mcigui.gui.widgets import SIDE_WIDTH, PathField, button, paragraph
from mcigui.models.clinical.example import write_clinical_example
from mcigui.models.clinical.model import ClinicalModel
from mcigui.models.clinical.score import TableScores
from mcigui.models.clinical.source import Source


class ClinicalTab(QWidget):
    """It has a worker of its own, which starts with the first table and loads no TensorFlow."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.source: Source | None = None
        self.jobs = Jobs(self)
        self.form, self.pages, self.models = ClinicalForm(), Pages(), ModelBar()
        self.file, self.stage = PathField("No table"), paragraph()
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.open = button("Open a table…", "table-large", self._browse)
        self.example = button("Example", "flask-outline", self._open_example, "Simulated people")
        self.train = button("Train", "play", self._train)
        self.compare = button("Compare", "compare", self._compare, "Clinical, MRI and combined")
        self.cancel = button("Cancel", "close", self.jobs.cancel)
        self.test = button(
            "Test", "check-decagram-outline", self._test, "On the classes at the left"
        )
        self.score = button("Score the table…", "table-arrow-right", self._score)

        side = QWidget()
        side.setFixedWidth(SIDE_WIDTH)
        column = QVBoxLayout(side)
        column.addLayout(_row(self.open, self.example))
        column.addWidget(self.file)
        column.addWidget(self.form, 1)
        column.addLayout(_row(self.train, self.compare, self.cancel))
        column.addWidget(self.bar)
        column.addWidget(self.stage)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 6, 0)
        layout.addWidget(side)
        layout.addLayout(main := QVBoxLayout(), 1)
        main.setContentsMargins(0, 9, 0, 9)
        main.addLayout(_row(self.models, self.test, self.score))
        main.addWidget(self.pages, 1)

        self.pages.table.changed.connect(partial(self._read, same_table=True))
        self.form.changed.connect(self._update)
        for teller in (self.form.refused, self.models.told):
            teller.connect(self.pages.log.setPlainText)
        self.models.changed.connect(self._show_model)
        self.jobs.busy_changed.connect(self._update)
        self.jobs.progressed.connect(self._show_progress)
        self._update()

    def open_table(self, path: Path) -> None:
        self.file.set_path(path)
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
        card = self.models.model.card if self.models.model else None
        arguments = {
            "table": self.file.path,
            "reading": self.pages.table.options(),
            "usual_subject": card.subject if card else None,
        }
        self._run("open_clinical_table", arguments, partial(self._show_source, same_table))

    def _show_source(self, same_table: bool, source: Source) -> None:
        self.source, table = source, source.table
        kind = "simulated rows" if source.simulated else "rows"
        head = f"{table.name}: {len(table.rows)} {kind} and {len(table.headings)} columns."
        self.pages.log.setPlainText("\n".join([head, *source.notes]))
        self.pages.table.show_source(source)
        self.form.show_source(source, same_table)

    def _labelled(self) -> dict[str, Any]:
        return {"table": self.source, **(self.form.classes() or {})}

    def _train(self) -> None:
        self._run("train_clinical", self._labelled() | self.form.search(), self.models.set_model)

    def _compare(self) -> None:
        arguments = self._labelled() | self.form.search()
        self._run("compare_clinical", arguments, self.pages.show_comparison)

    def _test(self) -> None:
        arguments = self._labelled() | {"model": self.models.model}
        self._run("evaluate_clinical", arguments, self.pages.show_evaluation)

    def _score(self) -> None:
        kinds = "Tables (*.csv *.xlsx *.tsv)"
        if not (
            out := QFileDialog.getSaveFileName(self, "Save the scores", "scores.csv", kinds)[0]
        ):
            return

        def done(scores: TableScores) -> None:
            self.pages.show_scores(scores)
            self.pages.log.appendPlainText(f"Written to {out}")

        # The dialog has asked before replacing a file.
        arguments = {"table": self.source, "model": self.models.model, "out": out}
        self._run("score_clinical", arguments | {"overwrite": True}, done)

    def _run(self, operation: str, arguments: dict[str, Any], done: Callable[..., None]) -> None:
        self.jobs.start(Job(operation, arguments, done, self.pages.log.setPlainText))
        self.pages.log.clear()

    def _show_model(self, model: ClinicalModel) -> None:
        self.pages.show_model(model)
        self._update()

    def _show_progress(self, stage: str, fraction: float) -> None:
        self.stage.setText(stage)
        self.bar.setValue(round(1000 * fraction))

    def _update(self) -> None:
        busy, has_model = self.jobs.current is not None, self.models.model is not None
        ready = not busy and self.source is not None
        labelled = ready and self.form.classes() is not None
        self.train.setEnabled(labelled and bool(self.form.features()))
        self.compare.setEnabled(self.train.isEnabled() and bool(self.source and self.source.joined))
        self.test.setEnabled(labelled and has_model)
        self.score.setEnabled(ready and has_model)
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
        row.addWidget(widget, int(place == 0))
    return row
