"""Recognise a scan under any name."""

import hashlib

import numpy as np

from mcigui.image.volume import Volume


def fingerprint(volume: Volume) -> str:
    """A hash that ignores the scan's file format, axis order, position and intensity scale."""
    coarse = volume.canonical().binned(12.5).data
    # The margin stops rounding errors from deciding which of two equal neighbours is brighter.
    rises = np.diff(coarse) > 1e-3 * np.ptp(coarse)
    return hashlib.sha256(repr(rises.shape).encode() + rises.tobytes()).hexdigest()
