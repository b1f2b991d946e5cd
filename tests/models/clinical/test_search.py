from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import bootstrap
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mcigui import InputError
from mcigui.core.progress import silent
from mcigui.models.clinical import eliminate, estimates, explain, folds, search
from mcigui.models.clinical.options import SearchOptions
from mcigui.models.clinical.svm import Machine, Scaling, Sigmoid
from mcigui.stats import metrics
from mcigui.stats.operating import Roc
from tests.models.clinical.people import QUICK, problem


def pipeline(cost, gamma):
    return make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(), SVC(C=cost, gamma=gamma)
    )


@pytest.mark.parametrize("kernel_rows", [3000, 0])
def test_each_fold_equals_a_scikit_learn_pipeline_fitted_inside_it(monkeypatch, kernel_rows):
    monkeypatch.setattr(search, "MAX_KERNEL_ROWS", kernel_rows)
    p = problem()
    p.values[np.random.default_rng(1).random(p.values.shape) < 0.1] = np.nan
    configurations, held_out = (
        search.draw(6, 5, False, 0),
        folds.stratified(p.positive, p.people, 4, 0),
    )
    splits = [(np.delete(p.people, rows), rows) for rows in held_out]
    for c, aucs in zip(
        configurations, search.search(p, configurations, held_out).aucs, strict=True
    ):
        theirs = pipeline(c.cost, c.width / 5)
        assert aucs == pytest.approx(
            cross_val_score(theirs, p.values, p.positive, cv=splits, scoring="roc_auc")
        )
    expected = pipeline(2, 0.1).fit(p.values, p.positive).decision_function(p.values)
    assert Machine.fit(p.values, p.positive, 2, 0.1).decide(p.values) == pytest.approx(expected)


@given(st.lists(st.tuples(st.integers(0, 25), st.booleans()), min_size=8), st.integers(2, 75))
def test_folds_keep_people_whole_and_hold_both_classes(rows, most):
    people, positive = map(np.array, zip(*rows, strict=True))
    assume(min(folds.people_per_class(positive, people)) >= 2)
    held_out = folds.stratified(positive, people, most, 0)
    assert len(held_out) == min(most, *folds.people_per_class(positive, people))
    assert sorted(np.concatenate(held_out)) == list(range(len(rows)))
    for own in held_out:
        assert set(positive[own]) == {True, False}
        assert not set(people[own]) & set(np.delete(people, own))


def test_the_papers_folds_and_pairs():
    positive, people = np.arange(272) < 75, np.arange(272)
    assert [positive[rows].sum() for rows in folds.stratified(positive, people, 75, 0)] == [1] * 75
    pairs = {tuple(rows) for rows in folds.pairs(people[:61] < 27, people[:61], 0)}
    assert pairs == {(a, b) for a in range(27) for b in range(27, 61)}
    sampled = folds.pairs(positive, people, 0)
    assert len(sampled) < 1000
    assert set(np.concatenate(sampled)) == set(people)


def test_ties_go_to_the_lowest_log_loss_and_have_no_interval():
    p, options = problem(gap=12), SearchOptions(configurations=12)
    tuned, estimate = estimates.tune_as_the_paper(p, options, silent)
    assert (tuned.tied, str(estimate)) == (12, "1.000 (not estimable)")
    configurations = search.draw(12, 5, False, 0)
    found = search.search(p, configurations, folds.stratified(p.positive, p.people, 75, 0))
    losses = [
        metrics.log_loss(p.positive, Sigmoid.fit(p.positive, d).logits(d)) for d in found.decisions
    ]
    assert tuned.configuration == configurations[np.argmin(losses)]


def test_an_interval_that_would_print_as_one_to_one_is_not_estimable():
    people = np.arange(400)
    scores = np.where(people == 199, 200.5, people)
    assert str(estimates.auc_estimate(people >= 200, scores, people)) == "1.000 (not estimable)"


def test_intervals_agree_with_scipy():
    p = problem()
    tuned, estimate = estimates.tune_as_the_paper(p, SearchOptions(configurations=3), silent)
    theirs = bootstrap([tuned.fold_aucs], np.mean, n_resamples=10_000, method="BCa", rng=0)
    assert estimate.interval == pytest.approx(tuple(theirs.confidence_interval))

    def area(high, low, axis):
        return (np.sign(high[..., :, None] - low[..., None, :]) + 1).mean((-1, -2)) / 2

    scores = tuned.out_of_fold.round(1)
    theirs = bootstrap((scores[p.positive], scores[~p.positive]), area, n_resamples=10_000, rng=1)
    ours = estimates.auc_estimate(p.positive, scores, p.people)
    assert ours.value == pytest.approx(roc_auc_score(p.positive, scores))
    assert ours.interval == pytest.approx(tuple(theirs.confidence_interval), abs=0.015)
    thrice = estimates.auc_estimate(*(np.repeat(a, 3) for a in (p.positive, scores, p.people)))
    assert thrice.interval == pytest.approx(ours.interval)  # more visits are not more people


def test_shuffled_labels_give_a_nested_auc_near_a_half_even_with_repeated_visits():
    aucs = []
    for seed in range(5):
        p = problem(count=80, columns=8, gap=0, seed=seed)
        values, positive, people = (np.repeat(a, 2, 0) for a in (p.values, p.positive, p.people))
        p = replace(p, values=values, positive=positive, people=people)
        options = SearchOptions(eliminate=True, **QUICK)
        aucs.append(metrics.auc(positive, estimates.nested_scores(p, options, silent)))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.08)


def test_leave_pair_out_with_elimination_finds_what_matters():
    p = problem(count=24, columns=8, gap=2)
    scaled = Scaling.fit(p.values).apply(p.values)
    assert set(eliminate.rank(scaled, p.positive, p.predictor_of_column)[:2]) == {0, 1}
    options = SearchOptions(validation="pairs", eliminate=True, configurations=12)
    tuned, estimate = estimates.tune_as_the_paper(p, options, silent)
    assert len(tuned.fold_aucs) == 8 * 16
    assert estimate.value > 0.85
    two = [search.Configuration(cost=1, width=1, kept=2)]
    assert search.tune(p, two, folds.stratified(p.positive, p.people, 3, 0)).columns.tolist() == [
        0,
        1,
    ]
    with pytest.raises(InputError, match="rows in both"):
        estimates.tune_as_the_paper(replace(p, people=p.people // 2), options, silent)


def test_contributions_are_the_shapley_values():
    p, predictor_of_column = problem(), np.array([0, 1, 2, 2, 3])
    machine, row = Machine.fit(p.values, p.positive, 4, 0.2), p.values[0]

    def worth(known):
        return machine.decide(np.where(np.isin(predictor_of_column, known), row, np.nan)[None])[0]

    expected = np.zeros(4)
    for order in permutations(range(4)):
        for place, predictor in enumerate(order):
            expected[predictor] += (worth(order[: place + 1]) - worth(order[:place])) / 24
    assert explain.contributions(machine, predictor_of_column, row) == pytest.approx(expected)


def test_operating_points():
    roc = Roc(np.array([0, 0, 1, 0, 1, 1, 0, 1, 1], bool), np.arange(1, 10) / 10)
    assert (roc.at(0.5).true_positives, roc.at(0.5).false_positives) == (4, 1)
    assert (roc.best().threshold, roc.best().balanced_accuracy) == pytest.approx((0.45, 0.775))
    assert [roc.at_sensitivity(s).specificity for s in (0.95, 0.8, 0.4)] == [0.5, 0.75, 1]
