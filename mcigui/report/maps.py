"""How maps are coloured, and a quick picture of one on its brain."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mcigui.image.volume import Array, Volume, apply
from mcigui.models.networks.heatmaps import DRAWN_FROM

CUTS = ((1, -22), (1, -10), (2, -18), (2, 2), (2, 22), (0, -26))  # axis, and position in mm
SIDE_LETTERS = ("LR", "PA", "IS")
ZOOM, BAR_HEIGHT = 2, 34
# Tissue fills the top of a min/max range, so the top gets most of the greys.
GREY_GAMMA = 1.7


@dataclass(frozen=True)
class Scale:
    """A perceptually uniform colour map over a fixed range, the same for every person."""

    title: str
    colour_map: str
    low: float
    high: float
    threshold: float
    """The share of `high` below which, in either direction, nothing is drawn by default."""

    @cached_property
    def table(self) -> Array:
        from matplotlib import colormaps

        return colormaps[self.colour_map](np.linspace(0, 1, 256), bytes=True)

    def colours(self, threshold: float, opacity: float) -> Array:
        """An RGBA table from `low` to `high`, clear below the threshold and always at zero."""
        table = self.table.copy()
        size = np.abs(np.linspace(self.low, self.high, 256)) / self.high
        visible = size >= max(threshold, 0.005)
        table[:, 3] = np.where(visible, round(opacity * 255), 0)
        return table


HEAT = Scale("Evidence for the score", "inferno", 0, 0.6, DRAWN_FROM / 0.6)
CHANGE = Scale("Change of volume, %", "berlin", -10, 10, 0.25)


def map_picture(
    brain: Volume, values: Volume, scale: Scale, threshold: float | None = None
) -> bytes:
    """A PNG of a few slices, with the subject's left on the left, over a colour bar."""
    colours = scale.colours(threshold or scale.threshold, 0.75)
    font = ImageFont.load_default(12)
    tiles = []
    for axis, position in CUTS:
        index = round(apply(np.linalg.inv(brain.affine), np.full(3, position))[axis])
        under, over = (_enlarged(v.data.take(index, axis)) for v in (brain, values))
        tile = Image.fromarray((np.clip(under, 0, 1) ** GREY_GAMMA * 240).astype(np.uint8))
        places = np.clip((over - scale.low) / (scale.high - scale.low), 0, 1) * 255
        layer = Image.fromarray(colours[np.rint(places).astype(int)])
        tile = Image.alpha_composite(tile.convert("RGBA"), layer)
        draw = ImageDraw.Draw(tile)
        horizontal_axis = 1 if axis == 0 else 0
        letters = SIDE_LETTERS[horizontal_axis]
        draw.text((3, 2), f"{letters[0]}   {'xyz'[axis]} = {position}", font=font)
        draw.text((tile.width - 12, 2), letters[1], font=font)
        tiles.append(tile)

    height = max(tile.height for tile in tiles)
    picture = Image.new("RGB", (sum(tile.width for tile in tiles), height + BAR_HEIGHT))
    left = 0
    for tile in tiles:
        picture.paste(tile, (left, 0))
        left += tile.width
    picture.paste(Image.fromarray(scale.table[None]).resize((256, 12)), (40, height + 10))
    draw = ImageDraw.Draw(picture)
    draw.text((34, height + 9), f"{scale.low:g}", font=font, anchor="ra")
    draw.text((302, height + 9), f"{scale.high:g}     {scale.title}", font=font)
    picture.save(buffer := BytesIO(), "PNG", compress_level=3)
    return buffer.getvalue()


def _enlarged(cut: Array) -> Array:
    image = Image.fromarray(np.ascontiguousarray(cut.T[::-1], np.float32))
    size = image.width * ZOOM, image.height * ZOOM
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR))
