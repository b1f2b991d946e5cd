"""People with MCI whose true risk is known, and who drop out at random."""

from pathlib import Path

import numpy as np
import pandas as pd

import mcigui
from mcigui.datasets.cohort_file import WEIGHT_COLUMN
from mcigui.datasets.cohort_rules import Assessment, History
from mcigui.stats.calibration import platt
from mcigui.workflows.cohorts import cohorts_of

SCANS = tuple(mcigui.Visit(Path("t1.nii"), months) for months in (0, 12))


def mean_risks(count, horizon_years, dropout, seed, has_codes=True):
    """Among those still with MCI at a year: the true risk, and the calibrated one without and with
    the weights. Visits are yearly, some days off, and one in ten is missed."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=count)
    onsets = 12 * rng.exponential(1 / (0.13 * np.exp(0.8 * scores)))
    people = []
    for number, onset in enumerate(onsets):
        last = 12 * rng.geometric(dropout) if dropout else 72
        planned = [m for m in range(0, min(last, 72) + 1, 12) if m <= 12 or rng.random() > 0.1]
        history = [
            Assessment(
                months and months + rng.normal(0, 0.5),
                "AD" if onset <= months else "MCI",
                months if has_codes else None,
            )
            for months in planned
        ]
        people.append((mcigui.Subject(str(number), SCANS), History(history)))
    placed = cohorts_of(people, Path(), horizon_years, single_scan=False).placed
    seen = scores[[int(person.subject.name) for person in placed]]
    converted = np.array([person.label == "pMCI" for person in placed])
    weights = np.array([person.subject.covariates[WEIGHT_COLUMN] for person in placed])
    lines = platt(seen, converted), platt(seen, converted, weights=weights)
    at_risk = scores[onsets > 12]
    risks = [np.mean(1 / (1 + np.exp(-slope * at_risk - intercept))) for slope, intercept in lines]
    return np.mean(onsets[onsets > 12] <= 12 * horizon_years), *risks


def survival_table(count, seed, death=0.0, dropout=0.15, horizon_years=3):
    """Onset is Weibull's, and the rates are a year's. Also gives each person's true risk."""
    rng = np.random.default_rng(seed)
    age, memory, noise = rng.normal(size=(3, count))
    apoe = rng.choice(["none", "one", "two"], count, p=[0.5, 0.4, 0.1])
    scale = 0.08 * np.exp(0.3 * age - 0.7 * memory + 0.5 * (apoe == "one") + (apoe == "two"))
    dying = (death + 1e-12) * np.exp(0.6 * age)
    fates = [
        np.minimum(rng.exponential(1 / dropout, count), 8),
        (rng.exponential(size=count) / scale) ** (1 / 1.3),
        rng.exponential(1 / dying),
    ]
    years = np.linspace(0, horizon_years, 301)[:, None]
    staying = np.exp(-scale * years**1.3 - dying * years)
    risks = np.trapezoid(1.3 * scale * years**0.3 * staying, years, axis=0)
    table = {
        "subject": [f"s{seed}_{n}" for n in range(count)],
        "age": (73 + 7 * age).round(1),
        "sex": rng.choice(["F", "M"], count),
        "memory": (30 + 8 * memory).round(1),
        "speed": (50 + 10 * noise).round(1),
        "apoe": np.char.add("e4 ", apoe),
        "time": (12 * np.min(fates, axis=0)).round(2) + 0.01,
        "event": np.argmin(fates, axis=0),
    }
    return pd.DataFrame(table), risks
