"""The mixed model beside R's lme4, statsmodels, and what is known in closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.api import OLS, MixedLM

from mcigui.stats import comparison
from mcigui.stats.comparison import Design, Visits, compare_rates, compare_volumes
from mcigui.stats.contrasts import fit_contrasts
from mcigui.stats.mixed import NotConverged, fit_correlation
from mcigui.stats.trial_size import trial_size
from tests.invented_studies import Invented

# Potthoff and Roy (1964), Biometrika 51:313, which is Orthodont in R's nlme: a distance in the
# skull, in mm, of 16 boys and then 11 girls at 8, 10, 12 and 14 years.
ORTHODONT = np.fromstring(
    """26 25 29 31 21.5 22.5 23 26.5 23 22.5 24 27.5 25.5 27.5 26.5 27 20 23.5 22.5 26 24.5 25.5 27
    28.5 22 22 24.5 26.5 24 21.5 24.5 25.5 23 20.5 31 26 27.5 28 31 31.5 23 23 23.5 25 21.5 23.5 24
    28 17 24.5 26 29.5 22.5 25.5 25.5 26 23 24.5 26 30 22 21.5 23.5 25 21 20 21.5 23 21 21.5 24 25.5
    20.5 24 24.5 26 23.5 24.5 25 26.5 21.5 23 22.5 23.5 20 21 21 22.5 21.5 22.5 23 25 23 23 23.5 24
    20 21 22 21.5 16.5 19 19 19.5 24.5 25 28 28""",
    sep=" ",
)
# lme4 2.0.6 in R 4.5.3: lmer(distance ~ t * female + (t | Subject)), with t = age - 8, or with
# (1 | Subject). By the rows kept and the random effects: the fixed effects, their standard errors,
# the random effects' covariance, and the residual variance.
LME4 = {
    ("all", 2): (
        [22.615625, 0.784375, -1.40653409, -0.304829545],
        [0.526504291, 0.0859995142, 0.824873695, 0.134735345],
        [[3.23396577, -0.029431518], [-0.029431518, 0.0325244826]],
        1.71620361,
    ),
    ("without every seventh", 2): (
        [22.7709929, 0.727658728, -1.61096884, -0.221980969],
        [0.469120946, 0.0680472271, 0.738718803, 0.106894103],
        [[2.61322885, 0.137601254], [0.137601254, 0.0078846872]],
        1.10164932,
    ),
    ("without every seventh", 1): (
        [22.7893711, 0.726487293, -1.56513621, -0.235466863],
        [0.530914928, 0.0656117737, 0.835398052, 0.103197661],
        [[3.55829721]],
        1.1479386,
    ),
}


def orthodont(kept):
    rows = np.arange(108) if kept == "all" else np.flatnonzero(np.arange(1, 109) % 7)
    return ORTHODONT[rows], rows // 4, rows % 4 * 2.0


@pytest.mark.parametrize(("kept", "size"), LME4)
def test_the_model_is_that_of_lme4(kept, size):
    distance, people, t = orthodont(kept)
    fixed = np.c_[t**0, t, people >= 16, t * (people >= 16)]
    correlation = fit_correlation(distance, fixed, fixed[:, :size], people)
    independent = correlation.decorrelated(np.c_[distance, fixed])
    fit = OLS(independent[:, 0], independent[:, 1:]).fit()
    effects, errors, covariance, variance = LME4[kept, size]
    assert fit.params == pytest.approx(effects, abs=1e-4)
    assert fit.bse == pytest.approx(errors, rel=1e-3)
    assert fit.scale == pytest.approx(variance, rel=1e-3)
    np.testing.assert_allclose(correlation.relative_covariance * fit.scale, covariance, rtol=5e-3)


@pytest.mark.parametrize("kept", ["all", "without every seventh"])
def test_a_rate_is_lme4s_slope_in_percent_a_year(kept):
    distance, people, t = orthodont(kept)
    design = Design((np.arange(27) >= 16).astype(int), 2, np.empty((27, 0)))
    found = compare_rates(distance / 100, Visits(people, t, np.empty((len(t), 0))), design)
    _, boys, _, excess = np.array(LME4[kept, 2][0]) / 100
    assert found.model == "random intercept and slope"
    assert found.reference_mean == pytest.approx(100 * np.expm1(boys), rel=1e-4)
    effect = found.effects[1]
    assert effect.estimate == pytest.approx(100 * (np.exp(boys + excess) - np.exp(boys)), rel=1e-3)
    assert (effect.high - effect.low) / 2 == pytest.approx(2.06 * LME4[kept, 2][1][3], rel=0.15)


def drawn(study, seed, regions=1):
    rng = np.random.default_rng(seed)
    people = study.people(rng)
    months, volumes, changes = study.figures(people, regions, rng)
    who, when = np.nonzero(~np.isnan(months))
    logs = np.log(volumes[who, 0] * (1 + changes[who, when] / 100))
    nuisance = np.c_[people["age"], people["site"].to_numpy()[:, None] == [2, 3]]
    design = Design((people["group"] == "converter").to_numpy(int), 2, nuisance)
    return logs, Visits(who, months[who, when] / 12, np.empty((len(who), 0))), design


def test_the_model_is_that_of_statsmodels_with_dropout():
    logs, visits, design = drawn(Invented(visits=5, dropout=0.2, faster=1), 0)
    group, years = design.compared[visits.people], visits.years
    fixed = np.c_[years**0, years, group, group * years]
    theirs = MixedLM(100 * logs[:, 0], fixed, visits.people, fixed[:, :2]).fit(method="powell")
    ours = fit_correlation(logs[:, 0], fixed, fixed[:, :2], visits.people)
    np.testing.assert_allclose(ours.relative_covariance, theirs.cov_re_unscaled, rtol=0.02)


def test_false_positives_and_coverage_hold_for_a_small_group_that_varies_more():
    study, effects = Invented(45, 15, 4, faster=1.5, patients_spread=2, sites=3), []
    for seed in range(10):
        logs, visits, design = drawn(study, seed, regions=60)
        effects += [compare_rates(column, visits, design).effects[1] for column in logs.T]
    assert 0.93 <= np.mean([effect.low < -1.5 < effect.high for effect in effects]) <= 0.97
    assert np.mean([effect.estimate for effect in effects]) == pytest.approx(-1.5, abs=0.08)
    assert all((effect.p < 0.05) == (not effect.low < 0 < effect.high) for effect in effects)


def test_two_groups_without_covariates_get_welchs_error():
    rng = np.random.default_rng(0)
    few, many = rng.normal(1, 3, 8), rng.normal(0, 1, 40)
    design = np.c_[np.ones(48), np.arange(48) < 8]
    found = fit_contrasts(np.r_[few, many], design, np.arange(48), 1)
    welch = stats.ttest_ind(few, many, equal_var=False).confidence_interval()
    assert found.estimate == pytest.approx(few.mean() - many.mean())
    assert found.high - found.low == pytest.approx(welch.high - welch.low, rel=0.06)


@given(st.integers(0, 99), st.floats(0.01, 100), st.floats(-50, 50))
def test_neither_a_regions_size_nor_a_covariates_unit_changes_a_rate(seed, scale, shift):
    logs, visits, design = drawn(Invented(12, 9, 4, dropout=0.1), seed)
    rescaled = Design(design.compared, 2, design.nuisance * scale + shift)
    first = compare_rates(logs[:, 0], visits, design).effects[1]
    second = compare_rates(logs[:, 0] + np.log(scale), visits, rescaled).effects[1]
    assert vars(first) == pytest.approx(vars(second), abs=2e-3)


def test_pairs_fall_back_to_a_random_intercept():
    logs, visits, design = drawn(Invented(visits=2), 0)
    found = compare_rates(logs[:, 0], visits, design)
    assert (found.model, found.note) == ("random intercept", comparison.TOO_FEW_VISITS)


def test_a_model_that_does_not_converge_falls_back_and_then_says_so(monkeypatch):
    logs, visits, design = drawn(Invented(), 0)
    rates = np.random.default_rng(0).normal(0, 0.01, 60)
    without_noise = logs[visits.years == 0, 0][visits.people] + rates[visits.people] * visits.years
    found = compare_rates(without_noise, visits, design)
    assert (found.model, found.note) == ("random intercept", comparison.SLOPES_FAILED)

    def fail(*_):
        raise NotConverged

    monkeypatch.setattr(comparison, "fit_correlation", fail)
    found = compare_rates(logs[:, 0], visits, design)
    assert (found.effects, found.note) == ({}, comparison.NOT_CONVERGED)


def test_a_region_that_the_reference_lacks_is_not_compared_with_another_group():
    design = Design(np.arange(30) % 3, 3, np.empty((30, 0)))
    volumes = np.random.default_rng(0).normal(7, 1, 30)
    assert list(
        compare_volumes(np.where(design.compared == 1, np.nan, volumes), design).effects
    ) == [2]
    found = compare_volumes(np.where(design.compared == 0, np.nan, volumes), design)
    assert (found.effects, found.note) == ({}, comparison.TOO_FEW_PEOPLE)
    assert compare_volumes(np.zeros(30), design).note == comparison.NO_SCATTER


def test_a_trials_size_is_the_textbooks():
    unit = stats.zscore(np.arange(50.0), ddof=1)
    size = trial_size(-4 + 2 * unit)
    assert size.per_arm == 63  # 2 (1.96 + 0.84)^2 2^2 / (0.25 x 4)^2
    assert size.low < 63 < size.high
    assert trial_size(-4 + 2 * unit, -2 + unit).per_arm == 252
    assert trial_size(0.01 + unit).high is None
