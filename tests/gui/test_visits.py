"""Any number of visits, intervals and withheld figures in the Score tab. Nothing is measured."""

import math
import re
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, QSize, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QMessageBox

import mcigui
from mcigui.core.findings import Finding
from mcigui.core.options import MAX_VISITS
from mcigui.gui.edited_labels import scans_for
from mcigui.gui.view.scene import build_scene, map_voxel
from mcigui.gui.view.state import View
from mcigui.image import template
from mcigui.models.networks.heatmaps import DRAWN_FROM, RegionShare, rank_regions
from mcigui.morphometry.course import Course, CourseVisit, Level
from mcigui.morphometry.labels.table import REGION_LABELS
from mcigui.morphometry.rescan_errors import RescanErrors
from mcigui.report.maps import HEAT
from mcigui.results.result import Result
from tests.labelled_by_hand import BOXES, visit

SCANS = [Path(f"/s01_m{months:02}.nii") for months in (0, 6, 12, 24)]
PAIR = {"baseline": 0, "followup": 12}
SERIES = {"baseline": 0, "visit_2": 6, "followup": 12, "visit_4": 24}


def everywhere(value):
    return template.brain().with_data(np.full(template.GRID.shape, value, np.float32))


def losing(months_of, withheld=()):
    """Every region loses 3% a year. The regions that are `withheld` are so at the follow-up."""
    visits, course = {}, []
    for n, (name, months) in enumerate(months_of.items()):
        brain = template.brain().with_data(template.brain().data * (1 - n / 50))
        part = replace(visit(left_ml=3 - n / 10), aligned=brain, measures={"noise": 0.021})
        visits[name] = replace(part, months=months, position=n)
        hidden = dict.fromkeys(withheld if name == "followup" else (), "it is ghosted")
        level = Level(log_ratio=math.log(0.97) * months / 12, sd=0.002)
        levels = {region: level for region in REGION_LABELS if region not in hidden}
        figures = {"mismatch": 0.011 * (n + 1)}
        course.append(CourseVisit(months=months, levels=levels, withheld=hidden, artefacts=figures))
    course = Course(visits=course, template_ml=dict.fromkeys(REGION_LABELS, 5.0))
    change = course.change(0, list(visits).index("followup"))
    fields = {"change": change, "change_map": everywhere(-3), "interval_months": 12}
    return Result("by hand", visits=visits, course=course, sources=tuple(SCANS), **fields)


@pytest.fixture(scope="module")
def pair_scene():
    return build_scene(losing(PAIR))


def words(label):
    return " ".join(re.sub(r"<[^>]+>|&nbsp;", " ", label.text()).split())


def shown(estimate):
    return f"{estimate.percent:+.1f}% {estimate.low:+.1f} to {estimate.high:+.1f}"


def drop(tab, paths, on=None):
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    place = QPointF(on.mapTo(tab, on.rect().center())) if on else QPointF(600, 300)
    left, keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    tab.dropEvent(QDropEvent(place, Qt.DropAction.CopyAction, mime, left, keys))


def test_visits_are_dropped_added_moved_and_removed(window, started, qtbot, monkeypatch):
    tab, form = window.scoring, window.scoring.form
    drop(tab, [SCANS[2], SCANS[0], SCANS[1]])
    assert started[-1].call.args == (SCANS[0], SCANS[1:3])
    assert [row.scan.text() for row in form.series.rows] == ["…m00.nii", "…m06.nii", "…m12.nii"]

    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (["/late.nii"], ""))
    form.add.click()
    assert (len(started), "months" in tab.panel.message.text()) == (1, True)
    qtbot.wait(10)
    drop(tab, [SCANS[3]], on=form.add)
    rows = form.series.rows
    rows[1].months.setValue(6.5)
    rows[4].months.setValue(30)
    form.set_labels(4, Path("/mine.nii"))
    rows[4].commands["Move Up"].trigger()
    form.score.click()
    call = started[-1].call
    assert call.args == (SCANS[0], [*SCANS[1:], Path("/late.nii")])
    assert call.keywords["months"] == [6.5, None, None, 30]
    assert call.keywords["followup_labels"] == [None, None, Path("/mine.nii"), None]
    assert window.minimumSizeHint().boundedTo(QSize(1366, 700)) == window.minimumSizeHint()

    form.set_person([])
    window.reopen(window.preferences.recent[0])
    assert started[-1].call.keywords["months"] == [6.5, None, None, 30]
    for place in (0, 1, 1):
        rows[place].remove.click()
    assert (form.scans, form.months.value()) == ([SCANS[1], Path("/late.nii")], 23.5)
    assert (form.pair.isVisible(), form.series.isVisible()) == (True, False)


def test_a_drop_that_tells_no_order_waits_and_one_too_large_is_refused(window, started):
    tab, unordered = window.scoring, [Path(f"/{name}.nii") for name in ("old", "new", "other")]
    drop(tab, unordered)
    assert (started, "earliest scan is first" in tab.panel.message.text()) == ([], True)
    drop(tab, [Path(f"/{n}.dcm") for n in range(MAX_VISITS + 1)])
    assert "past the limit" in window.findChild(QMessageBox).text()
    assert tab.form.scans == unordered
    drop(tab, SCANS[:1])
    assert tab.form.scans == SCANS[:1]  # a new person has none of the last one's visits


@pytest.mark.parametrize("count", [2, 3])
def test_no_edit_discards_an_unsaved_result_unasked(window, started, questions, pair_scene, count):
    tab, form = window.scoring, window.scoring.form
    tab.open_scans(*SCANS[:count], months=[6, 12][: count - 1])
    tab.show_scene(pair_scene)
    result, visits, rows = tab.result, list(form.visits), form.series.rows
    months = rows[1].months if rows else form.months
    edits = [lambda: months.setValue(9), lambda: form.add_scans(SCANS[3:])]
    edits += [rows[1].remove.click, rows[1].commands["Move Up"].trigger] if rows else []
    edits += [] if rows else [form.pair.swap.click]
    questions.agree = False
    for edit in edits:
        edit()
    assert (tab.result, form.visits, months.value()) == (result, visits, 6)
    assert ["not saved" in text for text in questions.asked] == [True] * len(edits)
    questions.agree = True
    edits[0]()
    assert (tab.result, form.visits[1].months) == (None, 9)


def test_a_labs_errors_set_the_intervals_at_once(
    window, started, pair_scene, tmp_path, monkeypatch
):
    tab, path = window.scoring, tmp_path / "ours.json"
    tab.show_scene(pair_scene)
    tab.unsaved = False
    usual = tab.result.change.figures["brain"]
    assert f"Brain {shown(usual)}" in words(tab.panel.change)
    assert f"Brain {shown(usual)} -0.5% -1.9%" in words(tab.panel.rates)
    assert not tab.viewer.compared.isVisible()
    path.write_bytes(RescanErrors(description="Ours.", factors={"brain": 3}).encode())
    window.norms.use_errors(path)
    wider = tab.result.change.figures["brain"]
    assert (wider.percent, wider.low < usual.low - 0.3) == (usual.percent, True)
    assert f"Brain {shown(wider)}" in words(tab.panel.change)
    assert ("own rescans" in tab.panel.caution.text(), tab.unsaved) == (True, True)

    (damaged := tmp_path / "damaged.json").write_text("{")
    window.norms.use_errors(damaged)
    assert "damaged.json" in window.findChild(QMessageBox).text()
    assert "ours.json" in window.norms.text()
    window.commands["Use the Default Intervals"].trigger()
    assert tab.result.change == pair_scene.result.change
    window.norms.use_errors(path)
    tab.open_scans(*SCANS[:2])
    assert started[-1].call.keywords["errors"] == path
    monkeypatch.setattr(window.study.jobs, "start", started.append)
    window.study.out.set_path(tmp_path)
    window.study._start()
    assert (len(started), started[-1].call.keywords["errors"]) == (2, path)


def test_four_visits_are_tabled_and_any_two_compared(window, qtbot):
    result, why = losing(SERIES), "Visit 2 <b>.nii is left out: it is blurred."
    course = list(result.course.visits)
    course[1] = CourseVisit(months=6, left_out="it is blurred")
    result = replace(
        result,
        findings=(Finding("warning", "visit_left_out", why),),
        visits=result.visits | {"visit_2": replace(result.visits["visit_2"], left_out="blurred")},
        course=result.course.model_copy(update={"visits": tuple(course)}),
    )
    tab, scene = window.scoring, build_scene(result)
    tab.show_scene(scene)
    panel, viewer = tab.panel, tab.viewer
    assert panel.reasons.text() == why
    assert f"Brain {shown(result.course.rate('brain'))}" in words(panel.fitted_rates)
    assert f"Visit 4 {shown(result.course.between('brain', 0, 3))}" in words(panel.by_visit)
    assert "Visit 2 left out" in words(panel.by_visit)
    assert "Mismatch 0.011 0.033" in words(panel.artefacts)
    assert "Visit 4 Noise 0.021 Mismatch 0.044" in words(panel.artefacts)
    panel.ensureWidgetVisible(panel.trajectory)
    qtbot.waitUntil(lambda: panel.trajectory.figure is not None, timeout=30_000)
    assert len(panel.trajectory.figure.axes) == 3
    assert re.findall(r"2\.[789]0|3\.00", words(tab.visits.volumes)) == [
        *("3.00", "2.90", "2.80", "2.70")
    ]
    assert panel.widget().minimumSizeHint().width() <= panel.viewport().width()

    viewer.change(overlay="change")
    assert "3.00 / 2.80 ml" in viewer.readout.text()
    window.activateWindow()
    qtbot.waitUntil(viewer.slices.hasFocus)
    qtbot.keyClick(viewer.slices, "v")
    plane, z = viewer.slices.planes[1, 2], map_voxel(viewer.view.cursor_mm)[2]
    assert (plane.anatomy.image == scene.brains["visit_4"].data[..., z]).all()
    assert plane.outlines.paths
    assert "3.00 / 2.70 ml" in viewer.readout.text()
    # The map is of the scored pair, so it would misstate any other.
    assert (plane.heat.isVisible(), "change" in viewer.readout.text()) == (False, False)
    viewer.compared.boxes[0].activated.emit(1)
    viewer.change(layout="difference")
    assert scene.columns(viewer.view)[0].title.startswith("Visit 4 minus visit 2")
    assert viewer.compared.boxes[0].currentText() == "Visit 2, month 6, left out"
    viewer.show_visits(("baseline", "followup"))
    assert viewer.view.overlay == "change"


def test_a_results_scans_are_matched_to_its_visits_as_they_were_given(monkeypatch, tmp_path):
    result = losing(SERIES)
    visits = result.visits.items()
    positions = {"baseline": 0, "visit_2": 3, "followup": 1, "visit_4": 2}
    result = replace(result, visits={n: replace(v, position=positions[n]) for n, v in visits})
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda _, title, *__: (title, ""))
    *known, asked = scans_for(None, result, [tmp_path] * 3)
    assert (known, str(asked)) == ([tmp_path] * 3, "Open the visit 2 scan, scan.nii")


@pytest.mark.parametrize("has_course", [True, False])
def test_a_withheld_region_is_in_neither_the_map_nor_the_read_out(has_course):
    result = losing(PAIR, withheld=("left_hippocampus", "hippocampus"))
    scene = build_scene(result if has_course else replace(result, course=None))
    left, right = (View(cursor_mm=BOXES[number], overlay="change") for number in (17, 53))
    assert scene.readout(left).endswith("change withheld")
    assert scene.readout(right).endswith("change -3.0%")
    drawn = scene.map_for("followup", left).data
    assert [drawn[map_voxel(view.cursor_mm)] for view in (left, right)] == [0, -3]


def test_without_the_brains_change_there_is_no_map():
    given = [region for region in REGION_LABELS if "ventricle" in region]
    scene = build_scene(losing(PAIR, withheld=REGION_LABELS.keys() - given))
    assert scene.map_for("followup", View(overlay="change")) is None
    assert scene.readout(View(cursor_mm=BOXES[2])).endswith("change withheld")
    assert "change" not in scene.readout(View(cursor_mm=BOXES[4]))


def test_regions_are_ranked_just_where_a_heatmap_is_drawn(window, pair_scene):
    clear = HEAT.colours(HEAT.threshold, 1)[:, 3] == 0
    for value, is_drawn in ((DRAWN_FROM - 0.01, False), (DRAWN_FROM + 0.01, True)):
        assert clear[round(255 * value / HEAT.high)] != is_drawn
        assert bool(rank_regions(everywhere(value))) == is_drawn

    saved = (RegionShare("Cerebellum", "left", 0.4, (0, 0, 0)),)  # as earlier releases ranked it
    faint = replace(visit(), heatmap=everywhere(0.1), regions=saved)
    window.scoring.panel.show_result(
        replace(pair_scene.result, visits={"baseline": faint}, course=None)
    )
    assert "too faint" in window.scoring.panel.regions.text()


def test_a_result_of_the_first_release_shows_without_intervals(window, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    tab = window.scoring
    tab.show_scene(build_scene(mcigui.load_result(tmp_path / "result")))
    assert "Brain -1.3% Ventricles +14.2%" in words(tab.panel.change)
    assert "95%" not in tab.panel.change.text()
    assert tab.panel.caution.text() == tab.result.summary()["change"]["caution"]
    assert not (tab.panel.trajectory.isVisible() or tab.panel.artefacts.isVisible())
    assert re.search(r"in the template .* change -\d", tab.viewer.readout.text())
