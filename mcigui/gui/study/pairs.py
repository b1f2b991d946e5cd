"""Each subject's visits and scored pair, for the user to see and correct before anything runs."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from mcigui.core.units import MAX_INTERVAL_MONTHS
from mcigui.datasets.plan import Plan, PlannedPair, PlannedVisit, with_pair, without_visits
from mcigui.gui.study.listing import Field, Listing, table_of
from mcigui.gui.widgets import in_a_row, paragraph


class Pairs(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._source = Path()
        self._unticked: dict[str, set[Path]] = defaultdict(set)
        self.model = Listing(
            [
                Field("Subject", lambda e: e.subject, 150),
                Field("Visits", lambda e: len(e.visits) or None, 55, "d"),
                Field("Baseline", lambda e: self._short(e.baseline), 220),
                Field("Scored follow-up", lambda e: self._short(e.followup), 220),
                Field("Months", lambda e: e.months, 70, ".1f"),
                Field("Also measured", lambda e: "; ".join(map(self._named, e.further)), 280),
                Field("Unused scans, and why", self._left_over, 200),
            ]
        )
        self.table, self.summary = table_of(self.model), paragraph()
        self.summary.setWordWrap(False)
        self.only_problems = QCheckBox("Show only subjects with unused scans")
        self.only_problems.toggled.connect(
            lambda on: self.model.keep(lambda e: not on or bool(e.problem or e.others))
        )
        self.baseline, self.followup = QComboBox(), QComboBox()
        self.months = QDoubleSpinBox(decimals=1, maximum=MAX_INTERVAL_MONTHS)
        self.months.setKeyboardTracking(False)
        self.months.setSpecialValueText("From the dates")
        self.further, self._further_menu = QPushButton("Also measured"), QMenu("Visits", self)
        self.further.setMenu(self._further_menu)
        self.further.setToolTip("Untick a visit to leave it out")
        self._editor = QWidget(enabled=False)
        row = in_a_row("Baseline", self.baseline, "Follow-up", self.followup, "Months", self.months)
        row.addWidget(self.further)
        for box in (self.baseline, self.followup):
            box.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            row.setStretchFactor(box, 1)
            box.currentIndexChanged.connect(self._choose_scans)
        self._editor.setLayout(row)
        self.months.valueChanged.connect(self._set_months)
        self.table.selectionModel().currentRowChanged.connect(self._show_current)
        self.model.modelReset.connect(self._show_current)
        layout = QVBoxLayout(self)
        layout.addLayout(in_a_row(self.summary, None, self.only_problems))
        layout.addWidget(self.table, 1)
        layout.addWidget(self._editor)

    @property
    def plan(self) -> Plan:
        return Plan(self._source, list(self.model.items.values()))

    def show_plan(self, plan: Plan) -> None:
        self._source = plan.source
        self._unticked.clear()
        self.model.replace_all(plan.entries)
        self._summarise()

    def _current(self) -> PlannedPair | None:
        index = self.table.currentIndex()
        return self.model.shown[index.row()] if index.isValid() else None

    def _show_current(self) -> None:
        self._editor.setEnabled((entry := self._current()) is not None)
        for box, empty, name in (
            (self.baseline, "Leave out", "baseline"),
            (self.followup, "None", "followup"),
        ):
            with QSignalBlocker(box):
                box.clear()
                box.addItem(empty, "")
                for path in _scans(entry) if entry else ():
                    box.addItem(self._short(path), str(path))
                box.setCurrentIndex(box.findData(str(getattr(entry, name, None) or "")))
        with QSignalBlocker(self.months):
            self.months.setValue((entry and entry.months) or 0)
        self._further_menu.clear()
        for visit in with_pair(entry, entry.baseline, entry.followup).further if entry else ():
            action = self._further_menu.addAction(self._named(visit).replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(bool(entry and visit in entry.further))
            action.toggled.connect(partial(self._tick, visit.scan))
        self.further.setEnabled(not self._further_menu.isEmpty())

    def _choose_scans(self) -> None:
        """An interval holds only for the scans that it was found for."""
        if entry := self._current():
            first, second = (
                Path(p) if (p := b.currentData()) else None for b in (self.baseline, self.followup)
            )
            self._edit(with_pair(entry, first, second))
            self._show_current()

    def _set_months(self, months: float) -> None:
        if entry := self._current():
            self._edit(replace(entry, months=months or None))

    def _tick(self, scan: Path, is_wanted: bool) -> None:
        if entry := self._current():
            unticked = self._unticked[entry.subject]
            unticked.discard(scan) if is_wanted else unticked.add(scan)
            with_all = with_pair(entry, entry.baseline, entry.followup)
            self._edit(replace(with_all, months=entry.months))

    def _edit(self, entry: PlannedPair) -> None:
        self.model.update([without_visits(entry, self._unticked[entry.subject])])
        self._summarise()

    def _summarise(self) -> None:
        chosen = len(self.plan.chosen)
        self.summary.setText(
            f"{chosen} subjects to score and {len(self.model.items) - chosen} left out. "
            "Select a row to correct it."
        )
        self.edited.emit()

    def _short(self, path: Path | None) -> str:
        root = self._source.parent if self._source.suffix else self._source
        return str(path or "").removeprefix(str(root / "_")[:-1])

    def _named(self, visit: PlannedVisit) -> str:
        when = "" if visit.months is None else f" ({visit.months:.1f} months)"
        return self._short(visit.scan) + when

    def _left_over(self, entry: PlannedPair) -> str:
        if entry.problem:
            return f"Left out: {entry.problem}"
        return "; ".join(f"{path.name}: {reason}" for path, reason in entry.others.items())


def _scans(entry: PlannedPair) -> list[Path]:
    used = (visit.scan for visit in entry.visits)
    return sorted({path for path in (*used, entry.followup, *entry.others) if path})
