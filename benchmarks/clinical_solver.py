"""The search with scikit-learn's private libsvm binding, and with its public `SVC`: one core.

Both run the paper-size search (272 rows, 200 configurations) on the same folds, in turn. `SVC`
has every check switched off that scikit-learn's settings allow. --full runs all 75 folds.
"""

import sys
from statistics import median
from unittest.mock import patch

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.clinical_speed import simulated, timed, use_one_core
from benchmarks.common import show
from mcigui.models.clinical import cost_path, folds, search
from mcigui.models.clinical.options import PAPER_CONFIGURATIONS, PAPER_FOLDS

FOLDS_RUN = 10
REPEATS = 3


def solve_with_svc(data, positive, cost, gamma=None):
    with config_context(assume_finite=True, skip_parameter_validation=True):
        kernel = "precomputed" if gamma is None else "rbf"
        machine = SVC(C=cost, kernel=kernel, gamma=gamma or 0.0, random_state=0).fit(data, positive)
    return machine.support_, machine.dual_coef_[0], float(machine.intercept_[0])


def main() -> None:
    use_one_core()
    threadpool_limits(1)
    rows = []
    for overlapping in (False, True):
        problem = simulated(1, overlapping)
        held_out = folds.stratified(problem.positive, problem.people, PAPER_FOLDS, 0)
        held_out = held_out if "--full" in sys.argv else held_out[:FOLDS_RUN]
        job = problem, search.draw(PAPER_CONFIGURATIONS, problem.predictors, False, 0), held_out
        private_seconds, public_seconds = [], []
        for _ in range(REPEATS):
            private, seconds, _ = timed(search.search, *job)
            private_seconds.append(seconds)
            with patch.object(cost_path, "solve", solve_with_svc):
                public, seconds, _ = timed(search.search, *job)
            public_seconds.append(seconds)
        rows.append(
            [
                "overlap" if overlapping else "separate",
                len(held_out),
                f"{median(private_seconds):.2f}",
                f"{median(public_seconds):.2f}",
                f"{median(public_seconds) / median(private_seconds):.1f}",
                f"{np.abs(private.aucs - public.aucs).max():.0e}",
            ]
        )
    show(("classes", "folds", "_libsvm, CPU s", "SVC, CPU s", "ratio", "AUC difference"), rows)


if __name__ == "__main__":
    main()
