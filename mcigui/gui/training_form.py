"""What to train, on whom, and where to put it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QSpinBox,
    QWidget,
)

from mcigui.core.errors import InputError
from mcigui.core.options import Backend, Blocks, Head, Preset, Trains, Visits
from mcigui.datasets.cohort_file import label_counts
from mcigui.gui.operations import operations
from mcigui.gui.widgets import FolderField, PathField, button

JOBS = {
    "train": "One network",
    "study": "The paper's whole study",
    "volumes": "A model of volumes and rates",
    "evaluate": "Evaluate a model",
    "calibrate": "Calibrate a model",
}
LIKELY_POSITIVE = ("ad", "pmci", "dementia", "1")
LABELS_SHOWN = 50
TABLE_FILTER = "Tables (*.csv *.tsv *.txt *.xlsx);;Any file (*)"


def choice(kind: Any, default: str) -> QComboBox:
    """The values of a `Literal`, after one that leaves the choice to the program."""
    box = QComboBox()
    box.addItem(default, None)
    for value in get_args(kind):
        box.addItem(value.replace("_", " "), value)
    return box


class TrainingForm(QWidget):
    changed = Signal()
    refused = Signal(str)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.job = QComboBox()
        for job, words in JOBS.items():
            self.job.addItem(words, job)
        self.model = FolderField("A model's folder", "The model")
        self.against = FolderField("Nothing", "Another model, to compare with")
        self.report = FolderField("No report", "The folder for the validation report")
        self.horizon = QDoubleSpinBox(maximum=20, decimals=1, value=3, suffix=" years")
        self.horizon.setToolTip("The time from baseline by which the positive class converted")
        self.leave_sites_out = QCheckBox("Leave each site out, for the report")
        self.other_study = QCheckBox("From a different study than the model's")
        self.cohort, self.out = PathField("A cohort file"), PathField("A new folder")
        self.positive, self.negative = QComboBox(), QComboBox()
        self.start_from = QComboBox()
        self.start_from.addItem("Random weights", None)
        self.start_from.addItem("The starter", "starter")
        self.choices = {
            "preset": choice(Preset, "paper on a GPU, else quick"),
            "blocks": choice(Blocks, "Automatic"),
            "visits": choice(Visits, "Automatic"),
            "head": choice(Head, "Automatic"),
            "fine_tune": choice(Trains, "Automatic"),
        }
        self.epochs = QSpinBox(maximum=10_000)
        self.epochs.setSpecialValueText("From the preset")
        self.folds = QSpinBox(minimum=2, maximum=20, value=4)

        form = self._form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Run", self.job)
        form.addRow("Cohort", self._with_button(self.cohort, self._browse_cohort))
        networks, applied = ("train", "study"), ("evaluate", "calibrate")
        labelled = "train", "volumes", *applied
        self._rows: list[tuple[str, QWidget, tuple[str, ...]]] = [
            ("Model", self.model, applied),
            ("Compare with", self.against, ("evaluate",)),
            ("Positive class", self.positive, labelled),
            ("Negative class", self.negative, labelled),
            ("Horizon", self.horizon, ("calibrate",)),
            ("", self.other_study, applied),
            ("Blocks", self.choices["blocks"], ("train",)),
            ("Visits", self.choices["visits"], ("train",)),
            ("Start from", self._with_button(self.start_from, self._browse_parent), ("train",)),
            ("Fine-tune", self.choices["fine_tune"], ("train",)),
            ("Head", self.choices["head"], networks),
            ("Preset", self.choices["preset"], networks),
            ("Epochs", self.epochs, networks),
            ("Folds", self.folds, (*networks, "volumes")),
            ("Save in", self._with_button(self.out, self._browse_out), tuple(JOBS)),
            ("Report in", self.report, ("train", "volumes")),
            ("", self.leave_sites_out, ("train",)),
        ]
        for label, widget, _ in self._rows:
            form.addRow(label, widget) if label else form.addRow(widget)
        self.job.currentIndexChanged.connect(self._show_rows)
        self.cohort.takes_pasted(self.set_cohort)
        self.out.takes_pasted(self.set_out)
        self.model.changed.connect(self.changed)
        self._show_rows()

    def request(self, backend: Backend) -> partial[Any] | None:
        """The chosen job's call, once enough is chosen."""
        cohort, out = self.cohort.path, self.out.path
        if not (cohort and out):
            return None
        preset, head = self.choices["preset"].currentData(), self.choices["head"].currentData()
        epochs, folds = self.epochs.value() or None, self.folds.value()
        job, labels = (
            self.job.currentData(),
            (self.positive.currentData(), self.negative.currentData()),
        )
        if job in ("evaluate", "calibrate"):
            return self._applying(cohort, labels, out)
        if job == "volumes":
            return partial(
                operations.train_volumes,
                cohort,
                *labels,
                out,
                folds=folds,
                report=self.report.path,
                backend=backend,
            )
        if job == "study":
            return partial(
                operations.study,
                cohort.parent,
                out,
                preset=preset,
                head=head,
                epochs=epochs,
                folds=folds,
                backend=backend,
            )
        start_from = self.start_from.currentData()
        return partial(
            operations.train,
            cohort,
            *labels,
            out,
            blocks=self.choices["blocks"].currentData(),
            visits=self.choices["visits"].currentData(),
            start_from=start_from,
            fine_tune=self.choices["fine_tune"].currentData(),
            preset=preset,
            head=head,
            epochs=epochs,
            folds=folds,
            backend=None if start_from else backend,  # a model that is fine-tuned keeps its own
            report=self.report.path,
            leave_sites_out=self.leave_sites_out.isChecked(),
        )

    def _applying(self, cohort: Path, labels: tuple[str, str], out: Path) -> partial[Any] | None:
        if not (model := self.model.path):
            return None
        given, other_study = (cohort, model, *labels, out), self.other_study.isChecked()
        if self.job.currentData() == "calibrate":
            horizon = self.horizon.value()
            return partial(
                operations.calibrate, *given, horizon_years=horizon, other_study=other_study
            )
        against = [self.against.path] if self.against.path else []
        return partial(operations.evaluate, *given, against=against, other_study=other_study)

    def set_cohort(self, path: Path) -> None:
        try:
            counts = label_counts(path)
            if len(counts) < 2:
                raise InputError(f"{path.name}: it needs people of two labels.")
        except InputError as error:
            self.refused.emit(str(error))
            return
        labels = [label for label, _ in counts.most_common(LABELS_SHOWN)]
        labels.sort(key=lambda label: label.casefold() not in LIKELY_POSITIVE)
        for index, box in enumerate((self.positive, self.negative)):
            box.clear()
            for label in labels:
                box.addItem(f"{label} ({counts[label]} people)", label)
            box.setCurrentIndex(index)
        self.cohort.set_path(path)
        self.changed.emit()

    def set_out(self, folder: Path) -> None:
        self.out.set_path(folder)
        self.changed.emit()

    def _show_rows(self) -> None:
        for _, widget, jobs in self._rows:
            self._form.setRowVisible(widget, self.job.currentData() in jobs)
        self.changed.emit()

    def _browse_cohort(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a cohort", "", TABLE_FILTER)[0]:
            self.set_cohort(Path(name))

    def _browse_parent(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The model to start from"):
            self.start_from.addItem(Path(folder).name, folder)
            self.start_from.setCurrentIndex(self.start_from.count() - 1)

    def _browse_out(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The folder to save in"):
            self.set_out(Path(folder))

    def _with_button(self, field: QWidget, browse: Callable[[], None]) -> QWidget:
        layout = QHBoxLayout(row := QWidget())
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(field, 1)
        layout.addWidget(button("", "folder-open-outline", browse, "Choose"))
        return row
