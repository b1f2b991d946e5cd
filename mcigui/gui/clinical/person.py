"""Score one person, in a form built from the model's predictors."""

import math
from collections.abc import Mapping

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
from mcigui.gui.clinical.survival import RiskPlot
from mcigui.gui.clinical.table_page import options_box
from mcigui.gui.widgets import SIDE_WIDTH, button, in_a_row, paragraph
from mcigui.models.clinical import cells, presets
from mcigui.models.clinical.model import ClinicalModel
from mcigui.models.clinical.predictors import Predictor
from mcigui.models.survival.card import SurvivalModel
from mcigui.results.clinical import PersonScore
from mcigui.results.survival import RiskCurve
from mcigui.workflows.clinical_score import card_of
from mcigui.workflows.explain_person import explain_values

LOG_ODDS = "contribution to the log odds, against the median person"
LOG_HAZARD = "log hazard, against the median person"


class PersonPage(QWidget):
    """Scoring one row takes a moment, so it is done here and not in the worker."""

    def __init__(self) -> None:
        super().__init__()
        self._model: ClinicalModel | SurvivalModel | None = None
        self.result: PersonScore | RiskCurve | None = None
        self.fields: dict[str, QLineEdit | QComboBox] = {}
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFixedWidth(SIDE_WIDTH)
        self.run = button("Score this person", "calculator", self._score)
        self.score, self.notes = paragraph(points=15), paragraph()
        self.bars = Bars(LOG_ODDS)
        self.curve = RiskPlot("risk (%), with its 95% interval")

        layout = QHBoxLayout(self)
        layout.addLayout(left := QVBoxLayout())
        left.addWidget(self._scroll)
        left.addWidget(self.run)
        layout.addLayout(right := QVBoxLayout(), 1)
        right.addWidget(self.score)
        right.addLayout(in_a_row(self.curve, self.bars), 1)
        right.addWidget(self.notes)

    def show_model(self, model: ClinicalModel | SurvivalModel) -> None:
        self._model, is_survival = model, isinstance(model, SurvivalModel)
        self.curve.setVisible(is_survival)
        self.bars.setLabel("bottom", LOG_HAZARD if is_survival else LOG_ODDS)
        self.fields = {p.name: self._field(p) for p in card_of(model).predictors}
        if isinstance(model, ClinicalModel) and (harmonisation := model.card.harmonisation):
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

    def show_person(self, name: str, values: Mapping[str, str], cautions: list[str]) -> None:
        """The values are a table's cells, so they are scored as they are, and not from the form."""
        for predictor, field in self.fields.items():
            text = values.get(predictor, "")
            if isinstance(field, QLineEdit):
                field.setText(text)
                continue
            spelt = {cells.label(text), cells.category(text)} - {""}
            levels = (field.itemData(n) for n in range(field.count()))
            alike = (
                n
                for n, level in enumerate(levels)
                if spelt & {cells.label(level), cells.category(level)}
            )
            field.setCurrentIndex(next(alike, 0))
        self._forget()
        self._explain(values, f"{name}. ")
        self.notes.setText(" ".join([*cautions, self.notes.text()]))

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
        self.curve.getPlotItem().clear()
        self.notes.setText("An empty field is imputed with the training data's median.")

    def _score(self) -> None:
        values = {
            name: field.text() if isinstance(field, QLineEdit) else field.currentData()
            for name, field in self.fields.items()
        }
        self._explain(values, "")

    def _explain(self, values: Mapping[str, str], who: str) -> None:
        if not self._model:
            return
        try:
            result = self.result = explain_values(self._model, values)
        except InputError as error:
            self.notes.setText(str(error))
            return
        if isinstance(result, RiskCurve):
            headline, notes = result.headline, result.notes
            sizes = {name: math.log(ratio) for name, ratio in result.hazard_ratios.items()}
            self.curve.show_curve(result)
        else:
            assert isinstance(self._model, ClinicalModel)
            threshold, sizes = self._model.card.threshold, result.contributions
            headline = f"{result.score:.3f}: {result.prediction} at the threshold {threshold:.3f}"
            notes = [f"The median person scores {result.typical_score:.3f}.", *result.notes]
        self.score.setText(who + headline)
        self.bars.show_sizes({name: size for name, size in sizes.items() if size})
        self.notes.setText(" ".join(notes))
