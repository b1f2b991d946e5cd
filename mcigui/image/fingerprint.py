"""Recognise a scan under any name."""

import hashlib

import numpy as np

from mcigui.image.volume import Volume


def fingerprint(volume: Volume) -> str:
    """The same for a scan in any file format, axis order, position or intensity scale."""
    coarse = volume.canonical().binned(12.5).data
    # With a margin, so that rounding cannot decide between two equal neighbours.
    rises = np.diff(coarse) > 1e-3 * np.ptp(coarse)
    return hashlib.sha256(repr(rises.shape).encode() + rises.tobytes()).hexdigest()
