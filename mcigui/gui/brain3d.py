"""A translucent brain with the heatmap inside it."""

import numpy as np
from PySide6.QtGui import QGuiApplication, QOpenGLContext
from PySide6.QtWidgets import QWidget
from pyvistaqt import QtInteractor

from mcigui.gui.scene import COLOUR_MAP, Overlay, Solid
from mcigui.preprocess.template import BRAIN_CENTRE_MM

# From behind, above and the left, so that the subject's left is on the left as in the slices.
CAMERA_OFFSET_MM = (-110, -300, 340)
LETTERS = {"L": (-88, -18, 8), "R": (88, -18, 8), "A": (0, 92, 8), "P": (0, -124, 8)}


def has_opengl() -> bool:
    """VTK ends the process where it cannot get a context, so Qt is asked first."""
    drawable = QGuiApplication.platformName() not in ("offscreen", "minimal")
    return drawable and QOpenGLContext().create()


class Brain3D(QtInteractor):
    """Isosurfaces, since they stay quick on software OpenGL where volume rendering does not."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, auto_update=False, multi_samples=0)
        self.setAcceptDrops(False)  # dropped scans are the window's
        self.set_background("black")
        self._solid: Solid | None = None
        self._overlay = Overlay()
        self.camera_position = [BRAIN_CENTRE_MM + CAMERA_OFFSET_MM, BRAIN_CENTRE_MM, (0, 0, 1)]

    def show_solid(self, solid: Solid | None) -> None:
        self._solid = solid
        self.clear_actors()
        if solid:
            self.add_mesh(
                solid.surface,
                name="brain",
                color="#d8dce4",
                opacity=0.3,
                ambient=0.15,
                culling="back",
                reset_camera=False,
                render=False,
            ).prop.interpolation = "gouraud"
            self.add_point_labels(
                np.array(list(LETTERS.values()), float),
                list(LETTERS),
                name="sides",
                text_color="#c8c8c8",
                font_size=14,
                shape=None,
                show_points=False,
                always_visible=True,
                reset_camera=False,
                render=False,
            )
        self.set_overlay(self._overlay)

    def set_overlay(self, overlay: Overlay) -> None:
        """A faint shell at the threshold, around a solid core halfway from there to the peak."""
        self._overlay = overlay
        floor = max(overlay.threshold, 0.02)
        shells = {"heat": (floor, 0.35), "core": ((floor + 1) / 2, 1.0)}
        for name, (level, strength) in shells.items():
            self.remove_actor(name, reset_camera=False, render=False)
            if not self._solid or self._solid.heat is None:
                continue
            shell = self._solid.heat.contour([level], method="flying_edges", compute_normals=True)
            if shell.n_points:
                self.add_mesh(
                    shell,
                    name=name,
                    cmap=COLOUR_MAP,
                    clim=(0, 1),
                    opacity=min(strength * overlay.opacity / Overlay.opacity, 1),
                    ambient=0.4,
                    show_scalar_bar=False,
                    reset_camera=False,
                    render=False,
                ).prop.interpolation = "gouraud"
        self.reset_camera_clipping_range()
        self.render()
