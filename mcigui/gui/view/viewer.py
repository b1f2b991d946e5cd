"""The slices and the 3D view, drawn from one `View`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QShortcut, QShowEvent
from PySide6.QtWidgets import QComboBox, QLabel, QSizePolicy, QSplitter, QVBoxLayout, QWidget

from mcigui.core.options import VISIT_WORDS
from mcigui.gui.background import in_turns
from mcigui.gui.preferences import Preferences
from mcigui.gui.view.brain3d import STANDARD_VIEWS, Brain3D, why_no_3d
from mcigui.gui.view.controls import LAYOUTS, OUTLINES, Controls
from mcigui.gui.view.scene import Column, Scene
from mcigui.gui.view.slices import Slices
from mcigui.gui.view.state import View
from mcigui.gui.view.visit_choice import VisitChoice
from mcigui.gui.widgets import button, in_a_row, paragraph, with_tip
from mcigui.image import template

SETTLE_MS, FLICKER_MS = 120, 450
CLOSE_ZOOM, HIPPOCAMPI_ZOOM = 2.0, 1.7
MIN_CHOICE_WIDTH = 36  # so that the viewer fits a screen of 960 points
HIPPOCAMPI = ("left hippocampus", "right hippocampus")
FRAMING = ("zoom", "pan_mm", "levels", "is_filled")


class Viewer(QWidget):
    def __init__(self, preferences: Preferences, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._preferences = preferences
        self.scene: Scene | None = None
        self._offered: dict[str, list[str]] = {}
        # The user's choices are kept while a result cannot show them, and restored when one can.
        self._wanted: dict[str, str] = {"layout": View.layout, "overlay": View.overlay}
        stored = preferences.stored
        self.view = View(radiological=stored.radiological, outlines=stored.outlines)
        self.slices, self.controls = Slices(), Controls(self)
        self.compared = VisitChoice()
        self.compared.chosen.connect(self.show_visits)
        self.no_3d = why_no_3d()
        self.brain = None if self.no_3d else Brain3D(self)
        self.readout = paragraph()
        self.readout.setWordWrap(False)
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.notice = paragraph()
        self.regions = with_tip(
            QComboBox(placeholderText="Go to…"), "Go to a region (H: hippocampi)"
        )
        self.regions.setFixedWidth(90)
        self.regions.setMaxVisibleItems(20)
        self.regions.view().setMinimumWidth(300)
        self.regions.textActivated.connect(self.go_to)
        self.visit = with_tip(QComboBox(), "The visit in the 3D view")
        self.visit.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.camera = with_tip(QComboBox(), "Look at the brain from here")
        self.camera.addItems(list(STANDARD_VIEWS))
        # The 3D view is redrawn only after the slices stop changing, so that it never slows them.
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self.draw_3d)
        self._flicker = QTimer(self, interval=FLICKER_MS)
        self._flicker.timeout.connect(self._flick)
        self.visit.currentIndexChanged.connect(self.draw_3d)
        self.slices.changed.connect(self._apply)
        self.controls.changed.connect(self._apply)
        if self.brain:
            self.brain.changed.connect(self._apply)
            self.camera.textActivated.connect(self.brain.look_from)
        self._lay_out()
        self._add_keys()
        self.controls.show_view(self.view)

    def showEvent(self, event: QShowEvent) -> None:
        """OpenGL is slow to draw for the first time, so the slices do not wait for it."""
        if self.brain and self.brain.isHidden():
            in_turns(self.window(), self._start_3d(self.brain))

    def show_scene(self, scene: Scene) -> None:
        is_new_person = self.scene is None or _scans(self.scene) != _scans(scene)
        self.scene = scene
        self.regions.clear()
        self.regions.addItems(scene.region_names)
        self.compared.offer(scene)
        self.view = replace(self.view, visits=scene.first_shown)
        if is_new_person:
            cursor_mm = scene.middle_of(HIPPOCAMPI[0], self.view) or View.cursor_mm
            self.view = replace(
                self.view, cursor_mm=cursor_mm, zoom=View.zoom, pan_mm=View.pan_mm, is_filled=False
            )
        self.show_visits(scene.first_shown)

    def show_visits(self, visits: tuple[str, ...]) -> None:
        """Compare these two, by their names in the result."""
        if (scene := self.scene) is None:
            return
        self._offered = self.controls.offer(scene, visits)
        self.compared.show_visits(visits)
        with QSignalBlocker(self.visit):
            self.visit.clear()
            for visit in filter(scene.brains.__contains__, visits):
                self.visit.addItem(VISIT_WORDS[visit], visit)
                if scene.result.visits[visit].heatmap:
                    self.visit.setCurrentIndex(self.visit.count() - 1)
        if self.brain:  # do not show the previous brain beside the new slices
            self.brain.hide_parts()
        fields: dict[str, Any] = {"visits": visits}
        for field, wanted in self._wanted.items():
            if choices := self._offered[field]:
                fields[field] = wanted if wanted in choices else choices[0]
        self._draw(replace(self.view, **fields), with_3d=True)

    def go_to(self, region: str) -> None:
        """Put the cursor in a region, such as "left hippocampus", and zoom in on its outline."""
        self.regions.setCurrentIndex(-1)
        if self.scene is None:
            return
        if (point := self.scene.middle_of(region, self.view)) is None:
            self.readout.setText(f"No voxel is labelled {region}.")
            return
        fields: dict[str, Any] = {"cursor_mm": point}
        if self.view.outlines == "none":
            fields["outlines"] = "main"
        if self.view.layout != "lightbox" and (columns := self.scene.columns(self.view)):
            grid = columns[0].anatomy.grid
            pan = (columns[0].index(point) - (np.array(grid.shape) - 1) / 2) * grid.spacing_mm
            fields |= {"zoom": max(self.view.zoom, CLOSE_ZOOM), "pan_mm": tuple(pan)}
        self.change(**fields)
        self.slices.setFocus()

    def show_hippocampi(self) -> None:
        """Both, in one coronal slice of each visit that fills the slices' space."""
        if self.scene is None or not self.scene.brains:
            return
        middles = list(filter(None, (self.scene.middle_of(side, self.view) for side in HIPPOCAMPI)))
        middles = middles or [View.cursor_mm]
        x, (_, y, z) = middles[0][0], np.mean(middles, axis=0).tolist()
        pan = (0, 0, z - float(template.GRID.centre_mm[2]))
        overlay = self._wanted["overlay"]
        if slices := self.split.widget(0):
            slices.show()
        self.change(
            layout="both",
            axis=1,
            is_filled=True,
            cursor_mm=(x, y, z),
            overlay="none",
            zoom=HIPPOCAMPI_ZOOM,
            pan_mm=pan,
        )
        self._wanted["overlay"] = overlay  # the next result has its map again

    def fill_with(self, pane: int) -> None:
        """The slices (0) or the 3D view (1) alone. Asked again, it shows both."""
        if other := self.split.widget(1 - pane):
            other.setVisible(other.isHidden())

    def change(self, **fields: Any) -> None:
        """Set fields of the `View`, and draw it."""
        for name, choices in self._offered.items():
            if name in fields and fields[name] not in choices:
                return
        self._wanted |= {name: fields[name] for name in self._wanted if name in fields}
        with_3d = bool(fields.keys() - {*FRAMING, "axis", "flickered", "layout"})
        self._draw(replace(self.view, **fields), with_3d)

    def _draw(self, view: View, with_3d: bool) -> None:
        if view.overlay != self.view.overlay:
            view = replace(view, threshold=view.scale.threshold)
        if view.layout != self.view.layout and "lightbox" in (view.layout, self.view.layout):
            view = replace(view, zoom=View.zoom, pan_mm=View.pan_mm)
        self.view = view
        self.controls.show_view(view)
        flickering = view.layout == "flicker"
        if flickering and not self._flicker.isActive():
            self._flicker.start()
        elif not flickering and self._flicker.isActive():
            self._flicker.stop()
        if self.scene:
            self.slices.draw(self.scene.columns(view), view)
            self.readout.setText(self.scene.readout(view))
            self.notice.setText(why := self.scene.why_no_map(view))
            self.notice.setVisible(bool(why))
            if with_3d:
                self._settle.start()

    def draw_3d(self) -> None:
        self._settle.stop()
        if self.brain and self.scene and (visit := self.visit.currentData()):
            scene, values = self.scene, self.scene.map_for(visit, self.view)
            column = Column("", scene.brains[visit], values, detail=scene.details.get(visit))
            self.brain.draw(scene.surfaces[visit], column, self.view)

    def reset(self) -> None:
        self.change(**{name: getattr(View, name) for name in FRAMING})

    def release(self) -> None:
        """Save the settings, and close VTK's OpenGL context before Qt destroys the widget."""
        self._preferences.store(
            radiological=self.view.radiological,
            outlines=self.view.outlines,
            viewer_split=self.split.saveState(),
        )
        self._settle.stop()
        self._flicker.stop()
        self.compared.play.setChecked(False)
        if self.brain:
            self.brain.close()

    def _start_3d(self, brain: Brain3D) -> Iterator[None]:
        yield
        yield  # by now the slices are drawn
        if brain.isHidden() and self.isVisible():
            for _ in brain.show_in_steps():
                self._settle.start()
                yield

    def _apply(self, fields: dict[str, Any]) -> None:
        self.change(**fields)

    def _flick(self) -> None:
        if self.isVisible():
            self.change(flickered=not self.view.flickered)

    def _lay_out(self) -> None:
        controls = self.controls
        self.split = QSplitter()
        reset = button("", "fit-to-screen-outline", self.reset, "Reset zoom, pan and contrast (R)")
        slices_row = in_a_row(
            controls.layouts,
            controls.axis,
            controls.outlines,
            controls.radiological,
            reset,
            contrast := QLabel("Contrast"),
            controls.levels,
            button("", "arrow-expand", partial(self.fill_with, 0), "The slices alone, or with 3D"),
        )
        fill = button(
            "", "arrow-expand", partial(self.fill_with, 1), "3D alone, or with the slices"
        )
        brain_row = in_a_row(
            self.visit,
            self.camera,
            controls.clip,
            controls.is_opaque,
            controls.as_volume,
            None,
            fill,
        )
        brain_view = self.brain or paragraph(self.no_3d)
        for row, picture in ((slices_row, self.slices), (brain_row, brain_view)):
            pane = QWidget()
            column = QVBoxLayout(pane)
            column.setContentsMargins(0, 0, 0, 0)
            column.addLayout(row)
            column.addWidget(picture, 1)
            self.split.addWidget(pane)
        if self.brain:
            policy = self.brain.sizePolicy()
            policy.setRetainSizeWhenHidden(True)
            self.brain.setSizePolicy(policy)
            self.brain.hide()
        for widget in (
            self.visit,
            self.camera,
            controls.clip,
            controls.is_opaque,
            controls.as_volume,
            fill,
        ):
            widget.setVisible(self.brain is not None)
        for box in (
            contrast,
            controls.layouts,
            controls.outlines,
            controls.clip,
            self.visit,
            self.camera,
        ):
            box.setMinimumWidth(MIN_CHOICE_WIDTH)
        self.split.setSizes([1400, 850 if self.brain else 200])
        if state := self._preferences.stored.viewer_split:
            self.split.restoreState(state)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(self.compared)
        layout.addWidget(self.notice)
        layout.addWidget(self.split, 1)
        layout.addLayout(in_a_row(self.regions, self.readout))
        layout.addLayout(
            in_a_row(
                controls.overlays,
                controls.bar,
                " Threshold",
                controls.threshold,
                " Opacity",
                controls.opacity,
            )
        )

    def _add_keys(self) -> None:
        def next_overlay() -> None:
            offered = self._offered.get("overlay", [self.view.overlay])
            self.change(overlay=offered[(offered.index(self.view.overlay) + 1) % len(offered)])

        def next_outlines() -> None:
            kinds = list(OUTLINES)
            self.change(outlines=kinds[(kinds.index(self.view.outlines) + 1) % len(kinds)])

        def next_hippocampus() -> None:
            left, right = HIPPOCAMPI
            is_at_left = self.scene and self.view.cursor_mm == self.scene.middle_of(left, self.view)
            self.go_to(right if is_at_left and self.view.zoom >= CLOSE_ZOOM else left)

        keys: dict[str, Any] = {
            str(n): partial(self.change, layout=name) for n, name in enumerate(LAYOUTS, 1)
        }
        keys |= {"M": next_overlay, "R": self.reset, "V": self.compared.step}
        keys |= {"N": self.controls.radiological.toggle, "O": next_outlines, "H": next_hippocampus}
        keys |= {"C": self.show_hippocampi, "P": self.compared.play.toggle}
        keys["F"] = lambda: self.change(is_filled=not self.view.is_filled)
        for key, action in keys.items():
            QShortcut(key, self, action, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)


def _scans(scene: Scene) -> list[tuple[str, str]]:
    return [(visit.name, visit.fingerprint) for visit in scene.result.visits.values()]
