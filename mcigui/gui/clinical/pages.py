"""The table and all that is learnt from it, a page each, above the written report."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from mcigui.gui.background import in_turns
from mcigui.gui.clinical.bars import Bars
from mcigui.gui.clinical.cell_view import CellView
from mcigui.gui.clinical.performance import Curve, PerformancePage
from mcigui.gui.clinical.person import PersonPage
from mcigui.gui.clinical.survival import SurvivalPage
from mcigui.gui.clinical.table_page import TablePage
from mcigui.gui.figures import Figures
from mcigui.gui.report_view import ReportView
from mcigui.models.clinical.model import ClinicalModel
from mcigui.models.survival.card import SurvivalModel
from mcigui.results.clinical import ClinicalComparison, ClinicalEvaluation, ClinicalScores
from mcigui.results.validation import PAGE, figures_in

TITLES = ("Table", "Performance", "Survival", "Importance", "One person", "Scores", "Report")
WELCOME = "Open a table with a row for each person or visit, or try the simulated example."


class Pages(QSplitter):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._nested: list[Curve] = []
        self.table, self.scores, self.report = TablePage(), CellView(), Figures()
        self.tabs = QTabWidget()
        ready = {"Table": self.table, "Scores": self.scores, "Report": self.report}
        for name in TITLES:
            place = self.tabs.addTab(ready.get(name) or QWidget(), name)
            self.tabs.setTabEnabled(place, name == "Table")
        self.log = ReportView(WELCOME)
        self.addWidget(self.tabs)
        self.addWidget(self.log)
        self.setSizes([2200, 1000])

    @cached_property
    def performance(self) -> PerformancePage:
        return self._placed("Performance", PerformancePage())

    @cached_property
    def survival(self) -> SurvivalPage:
        return self._placed("Survival", SurvivalPage())

    @cached_property
    def importance(self) -> Bars:
        return self._placed("Importance", Bars("mean size of the contribution to the log odds"))

    @cached_property
    def person(self) -> PersonPage:
        return self._placed("One person", PersonPage())

    def showEvent(self, event: QShowEvent) -> None:
        in_turns(self, self._build_plots())

    def show_model(self, model: ClinicalModel | SurvivalModel) -> None:
        self.person.show_model(model)
        for page in (self.performance, self.survival, self.importance, self.scores, self.report):
            self._enable(page, False)
        self._enable(self.person)
        self._nested = []
        if isinstance(model, SurvivalModel):
            self.survival.show_model(model)
            self._turn_to(self.survival, model)
            return
        card = model.card
        classes = card.classes.positive, card.classes.negative
        name = _named(f"Nested cross-validation: AUC {card.nested_auc}", card.simulated)
        self._nested.append(Curve(name, card.nested, classes, card.threshold))
        if card.test:
            name = _named(f"Held out: AUC {card.test.auc}", card.simulated)
            self._nested.append(Curve(name, card.test.scored, classes, card.threshold))
        self.performance.show_curves(self._nested)
        self.importance.show_sizes(card.importance)
        self._enable(self.importance)
        self._turn_to(self.performance, model)

    def show_person(self, name: str, values: Mapping[str, str], cautions: list[str]) -> None:
        self.person.show_person(name, values, cautions)
        self.tabs.setCurrentWidget(self.person)

    def show_report(self, folder: Path) -> None:
        self.report.show_figures(figures_in(folder))
        self._enable(self.report)
        self.log.show_message(f"The validation report is {folder / PAGE}")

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

    def _build_plots(self) -> Iterator[None]:
        """They are slow to build, and none is needed until there is a model."""
        for name in ("performance", "survival", "importance", "person"):
            yield
            getattr(self, name)

    def _placed[Page: QWidget](self, title: str, page: Page) -> Page:
        place = TITLES.index(title)
        self.tabs.removeTab(place)
        self.tabs.setTabEnabled(self.tabs.insertTab(place, page, title), False)
        return page

    def _enable(self, page: QWidget, enabled: bool = True) -> None:
        self.tabs.setTabEnabled(self.tabs.indexOf(page), enabled)

    def _turn_to(self, page: QWidget, report: object) -> None:
        self._enable(page)
        self.tabs.setCurrentWidget(page)
        self.log.show_report(str(report))


def _named(name: str, simulated: bool) -> str:
    return f"SIMULATED. {name}" if simulated else name
