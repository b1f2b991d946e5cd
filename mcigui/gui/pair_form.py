"""Which scans, interval and model to score."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QFileDialog, QGridLayout, QLabel, QWidget

from mcigui.gui.widgets import PathField, button
from mcigui.options import DEFAULT_HEATMAP, VISIT_WORDS, VISITS, Visit

SCAN_FILTER = (
    "Scans (*.nii *.nii.gz *.hdr *.img *.mgz *.mgh *.dcm *.ima);;Any file, such as DICOM (*)"
)


class PairForm(QWidget):
    changed = Signal()
    """What is on show no longer belongs to these inputs."""
    submitted = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.fields = {visit: PathField("Drop a scan here") for visit in VISITS}
        self.model = PathField("Starter")
        self._heatmap = DEFAULT_HEATMAP
        self.months = QDoubleSpinBox(decimals=1, maximum=240, suffix=" months")
        self.months.setSpecialValueText("From the scans' dates")
        self.score = button("Score", "play", self._submit)
        self._months_used = False
        self.months.valueChanged.connect(self._months_edited)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for row, visit in enumerate(VISITS):
            grid.addWidget(QLabel(VISIT_WORDS[visit]), row, 0)
            grid.addWidget(self.fields[visit], row, 1)
            tip = "Choose a file; for DICOM, any file of the series"
            grid.addWidget(
                button("", "folder-open-outline", partial(self.browse, visit), tip), row, 2
            )
        grid.addWidget(QLabel("Interval"), 2, 0)
        grid.addWidget(self.months, 2, 1)
        grid.addWidget(button("", "swap-vertical", self.swap, "Swap the visits"), 2, 2)
        grid.addWidget(QLabel("Model"), 3, 0)
        grid.addWidget(self.model, 3, 1)
        grid.addWidget(button("", "folder-open-outline", self.browse_model, "Choose a model"), 3, 2)
        grid.addWidget(self.score, 4, 0, 1, 3)
        self.score.setEnabled(False)

    def arguments(self) -> dict[str, Any]:
        """For `mcigui.score`."""
        scans = {str(visit): field.path for visit, field in self.fields.items()}
        return scans | {"months": self.months.value() or None} | self.options()

    def options(self) -> dict[str, Any]:
        """The arguments that also hold for the example."""
        return {"model": self.model.path, "heatmap": self._heatmap}

    def use_pooled_heatmap(self, pooled: bool) -> None:
        self._heatmap = "pooled" if pooled else DEFAULT_HEATMAP
        self._announce()

    def set_scans(self, paths: dict[Visit, Path | None], *, start: bool = True) -> None:
        """Scoring starts as soon as both visits are there."""
        if all(field.path for field in self.fields.values()):
            if "baseline" in paths:  # a new person, who does not have the last one's follow-up
                paths = {"followup": None, **paths}
            if self._months_used:
                self.months.setValue(0)
        for visit, path in paths.items():
            self.fields[visit].set_path(path)
        self._announce(start)

    def set_model(self, folder: Path | None) -> None:
        self.model.set_path(folder)
        self._announce()

    def swap(self) -> None:
        fields = list(self.fields.values())
        for field, path in zip(fields, [field.path for field in reversed(fields)], strict=True):
            field.set_path(path)
        self._announce()

    def browse(self, visit: Visit) -> None:
        if path := self._ask(visit, self.fields["baseline"].path):
            self.set_scans({visit: path})

    def browse_pair(self) -> None:
        if (first := self._ask("baseline", None)) and (second := self._ask("followup", first)):
            self.set_scans({"baseline": first, "followup": second})

    def browse_model(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a model's folder"):
            self.set_model(Path(folder))

    def visit_for_drop(self, target: QWidget | None) -> Visit:
        """The field that a scan was dropped on, or else the next one to fill."""
        for visit, field in self.fields.items():
            if target is field:
                return visit
        waiting = self.fields["baseline"].path and not self.fields["followup"].path
        return "followup" if waiting else "baseline"

    def _announce(self, start: bool = True) -> None:
        self.score.setEnabled(self.fields["baseline"].path is not None)
        self.changed.emit()
        if start and all(field.path for field in self.fields.values()):
            self._submit()

    def _submit(self) -> None:
        self._months_used = True
        self.submitted.emit()

    def _months_edited(self) -> None:
        """An interval typed since the last run is meant for the next scans, and is kept."""
        self._months_used = False
        self.changed.emit()

    def _ask(self, visit: Visit, near: Path | None) -> Path | None:
        title = f"Open the {VISIT_WORDS[visit].lower()} scan"
        name, _ = QFileDialog.getOpenFileName(
            self, title, str(near.parent) if near else "", SCAN_FILTER
        )
        return Path(name) if name else None
