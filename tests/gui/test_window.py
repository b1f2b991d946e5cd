import json
import os
import signal

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QMessageBox

from mcigui.gui.help import TextDialog
from tests.helpers import run_cli

LEFT = Qt.MouseButton.LeftButton


def drop(widget, paths):
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    action, keys = Qt.DropAction.CopyAction, Qt.KeyboardModifier.NoModifier
    widget.dropEvent(QDropEvent(QPointF(600, 300), action, mime, LEFT, keys))


def test_the_example_from_the_menu_to_saved_files(window, finish, qtbot, tmp_path, monkeypatch):
    stages = []
    window.jobs.progressed.connect(lambda stage, _: stages.append(stage))
    window.commands["Open Example"].trigger()
    assert window.status.cancel.isVisible()
    result, panel, viewer = finish(), window.scoring.panel, window.scoring.viewer
    assert len(set(stages)) > 4
    assert (panel.score.text(), panel.kind.text()) == (
        f"{result.score:.2f}",
        "AD-like pattern of atrophy",
    )
    assert "not validated on patients" in panel.meaning.text()
    assert "Simulated" in panel.notes.text()
    assert f"{result.change.figures['ventricles'].percent:+.1f}%" in panel.change.text()
    assert f"{result.change.figures['ventricles'].low:+.1f} to " in panel.change.text()
    assert "simulated rescans" in panel.caution.text()
    qtbot.waitUntil(lambda: viewer.brain.actors["heat"].visibility)
    assert viewer.brain.picture().std() > 10

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "out"))
    window.commands["Save Result…"].trigger()
    assert not window.commands["Open Example"].isEnabled()
    finish()
    assert json.loads((tmp_path / "out/result.json").read_text())["score"] == result.score

    window.scoring.form.set_person([])
    window.reopen(window.preferences.recent[0])
    assert finish().summary() == result.summary()
    window.commands["System Information"].trigger()
    finish()
    assert "3D " in window.findChild(TextDialog).text.toPlainText()


def test_the_window_and_the_command_give_one_score(window, finish, ms_pair, tmp_path, monkeypatch):
    answers = iter(ms_pair)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(next(answers)), ""))
    window.commands["Open Pair…"].trigger()
    result = finish()
    run_cli(
        "score", *ms_pair, "--out", tmp_path, env=os.environ | {"MCIGUI_CACHE_DIR": str(tmp_path)}
    )
    saved = json.loads((tmp_path / "result.json").read_text())
    assert (result.score, result.single_scan_score) == (None, saved["single_scan_score"])
    assert f"{result.single_scan_score:.2f}" in window.scoring.panel.single_scan.text()
    assert window.commands["Export Figure…"].isEnabled()
    assert "thick" in window.scoring.panel.reasons.text()


def test_cancel_a_dead_worker_and_bad_files_all_leave_it_working(
    window, finish, qtbot, pair, tmp_path
):
    tab = window.scoring
    drop(tab, reversed(pair))
    assert tab.form.fields["baseline"].path == pair[0]
    qtbot.mouseClick(window.status.cancel, LEFT)
    assert (finish(), tab.panel.message.text()) == (None, "Cancelled.")

    with qtbot.waitSignal(
        window.jobs.progressed, check_params_cb=lambda s, _: "Reading" in s, timeout=60_000
    ):
        qtbot.mouseClick(tab.form.score, LEFT)
    os.kill(window.jobs.worker.pid, signal.SIGKILL)
    assert finish() is None
    assert "stopped unexpectedly" in tab.panel.message.text()

    tab.form.months.setValue(12)
    qtbot.mouseClick(tab.form.score, LEFT)
    assert finish().score is not None

    # A new baseline takes the old score and follow-up away with it.
    (bad := tmp_path / "<b>notes.nii").write_text("not a scan")
    drop(tab, [bad])
    assert (tab.result, tab.form.fields["followup"].path) == (None, None)
    assert not tab.panel.score.isVisible()
    drop(tab, [pair[1]])
    assert finish().score is None
    assert "<b>notes.nii" in tab.panel.reasons.text()
    assert tab.panel.reasons.textFormat() == Qt.TextFormat.PlainText

    drop(tab, [pair[0], pair[0]])
    assert window.jobs.current is None  # the names do not tell the order
    tab.form.months.setValue(12)
    qtbot.mouseClick(tab.form.score, LEFT)
    assert "same scan" in finish().reasons[0]
    assert tab.alignment.isVisible()
    assert not tab.viewer.isVisible()
    tab.form.set_scan(1, pair[1])
    assert finish().interval_months is None  # the 12 months were the last pair's


@pytest.mark.parametrize("installed", [False, True])
def test_the_fsl_preference(window, finish, tmp_path, monkeypatch, pair, installed):
    monkeypatch.setenv("FSLDIR", str(tmp_path))
    if installed:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/flirt").write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / "bin/flirt").chmod(0o755)
    window.commands["FSL FLIRT"].trigger()
    assert window.commands["FSL FLIRT"].isChecked() == installed
    if installed:
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(pair[0])], ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "out"))
        window.commands["Preprocess Scans…"].trigger()
        finish()
    assert ("flirt failed" if installed else "install FSL") in window.findChild(QMessageBox).text()
