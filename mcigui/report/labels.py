"""How a person's labels are outlined."""

import colorsys

from PIL import ImageColor

from mcigui.morphometry.labels.table import LATERAL_VENTRICLES, Label

MAIN_STRUCTURES = ("hippocampus", "amygdala", *LATERAL_VENTRICLES)
MASK_COLOUR = (255, 176, 0)
# FreeSurfer's colours are made for filling. A thin line in a dark one is lost on a scan.
MIN_BRIGHTNESS = 0.85


def outline_colour(label: Label) -> tuple[int, ...]:
    """The label's own hue, as red, green and blue up to 255."""
    hue, saturation, value = colorsys.rgb_to_hsv(*ImageColor.getrgb(label.colour)[:3])
    return tuple(map(round, colorsys.hsv_to_rgb(hue, saturation, max(value, 255 * MIN_BRIGHTNESS))))
