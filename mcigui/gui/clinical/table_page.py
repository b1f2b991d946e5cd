"""The open table, under the choices of how to read it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from mcigui.gui.clinical.cell_view import CellView
from mcigui.gui.widgets import PathField, button
from mcigui.models.clinical.options import TableOptions, split_list
from mcigui.models.clinical.source import ClinicalTable

TABLE_FILTER = "Tables (*.csv *.tsv *.txt *.xlsx);;Any file (*)"


def options_box(*options: tuple[str, object]) -> QComboBox:
    box = QComboBox(minimumContentsLength=12)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for text, value in options:
        box.addItem(text, value)
    return box


def _offer_columns(box: QComboBox, fixed_items: int, headings: Sequence[str]) -> None:
    chosen = box.currentData()
    while box.count() > fixed_items:
        box.removeItem(fixed_items)
    for heading in filter(None, headings):
        box.addItem(heading, heading)
    box.setCurrentIndex(0 if chosen is None else box.findData(chosen))


class TablePage(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path()
        self.cell_view = CellView()
        self.preset = options_box(
            ("Automatic", None),
            ("The paper's 15 predictors", "paper"),
            ("ADNIMERGE", "adnimerge"),
            ("None", "none"),
        )
        self.subject = options_box(("Automatic", None), ("None", ""))
        self.codes = options_box(
            ("Automatic", None),
            ("-1 and -4 are missing", "missing"),
            ("-1 and -4 are numbers", "numbers"),
        )
        self.codes.setToolTip("ADNI writes -1 and -4 for a missing value")
        self.missing_codes = QLineEdit(placeholderText="Automatic")
        self.missing_codes.setToolTip(
            "Such as 999, -99, or MMSE=99 for one column. MMSE=none says that it has no codes."
        )
        self.visits = options_box(("First visit only", "first"), ("All", "all"))
        self.visits.setToolTip("Which rows are trained and tested on")
        self.order_by = options_box(("Automatic", None))
        self.order_by.setToolTip("The column that puts a person's rows in order of time")
        self.horizon = QSpinBox(minimum=1, maximum=10, value=3, suffix=" years")
        self.horizon.setKeyboardTracking(False)
        self.horizon.setToolTip("For the converter labels that are derived from ADNIMERGE")
        self.mri = PathField("A batch's results.csv")
        self.network = PathField("The network that scored the batch")
        self.join = button("Join MRI results…", "link-variant", self._browse_mri)
        self.unjoin = button("", "link-variant-off", self._unjoin, "Remove the MRI results")
        choose_network = button("Network…", "folder-open-outline", self._browse_network)

        self._boxes = self.preset, self.subject, self.codes, self.visits, self.order_by

        layout = QVBoxLayout(self)
        layout.addLayout(reading := QGridLayout())
        rows: list[list[tuple[str, QWidget]]] = [
            [("Person", self.subject), ("Visits", self.visits), ("Order by", self.order_by)],
            [
                ("Missing-value codes", self.missing_codes),
                ("ADNI's missing-value codes", self.codes),
            ],
            [("Preset", self.preset), ("Horizon", self.horizon)],
        ]
        for row, fields in enumerate(rows):
            for place, (text, field) in enumerate(fields):
                reading.addWidget(label := QLabel(text), row, 2 * place)
                reading.addWidget(field, row, 2 * place + 1)
                reading.setColumnStretch(2 * place + 1, 1)
                label.setBuddy(field)
        layout.addLayout(joining := QHBoxLayout())
        for widget in (self.join, self.mri, self.unjoin, choose_network, self.network):
            joining.addWidget(widget)
        layout.addWidget(self.cell_view)
        for box in self._boxes:
            box.activated.connect(self.changed)
        for path_field in (self.mri, self.network):
            path_field.takes_pasted(partial(self._use, path_field))
        self.horizon.valueChanged.connect(self.changed)
        self.missing_codes.editingFinished.connect(self._apply_codes)

    def options(self) -> TableOptions:
        return TableOptions(
            subject=self.subject.currentData(),
            preset=self.preset.currentData(),
            horizon_years=self.horizon.value(),
            codes=self.codes.currentData(),
            mri=self.mri.path,
            network=self.network.path if self.mri.path else None,
            missing_codes=split_list(self.missing_codes.text()),
            visits=self.visits.currentData(),
            order_by=self.order_by.currentData(),
        )

    def start_afresh(self, folder: Path) -> None:
        """For another table. MRI results stay joined only if the user joins them again."""
        self.folder = folder
        for box in self._boxes:
            box.setCurrentIndex(0)
        self.missing_codes.setText("")
        self.mri.set_path(None)

    def show_source(self, source: ClinicalTable | None) -> None:
        if source is None:
            self.cell_view.show_rows((), (), ())
            return
        table = source.table
        self.cell_view.show_rows(table.headings, table.rows, table.lines)
        _offer_columns(self.subject, 2, table.headings)
        _offer_columns(self.order_by, 1, table.headings)
        chosen = self.subject.currentData()
        self.subject.setItemText(
            0, f"Automatic: {source.subject or 'none'}" if chosen is None else "Automatic"
        )
        self.horizon.setEnabled(source.preset == "adnimerge")

    def _apply_codes(self) -> None:
        """Qt also ends the editing when the field only loses the focus."""
        if self.missing_codes.isModified():
            self.missing_codes.setModified(False)
            self.changed.emit()

    def _browse_mri(self) -> None:
        title = "A batch's results"
        if name := QFileDialog.getOpenFileName(self, title, str(self.folder), TABLE_FILTER)[0]:
            self._use(self.mri, Path(name))

    def _browse_network(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "The model that scored the batch"):
            self._use(self.network, Path(name))

    def _use(self, field: PathField, path: Path) -> None:
        field.set_path(path)
        self.changed.emit()

    def _unjoin(self) -> None:
        self.mri.set_path(None)
        self.network.set_path(None)
        self.changed.emit()
