"""The example: a whole-head pair made from the template, with simulated atrophy."""

from pathlib import Path

import numpy as np

from mcigui.core.options import TIMEPOINTS
from mcigui.image import template
from mcigui.image.volume import Grid, Volume
from mcigui.io.scans.nifti import write_volume
from mcigui.io.scans.scan import Scan
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.simulation.atrophy import Anatomy
from mcigui.simulation.rescan import Scanner
from mcigui.simulation.simulate import ALZHEIMERS, mean_rates, simulate_pair

YEARS_BEFORE_BASELINE = 5
HEAD_SCALE = 0.9


def example_head() -> Volume:
    """The template at a usual head's size, in a scanner's field of view."""
    source = template.load("t1_1mm").smoothed(0.6)
    shrunk = Volume(source.data, np.diag([HEAD_SCALE] * 3 + [1]) @ source.affine)
    return shrunk.resampled(Grid.around(np.array([0.3, -15.4, 9.2]), (92, 112, 96), 2.0))


def write_example(folder: Path, seed: int = 0) -> list[Path]:
    """Write the two raw scans, a year apart at the mean rates of Alzheimer's disease."""
    head = example_head()
    anatomy = Anatomy(head, preprocess_scan(Scan("template", head)))
    rates, rng = mean_rates(ALZHEIMERS), np.random.default_rng(seed)
    state = rates.over(YEARS_BEFORE_BASELINE)
    visits = simulate_pair(head, anatomy, state, rates, Scanner(), rng)
    paths = [folder / f"simulated_{visit}.nii.gz" for visit in TIMEPOINTS]
    for path, volume in zip(paths, visits, strict=True):
        write_volume(path, volume, standard_space=False)
    return paths
