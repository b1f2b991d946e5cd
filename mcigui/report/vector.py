"""Figures for a paper: at a journal's width, as vector files whose text stays text."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

WIDTH_INCHES = 7.1  # two columns
# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
STYLE: dict[Any, Any] = {
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "mcigui",
    "text.parse_math": False,  # a group may be called $a$
    "axes.formatter.useoffset": False,
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def colour_of(group: int) -> str:
    return COLOURS[group % len(COLOURS)]


def figure_files(draw: Callable[[], Figure]) -> dict[str, bytes]:
    """The figure as PDF, SVG and PNG, by those suffixes."""
    with rc_context(STYLE):
        figure, files = draw(), {}
        for suffix, metadata in UNDATED.items():
            figure.savefig(buffer := BytesIO(), format=suffix, dpi=200, metadata=metadata)
            figure.set_layout_engine("none")  # it is settled now, and takes half the time
            files[suffix] = buffer.getvalue()
    return files
