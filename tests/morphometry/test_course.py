import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mcigui.image.volume import Volume
from mcigui.morphometry.alike import from_the_mean, with_the_rest
from mcigui.morphometry.course import Course, CourseVisit, Level
from mcigui.morphometry.distortion import straightened
from mcigui.morphometry.harmonics import ORDERS, harmonics, mean_slopes, rigid_modes, swelling_modes
from mcigui.morphometry.poses import Pose
from mcigui.morphometry.resolution import at_working_size

POINTS = np.random.default_rng(0).uniform(-70, 70, (3, 50))
SMALL = st.floats(-0.3, 0.3)


def course_of(months, logs, sds):
    visits = [
        CourseVisit(months=month, levels={"amygdala": Level(log_ratio=log, sd=sd)})
        for month, log, sd in zip(months, logs, sds, strict=True)
    ]
    return Course(visits=visits)


@given(st.tuples(SMALL, SMALL, SMALL))
def test_changes_between_visits_add_up(logs):
    course = course_of([0, 12, 24], logs, [0.01] * 3)
    ratios = [1 + course.between("amygdala", *p).percent / 100 for p in ((0, 1), (1, 2), (0, 2))]
    assert ratios[0] * ratios[1] == pytest.approx(ratios[2])


def test_a_noisy_visit_counts_for_little_and_a_crooked_course_widens_the_rate():
    months, line = [0, 12, 24, 36], np.array([0, -0.01, -0.02, -0.03])
    straight = course_of(months, line, [0.003] * 4).rate("amygdala")
    assert straight.percent == pytest.approx(100 * math.expm1(-0.01))
    noisy = course_of(months, line + np.array([0, 0, 0, 0.05]), [0.003] * 3 + [0.1]).rate(
        "amygdala"
    )
    assert noisy.percent == pytest.approx(straight.percent, abs=0.02)
    crooked = course_of(months, line + np.array([1, -1, -1, 1]) / 50, [0.003] * 4).rate("amygdala")
    assert crooked.percent == pytest.approx(straight.percent)
    assert crooked.high - crooked.low > 4 * (straight.high - straight.low)


@pytest.mark.parametrize("months", [[0, 5.9], [0, None], [None, None]])
def test_there_is_no_rate_over_a_short_or_unknown_time(months):
    assert course_of(months, [0, -0.1], [0.01] * 2).rate("amygdala") is None


def test_the_rates_intervals_hold_the_truth_as_often_as_they_say():
    rng, sds = np.random.default_rng(0), np.array([0.004, 0.008, 0.004])
    rates = [course_of([0, 6, 24], rng.normal(0, sds), sds).rate("amygdala") for _ in range(600)]
    assert 0.93 < np.mean([rate.low < 0 < rate.high for rate in rates]) < 0.99


@given(st.integers(2, 6).flatmap(lambda n: arrays(float, (n, 2), elements=SMALL)))
def test_comparing_each_visit_with_the_rest_gives_its_distance_from_the_mean(visits):
    found = from_the_mean([visit - rest for rest, visit in with_the_rest(list(visits))])
    np.testing.assert_allclose(found, visits - visits.mean(axis=0), atol=1e-12)


def test_the_harmonics_obey_laplaces_equation():
    def laplacian(mm):
        steps = mm * np.eye(3)[..., None]
        return sum(harmonics(POINTS + step) - harmonics(POINTS) for step in (*steps, *-steps))

    # Together, two step sizes are exact up to the fifth order.
    np.testing.assert_allclose(16 * laplacian(10) - laplacian(20), 0, atol=1e-3)


@given(arrays(float, (3, len(ORDERS)), elements=SMALL))
def test_a_bend_without_its_swelling_modes_changes_no_volume(bend):
    swelling = np.concatenate([swelling_modes(order) for order in set(ORDERS) - {0}])
    rest = bend - np.tensordot(np.tensordot(swelling, bend), swelling, 1)
    slopes = mean_slopes(POINTS, np.eye(POINTS.shape[1]))
    np.testing.assert_allclose(np.tensordot(slopes, rest), 0, atol=1e-7)
    np.testing.assert_allclose(np.tensordot(swelling, rigid_modes(), ((1, 2),) * 2), 0, atol=1e-5)


@given(arrays(np.float32, (3, len(ORDERS)), elements=st.floats(-1, 1, width=32)))
def test_straightening_a_pose_moves_no_point(bend):
    def moved(pose):
        return (
            pose.matrix[:3, :3] @ (POINTS + pose.bend_mm @ harmonics(POINTS)) + pose.matrix[:3, 3:]
        )

    pose = Pose(np.diag([1.1, 0.9, 1, 1]), bend)
    np.testing.assert_allclose(moved(straightened(pose)), moved(pose), atol=1e-3)


@pytest.mark.parametrize("sizes", [(0.88, 1.0), (1.0, 1.2), (1.0, 2.0)])
def test_scans_with_different_voxels_come_out_equally_sharp(sizes):
    def scanned(size):
        edges = np.arange(round(120 / size) + 1) * size
        wave = np.diff(np.sin(edges / 2)) / size * 2  # each voxel's mean of a cosine
        data = np.zeros((len(wave), 16, 4), np.float32)
        data[:, :8] = 2 + wave[:, None, None]
        return Volume(data, np.diag([size] * 3 + [1]))

    def amplitude(volume):
        x = (np.arange(len(volume.data)) * volume.grid.spacing_mm[0])[5:-5] / 2
        waves = np.transpose([np.sin(x), np.cos(x), np.ones_like(x)])
        return np.linalg.norm(np.linalg.lstsq(waves, volume.data[5:-5, 0, 0])[0][:2])

    first, second = map(amplitude, at_working_size([scanned(size) for size in sizes]))
    assert first == pytest.approx(second, rel=0.005)  # unmatched, they differ by up to 7%
