"""Which scans to score, whose they are, and with which labels and model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QGridLayout,
    QInputDialog,
    QLabel,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from mcigui.core.options import MAX_VISITS, TIMEPOINT_WORDS, TIMEPOINTS, Heatmap
from mcigui.core.units import MAX_INTERVAL_MONTHS
from mcigui.gui.form_visits import FormVisit, in_name_order, swapped, without
from mcigui.gui.pair_rows import PairRows
from mcigui.gui.person_fields import PersonFields
from mcigui.gui.visit_list import VisitList
from mcigui.gui.widgets import PathField, button, in_a_row, tell, with_tip

SCAN_FILTER = (
    "Scans (*.nii *.nii.gz *.hdr *.img *.mgz *.mgh *.dcm *.ima);;Any file, such as DICOM (*)"
)
LABELS_FILTER = "Labels (*.nii *.nii.gz *.mgz *.mgh)"
INTERVAL_QUESTION = (
    "The scans do not say how far apart they are, and the score needs that.\n"
    "Months between the visits:"
)
CHECK_PAIR = "Check which scan is the baseline, then press Score."
CHECK_VISITS = (
    "Check that the earliest scan is first. Give each later one's months since then, unless the "
    "scans' dates or names tell. Then press Score."
)
TOO_MANY = (
    "That makes {count} visits, past the limit of {limit} for one person. For DICOM, give each "
    "visit's folder, or just one of its files."
)
STARTER_LAYERS, MAX_LAYERS = 3, 7
HEATMAPS = {"voxelwise": "Grad-CAM", "pooled": "Pooled", "occlusion": "Occlusion"}


@dataclass(frozen=True)
class ScoringOptions:
    """What holds for a pair, the example and a study alike."""

    model: Path | None
    heatmap: Heatmap
    layer: int | None


class PairForm(QWidget):
    """It holds the `visits`, counted from 0. `pair` shows up to two of them, and `series` more."""

    changed = Signal()
    """What is on show no longer belongs to these inputs."""
    submitted = Signal()
    model_wanted = Signal()
    options_changed = Signal()
    advised = Signal(str)

    def __init__(self, may_discard: Callable[[], bool]) -> None:
        """`may_discard` is asked before any edit that takes the result off the screen."""
        super().__init__()
        self._may_discard = may_discard
        self.visits = [FormVisit(), FormVisit()]
        self._declined: set[Path | None] = set()
        """The label files that the user has removed from these scans."""
        self.person = PersonFields()
        self._has_no_scans = False
        """Whether the person on show is the example's or a saved result's."""
        self.model = PathField("Starter")
        self.heatmap = with_tip(
            QComboBox(),
            "Pooled is the paper's Grad-CAM. Occlusion is slower, and needs no gradients.",
        )
        for method, name in HEATMAPS.items():
            self.heatmap.addItem(name, method)
        self.layer = QSpinBox(maximum=STARTER_LAYERS, prefix="Layer ")
        self.layer.setKeyboardTracking(False)
        self.layer.setSpecialValueText("Default layer")
        self.layer.setToolTip("The block that Grad-CAM is drawn from. Later ones are coarser.")
        self.heatmap.currentIndexChanged.connect(self._options_edited)
        self.layer.valueChanged.connect(self._options_edited)
        self.score = button("Score", "play", self.submitted.emit)
        tip = "Add further scans of this person. You can also drop them on this button."
        self.add = button("Add Visits…", "plus", self.browse_further, tip)
        for box in (self.heatmap, self.layer, self.person.sex_box):
            box.installEventFilter(self)

        self.pair, self.series = PairRows(), VisitList()
        self.fields, self.months = self.pair.fields, self.pair.months
        for rows in (self.pair, self.series):
            rows.months_edited.connect(self.set_months)
            rows.scan_wanted.connect(self.browse)
            rows.move_wanted.connect(self.swap)
            rows.labels_wanted.connect(self.browse_labels)
            rows.labels_declined.connect(partial(self.set_labels, path=None))
        for place, field in enumerate(self.fields.values()):
            field.takes_pasted(partial(self.set_scan, place))
        for place, field in enumerate(self.pair.labels.values()):
            field.takes_pasted(partial(self.set_labels, place))
        self.series.scan_pasted.connect(self.set_scan)
        self.series.removal_wanted.connect(self.remove)
        self._lay_out()
        self._show()

    @property
    def scans(self) -> list[Path]:
        return [visit.scan for visit in self.visits if visit.scan]

    @property
    def is_series(self) -> bool:
        return len(self.visits) > len(TIMEPOINTS)

    def options(self) -> ScoringOptions:
        layer = self.layer.value() if self.layer.isEnabledTo(self) else None
        return ScoringOptions(self.model.path, self.heatmap.currentData(), layer or None)

    def set_person(
        self, scans: Sequence[Path], months: Sequence[float | None] = (), *, start: bool = True
    ) -> bool:
        """In place of all visits, with each follow-up's `months`. False if the result is kept."""
        if not (self._fits(len(scans)) and self._may_discard()):
            return False
        # What was typed into an empty form is meant for the scans that come next.
        is_awaited = bool(scans) and not self.scans
        if not is_awaited or self._has_no_scans:
            self.person.clear()
        if is_awaited and not any(months) and len(scans) <= len(TIMEPOINTS):
            months = [self.visits[1].months]
        self._has_no_scans = not scans
        self._declined.clear()
        paths, times = dict(enumerate(scans)), dict(enumerate(months, start=1))
        places = range(max(len(scans), len(TIMEPOINTS)))
        self._use([FormVisit(paths.get(n), months=times.get(n)) for n in places], start)
        return True

    def set_scan(self, place: int, scan: Path) -> None:
        """A pair is scored as soon as it is whole. Another baseline begins another pair."""
        visits, is_replaced = list(self.visits), self.visits[place].scan is not None
        if place == 0 and is_replaced and not self.is_series:
            self.set_person([scan])
        elif self._may_discard():
            if self._has_no_scans or (place == 0 and is_replaced):
                self.person.clear()
            self._has_no_scans = False
            # Months hold only for the scan that was there when they were typed, or that came next.
            visits[place] = FormVisit(scan, months=None if is_replaced else visits[place].months)
            self._use(visits, start=not self.is_series)

    def add_scans(self, scans: Sequence[Path]) -> None:
        """Into the empty places, and then after the last visit. It waits for their months."""
        if not (self._fits(len(self.scans) + len(scans)) and self._may_discard()):
            return
        if self._has_no_scans:
            self.person.clear()
        self._has_no_scans = False
        new = iter(in_name_order(scans) or scans)
        filled = [v if v.scan else replace(v, scan=next(new, None)) for v in self.visits]
        self._use([*filled, *map(FormVisit, new)], start=False)
        self.advised.emit(CHECK_VISITS)

    def remove(self, place: int) -> None:
        if self._may_discard():
            if place == 0:  # the age was that visit's
                self.person.clear_age()
            self._use(without(self.visits, place), start=False)

    def swap(self, place: int = 1) -> None:
        """Exchange a visit's scan with the one before it."""
        if self.scans and self._may_discard():
            self._use(swapped(self.visits, place), start=not self.is_series)

    def set_months(self, place: int, months: float) -> None:
        """0 leaves them to the scans. The box goes back if the user keeps the result."""
        if self._may_discard():
            self._use(self._with(place, months=months or None), start=False)
        else:
            self._show()

    def set_labels(self, place: int, path: Path | None) -> None:
        """Score again with these corrected labels or, for `None`, with the network's."""
        if self._may_discard():
            self._declined.add(self.visits[place].labels)
            self.visits = self._with(place, labels=path)
            self._show()
            self.submitted.emit()

    def offer_labels(self, place: int, path: Path) -> None:
        """Use these, unless the visit has others or the user has removed these."""
        if self.visits[place].labels is None and path not in self._declined:
            self.visits = self._with(place, labels=path)
            self._show()

    def browse_labels(self, place: int) -> None:
        name = self._name(place)
        if not self.visits[place].scan:
            tell(self, f"Open the {name} scan first, since labels are measured with their scan.")
            return
        path, _ = QFileDialog.getOpenFileName(self, f"Open the {name} labels", "", LABELS_FILTER)
        if path:
            self.set_labels(place, Path(path))

    def ask_for_interval(self) -> None:
        """Score a pair again as soon as the user gives it."""

        def use(months: float) -> None:
            self._use(self._with(1, months=months), start=True)

        dialog = QInputDialog(self)
        dialog.setLabelText(INTERVAL_QUESTION)
        dialog.setOkButtonText("Score")
        dialog.setWindowTitle("Interval")
        dialog.setDoubleRange(0.1, MAX_INTERVAL_MONTHS)
        dialog.setDoubleValue(12)
        dialog.doubleValueSelected.connect(use)
        dialog.finished.connect(dialog.deleteLater)
        self.changed.connect(dialog.reject)
        dialog.open()

    def set_model(self, folder: Path | None) -> None:
        self.model.set_path(folder)
        with QSignalBlocker(self.layer):
            self.layer.setRange(0, MAX_LAYERS if folder else STARTER_LAYERS)
            self.layer.setValue(0)
        self.options_changed.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A stray turn of the wheel must not change a setting, and so discard the result."""
        return event.type() == QEvent.Type.Wheel

    def browse(self, place: int) -> None:
        if path := self._ask(place, self.visits[0].scan):
            self.set_scan(place, path)

    def browse_pair(self) -> None:
        if (first := self._ask(0, None)) and (second := self._ask(1, first)):
            self.set_person([first, second])

    def browse_folders(self) -> None:
        """A DICOM folder for each visit. Cancelling the second leaves the baseline alone."""
        first = QFileDialog.getExistingDirectory(self, "The baseline's DICOM folder")
        if first:
            title, near = "The follow-up's DICOM folder", str(Path(first).parent)
            second = QFileDialog.getExistingDirectory(self, title, near)
            self.set_person([Path(folder) for folder in (first, second) if folder])

    def browse_further(self) -> None:
        near = str(self.scans[-1].parent) if self.scans else ""
        if names := QFileDialog.getOpenFileNames(self, "Add visits", near, SCAN_FILTER)[0]:
            self.add_scans(list(map(Path, names)))

    def take_drop(self, scans: Sequence[Path], target: QWidget | None) -> None:
        """They are a new person's, unless they fill the pair, or land on a field or Add Visits."""
        fields = [row.scan for row in self.series.rows] or list(self.fields.values())
        empty = [place for place, visit in enumerate(self.visits) if visit.scan is None]
        if target is self.add:
            self.add_scans(scans)
        elif len(scans) == 1 and (target in fields or empty):
            self.set_scan(fields.index(target) if target in fields else empty[0], scans[0])
        elif self._fits(len(scans)):
            ordered = in_name_order(scans)
            if self.set_person(ordered or scans, start=bool(ordered)) and not ordered:
                self.advised.emit(CHECK_VISITS if self.is_series else CHECK_PAIR)

    def _fits(self, count: int) -> bool:
        if count > MAX_VISITS:
            tell(self, TOO_MANY.format(count=count, limit=MAX_VISITS))
        return count <= MAX_VISITS

    def _with(self, place: int, **fields: Any) -> list[FormVisit]:
        return [replace(v, **fields) if n == place else v for n, v in enumerate(self.visits)]

    def _use(self, visits: list[FormVisit], start: bool) -> None:
        self.visits = visits
        self._show()
        self.changed.emit()
        if start and len(self.scans) == len(visits):
            self.submitted.emit()

    def _show(self) -> None:
        self.pair.show_visits(self.visits[: len(TIMEPOINTS)])
        self.series.show_visits(self.visits if self.is_series else [])
        self.pair.setVisible(not self.is_series)
        self.series.setVisible(self.is_series)
        self.score.setEnabled(self.visits[0].scan is not None)

    def _lay_out(self) -> None:
        grid = QGridLayout()
        grid.setColumnMinimumWidth(0, self.pair.name_width)
        grid.addWidget(QLabel("Age"), 0, 0)
        grid.addWidget(self.person, 0, 1, 1, 2)
        grid.addWidget(QLabel("Model"), 1, 0)
        grid.addWidget(self.model, 1, 1)
        grid.addWidget(button("", "cube-outline", self.model_wanted.emit, "Choose a model"), 1, 2)
        grid.addWidget(QLabel("Heatmap"), 2, 0)
        grid.addLayout(in_a_row(self.heatmap, self.layer), 2, 1, 1, 2)
        grid.addLayout(row := in_a_row(self.add, self.score), 3, 0, 1, 3)
        row.setStretchFactor(self.score, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addWidget(self.pair)
        column.addWidget(self.series)
        column.addLayout(grid)
        grid.setHorizontalSpacing(6)

    def _options_edited(self) -> None:
        self.layer.setEnabled(self.heatmap.currentData() != "occlusion")
        self.options_changed.emit()

    def _name(self, place: int) -> str:
        if self.is_series:
            return f"visit {place + 1}"
        return TIMEPOINT_WORDS[TIMEPOINTS[place]].lower()

    def _ask(self, place: int, near: Path | None) -> Path | None:
        title, folder = f"Open the {self._name(place)} scan", str(near.parent) if near else ""
        name, _ = QFileDialog.getOpenFileName(self, title, folder, SCAN_FILTER)
        return Path(name) if name else None
