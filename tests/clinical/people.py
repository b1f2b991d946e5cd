"""Invented people for the clinical tests."""

import numpy as np

from mcigui.clinical.search import Problem
from mcigui.clinical.train import prepare

QUICK = {"configurations": 6, "folds": 4}
HEADER = "id,dx,age,sex,smoker,memory"
ROWS = [
    "007,AD,71.5,Female,Yes,12",
    "008,CN,68.25,Male,No,27",
    "009,AD,80,Male,No,",
    "010,CN,66.5,Female,Yes,25",
    "011,AD,77.75,Female,No,15",
    "012,CN,70.1,Male,No,29",
]


def problem(count=60, columns=5, gap=0.8, seed=0):
    """Only the first two columns tell the classes apart."""
    values = np.random.default_rng(seed).normal(size=(count, columns))
    positive = np.arange(count) % 3 == 0
    values[:, :2] += gap * positive[:, None]
    return Problem(
        values * 10 ** np.linspace(0, 2, columns), np.arange(columns), positive, np.arange(count)
    )


def sample_of(path, lines=None, classes=("dx", "AD", "CN"), **options):
    if lines is not None:
        path.write_text("\n".join(lines), encoding="utf-8")
    return prepare(path, *classes, options)[0]
