"""Labels, volumes, centiles and norms in the window."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox

import mcigui
from mcigui.core.bundled import STARTER
from mcigui.gui.preferences import Recent
from mcigui.gui.study.controls_dialog import ControlsDialog
from mcigui.gui.study.results import Results
from mcigui.gui.study.review import Review
from mcigui.gui.view.scene import FINER, build_scene, map_voxel
from mcigui.io.scans.nifti import encode_volume
from mcigui.io.scans.read import read_scan
from mcigui.models.card import read_card
from mcigui.morphometry.labels import labelled
from mcigui.morphometry.labels.table import LABELS
from mcigui.morphometry.norms import shipped_norms
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.report import subject
from mcigui.report.labels import outline_colour
from mcigui.results.batch_rows import ResultRow
from mcigui.results.result import Result
from mcigui.results.result_file import BatchStamp
from tests.invented_volumes import invented_controls
from tests.labelled_by_hand import BOXES, result_of, visit
from tests.workflows.test_fit_norms import write_study

A, B, C = (Path(f"/{name}.nii") for name in "abc")


def finish_with(job, result):
    job.prepare(result)
    job.on_done(result)


def give(tab, age, sex):
    tab.form.person.age_box.setText(age)
    tab.form.person.age_box.editingFinished.emit()
    tab.form.person.sex_box.setCurrentText(sex)


def test_each_visit_is_named_and_outlined_by_its_own_labels(window, qtbot):
    first, second = visit(), visit((-10, 0, 60), left_ml=3.05)
    labels = second.labels.with_data(np.where(second.labels.data == 4, 0, second.labels.data))
    window.scoring.show_scene(build_scene(result_of(first, replace(second, labels=labels))))
    viewer = window.scoring.viewer
    np.testing.assert_allclose(viewer.view.cursor_mm, BOXES[17], atol=2)
    assert "left hippocampus 3.21 / 3.05 ml" in viewer.readout.text()
    for column in (0, 1):
        path = viewer.slices.planes[column, 2].outlines.paths[outline_colour(LABELS[17])]
        centre = np.array(path.boundingRect().center().toTuple()) / FINER
        np.testing.assert_allclose(centre, map_voxel(BOXES[17])[:2], atol=0.5)

    window.scoring.panel.volumes.linkActivated.emit("left lateral ventricle")
    assert "left lateral ventricle 41.5 ml / no region" in viewer.readout.text()
    assert [len(viewer.slices.planes[column, 2].outlines.paths) for column in (0, 1)] == [1, 0]
    window.activateWindow()
    qtbot.waitUntil(viewer.slices.hasFocus)
    for number in (17, 53):
        qtbot.keyClick(viewer.slices, "h")
        np.testing.assert_allclose(viewer.view.cursor_mm, BOXES[number], atol=2)
    viewer.regions.textActivated.emit("right amygdala")
    assert viewer.readout.text() == "No voxel is labelled right amygdala."

    window.scoring.show_scene(build_scene(result_of(replace(first, labels=None, volumes=None))))
    assert "left hippocampus in the template" in viewer.readout.text()
    assert "come from the template" in window.scoring.panel.hint.text()
    assert not window.scoring.panel.volumes.isVisible()


def test_age_and_sex_give_centiles_without_another_run(window, started, questions, qtbot):
    tab = window.scoring
    tab.open_scans(A)
    give(tab, "70", "Not given")  # while it runs
    finish_with(started[0], result_of())
    assert "give the person's sex" in tab.panel.hint.text()
    assert not tab.panel.curves.isVisible()
    give(tab, "70", "Female")
    expected = shipped_norms().centiles(visit().volumes, 70, "F")
    assert tab.result.visits["baseline"].centiles == expected
    assert (len(started), questions.asked, tab.unsaved) == (1, [], True)
    tab.panel.ensureWidgetVisible(tab.panel.curves)
    qtbot.waitUntil(lambda: tab.panel.curves.figure is not None, timeout=30_000)
    hippocampi, _, _ = tab.panel.curves.figure.axes
    assert hippocampi.lines[-1].get_xydata().tolist() == [[70, visit().volumes.ml["hippocampus"]]]

    give(tab, "1953", "Female")
    assert "The age must be from" in window.findChild(QMessageBox).text()
    assert (tab.result.age, tab.form.person.age_box.text()) == (70, "70")
    give(tab, "60-65", "Female")
    assert (tab.result.age, tab.form.person.age_box.text()) == (70, "70")
    give(tab, "", "Not given")
    assert (tab.result.age, tab.result.visits["baseline"].centiles.values) == (None, {})


def test_an_age_that_is_being_typed_when_the_run_ends_is_the_one_shown(window, started, qtbot):
    tab, box = window.scoring, window.scoring.form.person.age_box
    tab.open_scans(A)
    window.activateWindow()
    box.setFocus()
    qtbot.waitUntil(box.hasFocus)
    qtbot.keyClicks(box, "73")
    finish_with(started[0], result_of(age=61, sex="F"))
    assert (tab.result.age, "aged 73" in tab.panel.volume_notes.text()) == (73, True)


def test_centiles_come_from_no_norms_but_those_that_are_chosen_and_hold(window, started, tmp_path):
    tab, saved = window.scoring, result_of(age=61, sex="F")
    saved = replace(saved, norms=saved.norms.model_copy(update={"labeller": "an earlier one"}))
    tab.open_result(tmp_path)
    finish_with(started[-1], saved)
    give(tab, "70", "Not given")
    assert (tab.result, "Another release" in window.findChild(QMessageBox).text()) == (saved, True)

    window.preferences.store(norms=str(tmp_path / "lost.json"))
    tab.open_scans(A)
    assert started[-1].call.keywords["norms"] == tmp_path / "lost.json"  # which `score` refuses


def test_labels_that_are_edited_in_a_saved_result_are_used(window, started, tmp_path, monkeypatch):
    tab, folder, scan = window.scoring, tmp_path / "saved", tmp_path / "scan.nii"
    part = replace(visit(), fingerprint="this scan", mni=None)
    result, labels_file = result_of(part, age=61, sex="F"), folder / "baseline_labels.nii.gz"
    monkeypatch.setattr(subject, "subject_page", lambda *_: b"")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    monkeypatch.setattr(tab.viewer, "show_scene", lambda _: None)
    scan.touch()
    tab.open_scans(scan)
    finish_with(started[-1], result)
    window.saving.result()
    finish_with(started[-1], mcigui.save_result(result, folder))
    window.jobs.busy_changed.emit(False)
    tab.form.score.click()
    assert started[-1].call.keywords["baseline_labels"] is None

    edited = part.labels.with_data(np.where(part.labels.data == 4, 0, part.labels.data))
    labels_file.write_bytes(encode_volume(edited, standard_space=False, is_labels=True))
    tab.form.score.click()
    assert started[-1].call.keywords["baseline_labels"] == labels_file
    tab.form.set_labels(0, None)
    assert started[-1].call.keywords["baseline_labels"] is None

    def measure_the_edit(answer):
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (answer, ""))
        window.reopen(Recent("result", (folder,)))
        finish_with(started[-1], mcigui.load_result(folder))
        assert tab.panel.use_edit.isVisible()
        tab.panel.use_edit.click()
        given = started[-1].call.keywords
        assert [given[key] for key in ("subject", "age", "sex")] == ["by hand", 61, "F"]
        assert given["baseline_labels"] == labels_file
        return started[-1].call.args[0]

    assert measure_the_edit("") == scan
    window.preferences.forget_recent()
    assert measure_the_edit(str(B)) == B
    finish_with(started[-1], result_of(replace(part, fingerprint="another"), age=61, sex="F"))
    assert (tab.result, "not the scans" in tab.panel.message.text()) == (None, True)
    assert window.preferences.scans_of_results == {folder: ()}
    tab.open_scans(B)
    assert {started[-1].call.keywords[key] for key in ("age", "subject", "baseline_labels")} == {
        None
    }


def test_an_age_and_labels_never_pass_to_another_person(window, started, monkeypatch):
    tab, form = window.scoring, window.scoring.form
    give(tab, "70", "Male")
    form.set_scan(0, A)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: ("/mine.nii", ""))
    form.browse_labels(0)
    form.set_scan(1, B)
    assert (form.person.stated().age, form.person.stated().sex) == (70, "M")
    assert started[-1].call.keywords["baseline_labels"] == Path("/mine.nii")
    form.swap()
    given = started[-1].call.keywords
    assert (given["baseline_labels"], given["followup_labels"]) == (None, [Path("/mine.nii")])

    tab.open_scans(C, B)
    assert (form.person.stated().age, form.person.stated().sex) == (None, None)
    assert started[-1].call.keywords["followup_labels"] == [None]

    tab.open_result(Path("/saved"))
    finish_with(started[-1], result_of(age=61, sex="F"))
    assert (form.person.age_box.placeholderText(), tab.unsaved) == ("61 (found)", False)
    give(tab, "62", "Male")
    form.set_scan(0, A)
    assert (form.person.stated().age, form.person.stated().sex) == (None, None)
    assert form.person.age_box.placeholderText() == "Not given"


def test_norms_are_made_from_a_study_used_and_given_up(window, qtbot, tmp_path, monkeypatch):
    people = [*invented_controls(5, gain=0.7), *invented_controls(40, ages=(55, 80), gain=1.2)]
    write_study(tmp_path, people, site=["A"] * 45, group=["AD"] * 5 + ["CN"] * 40)
    window.scoring.show_scene(build_scene(result_of(age=70, sex="F")))
    study = window.show_study()
    settings = SimpleNamespace(card=None, norms=shipped_norms(), has_rates=False)
    study._show_finished(tmp_path, settings, [])
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "ours"), ""))
    study.norms.click()
    dialog = window.findChild(ControlsDialog)
    save = dialog.buttons.buttons()[0]
    assert (dialog.column.currentText(), save.isEnabled()) == ("group", False)
    dialog.value.setCurrentText("CN  (40)")
    save.click()
    qtbot.waitUntil(lambda: not study.errands.current, timeout=60_000)
    assert "40 controls" in window.findChild(QMessageBox).text()
    assert (window.norms.text(), window.scoring.result.norms.name) == ("Norms: ours.json", "ours")
    assert window.preferences.stored.norms == str(tmp_path / "ours.json")
    assert "Other norms are chosen" in study.results.norms.text()

    window.norms.use(tmp_path / "results.csv")
    assert window.preferences.norms == tmp_path / "ours.json"
    monkeypatch.setattr(study.jobs, "start", (jobs := []).append)
    study.out.set_path(tmp_path)
    study._start()
    assert jobs[0].call.keywords["norms"] == tmp_path / "ours.json"
    window.commands["Use the Shipped Norms"].trigger()
    assert (window.preferences.norms, window.scoring.result.norms) == (None, shipped_norms())


def test_the_table_sorts_by_centile_and_words_the_tails(qtbot):
    qtbot.addWidget(results := Results())
    results.model.replace_all(
        ResultRow(f"s{n}", "", volumes={"hippocampus_ml": 6.5, "hippocampus_centile": n})
        for n in (40, 1, 9)
    )
    results.table.sortByColumn(3, Qt.SortOrder.AscendingOrder)
    cells = [[results.model.index(row, column).data() for column in (2, 3)] for row in range(3)]
    assert cells == [["6.50", "1 or below"], ["6.50", "9"], ["6.50", "40"]]


def test_review_puts_doubtful_labels_before_other_warnings(qtbot, pair, tmp_path, monkeypatch):
    monkeypatch.setattr(labelled, "check_labelling", lambda *_: ({}, "the test says so"))
    scan = read_scan(pair[0])
    aligned = replace(preprocess_scan(scan), cache_key="")
    findings = labelled.label_scan(scan.volume, aligned).findings
    stamp = BatchStamp(settings="", scans="", stated_months=None)
    saved = Result("doubtful", read_card(STARTER), findings).stored(stamp)
    rows = [
        ResultRow("fine", "", "ok", alignment=0.8),
        ResultRow("thick", "", "warning", "Its slices are thick.", alignment=0.9),
        replace(ResultRow.of(saved, ""), alignment=0.96),
        ResultRow("failed", ""),
    ]
    qtbot.addWidget(review := Review())
    review.show_rows(tmp_path, rows)
    assert [row.subject for row in review.model.shown] == ["failed", "doubtful", "thick", "fine"]
