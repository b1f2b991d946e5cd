"""Both estimates with shuffled labels, where the truth is 0.5, and the real tables' results.

paquid is long at the defaults, so it runs with a smaller search unless --full is given.
"""

import sys
from dataclasses import replace

import numpy as np

import mcigui
from benchmarks.clinical_speed import simulated, timed
from benchmarks.common import DATA, show
from mcigui.core.progress import silent
from mcigui.io.tables import open_table
from mcigui.models.clinical import estimates
from mcigui.models.clinical.options import SearchOptions
from mcigui.stats.metrics import auc
from mcigui.stats.performance import Spread

SHUFFLES = 20
TABLES = (
    ("wustl_AL_neuropsych.csv", "group", "D+", "D-"),
    ("openneuro_ds004504_participants.tsv", "Group", "A", "C"),
    ("paquid.csv", "dem", "1", "0"),
)


def shuffled(eliminate: bool) -> list[Spread]:
    """On the size of the paper's MCI sample, where tuning flatters most."""
    whole = simulated()
    options, figures = SearchOptions(eliminate=eliminate, configurations=50), []
    for seed in range(SHUFFLES):
        rng = np.random.default_rng(seed)
        small = whole.without(rng.permutation(len(whole.values))[61:])
        problem = replace(small, positive=rng.permutation(61) < 27)
        _, optimistic = estimates.tune_as_the_paper(problem, options, silent)
        nested = auc(problem.positive, estimates.nested_scores(problem, options, silent))
        figures.append((optimistic.value, nested))
    return [Spread.of(column) for column in zip(*figures, strict=True)]


def real(name: str, label: str, positive: str, negative: str) -> list[object]:
    path = DATA / "tables" / name
    smaller = {"configurations": 30, "folds": 10} if name == "paquid.csv" else {}
    options = {} if "--full" in sys.argv else smaller
    model, cpu, _ = timed(lambda: mcigui.train_clinical(path, label, positive, negative, **options))
    scores = np.array(mcigui.score_clinical(path, model).column("score"), float)
    labels, card = np.array(open_table(path).column(label)), model.card
    means = ", ".join(f"{n} {np.nanmean(scores[labels == n]):.2f}" for n in np.unique(labels))
    return [name, card.people, card.cross_validated_auc, card.nested_auc, means, f"{cpu:.0f}"]


def main() -> None:
    show(
        (f"{SHUFFLES} shuffles", "the paper's estimate: mean (SD)", "nested"),
        [["all predictors", *shuffled(False)], ["with elimination", *shuffled(True)]],
    )
    headings = "table", "people", "the paper's estimate", "nested", "mean score by label", "CPU s"
    show(headings, [real(*table) for table in TABLES])


if __name__ == "__main__":
    main()
