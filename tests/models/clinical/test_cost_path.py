import numpy as np
import pytest
from sklearn.svm import SVC

from mcigui.models.clinical.cost_path import MIN_ROWS, solve_each
from mcigui.models.clinical.svm import distances

COSTS = [30, 0.07, 0.1, 1, 1.3, 2, 8, 40]


@pytest.mark.parametrize("gamma", [0.001, 0.1])
@pytest.mark.parametrize(
    ("shift", "share", "distinct"),
    [(0.4, 0.3, 1200), (3, 0.3, 1200), (0.4, 0.01, 1200), (0, 0.5, 1200), (0.4, 0.3, 300)],
    ids=["overlap", "separate", "rare", "noise", "repeated"],
)
def test_a_large_table_gets_libsvms_own_decisions(shift, share, distinct, gamma):
    rng = np.random.default_rng(0)
    positive = rng.random(1200) < share
    values = np.resize(rng.normal(size=(distinct, 8)), (1200, 8)) + shift * positive[:, None]
    kernel = np.exp(-gamma * distances(values, values))
    assert len(kernel) >= MIN_ROWS
    for cost, weights, bias in zip(COSTS, *solve_each(kernel, positive, COSTS), strict=True):
        exact = SVC(C=cost, kernel="precomputed", tol=1e-6).fit(kernel, positive)
        assert abs(weights.sum()) < 1e-6 and np.abs(weights).max() <= cost * (1 + 1e-9)
        assert weights @ kernel + bias == pytest.approx(exact.decision_function(kernel), abs=0.02)
