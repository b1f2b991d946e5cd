"""The live table of a batch's results."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QVBoxLayout, QWidget

from mcigui.gui.study.listing import Field, Listing, table_of
from mcigui.gui.widgets import in_a_row, paragraph, with_tip
from mcigui.morphometry.norms import centile_text
from mcigui.results.batch_rows import ResultRow

WAITING: Any = "waiting"
FILTERS = ("All", "ok", "warning", "failed", WAITING, "accepted", "rejected")


def _estimate(title: str, start: str, unit: str, spec: str) -> Field:
    def interval(row: ResultRow) -> str:
        low, high = row.change.get(f"{start}_low"), row.change.get(f"{start}_high")
        return "" if low is None or high is None else f" ({low:{spec}} to {high:{spec}})"

    return Field(title, lambda row: row.change.get(f"{start}_{unit}"), 165, spec, after=interval)


FIELDS = (
    Field("Subject", lambda row: row.subject, 140),
    Field("Status", lambda row: row.status, 75),
    Field("Hippocampi ml", lambda row: row.volumes["hippocampus_ml"], 115, ".2f"),
    Field("Centile", lambda row: row.volumes["hippocampus_centile"], 85, ".0f", centile_text),
    Field("Months", lambda row: row.interval_months, 70, ".1f"),
    _estimate("Hippocampi % a year", "hippocampus_rate", "percent_per_year", "+.1f"),
    _estimate("Ventricles % a year", "ventricles_rate", "percent_per_year", "+.1f"),
    _estimate("Brain % a year", "brain_rate", "percent_per_year", "+.2f"),
    Field("Score", lambda row: row.score, 60, ".2f"),
    Field("Model", lambda row: row.model if row.score is not None else "", 190),
    Field("Single-scan score", lambda row: row.single_scan_score, 130, ".2f"),
    Field("Verdict", lambda row: row.verdict, 80),
    Field("Visits", lambda row: row.visits or None, 55, "d"),
    _estimate("Hippocampi %", "hippocampus_change", "percent", "+.1f"),
    _estimate("Ventricles %", "ventricles_change", "percent", "+.1f"),
    _estimate("Brain %", "brain_change", "percent", "+.2f"),
    Field("Reasons", lambda row: row.reasons, 120),
)


class Results(QWidget):
    opened = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.model, self.meaning, self.norms = Listing(FIELDS), paragraph(), paragraph()
        self.table = table_of(self.model)
        self.table.setToolTip("Double-click a subject to open it in the viewer")
        self.table.activated.connect(lambda index: self._open(self.model.shown[index.row()]))
        self.search = QLineEdit(
            placeholderText="Filter by subject or reason", clearButtonEnabled=True
        )
        self.kind = with_tip(QComboBox(), "Show only this status or verdict")
        self.kind.addItems(FILTERS)
        self.search.textChanged.connect(self._filter)
        self.kind.currentIndexChanged.connect(self._filter)
        layout = QVBoxLayout(self)
        layout.addLayout(in_a_row(self.search, self.kind))
        layout.addWidget(self.table, 1)
        layout.addWidget(self.norms)
        layout.addWidget(self.meaning)

    @property
    def finished(self) -> list[ResultRow]:
        return [row for row in self.model.items.values() if row.status != WAITING]

    def expect(self, subjects: Iterable[str]) -> None:
        blank = ResultRow("", "", WAITING)
        self.model.replace_all(replace(blank, subject=subject) for subject in subjects)

    def _open(self, row: ResultRow) -> None:
        if row.status != WAITING:
            self.opened.emit(row)

    def _filter(self) -> None:
        text, kind = self.search.text().strip().casefold(), self.kind.currentText()
        self.model.keep(
            lambda row: (
                kind in (FILTERS[0], row.status, row.verdict)
                and text in f"{row.subject} {row.reasons}".casefold()
            )
        )
