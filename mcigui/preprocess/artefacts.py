"""Figures for noise, motion, ghosting and wrap-around in one scan. They rank scans for Review."""

import numpy as np

from mcigui.image.volume import Volume
from mcigui.preprocess.preprocessed import Preprocessed

ARTEFACT_WORDS = {
    "noise": "Noise",
    "motion": "Motion",
    "ghosting": "Ghosting",
    "wrap_around": "Wrap-around",
    "mismatch": "Mismatch with other visits",
    "unexplained": "Mismatch beyond noise",
    "distortion_mm": "Distortion (mm)",
    "lesion_ml": "New lesion (ml)",
}
"""The first four are of one scan, and the others of its difference from the other visits."""


def measure_artefacts(scan: Volume, aligned: Preprocessed) -> dict[str, float]:
    """Larger is worse. A figure that this scan cannot show is absent."""
    if aligned.mask is None:
        return {}
    scan = scan.canonical()
    brain = aligned.mask_for(scan).data[1:-1, 1:-1, 1:-1] > 0
    detail = np.diff(np.diff(np.diff(scan.data.astype(np.float32), 2, 0), 2, 1), 2, 2)
    white = np.percentile(scan.data[1:-1, 1:-1, 1:-1][brain], 85)
    return {"noise": float(np.median(np.abs(detail[brain])) / 0.6745 / 6**1.5 / white)}
