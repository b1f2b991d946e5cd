"""The kind of model, its outcome, its predictors, and how to validate."""

import traceback
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from mcigui.core.errors import InputError
from mcigui.gui.background import PAUSE_MS, in_background
from mcigui.gui.clinical.outcome import ChosenClasses, ChosenTimes, ClassFields, TimeFields
from mcigui.gui.clinical.table_page import options_box
from mcigui.gui.widgets import FolderField
from mcigui.models.clinical import presets, suggest
from mcigui.models.clinical.options import (
    MAX_CONFIGURATIONS,
    PAPER_CONFIGURATIONS,
    PAPER_FOLDS,
    SearchOptions,
)
from mcigui.models.clinical.source import ClinicalTable

type Objections = dict[str, str] | InputError
HEADING = Qt.ItemDataRole.UserRole
CHECKS = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}


class ClinicalForm(QWidget):
    changed = Signal()
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._source: ClinicalTable | None = None
        self._user_ticks: dict[str, bool] = {}
        self._judging: object = None
        self._judged = Future[Objections]()
        self.kind = options_box(
            ("Classifier (SVM)", "svm"), ("Time to conversion (Cox)", "survival")
        )
        self.class_fields, self.time_fields = ClassFields(), TimeFields()
        self.test_share = QSpinBox(maximum=90, singleStep=5, suffix="% of the people, held out")
        self.test_share.setSpecialValueText("No held-out people")
        self.test_share.setToolTip("They are set aside at random, and the model is tested on them")
        self.report = FolderField("No report", "The folder for the validation report")
        self.predictors = QListWidget()
        self.predictors.setAccessibleName("Predictors")
        self.predictors.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.validation = options_box(("Stratified folds", "folds"), ("Leave-pair-out", "pairs"))
        self.folds = QSpinBox(minimum=2, maximum=PAPER_FOLDS, value=PAPER_FOLDS, prefix="up to ")
        self.folds.setToolTip("Fewer are quicker on a large table")
        self.configurations = QSpinBox(minimum=1, maximum=MAX_CONFIGURATIONS)
        self.configurations.setValue(PAPER_CONFIGURATIONS)
        self.eliminate = QCheckBox("Recursive feature elimination")
        self.harmonise = options_box()
        self.harmonise.setToolTip("The column of the sites, for ComBat of the volumes in each fold")

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(top := QFormLayout())
        top.addRow("Model", self.kind)
        layout.addWidget(self.class_fields)
        layout.addWidget(self.time_fields)
        layout.addWidget(self.predictors, 1)
        self._bottom = QFormLayout()
        layout.addLayout(self._bottom)
        self._for_svm: dict[str, QWidget] = {
            "Validation": self.validation,
            "Folds": self.folds,
            "Settings to try": self.configurations,
            "Harmonise sites": self.harmonise,
        }
        for label, widget in self._for_svm.items():
            self._bottom.addRow(label, widget)
        self._bottom.addRow(self.eliminate)
        self._bottom.addRow("Test on", self.test_share)
        self._bottom.addRow("Report in", self.report)
        self.time_fields.hide()
        self.kind.currentIndexChanged.connect(self._show_kind)
        for fields in (self.class_fields, self.time_fields):
            fields.changed.connect(self._show_predictors)
        self.predictors.itemChanged.connect(self._remember)

    def show_source(self, source: ClinicalTable | None, same_table: bool) -> None:
        """The same table, read in another way, keeps what the user has chosen."""
        if not same_table or (source and self._source and source.preset != self._source.preset):
            self._user_ticks = {}
        self._source = source
        site = self.harmonise.currentData() if same_table else None
        self.harmonise.clear()
        self.harmonise.addItem("No", None)
        for heading in filter(None, source.table.headings if source else ()):
            self.harmonise.addItem(heading, heading)
        self.harmonise.setCurrentIndex(max(self.harmonise.findData(site), 0))
        for fields in (self.class_fields, self.time_fields):
            fields.show_source(source, same_table)
        self._show_predictors()

    @property
    def is_survival(self) -> bool:
        return bool(self.kind.currentData() == "survival")

    @property
    def is_judging(self) -> bool:
        """Whether the predictors are yet to be listed."""
        return self._judging is not None

    def outcome(self) -> ChosenClasses | ChosenTimes | None:
        return (self.time_fields if self.is_survival else self.class_fields).chosen()

    def features(self) -> list[str]:
        items = map(self.predictors.item, range(self.predictors.count()))
        return [item.data(HEADING) for item in items if item.checkState() == CHECKS[True]]

    def search(self) -> SearchOptions:
        return SearchOptions(
            features=self.features(),
            validation=self.validation.currentData(),
            eliminate=self.eliminate.isChecked(),
            harmonise=self.harmonise.currentData(),
            folds=self.folds.value(),
            configurations=self.configurations.value(),
        )

    def _show_kind(self) -> None:
        self.class_fields.setVisible(not self.is_survival)
        self.time_fields.setVisible(self.is_survival)
        for widget in (*self._for_svm.values(), self.eliminate):
            self._bottom.setRowVisible(widget, not self.is_survival)
        self._show_predictors()

    def _show_predictors(self) -> None:
        """A large table's columns take seconds to judge, so that is done in the background."""
        self.predictors.clear()
        self._judging = None
        self._judged.cancel()
        if self._source and (outcome := self.outcome()):
            self.predictors.addItem("Checking the columns…")
            self._judging = judge = partial(_objections, self._source, outcome)
            QTimer.singleShot(PAUSE_MS, self, lambda: self._judge(judge))  # once the table is drawn
        self.changed.emit()

    def _judge(self, judge: Callable[[], Objections]) -> None:
        if judge is self._judging:
            self._judged = in_background(self, judge, partial(self._list, judge))

    def _list(self, judge: object, objections: Objections) -> None:
        if judge is not self._judging:
            return
        self._judging = None
        self.predictors.clear()
        if isinstance(objections, InputError):
            self.refused.emit(str(objections))
        else:
            for heading in sorted(objections, key=lambda heading: bool(objections[heading])):
                self.predictors.addItem(self._item(heading, objections[heading]))
        self.changed.emit()

    def _item(self, heading: str, objection: str) -> QListWidgetItem:
        item = QListWidgetItem(f"{heading} ({objection})" if objection else heading)
        item.setData(HEADING, heading)
        item.setCheckState(CHECKS[self._user_ticks.get(heading, not objection)])
        if objection:
            item.setForeground(self.palette().brush(QPalette.ColorRole.PlaceholderText))
        if known := presets.known(heading):
            item.setToolTip(known.title)
        return item

    def _remember(self, item: QListWidgetItem) -> None:
        self._user_ticks[item.data(HEADING)] = item.checkState() == CHECKS[True]
        self.changed.emit()


def _objections(source: ClinicalTable, outcome: ChosenClasses | ChosenTimes) -> Objections:
    try:
        objections = suggest.objections(outcome.rows(source))
    except InputError as error:
        return error
    except Exception:  # the form must never be left waiting
        return InputError(f"A fault in mcigui.\n{traceback.format_exc()}")
    used = {*outcome.columns, source.subject}
    return {heading: why for heading, why in objections.items() if heading not in used}
