"""The quality-control picture: a scan with the outlines of its labels, mask and template."""

from collections.abc import Mapping
from functools import cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume
from mcigui.morphometry.labels.in_maps import in_map_space
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.report import close_ups
from mcigui.report.close_ups import PANEL, Panel
from mcigui.report.labels import MASK_COLOUR

TEMPLATE_COLOUR = (64, 190, 255)
LEGEND = {"brain mask": MASK_COLOUR, "template's brain and ventricles": TEMPLATE_COLOUR}
# Axis and position in mm. They pass through the hippocampi and the ventricles, and none shows
# the profile of the face.
CUTS = ((0, -26), (1, -22), (2, -18), (0, 26), (1, -54), (2, 18))
LEGEND_HEIGHT = 22


def alignment_picture(
    head: Volume, result: Preprocessed, scan: Volume | None = None, labels: Volume | None = None
) -> bytes:
    """A PNG of six slices through `head`, turned to the template's pose.

    Given the whole `scan` and its `labels`, it begins with close views of the hippocampi and the
    ventricles.
    """
    slices = _slices(head, result)
    if not (scan and labels):
        return _picture([slices[:3], slices[3:]], LEGEND)
    *hippocampi, axial, coronal = close_ups.close_ups(
        in_map_space(scan, result.transform), in_map_space(labels, result.transform)
    )
    rows = [hippocampi, [axial, *slices[:3]], [coronal, *slices[3:]]]
    return _picture(rows, {**close_ups.LEGEND, **LEGEND})


def _slices(head: Volume, result: Preprocessed) -> list[Panel]:
    planes = [_plane(axis, position).moved(result.transform) for axis, position in CUTS]
    slices = np.stack([head.resampled(plane).data[..., 0] for plane in planes])
    masks = np.zeros(slices.shape, bool)
    if result.mask:
        masks = np.stack([result.mask.resampled(plane).data[..., 0] > 127 for plane in planes])
    white = np.percentile(slices[masks] if masks.any() else slices, 99) * 1.15
    grey = np.clip(slices * (255 / (white or 1)), 0, 255).astype(np.uint8)
    pixels = np.repeat(grey[..., None], 3, axis=-1)
    pixels[_template_outlines()] = TEMPLATE_COLOUR
    pixels[_outlines(masks)] = MASK_COLOUR
    return [
        Panel(f"{'xyz'[axis]} = {position}", axis, cut)
        for (axis, position), cut in zip(CUTS, pixels, strict=True)
    ]


def _picture(rows: list[list[Panel]], legend: Mapping[str, tuple[int, ...]]) -> bytes:
    picture = Image.new("RGB", (len(rows[0]) * PANEL, len(rows) * PANEL + LEGEND_HEIGHT))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
    for row, panels in enumerate(rows):
        for column, panel in enumerate(panels):
            left, top = column * PANEL, row * PANEL
            picture.paste(Image.fromarray(panel.pixels[:-2, :-2]), (left, top))  # leaves a gap
            first, last = "PA" if panel.axis == 0 else "LR"
            middle = PANEL // 2
            for text, x, y in ((panel.title, 3, 2), (first, 3, middle), (last, PANEL - 15, middle)):
                draw.rectangle(draw.textbbox((left + x, top + y), text, font), "black")
                draw.text((left + x, top + y), text, font=font)
    left = 6
    for name, colour in legend.items():
        draw.text((left, picture.height - LEGEND_HEIGHT + 2), name, colour, font)
        left += round(font.getlength(name)) + 20
    picture.save(buffer := BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def _plane(axis: int, position_mm: float) -> Grid:
    """A slice through the whole head, at 1 mm."""
    centre = template.BRAIN_CENTRE_MM.copy()
    centre[axis] = position_mm
    return close_ups.plane_through(centre, axis, PANEL)


def _outlines(masks: Array) -> Array:
    return masks & ~ndimage.binary_erosion(masks, np.ones((1, 3, 3)))


@cache
def _template_outlines() -> Array:
    tissue = Volume(template.mask() & ~template.region(*template.VENTRICLES), template.GRID.affine)
    return _outlines(np.stack([tissue.resampled(_plane(*cut)).data[..., 0] > 0.5 for cut in CUTS]))
