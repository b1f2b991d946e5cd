"""The statistics of a lab's own check, on courses whose errors are known."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcigui.core.errors import InputError
from mcigui.morphometry.rescan_errors import RescanErrors, read_errors
from mcigui.stats.rescans import Rescan, RescanRule, error_factor, rescans_of
from mcigui.stats.visit_order import order_accuracies, ordered_pairs
from mcigui.workflows.reliability import summarise
from tests.courses_by_hand import NAMES, course_of

RULE = RescanRule(within_days=42)


def checked(courses, rule=RULE):
    return summarise(((course, False) for course in courses), rule, Counter())


def rescanned(rng, people, times_the_sd):
    """Each person has an SD of their own, and a real error that is so many times as large."""
    sds = rng.uniform(0.001, 0.004, people)
    return [course_of([0, 0.5], rng.normal(0, sd * times_the_sd, 2), sd) for sd in sds]


def order_of(courses):
    pairs = [pair for n, course in enumerate(courses) for pair in ordered_pairs(course, n, RULE)]
    return {(row.region, row.interval): row for row in order_accuracies(pairs)}


def test_the_figures_are_those_worked_out_by_hand():
    courses = [course_of([0, 1], [0, math.log1p(change / 100)]) for change in (-2, -0.2, 0.1, 0.5)]
    found = checked([*courses, course_of([0, 1], [0, None])])
    brain = found.rescans[0]
    assert (brain.region, brain.pairs, brain.withheld, brain.people) == ("brain", 4, 1, 4)
    figures = brain.median_absolute, brain.p90_absolute, brain.mean, brain.sd
    assert figures == pytest.approx((0.35, 1.55, -0.4, math.sqrt(3.66 / 3)))
    assert (brain.holds_zero_percent, brain.factor, found.errors) == (75, None, None)
    assert "There is no errors.json" in str(found) and found.order == []


@pytest.mark.parametrize(
    ("months", "logs", "rule", "expected"),
    [
        ([0, 0, 0.1, 12, 12.5], [0, 1, 3, 7, 10], RULE, [1, 2, 3]),
        ([0, 0.1, 0.2], [0, None, 3], RULE, [3]),
        ([0, None, 0.2], [0, 1, 3], RULE, [3]),
        ([0, 1.38], [0, 1], RULE, [1]),
        ([0, 1.42], [0, 1], RULE, []),
        ([0, None], [0, 1], RULE, []),
        ([0, None], [0, 1], RescanRule(42, includes_unknown=True), [1]),
        ([0, 12], [0, 1], RescanRule(42, includes_unknown=True), []),
    ],
)
def test_which_visits_are_rescans(months, logs, rule, expected):
    course = course_of(months, logs, sd=math.sqrt(0.5))
    found = [rescan.in_sds for rescan in rescans_of(course, "brain", 0, rule)]
    assert found == pytest.approx(expected)


@given(st.integers(0, 2**32), st.floats(0.5, 5))
def test_the_factor_finds_the_real_error_whatever_was_applied_before(seed, times_the_sd):
    courses = rescanned(np.random.default_rng(seed), 100, times_the_sd)
    found = checked(courses)
    assert list(found.errors.factors) == list(NAMES)
    # 100 pairs give an SD to 7%.
    assert found.errors.factors["brain"] == pytest.approx(times_the_sd, rel=0.3)
    assert checked(map(found.errors.applied_to, courses)) == found


@pytest.mark.parametrize("times_the_sd", [1, 2, 5])
def test_with_the_fewest_rescans_new_intervals_hold_zero_as_they_should(times_the_sd):
    rng, held = np.random.default_rng(0), []
    for _ in range(150):
        courses = rescanned(rng, 20, times_the_sd)
        rescans = [r for n, c in enumerate(courses[:10]) for r in rescans_of(c, "brain", n, RULE)]
        errors = RescanErrors(description="", factors={"brain": error_factor(rescans)})
        changes = (errors.applied_to(course).between("brain", 0, 1) for course in courses[10:])
        held += [change.low <= 0 <= change.high for change in changes]
    assert 0.91 < np.mean(held) < 0.98


def test_few_rescans_cannot_narrow_much_nor_one_person_decide():
    def factor(people, in_sds):
        return error_factor([Rescan(person, 0, in_sds, True) for person in people])

    assert factor(range(9), 1) is None
    assert factor([0, 1, 2] * 20, 1) is None
    assert factor([0, 1, 2, 3] * 20, 2) == factor(range(12), 2)
    assert factor(range(10), 0.01) > 0.45
    assert factor(range(1000), 0.3) == pytest.approx(0.3, abs=0.01)
    assert 2.9 < factor(range(10), 3) < 3.3  # a steady bias counts as error


def test_order_is_counted_by_region_and_interval_without_the_rescans():
    courses = [
        course_of([0, 0.1, 12, 24], [0, 0, -0.02, -0.01]),
        course_of([0, 12], [0, 0]),
        course_of([0, 36], [0, None]),
        course_of([0, None], [0, 0.1]),
    ]
    found = order_of(courses)
    for region in ("hippocampus", "brain", "ventricles"):
        rows = {band: row for (name, band), row in found.items() if name == region}
        assert {band: (r.pairs, r.withheld, r.right_percent) for band, r in rows.items()} == {
            "all": (6, 1, 75),
            "9 to 18 months": (4, 0, 62.5),
            "18 to 30 months": (2, 0, 100),
            "30 months or more": (0, 1, None),
        }


def test_order_has_an_interval_of_people_and_not_of_pairs():
    def people(months, wrong):
        signs = [1] * wrong + [-1] * (20 - wrong)
        courses = [course_of(months, [sign * m / 1000 for m in months]) for sign in signs]
        return order_of(courses)["brain", "all"]

    one_pair, six_pairs, all_right = people([0, 3], 5), people([0, 2, 4, 6], 5), people([0, 3], 0)
    assert (one_pair.right_percent, six_pairs.pairs) == (75, 120)
    assert (six_pairs.low, six_pairs.high) == pytest.approx((one_pair.low, one_pair.high))
    assert 45 <= one_pair.low <= 60 and 85 <= one_pair.high <= 95
    assert (all_right.low, all_right.high) == pytest.approx((100 * 0.025 ** (1 / 20), 100))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('"factors": {"brain": 0}', "damaged"),
        ('"factors": {"brain": NaN}', "damaged"),
        ('"factors": {}', "damaged"),
        ('"factors": {"brain": 2}, "measurement": 1', "another release"),
    ],
)
def test_a_bad_file_of_errors_is_refused(tmp_path, fields, cause):
    (path := tmp_path / "errors.json").write_text(f'{{"description": "", {fields}}}')
    with pytest.raises(InputError, match=cause):
        read_errors(path)
