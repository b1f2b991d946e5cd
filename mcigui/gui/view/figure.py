"""Save what the viewer shows at a journal's size."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from mcigui.core.errors import InputError
from mcigui.core.files import write_atomically
from mcigui.gui.view.viewer import Viewer

WIDTH_MM, DPI = 183, 600  # two columns of a journal's page
MAX_BAR_SCALE = 5
FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".pdf": "PDF"}


@dataclass(frozen=True)
class FigureParts:
    slices: bool = True
    brain: bool = True
    colour_bar: bool = True
    crosshair: bool = False
    cube: bool = False


PART_WORDS = {
    "slices": "The slices",
    "brain": "The 3D view",
    "colour_bar": "The colour bar",
    "crosshair": "The crosshair",
    "cube": "The orientation cube",
}


class PartsDialog(QDialog):
    """What goes into the figure."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a figure")
        self.boxes = {name: QCheckBox(words) for name, words in PART_WORDS.items()}
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        for name, box in self.boxes.items():
            box.setChecked(getattr(FigureParts, name))
            column.addWidget(box)
        column.addWidget(buttons)
        self.finished.connect(self.deleteLater)

    def parts(self) -> FigureParts:
        return FigureParts(**{name: box.isChecked() for name, box in self.boxes.items()})


def render_figure(viewer: Viewer, parts: FigureParts) -> Image.Image:
    """The panels side by side over the colour bar, drawn afresh at the figure's resolution."""
    width, brain = round(WIDTH_MM / 25.4 * DPI), viewer.brain
    wanted = (viewer.slices, parts.slices), (brain, parts.brain)
    panels = [
        panel
        for panel, is_wanted in wanted
        if is_wanted and panel and panel.isVisible() and panel.width() > 50
    ]
    if not panels:
        raise InputError("Choose the slices or the 3D view, and have it on show under Maps.")
    if viewer.slices in panels and viewer.scene and viewer.scene.shows_face(viewer.view):
        raise InputError(
            "An original scan shows the face, so it is never saved. Choose another layout, "
            "or other visits."
        )
    scale = width / sum(panel.width() for panel in panels)
    viewer.change(has_crosshair=parts.crosshair)
    try:
        pictures = [
            _in_3d(viewer, scale, parts.cube) if panel is brain else drawn(panel, scale)
            for panel in panels
        ]
    finally:
        viewer.change(has_crosshair=True)
    height, bar = pictures[0].height, drawn(viewer.controls.bar, min(scale, MAX_BAR_SCALE))
    figure = Image.new("RGB", (width, height + bar.height * parts.colour_bar), bar.getpixel((0, 0)))
    figure.paste(pictures[0])
    figure.paste(pictures[-1].resize((pictures[-1].width, height)), (width - pictures[-1].width, 0))
    figure.paste(bar, ((width - bar.width) // 2, height))
    if viewer.scene and viewer.scene.result.simulated:
        font = ImageFont.load_default(size := bar.height // 3)
        ImageDraw.Draw(figure).text(
            (size, figure.height - 2 * size), "SIMULATED DATA", "#d9480f", font
        )
    return figure


def _in_3d(viewer: Viewer, scale: float, has_cube: bool) -> Image.Image:
    brain = viewer.brain
    assert brain
    viewer.draw_3d()
    brain.cube.SetEnabled(has_cube)
    picture = Image.fromarray(brain.picture(int(np.ceil(scale / brain.devicePixelRatio()))))
    brain.cube.SetEnabled(True)
    return picture.resize((round(brain.width() * scale), round(brain.height() * scale)))


def save_figure(figure: Image.Image, path: Path) -> None:
    kind = FORMATS.get(path.suffix.casefold(), "PNG")
    options = {"TIFF": {"compression": "tiff_lzw"}, "PDF": {"quality": 95}}.get(kind, {})
    figure.save(buffer := BytesIO(), kind, dpi=(DPI, DPI), **options)  # type: ignore[arg-type]
    write_atomically(path, buffer.getvalue())


def drawn(widget: QWidget, scale: float) -> Image.Image:
    image = QImage(widget.size() * scale, QImage.Format.Format_RGBX8888)
    image.setDevicePixelRatio(scale)
    image.fill(widget.palette().window().color())
    QWidget.render(widget, image)  # a graphics view has another method of that name
    return Image.frombytes("RGBX", image.size().toTuple(), bytes(image.constBits())).convert("RGB")
