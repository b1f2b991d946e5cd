"""Invented people for the clinical tests."""

import numpy as np

from mcigui.models.clinical.options import SearchOptions, TableOptions
from mcigui.models.clinical.search import Problem
from mcigui.models.clinical.source import read_clinical_table
from mcigui.models.clinical.training_set import read_training_set
from tests.helpers import write_table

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


def patients(count=80, seed=0):
    """Rows as dictionaries. Two in five have AD, which only `MMSE` shows."""
    rng = np.random.default_rng(seed)
    return [
        {
            "subject": f"P{n:03}",
            "dx": "AD" if n % 5 < 2 else "CN",
            "age": round(rng.normal(73, 6)),
            "MMSE": min(round(rng.normal(21 if n % 5 < 2 else 28, 2)), 30),
        }
        for n in range(count)
    ]


def write_rows(path, rows):
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    write_table(path, headings, [[row.get(heading, "") for heading in headings] for row in rows])
    return path


def with_columns(rows, **columns):
    return [row | {name: cells[n] for name, cells in columns.items()} for n, row in enumerate(rows)]


def sample_from(folder, rows, **options):
    return sample_of(write_rows(folder / "t.csv", rows), **options)


def predictor_names(sample):
    return [predictor.name for predictor in sample.predictors]


def sample_of(path, lines=None, classes=("dx", "AD", "CN"), features=None, exclude=(), **reading):
    if lines is not None:
        path.write_text("\n".join(lines), encoding="utf-8")
    source = read_clinical_table(path, TableOptions(**reading), [classes[0], *(features or ())])
    search = SearchOptions(features=features, exclude=exclude)
    return read_training_set(source, *classes, search)[0]
