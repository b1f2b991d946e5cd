import numpy as np
import pytest

from mcigui.stats.combat import fit_combat
from mcigui.stats.permutation import permutation_test


def test_one_visit_each_gives_neurocombats_values():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(30), 3)
    batches = (people % 3 + (np.arange(90) % 3 == 2) * (people % 2)) % 3
    x = rng.normal(size=30)[people]
    values = rng.normal(0, 2, (30, 6))[people] + x[:, None] + rng.normal(0, 1, (3, 6))[batches]
    values += rng.normal(size=(90, 6)) * (1 + batches[:, None] / 2)
    # neuroCombat 0.2.12, with x as a continuous covariate: rows 0, 4 and 89.
    expected = [
        [-2.921, -0.231, -1.867, 0.979, 2.154, 2.292],
        [1.03, -1.338, 1.753, 6.66, -3.284, 2.546],
        [1.429, -0.113, 2.411, -1.316, -0.703, 2.68],
    ]
    found = fit_combat(values, batches, x[:, None]).harmonised(values, batches)
    np.testing.assert_allclose(found[[0, 4, 89]], expected, atol=1e-3)


def test_the_longitudinal_form_removes_a_scanner_and_keeps_people_and_their_slopes():
    rng, people, years = np.random.default_rng(0), np.arange(800) // 4, np.arange(800) % 4
    is_ill = people % 2
    batches = (years >= rng.integers(1, np.tile([7, 4], 100))[people]).astype(int)
    truth = rng.normal(0, 10, (200, 8))[people] - (years * (1 + 2 * is_ill))[:, None]
    noise = rng.normal(size=truth.shape) * (0.5 + batches[:, None])
    values = truth + rng.normal(4, 1, 8) * batches[:, None] + noise
    values[rng.random(values.shape) < 0.05] = np.nan
    kept = np.c_[is_ill, years, is_ill * years]
    errors = fit_combat(values, batches, kept, people).harmonised(values, batches) - truth
    assert np.array_equal(np.isnan(errors), np.isnan(values))
    errors -= np.nanmean(errors, 0)
    old, new = errors[batches == 0], errors[batches == 1]
    assert np.abs(np.nanmean(new, 0) - np.nanmean(old, 0)).max() < 0.3
    assert np.nanstd(new) / np.nanstd(old) < 2  # it was 3, and some is taken for people's levels
    assert abs(np.nanmean(errors[(years == 3) & (is_ill == 1)])) < 0.15


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_permutation_test_controls_the_family_wise_error_beside_a_confounder():
    rng, is_ill = np.random.default_rng(0), np.arange(30.0) % 2
    age, found = rng.normal(70, 5, 30) + 5 * is_ill, []
    for _ in range(200):
        values = rng.normal(size=(30, 50)) + 0.2 * age[:, None]
        found.append(permutation_test(values, is_ill, age[:, None], 199).p.min() <= 0.05)
    assert 0.02 <= np.mean(found) <= 0.08
    values[:, 7] += 4 * is_ill
    test = permutation_test(values, is_ill, age[:, None], 450)
    assert (np.flatnonzero(test.p < 0.01).tolist(), test.p[7]) == ([7], 1 / 451)
    assert test.estimate[7] == pytest.approx(4, abs=1)


def test_the_family_wise_error_holds_for_a_small_group_that_varies_more():
    rng, is_ill, found = np.random.default_rng(0), (np.arange(60) < 15) * 1.0, []
    for _ in range(200):
        values, age = rng.normal(size=(60, 300)) * (1 + is_ill[:, None]), rng.normal(size=(60, 1))
        found.append(permutation_test(values, is_ill, age, 99).p.min() <= 0.05)
    assert np.mean(found) <= 0.08
