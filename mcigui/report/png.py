"""A matplotlib figure as the bytes of a PNG."""

from io import BytesIO

from matplotlib.figure import Figure


def as_png(figure: Figure) -> bytes:
    figure.savefig(buffer := BytesIO(), format="png", dpi=150)
    return buffer.getvalue()
