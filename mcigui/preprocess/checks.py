"""The checks on one scan that gate its score. docs/checks.md gives the reason for each limit."""

from functools import cache

import numpy as np

from mcigui.core.findings import Finding
from mcigui.image import template
from mcigui.image.volume import Array, Grid
from mcigui.io.scans.scan import format_mm

MIN_EXTENT_MM = 70
THICK_MM = 2.5
TOO_THICK_MM = 7.0
MIN_MATCH = 0.53
NEAR_MATCH = 0.45
MIN_T2_MATCH = 0.6
MIN_WHITE_TO_GREY = 1.02
MIN_CORRELATION = 0.8
MIN_DICE = 0.85
MIN_KEPT = 0.87
MAX_TURN_DEGREES = 110
SCALE_LIMITS = (0.65, 1.3)

NO_BRAIN = Finding("failed", "no_brain", "no brain with T1 contrast was found in it.")
T2_WEIGHTED = Finding(
    "failed", "not_t1", "it is not T1-weighted: its fluid is bright, as in a T2 or PD scan."
)
ALREADY_STRIPPED = Finding(
    "ok", "already_stripped", "its skull was already removed, so its own mask is kept."
)
ALREADY_ALIGNED = Finding(
    "ok", "already_aligned", "it is already in MNI space, so it is not registered again."
)


def check_grid(grid: Grid) -> list[Finding]:
    """What the header alone shows."""
    if grid.extent_mm.min() < MIN_EXTENT_MM:
        message = f"its field of view, {format_mm(grid.extent_mm)}, holds only part of a brain."
        return [Finding("failed", "field_of_view", message)]
    thickness = grid.nominal_spacing_mm.max()
    if thickness > TOO_THICK_MM:
        message = f"its slices are {thickness:g} mm thick, past the limit of {TOO_THICK_MM:g} mm."
        return [Finding("failed", "thick_slices", message)]
    if thickness > THICK_MM:
        message = f"its slices are {thickness:g} mm thick, and blur can read as atrophy."
        return [Finding("warning", "thick_slices", message)]
    return []


def white_to_grey(aligned: Array) -> float:
    """White matter's intensity over that of grey matter at like depth: above 1 in a T1."""
    white, grey = (aligned[zone & (aligned > 0)] for zone in _tissue_zones())
    if not (white.size and grey.size):
        return 0.0
    # Fluid spills into the grey zone as a brain shrinks, so its brighter part stands for it.
    return float(np.median(white) / np.percentile(grey, 60))


def check_contrast(ratio: float) -> list[Finding]:
    if ratio >= MIN_WHITE_TO_GREY:
        return []
    message = "it is not T1-weighted: its white matter is no brighter than its grey matter."
    return [Finding("failed", "not_t1", message)]


def check_pose(pose: Array) -> list[Finding]:
    """A reversed axis in a header is undone here by a half turn, which leaves a mirror image."""
    rotation = pose[:3, :3] / np.linalg.norm(pose[:3, :3], axis=0)
    if np.trace(rotation) > 1 + 2 * np.cos(np.radians(MAX_TURN_DEGREES)):
        return []
    message = "its header has the head the wrong way round, so left and right may be swapped."
    return [Finding("warning", "left_right_unknown", message)]


def check_registration(
    pose: Array, transform: Array, correlation: float, dice: float
) -> list[Finding]:
    """`pose` was fitted to the whole head, and `transform` to what the mask left of it."""
    if (kept := np.linalg.det(transform) / np.linalg.det(pose)) < MIN_KEPT:
        message = f"its brain mask holds only about {kept:.0%} of the brain; it may be too noisy."
        return [Finding("failed", "mask", message)]
    scales = np.linalg.norm(transform[:3, :3], axis=0)
    if scales.min() < SCALE_LIMITS[0] or scales.max() > SCALE_LIMITS[1]:
        cause = "the brain is not of a human size or shape, so check the voxel sizes"
    elif dice < MIN_DICE:
        cause = f"the brain overlaps the template's by only {dice:.0%}"
    elif correlation < MIN_CORRELATION:
        cause = f"its correlation with the template is only {correlation:.2f}"
    else:
        return []
    return [Finding("failed", "registration", f"registration failed: {cause}.")]


@cache
def _tissue_zones() -> tuple[Array, Array]:
    intensity = template.brain().data
    low, middle, high = np.percentile(intensity[template.mask()], [25, 50, 85])
    deep = template.depth_mm() > 8
    return deep & (intensity > high), deep & (intensity > low) & (intensity < middle)
