"""Reports as tables, plots in the theme, the manual, and what can be pasted or renamed."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QInputDialog

from mcigui.gui.help import TextDialog
from mcigui.gui.manual import Manual
from mcigui.gui.plots import PlotStyle
from mcigui.gui.report_view import ReportTable, ReportView
from mcigui.gui.view.scene import build_scene
from mcigui.io.tables import aligned_text
from tests.labelled_by_hand import result_of, visit

CONTROL = Qt.KeyboardModifier.ControlModifier


def test_a_reports_table_sorts_and_copies_and_outlasts_an_error(qtbot):
    qtbot.addWidget(view := ReportView(""))
    rows = [("a | b", "10.5 (9 to 12)"), ("=SUM(A1)", "9.1"), ("c", "-2")]
    view.show_report(f"# Title\n\n{aligned_text(('name', 'size'), rows)}\nA note.")
    view.show_message("It went wrong.")
    table = view.findChild(ReportTable)
    table.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    qtbot.keyClick(table, "c", CONTROL)
    copied = "name\tsize\nc\t-2\n'=SUM(A1)\t9.1\na | b\t10.5 (9 to 12)"
    assert QGuiApplication.clipboard().text() == copied
    assert view.text().startswith("It went wrong.\n# Title")


@pytest.mark.parametrize(("theme", "suffix"), [("Light", "svg"), ("Dark", "png")])
def test_a_plot_follows_the_theme_and_is_exported(
    window, tmp_path, monkeypatch, qtbot, theme, suffix
):
    window.tabs.setCurrentIndex(2)
    window.commands[theme].trigger()
    curves, path = window.training.curves, tmp_path / f"plot.{suffix}"
    qtbot.waitUntil(
        lambda: (curves.backgroundBrush().color().lightness() < 60) == (theme == "Dark")
    )
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    curves.findChild(PlotStyle).export()
    assert (b"Validation AUC" if suffix == "svg" else b"PNG") in path.read_bytes()


def test_help_has_the_manual_and_how_to_cite(window):
    window.commands["Manual"].trigger()
    assert "From a folder of scans" in window.findChild(Manual).page.toPlainText()
    window.commands["How to Cite"].trigger()
    assert "Ocasio and Duong" in window.findChild(TextDialog).text.toPlainText()


def test_paths_are_pasted_and_folders_are_chosen(window, started, qtbot, tmp_path, monkeypatch):
    form, scan = window.scoring.form, tmp_path / "my scan.nii"
    for text in (f'"{scan}"\n', scan.as_uri()):
        form.set_person([])
        QGuiApplication.clipboard().setText(text)
        qtbot.keyClick(form.fields["baseline"], "v", CONTROL)
        assert form.scans == [scan]
    QGuiApplication.clipboard().setText(str(labels := tmp_path / "labels.nii"))
    qtbot.keyClick(form.pair.labels["baseline"], "v", CONTROL)
    assert form.visits[0].labels == labels
    folders = iter([tmp_path / "first", tmp_path / "second"])
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(next(folders)))
    window.commands["Open DICOM Folders…"].trigger()
    assert started[-1].call.args == (tmp_path / "first", [tmp_path / "second"])


def test_a_subject_is_renamed(window, monkeypatch):
    window.scoring.show_scene(build_scene(result_of(visit())))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (" sub-07 ", True))
    window.commands["Rename Subject…"].trigger()
    assert (window.windowTitle(), window.scoring.unsaved) == ("sub-07 - mcigui", True)


def test_a_new_name_lasts_until_the_scans_are_anothers(window, started, tmp_path, monkeypatch):
    tab, scans = window.scoring, [tmp_path / name for name in "abcd"]
    tab.open_scans(*scans[:2], months=12)
    tab.show_scene(build_scene(result_of(visit())))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("sub-07", True))
    window.commands["Rename Subject…"].trigger()
    for given, name in ((scans[:2], "sub-07"), (scans[2:], None)):
        tab.unsaved = False
        tab.open_scans(*given, months=18)
        assert started[-1].call.keywords["subject"] == name


def test_folders_are_pasted_too(window, qtbot, tmp_path):
    study = window.show_study()
    QGuiApplication.clipboard().setText(str(tmp_path))
    for box in (study.out, window.scoring.form.model):
        qtbot.keyClick(box, "v", CONTROL)
        assert box.path == tmp_path
