"""Save what the viewer shows at a journal's size."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from mcigui.core.files import write_atomically
from mcigui.gui.view.viewer import Viewer

WIDTH_MM, DPI = 183, 600  # two columns of a journal's page
FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".pdf": "PDF"}


def render_figure(viewer: Viewer) -> Image.Image:
    """The slices and the 3D view over the colour bar, drawn afresh at the figure's resolution."""
    width = round(WIDTH_MM / 25.4 * DPI)
    brain = viewer.brain
    if brain and not (brain.isVisible() and brain.width() > 50):
        brain = None
    scale = width / (viewer.slices.width() + (brain.width() if brain else 0))
    slices, bar = _drawn(viewer.slices, scale), _drawn(viewer.controls.bar, scale)
    figure = Image.new("RGB", (width, slices.height + bar.height), bar.getpixel((0, 0)))
    figure.paste(slices)
    figure.paste(bar, ((width - bar.width) // 2, slices.height))
    if viewer.scene and viewer.scene.result.simulated:
        text_size = bar.height // 3
        font = ImageFont.load_default(text_size)
        corner = (text_size, slices.height + text_size)
        ImageDraw.Draw(figure).text(corner, "SIMULATED DATA", "#d9480f", font)
    if brain:
        viewer.draw_3d()
        times = int(np.ceil(scale / brain.devicePixelRatio()))
        solid = Image.fromarray(brain.picture(times))
        figure.paste(solid.resize((width - slices.width, slices.height)), (slices.width, 0))
    return figure


def save_figure(figure: Image.Image, path: Path) -> None:
    kind = FORMATS.get(path.suffix.casefold(), "PNG")
    options = {"TIFF": {"compression": "tiff_lzw"}, "PDF": {"quality": 95}}.get(kind, {})
    figure.save(buffer := BytesIO(), kind, dpi=(DPI, DPI), **options)  # type: ignore[arg-type]
    write_atomically(path, buffer.getvalue())


def _drawn(widget: QWidget, scale: float) -> Image.Image:
    image = QImage(widget.size() * scale, QImage.Format.Format_RGBX8888)
    image.setDevicePixelRatio(scale)
    image.fill(widget.palette().window().color())
    QWidget.render(widget, image)  # a graphics view has another method of that name
    return Image.frombytes("RGBX", image.size().toTuple(), bytes(image.constBits())).convert("RGB")
