"""The choices of an analysis."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from mcigui.gui.widgets import PathField, button, in_a_row, with_tip
from mcigui.io.tables import plain
from mcigui.models.clinical.options import split_list
from mcigui.results.batch_folder import folder_for

TICKED, UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
USUAL_COVARIATES = ("age", "sex")
USUAL_GROUPS = ("group", "diagnosis", "dx", "label")


class AnalysisForm(QWidget):
    table_chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._columns: Mapping[str, list[str]] = {}
        self._batch, self._chosen_out = Path(), False
        self.table, self.out = PathField("Optional: more columns"), PathField("")
        self.table.takes_pasted(self._use_table)
        self.out.takes_pasted(self._use_out)
        self.by = with_tip(QComboBox(), "The groups, or a number such as a memory score")
        self.reference = with_tip(QComboBox(), "The group that the others are compared with")
        self.covariates = with_tip(QListWidget(), "The covariates to adjust for")
        self.site = with_tip(QComboBox(), "The column of the sites")
        self.scanner = with_tip(QComboBox(), "Where each visit's scanner is recorded")
        self.regions = with_tip(
            QComboBox(), "The regions to test. The false discovery rate is controlled over them."
        )
        self.regions.addItem("All regions", None)
        self.regions.addItem("The main regions", ["main"])
        self.plot = with_tip(
            QLineEdit(placeholderText="hippocampus, ventricles, brain"),
            "The regions to draw, as in volumes.csv",
        )
        self.harmonise = QCheckBox("Harmonise the volumes (ComBat)")
        self.maps = QCheckBox("Group maps, with a permutation test")
        self.maps.setChecked(True)
        self.by.currentIndexChanged.connect(self._follow_by)

        join = button("", "table", self._browse_table, "Join a table by subject")
        drop = button("", "close", lambda: self._use_table(None), "Use no table")
        browse = button("", "folder-open-outline", self._browse_out, "Choose where to save")
        self.rows = QFormLayout(self)
        self.rows.addRow("Table", in_a_row(self.table, join, drop))
        for label, widget in (
            ("Compare by", self.by),
            ("Reference", self.reference),
            ("Adjust for", self.covariates),
            ("Site", self.site),
            ("Scanner", self.scanner),
            ("Regions", self.regions),
            ("Plot", self.plot),
        ):
            self.rows.addRow(label, widget)
        self.rows.addRow(self.harmonise)
        self.rows.addRow(self.maps)
        self.rows.addRow("Save in", in_a_row(self.out, browse))

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of `analyse`."""
        items = (self.covariates.item(row) for row in range(self.covariates.count()))
        ticked = {i.text() for i in items if i.checkState() == TICKED and not i.isHidden()}
        usual = (self._columns.keys() & USUAL_COVARIATES) - {self.by.currentText()}
        return {
            "reference": self.reference.currentData(),
            # As in the command, the usual ones give way, with a note, where few people have them.
            "adjust": None if ticked == usual else sorted(ticked),
            "table": self.table.path,
            "site": self.site.currentData(),
            "scanner": self.scanner.currentData(),
            "regions": self.regions.currentData(),
            "plot": split_list(self.plot.text()),
            "harmonise": self.harmonise.isChecked(),
            "maps": self.maps.isChecked(),
        }

    def start_afresh(self, batch: Path) -> None:
        self._batch, self._chosen_out = batch, False
        self.table.set_path(None)
        self.offer({})

    def offer(self, columns: Mapping[str, list[str]]) -> None:
        """From `study_columns`."""
        self._columns = columns
        self.covariates.clear()
        for name in columns:
            if name != "site":
                item = QListWidgetItem(name, self.covariates)
                item.setCheckState(TICKED if name in USUAL_COVARIATES else UNTICKED)
        for box, usual in ((self.site, "Automatic"), (self.scanner, "As recorded")):
            box.clear()
            box.addItem(usual, None)
            box.addItem("Do not adjust", "none")
            for name in columns:
                box.addItem(name, name)
        self.by.clear()
        self.by.addItems(sorted(columns, key=lambda name: plain(name) not in USUAL_GROUPS))

    def _follow_by(self) -> None:
        by = self.by.currentText()
        levels = self._columns.get(by, [])
        self.reference.clear()
        self.reference.addItem("Automatic (the controls)" if levels else "None", None)
        for level in levels:
            self.reference.addItem(level, level)
        self.reference.setEnabled(bool(levels))
        for row in range(self.covariates.count()):
            self.covariates.item(row).setHidden(self.covariates.item(row).text() == by)
        if not self._chosen_out:
            self.out.set_path(Path(f"{self._batch.absolute()}_by_{folder_for(by)}") if by else None)

    def _browse_table(self) -> None:
        kinds = "Tables (*.csv *.tsv *.txt *.xlsx);;Any file (*)"
        if name := QFileDialog.getOpenFileName(self, "A table of the subjects", "", kinds)[0]:
            self._use_table(Path(name))

    def _use_table(self, path: Path | None) -> None:
        self.table.set_path(path)
        self.table_chosen.emit()

    def _browse_out(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The folder to save the analysis in"):
            self._use_out(Path(folder))

    def _use_out(self, folder: Path) -> None:
        self._chosen_out = True
        self.out.set_path(folder)
