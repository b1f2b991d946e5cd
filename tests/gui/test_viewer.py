from functools import partial

import numpy as np
import pytest
from PIL import Image, ImageQt
from PySide6.QtCore import QPoint, QPointF, QSettings, QSize, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

import mcigui
from mcigui.gui.jobs import Job
from mcigui.gui.model_picker import ModelPicker
from mcigui.gui.operations import operations
from mcigui.gui.view.figure import FigureParts, PartsDialog, render_figure
from mcigui.gui.view.scene import build_scene
from mcigui.gui.window import MainWindow
from mcigui.image.volume import correlation
from mcigui.morphometry.labels.table import LABELS
from mcigui.report.labels import outline_colour

Key, Button = Qt.Key, Qt.MouseButton


@pytest.fixture(scope="module")
def scene(pair):
    return build_scene(mcigui.score(*pair, months=12))


@pytest.fixture
def viewer(window, scene, qtbot):
    window.scoring.show_scene(scene)
    window.activateWindow()
    qtbot.waitUntil(window.scoring.viewer.slices.hasFocus)
    qtbot.waitUntil(window.scoring.viewer.brain.isVisible)
    window.scoring.viewer.draw_3d()
    return window.scoring.viewer


def at(viewer, plane, x, y):
    return viewer.slices.mapFromScene(viewer.slices.planes[plane].mapViewToScene(QPointF(x, y)))


def drag(qtbot, widget, button, start, by):
    qtbot.mousePress(widget, button, pos=start)
    for share in (0.3, 0.6, 1):
        qtbot.wait(20)
        qtbot.mouseMove(widget, start + by * share)
    qtbot.mouseRelease(widget, button, pos=start + by)


def test_one_cursor_zoom_pan_and_contrast_for_both_visits(viewer, scene, qtbot):
    slices = viewer.slices
    assert " mm   ·   left hippocampus" in viewer.readout.text()
    viewer.change(cursor_mm=(-26.0, -22.0, -16.0))
    assert viewer.readout.text().startswith("MNI -26, -22, -16 mm   ·   ")
    qtbot.mouseClick(slices.viewport(), Button.LeftButton, pos=at(viewer, (0, 2), 60, 70))
    qtbot.keyClick(slices, Key.Key_Up)
    assert viewer.view.cursor_mm == (30, 14, -14)
    assert (slices.planes[1, 0].anatomy.image == scene.brains["followup"].data[60]).all()

    before = at(viewer, (1, 2), 60, 70), slices.planes[1, 2].viewRect().width()
    qtbot.keyClick(slices, Key.Key_Plus)
    assert (at(viewer, (1, 2), 60, 70) - before[0]).manhattanLength() <= 2
    assert slices.planes[1, 2].viewRect().width() == pytest.approx(before[1] / 1.25)
    drag(qtbot, slices.viewport(), Button.MiddleButton, at(viewer, (0, 2), 45, 50), QPoint(40, 0))
    assert (at(viewer, (1, 2), 60, 70) - before[0]).x() > 20
    drag(qtbot, slices.viewport(), Button.RightButton, at(viewer, (0, 2), 45, 50), QPoint(-60, 0))
    assert np.ptp(slices.planes[1, 1].anatomy.levels) < 0.9
    qtbot.keyClick(slices, "r")
    assert (viewer.view.zoom, viewer.view.levels) == (1, (0, 1))


def test_every_layout_and_map(viewer, scene, qtbot):
    plane, maps = viewer.slices.planes[0, 2], scene.result
    viewer.change(cursor_mm=(-26.0, -22.0, -16.0))
    qtbot.keyClick(viewer.slices, "m")
    assert (plane.heat.image == maps.change_map.data[..., 28]).all()
    qtbot.keyClick(viewer.slices, "o")
    assert len(plane.outlines.paths) > 10
    assert sum(path.elementCount() for path in plane.outlines.paths.values()) > 1000

    qtbot.keyClick(viewer.slices, "2")
    for brain in (*scene.brains.values(), scene.brains["baseline"]):
        qtbot.waitUntil(lambda b=brain: bool((plane.anatomy.image == b.data[..., 28]).all()))
    qtbot.keyClick(viewer.slices, "3")
    assert (plane.anatomy.image == scene.difference(viewer.view).data[..., 28]).all()

    qtbot.keyClick(viewer.slices, "4")
    qtbot.wait(50)
    qtbot.mouseClick(
        viewer.slices.viewport(), Button.LeftButton, pos=at(viewer, (0, 2), 91 + 45, 2 * 109 + 54)
    )
    x, y, z = viewer.view.cursor_mm
    assert abs(x) < 4 and abs(y + 18) < 4
    assert (
        plane.anatomy.image[91:182, 218:327] == scene.brains["baseline"].data[..., int(z + 72) // 2]
    ).all()

    qtbot.keyClick(viewer.slices, "5")
    assert plane.anatomy.image.shape == maps.visits["baseline"].head.data.shape[:2]


def test_a_ranked_region_takes_the_cursor_there_in_3d_too(window, viewer, scene, qtbot):
    region = scene.result.visits["followup"].regions[1]
    window.scoring.panel.regions.linkActivated.emit("1")
    assert f"{region.side} {region.region.lower()}" in viewer.readout.text()
    qtbot.waitUntil(lambda: viewer.brain.marker.position == region.peak_mni_mm)


def test_the_3d_view_cuts_turns_picks_and_draws_a_volume(viewer, qtbot):
    def lit():
        viewer.draw_3d()
        return viewer.brain.picture().astype(int)

    viewer.camera.textActivated.emit("Right")
    whole = lit()
    qtbot.mouseDClick(viewer.brain, Button.LeftButton)
    assert viewer.view.cursor_mm[0] > 0
    viewer.change(cursor_mm=(-56.0, 0.0, 0.0), clip_axis=0)
    assert lit().any(-1).sum() < 0.8 * whole.any(-1).sum()
    viewer.change(clip_axis=None, as_volume=True)
    volume = lit()
    assert (volume[..., 0] - volume[..., 2] > 30).sum() > 300
    assert not viewer.brain.actors["heat"].visibility


def test_a_cut_shows_the_scan_and_the_cortex_hides_what_is_inside(viewer):
    def seen(**fields):
        viewer.change(**fields)
        viewer.draw_3d()
        return viewer.brain.picture().astype(int)

    viewer.camera.textActivated.emit("Top")
    warm = [(p[..., 0] - p[..., 2] > 60).sum() for p in (seen(), seen(is_opaque=True))]
    assert warm[0] > 500 and warm[1] < warm[0] / 5
    cut = seen(clip_axis=2, overlay="none", cursor_mm=(0.0, 0.0, 40.0))
    is_grey = (np.ptp(cut, axis=-1) == 0) & (cut[..., 0] > 100)
    assert is_grey.sum() > 0.3 * cut.any(-1).sum()


def test_one_key_fills_the_view_with_both_hippocampi(viewer, scene, qtbot):
    qtbot.keyClick(viewer.slices, "c")
    qtbot.wait(50)
    shown = {place: plane for place, plane in viewer.slices.planes.items() if plane.scene()}
    assert list(shown) == [(0, 1), (1, 1)]
    for plane in shown.values():
        (both,) = (p for c, p in plane.outlines.paths.items() if c == outline_colour(LABELS[17]))
        outline = plane.outlines.mapRectToView(both.boundingRect())
        assert plane.viewRect().contains(outline) and outline.left() < 45 < outline.right()
    qtbot.keyClick(viewer.slices, "f")
    assert all(plane.scene() for plane in viewer.slices.planes.values())
    viewer.fill_with(0)
    assert not viewer.brain.isVisible()
    viewer.show_scene(scene)
    assert viewer.view.overlay == "heatmap"


def test_a_figure_never_shows_the_face(viewer):
    viewer.change(layout="original")
    with pytest.raises(mcigui.InputError, match="shows the face"):
        render_figure(viewer, FigureParts())
    assert render_figure(viewer, FigureParts(slices=False)).width > 4000


def test_a_fine_scan_is_shown_finely_when_reopened_and_has_no_face(window, data, tmp_path):
    (path,) = data.glob("scans/siemens_mprage*.nii.gz")
    fresh = mcigui.measure(path, None, tmp_path).visits["baseline"]
    window.scoring.show_scene(build_scene(reopened := mcigui.load_result(tmp_path)))
    viewer, detail = window.scoring.viewer, reopened.visits["baseline"].detail
    assert detail.grid.spacing_mm == pytest.approx(fresh.scan_grid.spacing_mm, abs=1e-3)
    saved_ml = np.count_nonzero(detail.data) * detail.grid.voxel_ml
    assert fresh.volumes.ml["brain"] < saved_ml < 1.1 * fresh.volumes.ml["intracranial"]
    viewer.change(cursor_mm=(-26.0, -22.0, -16.0))
    plane = viewer.slices.planes[0, 2]
    assert correlation(plane.detail.image[::2, ::2].astype(float), plane.anatomy.image) > 0.97
    before = plane.detail.image
    plane.step(1)
    assert viewer.view.cursor_mm[2] == -15 and (plane.detail.image != before).any()
    assert "no model scored" in viewer.notice.text()


def test_a_figure_and_a_report_are_exported(window, viewer, finish, tmp_path, monkeypatch):
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda _, __, name, kinds: (str(tmp_path / name), kinds)
    )
    window.commands["Save Report…"].trigger()
    finish()
    window.commands["Export Figure…"].trigger()
    window.findChild(PartsDialog).accept()
    figure = Image.open(tmp_path / "figure.png")
    assert figure.width / figure.info["dpi"][0] * 25.4 == pytest.approx(183, abs=0.1)
    assert all(half.std() > 15 for half in np.array_split(np.asarray(figure), 2, axis=1))
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    alone, marked = (
        np.asarray(render_figure(viewer, FigureParts(brain=False, colour_bar=False, crosshair=on)))
        for on in (False, True)
    )
    assert alone.shape[0] > figure.height and (alone != marked).any() and viewer.view.has_crosshair


def test_without_opengl_the_rest_works_and_says_why(window, scene, monkeypatch):
    monkeypatch.setattr(QApplication, "platformName", lambda: "offscreen")
    monkeypatch.setattr("mcigui.gui.view.brain3d.QGuiApplication", QApplication)
    window.scoring.show_scene(scene)
    assert window.scoring.viewer.brain is None
    assert "no OpenGL" in window.scoring.viewer.no_3d
    assert window.scoring.viewer.slices.planes[0, 0].anatomy.image.any()


def test_the_theme_layout_and_recent_files_are_remembered(window, viewer, qtbot, pair, tmp_path):
    window.commands["Dark"].trigger()
    for key in "no":
        qtbot.keyClick(viewer.slices, key)
    window.preferences.remember("scans", *pair)
    window.resize(1300, 700)
    window.close()
    qtbot.addWidget(
        again := MainWindow(QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat))
    )
    assert QApplication.palette().window().color().lightness() < 60
    assert (again.width(), again.scoring.viewer.view.radiological) == (1300, True)
    assert again.scoring.viewer.view.outlines == "all"
    assert again.preferences.recent[0].paths == tuple(pair)
    for tab in ("study", "training", "clinical"):
        getattr(again, tab)
    assert again.minimumSizeHint().boundedTo(QSize(960, 510)) == again.minimumSizeHint()
    assert again.study.minimumSizeHint().boundedTo(QSize(960, 430)) == again.study.minimumSizeHint()
    again.close()


def test_the_screen_shows_what_the_3d_view_drew(window, scene, qtbot):
    """After the steps that the window takes at its start, and as it first shows the view."""
    list(window.scoring.rehearse())
    window.scoring.show_scene(scene)
    brain = window.scoring.viewer.brain

    def is_on_the_screen():
        assert brain.isVisible() and brain.actors["solids"].visibility
        shown = window.screen().grabWindow(brain.winId()).toImage()
        seen, drawn = np.array(ImageQt.fromqimage(shown).convert("RGB")), brain.picture()[..., :3]
        assert drawn.any() and np.mean(seen != drawn) < 0.01

    qtbot.waitUntil(is_on_the_screen, timeout=20_000)


def test_the_picker_shows_cards_and_refuses_what_is_no_model(window, tmp_path):
    window.commands["Choose Model…"].trigger()
    picker = window.findChild(ModelPicker)
    assert "not validated on patients" in picker.card.toPlainText()
    picker.add(tmp_path)
    assert "not a model folder" in picker.card.toPlainText()
    assert not picker.buttons.buttons()[0].isEnabled()
    picker.models.setCurrentRow(1)
    picker.accept()
    assert window.scoring.form.options().model.name == "single_scan"


def test_closing_during_work_asks(window, monkeypatch):
    window.jobs.start(Job(partial(operations.warm_up), print))
    for answer in (QMessageBox.StandardButton.No, QMessageBox.StandardButton.Yes):
        monkeypatch.setattr(QMessageBox, "question", lambda *_, a=answer, **__: a)
        assert window.close() == (answer == QMessageBox.StandardButton.Yes)


def test_a_refused_pair_does_not_hide_the_next_ones_maps(window, viewer, scene, pair):
    viewer.change(overlay="change")
    window.scoring.show_scene(build_scene(mcigui.score(pair[0], pair[0])))
    assert (viewer.view.layout, viewer.view.overlay) == ("original", "none")
    window.scoring.show_scene(scene)
    assert (viewer.view.layout, viewer.view.overlay) == ("both", "change")
