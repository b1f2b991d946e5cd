"""The quality-control picture: a scan with the outlines of its mask and of the template."""

from functools import cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from mcigui.image import template
from mcigui.image.volume import Array, Grid, Volume
from mcigui.preprocess.preprocessed import Preprocessed

MASK_COLOUR = (255, 176, 0)
TEMPLATE_COLOUR = (64, 190, 255)
# Axis and position in mm. They pass through the hippocampi and the ventricles, and none shows
# the profile of the face.
CUTS = ((0, -26), (0, 26), (1, -22), (1, -54), (2, -18), (2, 18))
PANEL = (230, 230)
LEGEND_HEIGHT = 22


def alignment_picture(head: Volume, result: Preprocessed) -> bytes:
    """A PNG of six slices through `head`, turned to the template's pose."""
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

    height, width = PANEL
    picture = Image.new("RGB", (3 * width, 2 * height + LEGEND_HEIGHT))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    for n, (axis, position) in enumerate(CUTS):
        left, top = n // 2 * width, n % 2 * height
        picture.paste(Image.fromarray(pixels[n]), (left, top))
        draw.text((left + 3, top + 2), f"{'xyz'[axis]} = {position}", font=font)
        side_letters = "PA" if axis == 0 else "LR"
        for letter, x in zip(side_letters, (3, width - 12), strict=True):
            draw.text((left + x, top + height // 2), letter, font=font)
    draw.text((6, 2 * height + 3), "brain mask", MASK_COLOUR, font)
    draw.text((96, 2 * height + 3), "template's brain and ventricles", TEMPLATE_COLOUR, font)
    picture.save(buffer := BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def _plane(axis: int, position_mm: float) -> Grid:
    """A slice of the template's space at 1 mm, in rows from the top and columns from the left."""
    across, up = (other for other in range(3) if other != axis)
    affine = np.zeros((4, 4))
    affine[up, 0] = -1  # rows run downwards
    affine[across, 1] = 1
    affine[axis, 2] = 1
    affine[3, 3] = 1
    affine[:3, 3] = template.BRAIN_CENTRE_MM - affine[:3, :2] @ np.array(PANEL) / 2
    affine[axis, 3] = position_mm
    return Grid((*PANEL, 1), affine)


def _outlines(masks: Array) -> Array:
    return masks & ~ndimage.binary_erosion(masks, np.ones((1, 3, 3)))


@cache
def _template_outlines() -> Array:
    tissue = Volume(template.mask() & ~template.region(*template.VENTRICLES), template.GRID.affine)
    return _outlines(np.stack([tissue.resampled(_plane(*cut)).data[..., 0] > 0.5 for cut in CUTS]))
