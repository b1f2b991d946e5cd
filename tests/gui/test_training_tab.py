import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog

LEFT = Qt.MouseButton.LeftButton


@pytest.mark.thorough
def test_from_a_download_through_stop_and_resume_to_a_score(
    window, finish, qtbot, cohorts, pair, tmp_path, monkeypatch
):
    tab, download = window.training, cohorts.parent
    window.tabs.setCurrentWidget(tab)

    def wait():
        qtbot.waitUntil(lambda: tab.jobs.current is None, timeout=300_000)

    folders = iter([download, tmp_path / "cohorts"])
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(next(folders)))
    monkeypatch.setattr(
        QFileDialog, "getOpenFileName", lambda *_: (str(download / "ADNIMERGE.csv"), "")
    )
    monkeypatch.setattr(QInputDialog, "getItem", lambda *_: ("3", True))
    qtbot.mouseClick(tab.build, LEFT)
    wait()
    assert "| pMCI  | 3" in tab.log.text()
    assert (tab.form.positive.currentText(), tab.form.negative.currentData()) == (
        "AD (3 people)",
        "CN",
    )
    assert not tab.start.isEnabled()

    tab.form.set_out(tmp_path / "model")
    tab.form.choices["visits"].setCurrentText("followup")  # half the work of a twin
    tab.form.folds.setValue(2)
    tab.form.epochs.setValue(4)
    qtbot.mouseClick(tab.start, LEFT)
    qtbot.waitUntil(lambda: bool(tab.curves.folds), timeout=300_000)
    first = tab.curves.folds["fold 1"][0]
    qtbot.mouseClick(tab.stop, LEFT)
    assert (tab.start.text(), tab.use.isEnabled()) == ("Resume", False)

    qtbot.mouseClick(tab.start, LEFT)
    wait()
    assert "ensemble test AUC" in tab.log.text()
    assert tab.curves.folds["fold 1"][0] == first  # to the timing, so it was not run again
    assert [len(curve.xData) for curve in tab.curves.auc.listDataItems()] == [4, 4]

    qtbot.mouseClick(tab.use, LEFT)
    window.scoring.form.set_person(pair)
    assert finish().score_kind == "class_probability"
    assert window.scoring.panel.kind.text() == "Probability of AD against CN"


def test_a_model_of_volumes_is_trained_evaluated_and_calibrated(window, qtbot, cohorts, tmp_path):
    tab, form = window.training, window.training.form

    def run(job, cohort):
        form.job.setCurrentIndex(form.job.findData(job))
        form.set_cohort(cohorts / cohort)
        form.set_out(tmp_path / job)
        qtbot.mouseClick(tab.start, LEFT)
        qtbot.waitUntil(lambda: tab.jobs.current is None, timeout=300_000)
        assert not tab.figures.picture.pixmap.isNull(), tab.log.text()
        return tab.log.text()

    form.folds.setValue(2)
    assert "hippocampus_rate" in run("volumes", "ad_cn.csv")
    form.model.set_path(tmp_path / "volumes")
    assert "validation.html" in run("evaluate", "mci.csv")
    assert tab.figures.choice.findText("Decision curve") > 0 and not tab.use.isEnabled()
    assert "within 3 years" in run("calibrate", "mci.csv") and tab.use.isEnabled()
