"""The SVM search beside scikit-learn's RandomizedSearchCV: one core, simulated tables.

Both try the same 200 configurations on the same folds. All but the first case run only some of the
75 folds, unless --full is given.
"""

import os
import sys
import time

import numpy as np
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.common import show
from mcigui.models.clinical import folds
from mcigui.models.clinical.example import example_rows
from mcigui.models.clinical.options import PAPER_CONFIGURATIONS, PAPER_FOLDS
from mcigui.models.clinical.search import Problem, draw, search

# Times the paper's rows, whether the classes overlap, and how many folds are run.
CASES = ((1, False, 75), (1, True, 15), (10, False, 2), (10, True, 1))


def simulated(times: int = 1, overlapping: bool = False) -> Problem:
    """The example's AD and CN. They separate, so noise is added to get AUCs that differ."""
    rows = [row for row in example_rows(times=times) if row[1] != "MCI"]
    values = np.array([[*row[3:-2], row[-2] == "Yes"] for row in rows], float)
    if overlapping:
        values += np.random.default_rng(0).normal(size=values.shape) * 3 * values.std(0)
    positive = np.array([row[1] == "AD" for row in rows])
    return Problem(values, np.arange(values.shape[1]), positive, np.arange(len(rows)))


def reference(problem, configurations, held_out):
    grid = [
        {"svc__C": [c.cost], "svc__gamma": [c.width / problem.predictors]} for c in configurations
    ]
    splits = [(np.delete(problem.people, rows), rows) for rows in held_out]
    pipeline = make_pipeline(StandardScaler(), SVC())
    found = RandomizedSearchCV(
        pipeline, grid, n_iter=len(grid), scoring="roc_auc", cv=splits, refit=False
    ).fit(problem.values, problem.positive)
    by_cost = dict(
        zip(*map(found.cv_results_.get, ("param_svc__C", "mean_test_score")), strict=True)
    )
    return np.array([by_cost[c.cost] for c in configurations])


def timed(function, *arguments):
    cpu, wall = time.process_time(), time.perf_counter()
    result = function(*arguments)
    return result, time.process_time() - cpu, time.perf_counter() - wall


def use_one_core() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def main() -> None:
    use_one_core()
    threadpool_limits(1)
    rows = []
    for times, overlapping, count in CASES:
        problem = simulated(times, overlapping)
        held_out = folds.stratified(problem.positive, problem.people, PAPER_FOLDS, 0)
        held_out = held_out if "--full" in sys.argv else held_out[:count]
        job = problem, draw(PAPER_CONFIGURATIONS, problem.predictors, False, 0), held_out
        ours, cpu, wall = timed(search, *job)
        theirs, their_cpu, their_wall = timed(reference, *job)
        rows.append(
            [
                len(problem.values),
                "overlap" if overlapping else "separate",
                len(held_out),
                f"{cpu:.1f} ({wall:.1f})",
                f"{their_cpu:.1f} ({their_wall:.1f})",
                f"{their_cpu / cpu:.1f} ({their_wall / wall:.1f})",
                f"{theirs.min():.3f} to {theirs.max():.3f}",
                f"{np.abs(ours.aucs.mean(1) - theirs).max():.0e}",
            ]
        )
    headings = (
        "rows",
        "classes",
        "folds",
        "ours: CPU s (wall)",
        "RandomizedSearchCV",
        "times faster",
    )
    show((*headings, "AUCs", "largest AUC difference"), rows)


if __name__ == "__main__":
    main()
