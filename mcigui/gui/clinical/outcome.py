"""What a clinical model is to predict: one of two classes, or the time until conversion."""

from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QWidget

from mcigui.gui.clinical.table_page import options_box
from mcigui.models.clinical import suggest
from mcigui.models.clinical.classes import LabelledRows, label_counts, select
from mcigui.models.clinical.options import DEFAULT_HORIZON_YEARS, TimeUnit
from mcigui.models.clinical.source import ClinicalTable

LABELS_SHOWN = 50
UNITS = ("days", "weeks", "months", "years", "age")


class ChosenClasses(NamedTuple):
    label: str
    positive: str
    negative: str

    def rows(self, source: ClinicalTable) -> LabelledRows:
        return select(source, *self)

    @property
    def columns(self) -> list[str]:
        return [self.label]


class ChosenTimes(NamedTuple):
    time: str
    event: str
    death: str | None
    unit: TimeUnit | None

    def rows(self, source: ClinicalTable) -> LabelledRows:
        from mcigui.models.survival.follow_up import read_follow_up  # pandas is slow to import

        return read_follow_up(source, *self).chosen

    @property
    def columns(self) -> list[str]:
        return [self.time, self.event, self.death or ""]


class ClassFields(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._source: ClinicalTable | None = None
        self.label, self.positive, self.negative = options_box(), options_box(), options_box()
        self.label.setPlaceholderText("Choose a column")
        self.positive.setToolTip("The class that should score high")
        self.negative.setToolTip("The class that should score low")
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Label", self.label)
        form.addRow("Positive class", self.positive)
        form.addRow("Negative class", self.negative)
        self.label.currentIndexChanged.connect(self._change_label)
        for box in (self.positive, self.negative):
            box.activated.connect(self.changed)

    def show_source(self, source: ClinicalTable | None, same_table: bool) -> None:
        before, self._source = self.chosen() if same_table else None, source
        self.label.blockSignals(True)
        self.label.clear()
        if source:
            self.label.addItems([heading for heading in source.table.headings if heading])
            wanted = before.label if before else suggest.likely_label(source)
            self.label.setCurrentIndex(self.label.findText(wanted or ""))
        self.label.blockSignals(False)
        self._show_classes(before)

    def chosen(self) -> ChosenClasses | None:
        positive, negative = self.positive.currentData(), self.negative.currentData()
        if positive is None or positive == negative:
            return None
        return ChosenClasses(self.label.currentText(), positive, negative)

    def _change_label(self) -> None:
        self._show_classes(None)
        self.changed.emit()

    def _show_classes(self, before: ChosenClasses | None) -> None:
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


class TimeFields(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.time, self.event_column, self.death = options_box(), options_box(), options_box()
        self.time.setToolTip("From the first visit to conversion, death or last contact")
        self.event_column.setToolTip(
            "1 or yes for conversion, 0 or no for last contact, 2 for death"
        )
        self.death.setToolTip("Who died first, if the event does not say so")
        self.unit = options_box(("From its heading, or months", None), *((u, u) for u in UNITS))
        self.horizon = QDoubleSpinBox(minimum=0.5, maximum=30, decimals=1, suffix=" years")
        self.horizon.setValue(DEFAULT_HORIZON_YEARS)
        self.horizon.setToolTip("A person's score is their risk by then")
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Time", self.time)
        form.addRow("Time unit", self.unit)
        form.addRow("Event", self.event_column)
        form.addRow("Death", self.death)
        form.addRow("Horizon", self.horizon)
        for box in (self.time, self.event_column, self.death, self.unit):
            box.activated.connect(self.changed)

    def show_source(self, source: ClinicalTable | None, same_table: bool) -> None:
        headings = list(filter(None, source.table.headings)) if source else []
        for box, nothing, likely in (
            (self.time, "Choose a column", ("event_months", "time")),
            (self.event_column, "Choose a column", ("event",)),
            (self.death, "No separate column", ()),
        ):
            found = (h for name in likely for h in headings if h.casefold() == name)
            wanted = box.currentData() if same_table else next(found, None)
            box.clear()
            for heading in (None, *headings):
                box.addItem(heading or nothing, heading)
            box.setCurrentIndex(max(box.findData(wanted), 0))
        if not same_table:
            self.unit.setCurrentIndex(0)

    def chosen(self) -> ChosenTimes | None:
        time, event = self.time.currentData(), self.event_column.currentData()
        if not (time and event):
            return None
        return ChosenTimes(time, event, self.death.currentData(), self.unit.currentData())
