"""The cortex, the hippocampi and the ventricles, with a map on and in them."""

import re
from collections.abc import Iterator

import numpy as np
import pyvista as pv
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QMouseEvent, QOpenGLContext
from PySide6.QtWidgets import QWidget
from pyvistaqt import QtInteractor
from scipy import ndimage
from vtkmodules.vtkCommonDataModel import vtkPlane
from vtkmodules.vtkRenderingAnnotation import vtkAnnotatedCubeActor
from vtkmodules.vtkRenderingCore import vtkCellPicker

from mcigui.gui.background import PAUSE_MS
from mcigui.gui.view.scene import Column
from mcigui.gui.view.solids import Surfaces, as_image, cut_face, painted
from mcigui.gui.view.state import View
from mcigui.image.template import BRAIN_CENTRE_MM
from mcigui.image.volume import Array, Volume, apply

DISTANCE_MM = 470
# Where the camera is, and which way is up. The first has the subject's left on the left.
STANDARD_VIEWS = {
    "Oblique": ((-0.23, -0.64, 0.73), (0, 0, 1)),
    "Left": ((-1, 0, 0), (0, 0, 1)),
    "Right": ((1, 0, 0), (0, 0, 1)),
    "Front": ((0, 1, 0), (0, 0, 1)),
    "Back": ((0, -1, 0), (0, 0, 1)),
    "Top": ((0, 0, 1), (0, 1, 0)),
    "Bottom": ((0, 0, -1), (0, 1, 0)),
}
LETTERS = {"L": (-88, -18, 8), "R": (88, -18, 8), "A": (0, 92, 8), "P": (0, -124, 8)}
GL_COLOR_BUFFER_BIT = 0x4000
CURSOR_MM, GLASS_OPACITY = 14, 0.28
QUIET = {"reset_camera": False, "render": False}


def why_no_3d() -> str:
    """The reason why 3D is unavailable, or an empty string if it is available.

    VTK ends the process if it cannot get an OpenGL context, so this tries one through Qt first.
    """
    context = QOpenGLContext()
    if QGuiApplication.platformName() in ("offscreen", "minimal") or not context.create():
        return "3D is off, since this display has no OpenGL. On Linux, Mesa provides it."
    if (version := context.format().version()) < (2, 1):
        return "3D is off, since this display has only OpenGL {}.{}.".format(*version)
    return ""


class Brain3D(QtInteractor):
    """The 3D view. It reuses its actors for new meshes, so that shaders are compiled only once."""

    changed = Signal(object)
    _is_blank = False

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, auto_update=False, multi_samples=0)
        self.setAcceptDrops(False)  # the main window handles dropped scans
        # Without this, Qt recreates the whole window and then draws all of it through OpenGL.
        self.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)
        self.set_background("black")
        self._plane, self._view = vtkPlane(), View()
        self._drawn: tuple[object, ...] = ()
        self._painted: tuple[object, ...] = ()
        self._cut: tuple[object, ...] = ()
        self._parts = {name: self._actor(name) for name in ("brain", "solids", "heat", "core")}
        for name in ("brain", "solids"):
            surface = self._parts[name].prop
            surface.ambient, surface.diffuse = 0.3, 0.8
        self.face = self._actor("face")
        self.face.prop.lighting, self.face.prop.color, self.face.visibility = False, "white", False
        arms = np.repeat(np.eye(3), 2, axis=0) * np.tile([[-CURSOR_MM], [CURSOR_MM]], (3, 1))
        self.marker = self.add_mesh(
            pv.line_segments_from_points(arms),
            color="#5ac8ff",
            line_width=2,
            lighting=False,
            **QUIET,
        )
        self.add_point_labels(
            np.array(list(LETTERS.values()), float),
            list(LETTERS),
            text_color="#c8c8c8",
            font_size=round(14 * self.devicePixelRatio()),
            shape=None,
            show_points=False,
            always_visible=True,
            **QUIET,
        )
        self.cube = self.add_orientation_widget(_cube(), viewport=(0, 0, 0.18, 0.18))
        self.look_from("Oblique")

    @property
    def driver(self) -> str:
        """OpenGL's renderer and version, once something has been drawn."""
        found = re.findall(
            r"OpenGL (?:renderer|version) string:\s*(.*)", self.render_window.ReportCapabilities()
        )
        return ", ".join(found) or "on"

    def show_in_steps(self) -> Iterator[None]:
        """With one more kind of part at each step, since each has a shader to compile."""
        self._is_blank = True
        self.show()
        yield
        self._is_blank = False
        self.renderer.DrawOff()
        self.cube.EnabledOff()
        self.repaint()
        self.renderer.DrawOn()
        self.cube.EnabledOn()
        yield
        self.repaint()
        speck = pv.Sphere(radius=0.01)
        speck["value"] = np.zeros(speck.n_points, np.float32)
        speck["colours"] = np.zeros((speck.n_points, 3), np.uint8)
        for name, actor in self._parts.items():
            yield
            if self._painted and self._painted[0]:
                return
            if name in ("brain", "solids"):
                _show_coloured(actor, speck.copy())
            else:
                _show_values(actor, speck, pv.LookupTable())
            actor.prop.opacity = 1 if name == "solids" else GLASS_OPACITY
            self.repaint()
            actor.visibility = False
        yield

    def paintGL(self) -> None:
        if self._is_blank:
            self.context().functions().glClear(GL_COLOR_BUFFER_BIT)
        else:
            super().paintGL()

    def look_from(self, name: str) -> None:
        direction, up = STANDARD_VIEWS[name]
        self.camera.position = BRAIN_CENTRE_MM + DISTANCE_MM * np.array(direction)
        self.camera.focal_point, self.camera.up, self.camera.view_angle = BRAIN_CENTRE_MM, up, 30
        self._place(self._view)

    def resizeEvent(self, event: object) -> None:
        super().resizeEvent(event)
        if not self._closed:
            self.camera.SetUseHorizontalViewAngle(self.width() < self.height())

    def draw(self, surfaces: Surfaces | None, column: Column | None, view: View) -> None:
        values = column.map if column else None
        # A map is painted more strongly than it is laid over a slice, since lighting dulls it.
        table = view.scale.colours(view.threshold, min(1.3 * view.opacity, 1))
        colouring = values, view.overlay, view.threshold, view.opacity
        if (surfaces, view.shows_cortex, *colouring) != self._painted:
            self._painted = surfaces, view.shows_cortex, *colouring
            brain = solids = None
            if surfaces:
                solids, brain = painted(surfaces.solids, values, view.scale, table), surfaces.glass
                if view.shows_cortex:
                    brain = painted(surfaces.cortex, values, view.scale, table)
            _show_coloured(self._parts["brain"], brain)
            _show_coloured(self._parts["solids"], solids)
        self._draw_face(column, view, (column and column.anatomy, *colouring))
        if view.is_opaque and view.clip_axis is None:  # nothing inside could be seen
            values = None
        wanted = values, view.overlay, view.threshold, view.opacity, view.as_volume
        if wanted != self._drawn:
            self._drawn = wanted
            self._draw_map(values, view)
        self._place(view)

    def picture(self, scale: int = 1) -> Array:
        """The view as it is now, even if the screen has yet to catch up."""
        self.render()
        return self.screenshot(return_img=True, scale=scale)

    def hide_parts(self) -> None:
        self._drawn = ()
        self.draw(None, None, self._view)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Put the cursor on the map there or, where there is none, on the brain."""
        x, y = event.position().toTuple()
        for name in ("brain",) if self._view.is_opaque else ("heat", "solids", "brain"):
            picker = vtkCellPicker()
            picker.PickFromListOn()
            picker.AddPickList(self._parts[name])
            ratio = self.devicePixelRatio()
            if picker.Pick(x * ratio, (self.height() - y) * ratio, 0, self.renderer):
                self.changed.emit({"cursor_mm": picker.GetPickPosition()})
                return

    def _draw_face(self, column: Column | None, view: View, shown: tuple[object, ...]) -> None:
        """The scan, on the plane where the brain is cut."""
        axis = view.clip_axis
        self.face.visibility = column is not None and axis is not None
        if column is None or axis is None:
            return
        at = column.position(view.cursor_mm)[axis]
        if (*shown, axis, at) == self._cut:
            return
        self._cut, plane = (*shown, axis, at), column.plane(axis, at, max(column.fineness, 2))
        scan = (column.detail, 255) if column.detail else (column.anatomy, 1)
        table = view.scale.colours(view.threshold, view.opacity)
        pixels = cut_face(*scan, plane, column.map, view.scale, table).squeeze(axis)
        corners, square = np.zeros((4, 3)), np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
        corners[:, np.arange(3) != axis] = square * pixels.shape[:2] - 0.5
        quad = pv.PolyData(apply(plane.affine, corners), [4, 0, 1, 2, 3])
        quad.active_texture_coordinates = square
        self.face.mapper.dataset = quad
        self.face.texture = pv.Texture(np.ascontiguousarray(pixels.swapaxes(0, 1)[::-1]))
        self.face.texture.interpolate = True

    def _draw_map(self, values: Volume | None, view: View) -> None:
        """Draw the map as a volume, or as a faint shell at the threshold around a solid core."""
        scale = view.scale
        floor = max(view.threshold, 0.02)
        self.remove_actor("volume", **QUIET)
        for name in ("heat", "core"):
            self._parts[name].visibility = values is not None and not view.as_volume
        if values is None:
            return
        table = pv.LookupTable(values=scale.table, scalar_range=(scale.low, scale.high))
        if view.as_volume:
            table.values = scale.colours(floor, view.opacity)
            # Only the box that holds something to see, since every ray is followed through it.
            is_seen = ndimage.binary_dilation(np.abs(values.data) >= floor * scale.high)
            if not (boxes := ndimage.find_objects(is_seen.view(np.uint8))):
                return
            seen = values.cropped(boxes[0])
            image = as_image(seen.with_data(np.clip(seen.data, scale.low, scale.high)))
            volume = self.add_volume(image, name="volume", show_scalar_bar=False, **QUIET)
            volume.prop.apply_lookup_table(table)
            volume.prop.opacity_unit_distance, volume.prop.interpolation_type = 6, "linear"
            return
        image = as_image(values)
        peak = min(float(np.abs(values.data).max()) / scale.high, 1)
        for name, level, strength in (
            ("heat", floor, 0.35),
            ("core", max((floor + peak) / 2, floor), 1.5),
        ):
            levels = [level * end for end in (scale.low, scale.high) if end]
            shell = image.contour(levels, method="flying_edges", compute_normals=True)
            _show_values(self._parts[name], shell, table)
            self._parts[name].prop.opacity = min(strength * view.opacity, 1)

    def _place(self, view: View) -> None:
        """Move the marker and the clipping plane to the cursor. The camera's side is cut away."""
        self._view = view
        self.marker.position = view.cursor_mm
        self.marker.visibility = view.has_crosshair
        cortex = self._parts["brain"].prop
        cortex.opacity, cortex.culling = 1 if view.shows_cortex else GLASS_OPACITY, "back"
        for name, actor in self.actors.items():
            if name in ("brain", "heat", "core", "volume"):
                actor.mapper.RemoveAllClippingPlanes()
                if view.clip_axis is not None:
                    actor.mapper.AddClippingPlane(self._plane)
        if (axis := view.clip_axis) is not None:
            away = np.sign(view.cursor_mm[axis] - self.camera.position[axis]) or 1
            self._plane.SetNormal(*np.eye(3)[axis] * away)
            self._plane.SetOrigin(*view.cursor_mm)
        self.reset_camera_clipping_range()
        QTimer.singleShot(PAUSE_MS, self, self.update)

    def _actor(self, name: str) -> pv.Actor:
        actor = pv.Actor(pv.DataSetMapper(pv.PolyData()))
        actor.mapper.scalar_visibility = False
        actor.prop.interpolation, actor.prop.ambient = "gouraud", 0.4
        self.add_actor(actor, name=name, **QUIET)
        return actor


def _show_coloured(actor: pv.Actor, mesh: pv.PolyData | None) -> None:
    actor.visibility = bool(mesh and mesh.n_points)
    if mesh and mesh.n_points:
        mesh.set_active_scalars("colours")
        actor.mapper.dataset = mesh
        actor.mapper.scalar_visibility, actor.mapper.color_mode = True, "direct"


def _show_values(actor: pv.Actor, mesh: pv.PolyData, table: pv.LookupTable) -> None:
    actor.visibility = mesh.n_points > 0
    actor.mapper.dataset = mesh
    actor.mapper.lookup_table = table
    actor.mapper.scalar_range = table.scalar_range
    actor.mapper.scalar_visibility = True


def _cube() -> vtkAnnotatedCubeActor:
    cube = vtkAnnotatedCubeActor()
    for face, letter in zip(
        ("XPlus", "XMinus", "YPlus", "YMinus", "ZPlus", "ZMinus"), "RLAPSI", strict=True
    ):
        getattr(cube, f"Set{face}FaceText")(letter)
        getattr(cube, f"Get{face}FaceProperty")().SetColor(1, 1, 1)
    cube.SetZFaceTextRotation(-90)
    cube.SetTextEdgesVisibility(False)
    cube.GetCubeProperty().SetColor(0.3, 0.35, 0.45)
    return cube
