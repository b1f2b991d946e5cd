"""The person's age and sex, which the centiles need."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from mcigui.core.errors import InputError
from mcigui.core.options import Sex
from mcigui.gui.jobs import finish_imports
from mcigui.gui.widgets import in_a_row, tell, with_tip

if TYPE_CHECKING:
    from mcigui.datasets.demographics import Demographics

NOT_GIVEN = "Not given"
SEXES: dict[Sex | None, str] = {None: NOT_GIVEN, "F": "Female", "M": "Male"}


class PersonFields(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        tip = "The age in years at baseline, for the centiles. DICOM and BIDS may supply it."
        self.age_box = with_tip(QLineEdit(placeholderText=NOT_GIVEN), tip)
        self.sex_box = with_tip(QComboBox(), "The sex, for the centiles")
        self.sex_box.addItems(list(SEXES.values()))
        self._age: float | None = None
        self.age_box.editingFinished.connect(self._take_age)
        self.sex_box.currentIndexChanged.connect(self.edited)
        self.setLayout(row := in_a_row(self.age_box, "Sex", self.sex_box))
        self.sex_box.setMinimumWidth(110)
        row.setStretchFactor(self.age_box, 1)

    def stated(self) -> Demographics:
        """An age counts once it is finished, so the 7 of a half-typed 73 never does."""
        from mcigui.datasets.demographics import Demographics  # too slow for the first screen

        return Demographics(self._age, list(SEXES)[self.sex_box.currentIndex()])

    def show_found(self, age: float | None, sex: Sex | None) -> None:
        """What came with the scans or the saved result stands in for an empty field."""
        self.age_box.setPlaceholderText(f"{age:g} (found)" if age else NOT_GIVEN)
        self.sex_box.setItemText(0, f"{sex} (found)" if sex else NOT_GIVEN)

    def clear(self) -> None:
        """This is no edit, so nothing is emitted."""
        self.clear_age()
        with QSignalBlocker(self):
            self.sex_box.setCurrentIndex(0)

    def clear_age(self) -> None:
        self._age = None
        self.age_box.clear()

    def _take_age(self) -> None:
        """An unusable one is taken back, so that the field never shows another than is used."""
        finish_imports()
        from mcigui.datasets.demographics import from_options

        problem, text = "", self.age_box.text().strip() or None
        try:
            age = from_options(text, None).age
            if text and age is None:
                raise InputError("Centiles need one age, and not a range.")
            self._age = age
        except InputError as error:
            problem = str(error)
        self.age_box.setText("" if self._age is None else f"{self._age:g}")
        if problem:
            tell(self.window(), problem)
        else:
            self.edited.emit()
