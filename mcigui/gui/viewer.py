"""The slices and the 3D view, with the controls that they share."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QSplitter, QVBoxLayout, QWidget
from superqt import QLabeledDoubleSlider

from mcigui.gui.brain3d import Brain3D, has_opengl
from mcigui.gui.scene import COLOURS, Overlay, Scene
from mcigui.gui.slices import Slices
from mcigui.gui.widgets import paragraph
from mcigui.options import VISIT_WORDS

SETTLE_MS = 120


class Viewer(QWidget):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._scene: Scene | None = None
        self.slices = Slices()
        self.brain = Brain3D(self) if has_opengl() else None
        self.threshold = self._slider(Overlay.threshold, "Hide the heatmap below this value")
        self.opacity = self._slider(Overlay.opacity, "How strongly the heatmap covers the scan")
        self.visit = QComboBox()
        self.visit.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.visit.currentIndexChanged.connect(self._show_solid)
        self.position = QLabel()
        self.position.setMinimumWidth(160)
        self.slices.cursor_moved.connect(self.position.setText)
        # Meshes are rebuilt only once a slider rests.
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        if brain := self.brain:
            self._settle.timeout.connect(lambda: brain.set_overlay(self.overlay))

        views = QSplitter()
        views.addWidget(self.slices)
        views.addWidget(self.brain or paragraph("3D is off, since this display has no OpenGL."))
        views.setSizes([1000, 1000])
        controls = QHBoxLayout()
        controls.addWidget(self.position)
        for name, widget in (
            ("Grad-CAM  0", _colour_bar()),
            ("1     Threshold", self.threshold),
            ("  Opacity", self.opacity),
            ("  3D", self.visit),
        ):
            controls.addWidget(QLabel(name))
            controls.addWidget(widget)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(views, 1)
        layout.addLayout(controls)

    @property
    def overlay(self) -> Overlay:
        return Overlay(self.threshold.value(), self.opacity.value())

    def show_scene(self, scene: Scene) -> None:
        self._scene = scene
        self.slices.show_visits({visit: scene.result.visits[visit] for visit in scene.solids})
        self.visit.blockSignals(True)
        self.visit.clear()
        for visit, solid in scene.solids.items():
            self.visit.addItem(VISIT_WORDS[visit], visit)
            if solid.heat is not None:
                self.visit.setCurrentIndex(self.visit.count() - 1)
        self.visit.blockSignals(False)
        self._show_solid()

    def release(self) -> None:
        """VTK must let go of its context before Qt destroys it."""
        self._settle.stop()
        if self.brain:
            self.brain.close()

    def _slider(self, value: float, tip: str) -> QLabeledDoubleSlider:
        slider = QLabeledDoubleSlider(Qt.Orientation.Horizontal)
        slider.setRange(0, 1)
        slider.setSingleStep(0.05)  # type: ignore[arg-type]
        slider.setValue(value)
        slider.setToolTip(tip)
        slider.valueChanged.connect(self._restyle)
        return slider

    def _restyle(self) -> None:
        self.slices.set_overlay(self.overlay)
        self._settle.start()

    def _show_solid(self) -> None:
        if self.brain and self._scene:
            self.brain.show_solid(self._scene.solids.get(self.visit.currentData()))


def _colour_bar() -> QLabel:
    bar = QLabel()
    image = QImage(COLOURS.tobytes(), len(COLOURS), 1, QImage.Format.Format_RGBA8888).copy()
    bar.setPixmap(QPixmap.fromImage(image.scaled(80, 12)))
    bar.setToolTip("What raised the score, relative to each visit's own peak")
    return bar
