import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from mcigui.models.clinical.svm import Sigmoid
from mcigui.stats.calibration import platt

POSITIVE = np.arange(90) % 3 == 0
LOGITS = np.random.default_rng(0).normal(size=90) + 2 * POSITIVE


def test_it_is_logistic_regression_on_softened_targets():
    target = np.where(POSITIVE, 31 / 32, 1 / 62)
    line = LogisticRegression(alpha=0, tol=1e-8).fit(
        np.tile(LOGITS, 2)[:, None], np.repeat([1, 0], 90), np.r_[target, 1 - target]
    )
    expected = line.coef_.item(), line.intercept_.item()
    assert platt(LOGITS, POSITIVE) == pytest.approx(expected, abs=1e-3)


def test_only_the_clinical_slope_is_held_above_zero():
    assert platt(-LOGITS, POSITIVE)[0] < 0 < Sigmoid.fit(POSITIVE, -LOGITS).slope
    assert platt(np.full(90, 0.3, np.float32), POSITIVE)[0] == 0
