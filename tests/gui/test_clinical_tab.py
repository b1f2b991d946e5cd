import subprocess
import sys

import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox

import mcigui
from mcigui.io.tables import open_table
from tests.invented_courses import survival_table
from tests.models.clinical.people import patients, write_rows

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def tab(window):
    window.tabs.setCurrentWidget(window.clinical)
    window.clinical.form.configurations.setValue(8)
    window.clinical.form.folds.setValue(5)
    return window.clinical


@pytest.fixture
def settle(tab, qtbot):
    def is_idle():
        return not (tab.jobs.current or tab.form.is_judging)

    return lambda: qtbot.waitUntil(is_idle, timeout=120_000)


@pytest.fixture
def press(tab, qtbot, settle, monkeypatch):
    """Click, answer any file dialog with `path`, wait for the work, and return the report."""

    def press(button, path=""):
        for dialog in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        qtbot.waitUntil(lambda: not tab.form.is_judging)
        assert button.isEnabled()
        qtbot.mouseClick(button, LEFT)
        settle()
        return tab.pages.log.text()

    return press


def test_from_opening_a_table_to_scoring_one_person(tab, press, qtbot, tmp_path, monkeypatch):
    pages, form = tab.pages, tab.form
    assert not tab.train.isEnabled()
    assert "cannot be read" in press(tab.open, tmp_path / "absent.csv")
    table = mcigui.write_clinical_example(tmp_path / "people.xlsx")
    assert "333 simulated rows" in press(tab.open, table)
    assert pages.table.cell_view.model().index(0, 0).data() == "SIM-001"
    assert form.outcome() == ("diagnosis", "AD", "CN")
    assert len(form.features()) == 15
    form.predictors.findItems("heart_rate", Qt.MatchFlag.MatchExactly)[0].setCheckState(
        Qt.CheckState.Unchecked
    )

    assert "nested" in press(tab.train)
    assert "SIMULATED" in tab.models.title.text()
    assert len(pages.importance.sizes) == 14
    assert "was trained on 272 of these people" in press(tab.test)
    form.class_fields.label.setCurrentText("conversion")
    assert "heart_rate" not in form.features()
    assert "sensitivity of 0.95" in press(tab.test)
    assert "from its training data" in pages.performance.figures.text()
    qtbot.keyClick(pages.performance.slider, Qt.Key.Key_Home)
    assert pages.performance.matrix.cells.rows == [("pMCI", 27, 0), ("sMCI", 34, 0)]
    press(pages.performance.best)
    assert "optimistic" in pages.performance.figures.text()

    assert "Saved in" in press(tab.models.save, tmp_path / "model")
    saved = (tmp_path / "model" / "clinical.json").stat().st_ino
    monkeypatch.setattr(QMessageBox, "question", lambda *_, **__: QMessageBox.StandardButton.No)
    press(tab.models.save, tmp_path / "model")
    assert (tmp_path / "model" / "clinical.json").stat().st_ino == saved
    assert "not a clinical model" in press(tab.models.load, tmp_path)
    press(tab.models.load, tmp_path / "model")
    press(tab.score, tmp_path / "scores.csv")
    assert pages.scores.model().rowCount() == 333

    pages.tabs.setCurrentWidget(person := pages.person)
    people = open_table(table)
    for name, field in person.fields.items():
        qtbot.keyClicks(field, people.column(name)[-1])
    press(person.run)
    expected = float(open_table(tmp_path / "scores.csv").column("score")[-1])
    assert person.result.score == pytest.approx(expected, abs=1e-6)
    assert person.score.text().startswith(f"{expected:.3f}")
    assert person.bars.sizes
    qtbot.keyClicks(person.fields["LM-I"], "x")
    assert person.result is None
    press(person.run)
    assert person.notes.text().startswith("LM-I: '")


def test_the_example_can_be_cancelled_and_compared_with_mri(window, tab, press, qtbot):
    described = press(tab.example)
    tab.form.configurations.setValue(2000)
    qtbot.mouseClick(tab.train, LEFT)
    qtbot.waitUntil(lambda: "Searching" in tab.stage.text(), timeout=120_000)
    assert (press(tab.cancel), tab.models.model) == (f"Cancelled.\n{described}", None)

    tab.form.configurations.setValue(5)
    tab.form.class_fields.label.setCurrentText("conversion")
    assert not tab.compare.isEnabled()
    press(tab.pages.table.join, tab.pages.table.folder / "simulated_results.csv")
    assert "mri_score" in tab.form.features()
    assert "The same 27 pMCI and 34 sMCI" in press(tab.compare)
    assert tab.pages.performance.choice.count() == 3
    assert window.minimumSizeHint().width() <= 1366
    assert tab.minimumSizeHint().height() <= 600


def test_another_studys_namesakes_can_be_tested_and_scored(tab, press, tmp_path):
    press(tab.open, write_rows(tmp_path / "first.csv", patients(40)))
    press(tab.train)
    others = [person | {"age": person["age"] + 0.5} for person in patients(40, seed=1)]
    press(tab.open, write_rows(tmp_path / "second.csv", others))
    assert tab.other_study.text() in press(tab.test)
    tab.other_study.setChecked(True)
    assert "Tested on 16 AD and 24 CN" in press(tab.test)
    press(tab.score, tmp_path / "scores.csv")
    assert set(open_table(tmp_path / "scores.csv").column("in_training")) == {"no"}
    press(tab.open, tmp_path / "first.csv")
    assert not tab.other_study.isChecked()


def test_the_tab_imports_nothing_slow():
    script = "import sys, mcigui.gui.clinical.tab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    slow = {"sklearn", "scipy.stats", "scipy.optimize", "pandas", "matplotlib", "openpyxl", "keras"}
    assert not slow & set(loaded)


def test_codes_visits_and_columns_are_chosen_in_the_tab(tab, press, qtbot, tmp_path):
    page = tab.pages.table
    rows = [
        person | {"visit": visit, "memory": 50 if n % 9 == 0 else n % 20, "phone": 5550100000 + n}
        for n, person in enumerate(patients(40))
        for visit in ("bl", "m12")
    ]
    press(tab.open, write_rows(tmp_path / "t.csv", rows))
    assert tab.form.features() == ["age", "MMSE", "memory"]
    qtbot.keyClicks(page.missing_codes, "memory=50")
    qtbot.keyClick(page.missing_codes, Qt.Key.Key_Return)
    qtbot.waitUntil(tab.train.isEnabled, timeout=120_000)
    tab.form.predictors.item(0).setCheckState(Qt.CheckState.Unchecked)
    assert "40 rows of t.csv" in press(tab.train)
    assert [(p.name, p.seen[1]) for p in tab.models.model.card.predictors] == [
        ("MMSE", 30),
        ("memory", 19),
    ]
    qtbot.keyClick(page.visits, Qt.Key.Key_Down)
    qtbot.waitUntil(tab.train.isEnabled, timeout=120_000)
    assert "80 rows of t.csv" in press(tab.train)


def double_click(view, row):
    view.doubleClicked.emit(view.model().index(row, 0))


def test_a_survival_model_from_redcap_events_to_one_persons_curve(tab, press, settle, tmp_path):
    people, _ = survival_table(150, 0)
    enrolment = people.drop(columns=["memory", "speed"]).assign(redcap_event_name="enrolment_arm_1")
    tests = people[["subject", "memory", "speed"]].assign(redcap_event_name="baseline_arm_1")
    pd.concat([enrolment, tests]).to_csv(table := tmp_path / "redcap.csv", index=False)
    press(tab.open, table)
    form, pages = tab.form, tab.pages
    form.kind.setCurrentIndex(1)
    assert form.outcome()[:2] == ("time", "event")
    settle()
    assert set(form.features()) == {"age", "sex", "apoe", "memory", "speed"}
    form.test_share.setValue(20)
    press(form.report.browse, tmp_path / "report")
    assert "on 30 people held out" in press(tab.train)
    assert len(pages.survival.groups.getPlotItem().listDataItems()) == 3
    assert not pages.report.picture.pixmap.isNull()

    double_click(pages.table.cell_view, 1)  # the tests are on this person's other row
    assert pages.tabs.currentWidget() is pages.person
    assert float(pages.person.fields["memory"].text()) == people["memory"][1]
    press(tab.models.save, tmp_path / "model")
    expected = mcigui.score_clinical(people, tmp_path / "model").column("score")[1]
    assert pages.person.result.score == pytest.approx(expected)
    press(pages.person.run)  # the form holds the same values
    assert pages.person.result.score == pytest.approx(expected)

    form.report.set_path(None)
    assert "cannot be tested on them" in press(tab.test)
    survival_table(100, 1)[0].to_csv(other := tmp_path / "other.csv", index=False)
    press(tab.open, other)
    assert "C-index" in press(tab.test)


def test_a_held_out_share_and_a_double_click_on_a_score(tab, press, tmp_path):
    press(tab.example)
    tab.form.test_share.setValue(25)
    assert "on 68 people held out" in press(tab.train)
    assert "Held out: AUC" in tab.pages.performance.choice.currentText()
    press(tab.score, tmp_path / "scores.csv")
    double_click(tab.pages.scores, 300)
    expected = pd.read_csv(tmp_path / "scores.csv").loc[300]
    assert tab.pages.person.score.text().startswith(
        f"{expected['subject']}. {expected['score']:.3f}"
    )
