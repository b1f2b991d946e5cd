"""Say who a study's healthy controls are, for norms of their own."""

from collections import Counter
from pathlib import Path

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QWidget,
)

from mcigui.core.errors import InputError
from mcigui.datasets.identifiers import natural_order
from mcigui.gui.widgets import PathField, button, in_a_row, paragraph, tell
from mcigui.results.batch_folder import RESULTS
from mcigui.results.batch_rows import HEADINGS
from mcigui.workflows.norms import ADVISED_PEOPLE, MIN_PEOPLE
from mcigui.workflows.norms_controls import GROUP_HEADINGS
from mcigui.workflows.people_table import COLUMNS, read_people

Buttons = QDialogButtonBox.StandardButton
EVERYONE = "Everyone is a control"
METHODS = {
    None: "As the number of controls suggests",
    "adapt": f"Adapt the shipped norms (at least {MIN_PEOPLE['adapt']} controls)",
    "fit": f"Fit new norms (at least {MIN_PEOPLE['fit']} controls)",
}
ADVICE = (
    f"About {ADVISED_PEOPLE['adapt']} controls adapt the shipped norms to your scanner, and about "
    f"{ADVISED_PEOPLE['fit']} fit new ones. Each needs an age and a sex. Failed and rejected "
    "subjects are left out."
)


class ControlsDialog(QDialog):
    def __init__(self, parent: QWidget, folder: Path) -> None:
        """Raises `InputError` if the study's table cannot be read."""
        people = read_people(folder / RESULTS)
        super().__init__(parent)
        self._people = people
        self.setWindowTitle("Norms from this study's controls")
        self.setMinimumWidth(480)
        self.table = PathField("The study's own columns")
        self.table.takes_pasted(self._use_table)
        self.column, self.value, self.method = QComboBox(), QComboBox(), QComboBox()
        for method, text in METHODS.items():
            self.method.addItem(text, method)
        self.column.currentIndexChanged.connect(self._list_values)
        self.value.currentIndexChanged.connect(self._update)
        self.buttons = QDialogButtonBox(Buttons.Save | Buttons.Cancel)
        self.buttons.button(Buttons.Save).setText("Save and Use…")
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        tip = "Choose a table with each subject's age, sex and group"
        form = QFormLayout(self)
        form.addRow(paragraph(ADVICE))
        form.addRow("Table", in_a_row(self.table, button("", "table", self._browse, tip)))
        form.addRow("Column", self.column)
        form.addRow("Controls have", self.value)
        form.addRow("Method", self.method)
        form.addRow(self.buttons)
        self._list_columns()

    @property
    def controls(self) -> str | None:
        """As `fit_norms` takes it."""
        column = self.column.currentData()
        return f"{column}={self.value.currentData()}" if column else None

    def _browse(self) -> None:
        kinds = "Tables (*.csv *.tsv *.txt *.xlsx);;Any file (*)"
        if name := QFileDialog.getOpenFileName(self, "A table of the subjects", "", kinds)[0]:
            self._use_table(Path(name))

    def _use_table(self, path: Path) -> None:
        try:
            self._people = read_people(path)
        except InputError as error:
            tell(self, str(error))
            return
        self.table.set_path(path)
        self._list_columns()

    def _list_columns(self) -> None:
        table = self._people.table
        others = {*HEADINGS, *(name for names in COLUMNS.values() for name in names)}
        others -= {"label"} if self.table.path else set()  # in results.csv, a model's prediction
        headings = [heading for heading in table.headings if heading and heading not in others]
        groups = [name.casefold() for name in GROUP_HEADINGS]
        self.column.clear()
        for heading in sorted(headings, key=lambda heading: heading.casefold() not in groups):
            self.column.addItem(heading, heading)
        self.column.addItem(EVERYONE, None)

    def _list_values(self) -> None:
        """None is chosen for the user, since norms of patients would hide their atrophy."""
        self.value.clear()
        column = self.column.currentData()
        try:
            people = self._people.values(column) if column else {}
        except InputError as error:
            people = {}
            tell(self, str(error))
        counts = Counter(value for values in people.values() for value in values)
        for value in sorted(counts, key=natural_order):
            self.value.addItem(f"{value}  ({counts[value]})", value)
        self.value.setCurrentIndex(-1)
        self.value.setEnabled(bool(column))
        self._update()

    def _update(self) -> None:
        is_chosen = not self.column.currentData() or self.value.currentIndex() >= 0
        self.buttons.button(Buttons.Save).setEnabled(is_chosen)
