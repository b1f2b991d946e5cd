"""The viewer's controls. They emit changes to the `View`, and display the current one."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QRect, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QToolButton, QWidget
from superqt import QDoubleRangeSlider, QDoubleSlider

from mcigui.core.options import TIMEPOINTS
from mcigui.gui.view.scene import Scene
from mcigui.gui.view.state import View
from mcigui.gui.widgets import set_icon, with_tip

LAYOUTS = {
    "both": "Side by side",
    "flicker": "Flicker",
    "difference": "Difference",
    "lightbox": "Lightbox",
    "original": "Original scan",
}
OVERLAYS = {"heatmap": "Heatmap", "change": "Change map", "none": "No map"}
OUTLINES = {"main": "Main regions", "all": "All regions", "none": "No outlines"}
PLANES = {0: "Sagittal", 1: "Coronal", 2: "Axial"}
CLIPS = {None: "No cut"} | {axis: f"{name} cut" for axis, name in PLANES.items()}
HORIZONTAL = Qt.Orientation.Horizontal


class Controls(QWidget):
    """Makes a widget for each field, for the viewer to lay out."""

    changed = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.hide()
        self._setters: dict[str, tuple[QWidget, Callable[[Any], None]]] = {}
        self.layouts = self._choice("layout", LAYOUTS, "What the slices show (1 to 5)")
        self.axis = self._choice("axis", PLANES, "The lightbox's plane")
        self.overlays = self._choice("overlay", OVERLAYS, "The map drawn over the brain (M)")
        self.clip = self._choice("clip_axis", CLIPS, "Cut the 3D view open at the cursor")
        self.radiological = self._switch(
            "radiological", "flip-horizontal", "Radiological: the subject's left on the right (N)"
        )
        self.outlines = self._choice("outlines", OUTLINES, "Which labels are outlined (O)")
        self.as_volume = self._switch("as_volume", "blur", "The map as a volume, not as surfaces")
        self.is_opaque = self._switch(
            "is_opaque", "circle-opacity", "The cortex, in place of the glass brain"
        )
        self.threshold = self._slider(
            "threshold", QDoubleSlider(HORIZONTAL), 1, "Hide weaker values"
        )
        self.opacity = self._slider("opacity", QDoubleSlider(HORIZONTAL), 1, "The map's opacity")
        tip = "Contrast: the black and white points; or drag in a slice with the right button"
        self.levels = self._slider("levels", QDoubleRangeSlider(HORIZONTAL), 1.5, tip)
        self.bar = ColourBar()

    def show_view(self, view: View) -> None:
        for field, (widget, setter) in self._setters.items():
            with QSignalBlocker(widget):
                setter(getattr(view, field))
        self.axis.setVisible(view.layout == "lightbox")
        self.bar.show_view(view)

    def offer(self, scene: Scene, visits: tuple[str, ...]) -> dict[str, list[str]]:
        """Grey out what these visits of the result lack, and return what is left."""
        brains = scene.brains.keys() & visits
        has_brain, has_pair = bool(brains), len(brains) > 1
        has = {
            "both": has_brain,
            "lightbox": has_brain and len(brains) == len(visits),
            "heatmap": has_brain,
            "flicker": has_pair,
            "difference": has_pair,
            "original": bool(visits) and scene.originals.keys() >= set(visits),
            "change": scene.change_map is not None and visits == TIMEPOINTS,
            "none": True,
        }
        for box, keys in ((self.layouts, LAYOUTS), (self.overlays, OVERLAYS)):
            for row, key in enumerate(keys):
                box.model().item(row).setEnabled(has[key])  # type: ignore[attr-defined]
        return {
            "layout": [k for k in LAYOUTS if has[k]],
            "overlay": [k for k in OVERLAYS if has[k]],
        }

    def _choice(self, field: str, names: Mapping[Any, str], tip: str) -> QComboBox:
        box, values = with_tip(QComboBox(), tip), list(names)
        box.addItems(list(names.values()))
        box.currentIndexChanged.connect(lambda row: self.changed.emit({field: values[row]}))
        self._setters[field] = box, lambda value: box.setCurrentIndex(values.index(value))
        return box

    def _switch(self, field: str, icon: str, tip: str) -> QToolButton:
        switch = with_tip(QToolButton(), tip)
        switch.setCheckable(True)
        set_icon(switch, icon)
        switch.toggled.connect(lambda on: self.changed.emit({field: on}))
        self._setters[field] = switch, switch.setChecked
        return switch

    def _slider(self, field: str, slider: Any, most: float, tip: str) -> Any:
        slider.setRange(0, most)
        slider.setSingleStep(0.02)
        with_tip(slider, tip)
        slider.setMinimumWidth(40)
        slider.valueChanged.connect(lambda value: self.changed.emit({field: value}))
        self._setters[field] = slider, slider.setValue
        return slider


class ColourBar(QWidget):
    """The map's scale, black where the threshold hides it."""

    def __init__(self) -> None:
        super().__init__(toolTip="The scale is the same for every visit and subject")
        self.setFixedSize(250, 2 * self.fontMetrics().height())
        self._view = View()

    def show_view(self, view: View) -> None:
        shown = self._view
        if (view.overlay, view.scale, view.threshold) != (
            shown.overlay,
            shown.scale,
            shown.threshold,
        ):
            self._view = view
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        view, scale = self._view, self._view.scale
        half = self.height() // 2
        if view.overlay == "none":
            return
        colours = scale.colours(view.threshold, 1).tobytes()
        with QPainter(self) as painter:
            strip = QRect(0, 2, self.width(), half - 3)
            painter.fillRect(strip, Qt.GlobalColor.black)
            painter.drawImage(strip, QImage(colours, 256, 1, QImage.Format.Format_RGBA8888))
            align = Qt.AlignmentFlag
            for text, place in (
                (f"{scale.low:g}", align.AlignLeft),
                (f"{scale.title}, from {view.threshold * scale.high:.2g}", align.AlignHCenter),
                (f"{scale.high:g}", align.AlignRight),
            ):
                painter.drawText(QRect(0, half, self.width(), half), place, text)
