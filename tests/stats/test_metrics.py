import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics as reference

from mcigui.stats import metrics
from mcigui.stats.calibration import platt


@given(st.integers(0, 10**6))
def test_metrics_agree_with_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    positive, scores = np.r_[True, False, rng.random(20) < 0.3], rng.integers(0, 9, 22) / 8
    assert metrics.auc(positive, scores) == pytest.approx(reference.roc_auc_score(positive, scores))
    expected = reference.balanced_accuracy_score(positive, scores >= 0.5)
    assert metrics.balanced_accuracy(positive, scores) == pytest.approx(expected)


def test_an_interval_has_the_width_that_theory_gives():
    positive = np.arange(200) < 100
    scores = np.where((np.arange(200) % 5 > 0) == positive, 0.9, 0.1)  # 80% right in each class
    margin = 1.96 * np.sqrt(0.8 * 0.2 / 200)
    for interval in (metrics.auc_interval, metrics.balanced_accuracy_interval):
        assert interval(positive, scores) == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.012)


def test_a_perfect_split_has_no_interval():
    positive = np.arange(20) < 10
    assert metrics.auc_interval(positive, positive * 1.0) is None


def test_calibration_recovers_the_true_line_and_stays_finite():
    rng = np.random.default_rng(0)
    logits = rng.normal(3, 4, 20_000)
    assert platt(logits, rng.random(20_000) < expit(0.4 * logits - 2)) == pytest.approx(
        (0.4, -2), rel=0.06
    )
    slope, intercept = platt(np.array([-1.0, -1, 1, 1]), np.array([False, False, True, True]))
    assert expit(slope + intercept) == pytest.approx(0.75, abs=0.01)
