"""The referee's measures, against other libraries and against known truths."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics

from mcigui.stats import measures, validation
from mcigui.stats.calibration import calibration_groups
from mcigui.stats.predictions import People, Predictions, Scored, site_parts
from tests.invented_courses import survival_table


def people_with(positive, **known):
    count = len(positive)
    unknown = {
        "names": np.arange(count).astype(str),
        "numbers": np.arange(count),
        "weights": np.ones(count),
        "ages": np.full(count, np.nan),
        "sexes": np.full(count, ""),
        "sites": np.full(count, ""),
    }
    return People(positive=np.asarray(positive), **unknown | known)


def drawn(count, seed=0):
    rng = np.random.default_rng(seed)
    risks = expit(rng.normal(-0.5, 1.2, count))
    return rng.random(count) < risks, risks


def measures_of(people, **models):
    scored = {name: Scored(scores, 0.4) for name, scores in models.items()}
    results, differences = validation.assess(Predictions(people, scored))
    return results[0].measures, differences


def test_weighted_measures_are_those_of_scikit_learn_and_statsmodels():
    positive, risks = drawn(300)
    weights, scores = np.random.default_rng(1).uniform(0.5, 2, 300), risks.round(2).clip(0.01)
    found, _ = measures_of(people_with(positive, weights=weights), model=scores)
    called, weighted = scores >= 0.4, {"sample_weight": weights}
    line = sm.GLM(
        positive, sm.add_constant(logit(scores)), sm.families.Binomial(), var_weights=weights
    )
    assert {name: estimate.value for name, estimate in found.items()} == pytest.approx(
        {
            "auc": metrics.roc_auc_score(positive, scores, **weighted),
            "sensitivity": metrics.recall_score(positive, called, **weighted),
            "specificity": metrics.recall_score(~positive, ~called, **weighted),
            "ppv": metrics.precision_score(positive, called, **weighted),
            "npv": metrics.precision_score(~positive, ~called, **weighted),
            "brier": metrics.brier_score_loss(positive, scores, **weighted),
            "calibration_slope": line.fit().params[1],
            "observed_over_expected": weights @ positive / (weights @ scores),
        }
    )


def test_an_overconfident_model_has_the_same_auc_and_half_the_slope():
    positive, risks = drawn(3000)
    found, (difference,) = measures_of(
        people_with(positive), bold=expit(2 * logit(risks)), true=risks
    )
    low, high = found["calibration_slope"].interval
    assert 0.4 < low < 0.5 < high < 0.6
    assert (difference.measures["auc"].value, difference.measures["auc"].interval) == (0, None)
    assert difference.measures["brier"].interval[0] > 0


def test_pairing_finds_a_gain_that_two_overlapping_intervals_hide():
    positive, risks = drawn(400)
    noisy = expit(logit(risks) + np.random.default_rng(2).normal(0, 0.8, 400))
    found, (difference,) = measures_of(people_with(positive), noisy=noisy, true=risks)
    assert found["auc"].interval[1] > metrics.roc_auc_score(positive, risks) - 0.02
    assert difference.measures["auc"].interval[1] < 0


def test_repeating_a_persons_row_does_not_narrow_the_interval():
    positive, risks = drawn(100)
    once, _ = measures_of(people_with(positive), model=risks)
    people = people_with(np.tile(positive, 4), numbers=np.tile(np.arange(100), 4))
    repeated, _ = measures_of(people, model=np.tile(risks, 4))
    assert repeated["auc"].interval == pytest.approx(once["auc"].interval)


def test_what_cannot_be_estimated_is_left_out():
    separated, _ = measures_of(people_with([False, False, True, True]), model=np.arange(1, 5) / 5)
    assert separated["auc"].value == 1 and "calibration_slope" not in separated
    one_class, _ = measures_of(people_with([False, False]), model=np.array([0.1, 0.2]))
    assert set(one_class) == {"specificity", "npv", "brier", "observed_over_expected"}


def test_net_benefit_by_hand():
    positive, scores = np.array([True, True, False, False]), np.array([0.9, 0.3, 0.6, 0.1])
    found = measures.net_benefit(positive, scores, np.ones(4), np.array([0.2, 0.5, 0.8]))
    assert found == pytest.approx([2 / 4 - 1 / 4 * 0.25, 1 / 4 - 1 / 4, 1 / 4])


def test_true_risks_are_calibrated_despite_dropout_and_death():
    table, risks = survival_table(4000, 0, death=0.08, dropout=0.25)
    months, fates = table["time"].to_numpy(), table["event"].to_numpy()
    people = people_with(
        fates == 1, months=months, converted=fates == 1, died=fates == 2, lacks_the_lost=False
    ).at(36)
    assert people.rate == pytest.approx(risks.mean(), abs=0.02)
    assert people.positive[people.weights > 0].mean() > risks.mean() + 0.05  # without the weights
    predicted, _, low, high = calibration_groups(people.positive, risks, people.weights)
    assert np.mean((low < predicted) & (predicted < high)) >= 0.8
    auc = validation.auc_over_time(
        Predictions(people, {"true": Scored(risks)}).take(np.arange(1000))
    )
    true_auc = metrics.roc_auc_score(
        [1, 0] * 1000,
        np.repeat(risks[:1000], 2),
        sample_weight=np.c_[risks, 1 - risks][:1000].ravel(),
    )
    assert auc["true"][36].interval[0] < true_auc < auc["true"][36].interval[1]


@given(
    st.lists(st.tuples(st.sampled_from("abcdef "), st.booleans()), min_size=1, max_size=60),
    st.integers(2, 6),
)
def test_a_site_is_left_out_whole_and_once(rows, max_parts):
    sites, positive = (np.array(column) for column in zip(*rows, strict=True))
    sites = np.char.strip(sites)
    parts = site_parts(people_with(positive, sites=sites), max_parts)
    assert len(parts) <= max_parts
    for part in parts:
        assert not set(sites[part]) & {"", *np.delete(sites, part)}
        assert 3 <= np.delete(positive, part).sum() <= len(rows) - len(part) - 3
