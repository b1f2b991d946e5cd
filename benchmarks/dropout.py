"""Calibration on simulated cohorts with dropout: `python -m benchmarks.dropout`."""

import numpy as np

from benchmarks.common import show
from tests.invented_courses import mean_risks

PEOPLE, COHORTS = 600, 30

if __name__ == "__main__":
    rows = []
    for years, dropout in ((3, 0), (3, 0.15), (5, 0.15), (5, 0.3)):
        risks = np.mean([mean_risks(PEOPLE, years, dropout, seed) for seed in range(COHORTS)], 0)
        rows.append([years, f"{dropout:.0%}", *(f"{risk:.3f}" for risk in risks)])
    show(["horizon", "dropout a year", "true risk", "without weights", "with them"], rows)
