"""The label, its two classes, the predictors, and how to validate."""

from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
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
from mcigui.gui.clinical.table_page import options_box
from mcigui.models.clinical import presets, suggest
from mcigui.models.clinical.classes import label_counts, select
from mcigui.models.clinical.options import (
    MAX_CONFIGURATIONS,
    PAPER_CONFIGURATIONS,
    PAPER_FOLDS,
    SearchOptions,
)
from mcigui.models.clinical.source import ClinicalTable

LABELS_SHOWN = 50
HEADING = Qt.ItemDataRole.UserRole
CHECKS = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}


class ChosenClasses(NamedTuple):
    label: str
    positive: str
    negative: str


class ClinicalForm(QWidget):
    changed = Signal()
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._source: ClinicalTable | None = None
        self._user_ticks: dict[str, bool] = {}
        self.label, self.positive, self.negative = options_box(), options_box(), options_box()
        self.label.setPlaceholderText("Choose a column")
        self.positive.setToolTip("The class that should score high")
        self.negative.setToolTip("The class that should score low")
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
        top.addRow("Label", self.label)
        top.addRow("Positive class", self.positive)
        top.addRow("Negative class", self.negative)
        layout.addWidget(self.predictors, 1)
        layout.addLayout(bottom := QFormLayout())
        bottom.addRow("Validation", self.validation)
        bottom.addRow("Folds", self.folds)
        bottom.addRow("Configurations", self.configurations)
        bottom.addRow("Harmonise over", self.harmonise)
        bottom.addRow(self.eliminate)
        self.label.currentIndexChanged.connect(self._show_classes)
        for box in (self.positive, self.negative):
            box.activated.connect(self._show_predictors)
        self.predictors.itemChanged.connect(self._remember)

    def show_source(self, source: ClinicalTable | None, same_table: bool) -> None:
        """The same table, read in another way, keeps what the user has chosen."""
        before = self.classes() if same_table else None
        if not same_table or (source and self._source and source.preset != self._source.preset):
            self._user_ticks = {}
        self._source = source
        site = self.harmonise.currentData() if same_table else None
        self.harmonise.clear()
        self.harmonise.addItem("Nothing", None)
        for heading in filter(None, source.table.headings if source else ()):
            self.harmonise.addItem(heading, heading)
        self.harmonise.setCurrentIndex(max(self.harmonise.findData(site), 0))
        self.label.blockSignals(True)
        self.label.clear()
        if source:
            self.label.addItems([heading for heading in source.table.headings if heading])
            wanted = before.label if before else suggest.likely_label(source)
            self.label.setCurrentIndex(self.label.findText(wanted or ""))
        self.label.blockSignals(False)
        self._show_classes(before=before)

    def classes(self) -> ChosenClasses | None:
        positive, negative = self.positive.currentData(), self.negative.currentData()
        if positive is None or positive == negative:
            return None
        return ChosenClasses(self.label.currentText(), positive, negative)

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

    def _show_classes(self, _: int = 0, before: ChosenClasses | None = None) -> None:
        self.positive.clear()
        self.negative.clear()
        heading = self.label.currentText()
        counts = label_counts(self._source, heading) if self._source and heading else {}
        if len(labels := list(counts)[:LABELS_SHOWN]) >= 2:
            chosen = suggest.likely_classes(labels)
            if before and {before.positive, before.negative} <= set(labels):
                chosen = before.positive, before.negative
            for box, chosen_label in zip((self.positive, self.negative), chosen, strict=True):
                for label in labels:
                    box.addItem(f"{label} ({counts[label]} rows)", label)
                box.setCurrentIndex(labels.index(chosen_label))
        self._show_predictors()

    def _show_predictors(self) -> None:
        self.predictors.clear()
        try:
            if self._source and (classes := self.classes()):
                rows = select(self._source, classes.label, classes.positive, classes.negative)
                objections = suggest.objections(rows)
                for heading in (classes.label, self._source.subject):
                    objections.pop(heading or "", None)
                for heading in sorted(objections, key=lambda heading: bool(objections[heading])):
                    self.predictors.addItem(self._item(heading, objections[heading]))
        except InputError as error:
            self.refused.emit(str(error))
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
