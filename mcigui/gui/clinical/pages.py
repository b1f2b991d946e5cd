"""The table and all that is learnt from it, a page each, above the written report."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QSplitter, QTabWidget, QWidget

from mcigui.gui.clinical.bars import Bars
from mcigui.gui.clinical.cell_view import CellView
from mcigui.gui.clinical.performance import Curve, PerformancePage
from mcigui.gui.clinical.person import PersonPage
from mcigui.gui.clinical.table_page import TablePage
from mcigui.models.clinical.model import ClinicalModel
from mcigui.results.clinical import ClinicalComparison, ClinicalEvaluation, ClinicalScores

WELCOME = "Open a table with a row for each person or visit, or try the simulated example."


class Pages(QSplitter):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._nested: list[Curve] = []
        self.table, self.performance, self.person = TablePage(), PerformancePage(), PersonPage()
        self.importance = Bars("mean size of the contribution to the log odds")
        self.scores = CellView()
        self.tabs = QTabWidget()
        for name, page in (
            ("Table", self.table),
            ("Performance", self.performance),
            ("Importance", self.importance),
            ("One person", self.person),
            ("Scores", self.scores),
        ):
            self.tabs.setTabEnabled(self.tabs.addTab(page, name), page is self.table)
        self.log = QPlainTextEdit(readOnly=True, placeholderText=WELCOME)
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.addWidget(self.tabs)
        self.addWidget(self.log)
        self.setSizes([2200, 1000])

    def show_model(self, model: ClinicalModel) -> None:
        card = model.card
        name = _named(f"Training table, nested: AUC {card.nested_auc}", card.simulated)
        classes = card.classes.positive, card.classes.negative
        self._nested = [Curve(name, card.nested, classes, card.threshold)]
        self.performance.show_curves(self._nested)
        self.importance.show_sizes(card.importance)
        self.person.show_model(model)
        for page in (self.importance, self.person, self.scores):
            self.tabs.setTabEnabled(self.tabs.indexOf(page), page is not self.scores)
        self._turn_to(self.performance, model)

    def show_evaluation(self, test: ClinicalEvaluation) -> None:
        name = _named(f"Test, {' against '.join(test.classes)}: AUC {test.auc}", test.simulated)
        curve = Curve(name, test.scored, test.classes, test.at_threshold.threshold)
        self.performance.show_curves([*self._nested, curve])
        self._turn_to(self.performance, test)

    def show_comparison(self, comparison: ClinicalComparison) -> None:
        curves = [
            Curve(
                _named(f"Comparison, {name}, nested: AUC {model.auc}", comparison.simulated),
                model.scored,
                comparison.classes,
                None,
            )
            for name, model in comparison.models.items()
        ]
        self.performance.show_curves([*self._nested, *curves])
        self._turn_to(self.performance, comparison)

    def show_scores(self, scores: ClinicalScores) -> None:
        self.scores.show_rows(scores.headings, scores.rows, ())
        self.scores.verticalHeader().hide()
        self._turn_to(self.scores, scores)

    def _turn_to(self, page: QWidget, report: object) -> None:
        self.tabs.setTabEnabled(self.tabs.indexOf(page), True)
        self.tabs.setCurrentWidget(page)
        self.log.setPlainText(str(report))


def _named(name: str, simulated: bool) -> str:
    return f"SIMULATED. {name}" if simulated else name
