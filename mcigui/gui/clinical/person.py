"""Score one person, in a form built from the model's predictors."""

from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from mcigui.core.errors import InputError
from mcigui.gui.clinical.bars import Bars
from mcigui.gui.clinical.table_page import options_box
from mcigui.gui.widgets import SIDE_WIDTH, button, paragraph
from mcigui.models.clinical import presets
from mcigui.models.clinical.model import ClinicalModel
from mcigui.models.clinical.predictors import Predictor
from mcigui.results.clinical import PersonScore
from mcigui.workflows.clinical_score import score_person


class PersonPage(QWidget):
    """Scoring one row takes a moment, so it is done here and not in the worker."""

    def __init__(self) -> None:
        super().__init__()
        self._model: ClinicalModel | None = None
        self.result: PersonScore | None = None
        self.fields: dict[str, QLineEdit | QComboBox] = {}
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFixedWidth(SIDE_WIDTH)
        self.run = button("Score this person", "calculator", self._score)
        self.score, self.notes = paragraph(points=15), paragraph()
        self.bars = Bars("contribution to the log odds, against the median person")

        layout = QHBoxLayout(self)
        layout.addLayout(left := QVBoxLayout())
        left.addWidget(self._scroll)
        left.addWidget(self.run)
        layout.addLayout(right := QVBoxLayout(), 1)
        right.addWidget(self.score)
        right.addWidget(self.bars, 1)
        right.addWidget(self.notes)

    def show_model(self, model: ClinicalModel) -> None:
        self._model = model
        self.fields = {p.name: self._field(p) for p in model.card.predictors}
        if harmonisation := model.card.harmonisation:
            sites = Predictor(name=harmonisation.site_column, levels=tuple(harmonisation.lines))
            self.fields[sites.name] = self._field(sites)
        form = QFormLayout(page := QWidget())
        form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        for name, field in self.fields.items():
            form.addRow(label := paragraph(name), field)
            field.setAccessibleName(name)
            if known := presets.known(name):
                label.setToolTip(known.title)
        self._scroll.setWidget(page)
        self._forget()

    def _field(self, predictor: Predictor) -> QLineEdit | QComboBox:
        if predictor.levels or predictor.yes_no:
            levels = predictor.levels or ("No", "Yes")
            box = options_box(("Not known", ""), *((level, level) for level in levels))
            box.currentIndexChanged.connect(self._forget)
            return box
        field = QLineEdit()
        if limits := predictor.valid or predictor.seen:
            kind = "valid" if predictor.valid else "in training"
            field.setPlaceholderText("{:g} to {:g} ".format(*limits) + kind)
        field.textChanged.connect(self._forget)
        field.returnPressed.connect(self._score)
        return field

    def _forget(self) -> None:
        """A score must never stand beside values that it was not computed from."""
        self.result = None
        self.score.setText("No score yet")
        self.bars.show_sizes({})
        self.notes.setText("An empty field is imputed with the training data's median.")

    def _score(self) -> None:
        if not self._model:
            return
        values = {
            name: field.text() if isinstance(field, QLineEdit) else field.currentData()
            for name, field in self.fields.items()
        }
        try:
            result = self.result = score_person(self._model, values)
        except InputError as error:
            self.notes.setText(str(error))
            return
        threshold = self._model.card.threshold
        self.score.setText(
            f"{result.score:.3f}: {result.prediction} at the threshold {threshold:.3f}"
        )
        self.bars.show_sizes({name: size for name, size in result.contributions.items() if size})
        self.notes.setText(
            " ".join([f"The median person scores {result.typical_score:.3f}.", *result.notes])
        )
