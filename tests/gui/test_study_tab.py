import csv
import shutil
from pathlib import Path

import openpyxl
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog

from mcigui.gui.study.reliability_dialog import ReliabilityDialog
from mcigui.gui.study.results import Results
from mcigui.gui.study.review import Review
from mcigui.gui.study.review_card import visit_text
from mcigui.results.batch_rows import ResultRow
from mcigui.results.visit_quality import VisitQuality

LEFT = Qt.MouseButton.LeftButton


def test_from_the_menu_to_a_reviewed_study(window, finish, qtbot, pair, tmp_path, monkeypatch):
    (scans := tmp_path / "scans").mkdir()
    for name, path in zip(
        ("s1_bl", "s1_m12", "s2_v1", "s2_v3", "s2_v2"), [*pair, *pair, pair[0]], strict=True
    ):
        shutil.copy(path, scans / f"{name}.nii.gz")
    (scans / "s3_bl.nii").write_text("no scan")
    (scans / "s3_m12.nii").write_text("no scan")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(scans))
    window.commands["Score Folder…"].trigger()
    tab = window.study

    def idle():
        qtbot.waitUntil(lambda: not (tab.jobs.current or tab.errands.current), timeout=200_000)

    idle()
    assert tab.isVisible()
    assert "3 subjects to score and 0 left out" in tab.pairs.summary.text()
    assert tab.pairs.model.index(1, 5).data() == "s2_v3.nii.gz"
    assert not tab.out.path.exists()
    tab.pairs.table.selectRow(1)
    tab.pairs.baseline.setCurrentText("s2_v1.nii.gz")
    tab.pairs.followup.setCurrentText("s2_v3.nii.gz")
    tab.pairs.months.setValue(48)
    assert tab.pairs.model.index(1, 5).data() == "s2_v2.nii.gz"
    tab.pairs.further.menu().actions()[0].trigger()
    assert tab.pairs.model.index(1, 6).data() == "s2_v2.nii.gz: left out by the user"

    qtbot.mouseClick(tab.start, LEFT)
    qtbot.mouseClick(tab.pause, LEFT)
    qtbot.waitUntil(lambda: "0 of 3" in tab.stage.text(), timeout=60_000)
    qtbot.wait(300)
    assert (tab.pause.text(), tab.results.finished) == ("Resume", [])
    qtbot.mouseClick(tab.pause, LEFT)
    idle()
    assert tab.stage.text().startswith("2 ok, 0 with warnings, 1 failed")
    first, second, _ = tab.results.model.shown
    assert (second.interval_months, first.score > second.score) == (48, True)

    tab.pages.setCurrentWidget(tab.review)
    window.activateWindow()
    qtbot.waitUntil(tab.review.sheet.hasFocus)
    assert tab.review.model.shown[0].subject == "s3"
    for key in "rar":
        qtbot.keyClick(tab.review.sheet, key)
    idle()
    with (tab.out.path / "results.csv").open() as file:
        assert [row["verdict"] for row in csv.DictReader(file)] == [
            "accepted",
            "rejected",
            "rejected",
        ]

    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "t"), "(*.xlsx)")
    )
    qtbot.mouseClick(tab.export, LEFT)
    idle()
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active.max_row == 4

    shutil.rmtree(scans)  # so that nothing can be computed again
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    window.commands["Check Reliability on a Study…"].trigger()
    dialog = tab.findChild(ReliabilityDialog)
    dialog.within_days.setValue(7)
    dialog.accept()
    idle()
    page = tmp_path / "scans_results_reliability/reliability.html"
    assert [Path(url.toLocalFile()) for url in opened] == [page]
    assert "at most 7 days" in page.read_text() and "rejected in review: 1" in page.read_text()

    tab.pages.setCurrentWidget(tab.results)
    place = tab.results.table.visualRect(tab.results.model.index(0, 0)).center()
    qtbot.mouseClick(tab.results.table.viewport(), LEFT, pos=place)
    qtbot.mouseDClick(tab.results.table.viewport(), LEFT, pos=place)
    assert finish().score == first.score
    assert window.scoring.viewer.isVisible()


def test_the_table_sorts_filters_and_keeps_its_selection(qtbot):
    qtbot.addWidget(results := Results())
    results.expect(f"s{n}" for n in (1, 2, 10))
    results.table.selectRow(0)
    titles = [field.title for field in results.model.fields]
    results.table.sortByColumn(titles.index("Score"), Qt.SortOrder.DescendingOrder)
    results.model.update(
        [ResultRow("s10", "", "ok", score=0.9), ResultRow("s1", "", "warning", "thick", 0.1)]
    )
    assert [row.subject for row in results.model.shown] == ["s10", "s1", "s2"]
    assert results.table.currentIndex().row() == 1
    results.table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
    assert [row.subject for row in results.model.shown] == ["s1", "s2", "s10"]
    results.search.setText("THICK")
    assert [row.subject for row in results.model.shown] == ["s1"]


def test_review_sorts_by_each_figure_and_makes_room_for_every_visit(qtbot, tmp_path):
    def row(subject, names, **artefacts):
        visits = [VisitQuality(name, 6.0 * n, None, 0.9, artefacts) for n, name in enumerate(names)]
        return ResultRow(subject, "", "ok", alignment=0.9, quality=visits)

    pair = "baseline", "followup"
    rows = [
        row("plain", pair, noise=0.02),
        row("moved", pair, noise=0.01, motion=0.5),
        row("noisy", (*pair, "visit_3", "visit_4"), noise=0.09, motion=0.4),
    ]
    qtbot.addWidget(review := Review())
    review.show_rows(tmp_path, rows)
    assert review.model.shown[0].subject == "noisy"
    heights = [review.sheet.sizeHintForRow(n) for n in range(2)]
    assert heights[0] > heights[1]
    review.order.setCurrentText("Motion")
    assert [row.subject for row in review.model.shown] == ["moved", "noisy", "plain"]
    assert not review.grab().isNull()
    text = visit_text(rows[2].quality[1], is_series=True).replace("\N{NO-BREAK SPACE}", " ")
    assert text == "Follow-up, 6.0 months, scored\nNoise 0.09   Motion 0.4"
