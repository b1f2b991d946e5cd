"""Quality control of one scan. A scan that fails gets no score; docs/checks.md lists the codes."""

from functools import cache

import numpy as np

from mcigui.core.findings import Finding
from mcigui.image import template
from mcigui.image.volume import Array, Grid
from mcigui.io.scans.scan import format_mm
from mcigui.io.scans.series_names import MAX_THIN_SLICE_MM

# A limit that is called a judgement has no measurement behind its exact value. Together, the limits
# refuse or warn of none of the 135 IXI scans in docs/performance.md.

# The shortest side of the field of view. A judgement: a thinner slab holds only part of a brain.
MIN_EXTENT_MM = 70
# Thicker slices get a warning, since blur can read as atrophy. A judgement: in docs/anatomy.md,
# 3 mm slices move a hippocampus's volume by up to 5%.
THICK_MM = MAX_THIN_SLICE_MM
# Thicker slices fail. A judgement: masks and alignment hold up on simulated 4 mm slices
# (docs/performance.md), and nothing thicker is benchmarked.
TOO_THICK_MM = 7.0
# The best pose's correlation with the T1 template's local contrast. Heads reach 0.6 or more, and a
# plain ball reaches 0.5 (docs/checks.md).
MIN_MATCH = 0.53
# Between this and MIN_MATCH, a partly blank head is reported as a cut field of view and not as
# "no brain". A judgement, which chooses the message.
NEAR_MATCH = 0.45
# The same correlation outside a head's cavities. It is stricter, because less is left to match.
# Simulated heads reach 0.70 or more.
MIN_MATCH_OUTSIDE_CAVITIES = 0.62
# The same correlation with the T2 template, above which a refused scan is reported as T2-weighted.
# A judgement, which chooses the message; it is untested on real T2 scans.
MIN_T2_MATCH = 0.6
# White matter is brighter than grey matter in a T1, and not in a T2, PD or FLAIR. The margin over 1
# is a judgement, tested on the T2 template and a simulated FLAIR.
MIN_WHITE_TO_GREY = 1.02
# Correlation with the template after registration. A judgement, against a poor fit: the 16 scans
# listed in docs/performance.md reach 0.916 or more, measured over the whole grid.
MIN_CORRELATION = 0.8
# Dice overlap of the registered mask with the template's. A judgement, against a poor fit.
MIN_DICE = 0.85
# The masked brain's volume over the volume that the whole head implied. A judgement, against skull
# stripping that loses brain: registration would scale the rest up and hide the loss.
MIN_KEPT = 0.87
# The head's rotation from the header's axes. A judgement: over a quarter turn, but well short of
# the half turn that a reversed axis causes.
MAX_TURN_DEGREES = 110
# The brain's size over the template's, along each axis. A judgement, against wrong voxel sizes and
# implausible fits. It is centred below 1 because the template is larger than most heads.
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
    """Check the field of view and the slice thickness, from the header alone."""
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
    """White matter's intensity over that of grey matter at a similar depth: above 1 in a T1."""
    white, grey = (aligned[zone & (aligned > 0)] for zone in _tissue_zones())
    if not (white.size and grey.size):
        return 0.0
    # Fluid enters the grey-matter zone as a brain shrinks, hence a percentile above the median.
    return float(np.median(white) / np.percentile(grey, 60))


def check_contrast(ratio: float) -> list[Finding]:
    if ratio >= MIN_WHITE_TO_GREY:
        return []
    message = "it is not T1-weighted: its white matter is no brighter than its grey matter."
    return [Finding("failed", "not_t1", message)]


def check_pose(pose: Array) -> list[Finding]:
    """Warn of an implausible rotation of the head.

    If a header has one axis reversed, registration compensates with a half turn, and the result is
    a mirror image of the brain.
    """
    rotation = pose[:3, :3] / np.linalg.norm(pose[:3, :3], axis=0)
    if np.trace(rotation) > 1 + 2 * np.cos(np.radians(MAX_TURN_DEGREES)):
        return []
    message = "its header has the head the wrong way round, so left and right may be swapped."
    return [Finding("warning", "left_right_unknown", message)]


def check_registration(
    pose: Array, transform: Array, correlation: float, dice: float
) -> list[Finding]:
    """`pose` was fitted to the whole head, and `transform` to what the mask left of it."""
    kept = np.linalg.det(transform) / np.linalg.det(pose)
    if kept < MIN_KEPT:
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
