"""The window asks before it loses anything."""

import shutil

import pytest
from PySide6.QtWidgets import QFileDialog, QInputDialog

import mcigui
from mcigui.core.bundled import STARTER
from tests.helpers import contents


def test_an_unsaved_result_stays_unless_the_user_lets_it_go(
    window, finish, questions, pair, tmp_path, monkeypatch
):
    tab = window.scoring
    tab.open_scans(*pair, months=12)
    result = finish()
    questions.agree = False
    tab.open_scans(pair[1])
    tab.form.set_scan(1, pair[0])
    window.commands["Open Example"].trigger()
    tab.use_model(STARTER)
    assert not window.close()
    assert (tab.result, window.jobs.current) == (result, None)
    assert [field.path for field in tab.form.fields.values()] == pair
    assert ["not saved" in text for text in questions.asked] == [True] * 5

    (tmp_path / "report.html").write_text("the user's own")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    window.commands["Save Result…"].trigger()
    finish()
    assert (tmp_path / "report.html").read_text() == "the user's own"
    assert tab.unsaved
    questions.agree = True
    window.commands["Save Result…"].trigger()
    finish()
    assert mcigui.load_result(tmp_path).score == result.score

    questions.asked.clear()
    tab.open_scans(pair[1])
    assert (list(finish().visits), questions.asked) == (["baseline"], [])


@pytest.mark.parametrize("is_scored_again", [False, True])
def test_an_interval_is_asked_for_and_holds_for_one_person(window, finish, pair, is_scored_again):
    tab = window.scoring
    tab.open_scans(*pair)
    assert finish().score is None
    assert "Single-scan score" in tab.panel.single_scan.text()
    dialog = window.findChild(QInputDialog)
    dialog.setDoubleValue(24)
    if is_scored_again:
        dialog.accept()
        assert (finish().interval_months, tab.result.score is None) == (24, False)
    else:
        tab.form.months.setValue(24)
        assert not dialog.isVisible()
    tab.form.set_person(pair)
    assert finish().interval_months is None


def test_start_with_another_model_asks_before_it_empties_a_study(
    window, questions, qtbot, pair, tmp_path
):
    (manifest := tmp_path / "list.csv").write_text(
        f"subject,baseline,followup,months\ns1,{pair[0]},{pair[1]},12"
    )
    tab = window.show_study()

    def wait():
        qtbot.waitUntil(lambda: not tab.jobs.current, timeout=200_000)

    tab.open(manifest)
    wait()
    tab.start.click()
    wait()
    mcigui.review(tab.out.path, {"s1": "accepted"})
    before, shown = contents(tab.out.path), tab.results.finished

    card = shutil.copytree(STARTER, tmp_path / "model") / "card.json"
    card.write_text(card.read_text().replace('"name": "', '"name": "Another '))
    window.scoring.use_model(card.parent)
    questions.agree = False
    tab.start.click()
    wait()
    assert "another model" in questions.asked[0]
    assert (contents(tab.out.path), tab.results.finished) == (before, shown)

    questions.agree = True
    tab.start.click()
    wait()
    assert tab.results.finished[0].model.startswith("Another")
