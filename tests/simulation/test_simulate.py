import numpy as np
import pytest
from scipy import ndimage

from mcigui import read_scan
from mcigui.simulation.atrophy import Anatomy, Change
from mcigui.simulation.rescan import Scanner, rescan
from mcigui.simulation.simulate import ALZHEIMERS, NORMAL, draw_rates, mean_rates
from tests.helpers import prepared


def changes_over_labels(data, change):
    """Percent change of regions that the simulator never sees."""
    head, labels = (
        read_scan(data / f"ixi/{d}/IXI014-HH-1236.nii.gz").volume for d in ("t1", "labels")
    )
    source = np.indices(head.data.shape) + Anatomy(head, prepared(head)).displacement_mm(change) / 2
    masks = [np.isin(labels.data, values) * 1.0 for values in ([49, 50, 51, 52], [48], [47])]
    return [100 * (ndimage.map_coordinates(m, source, order=1).sum() / m.sum() - 1) for m in masks]


def test_regions_change_by_about_what_was_asked(data):
    found = changes_over_labels(data, mean_rates(ALZHEIMERS))
    assert found == pytest.approx([13.4, -4.66, -4.66], rel=0.3)


def test_one_hippocampus_shrinks_alone(data):
    _, left, right = changes_over_labels(data, Change(left_hippocampus=-10))
    assert left < -7
    assert abs(right) < 1


def test_the_skull_stays_put(head):
    moved = np.linalg.norm(
        Anatomy(head, prepared(head)).displacement_mm(mean_rates(ALZHEIMERS).over(5)), axis=0
    )
    outside = ndimage.distance_transform_edt(prepared(head).mask_for(head).data == 0, 2) > 10
    assert moved.max() > 1.5
    assert moved[outside].max() < 0.1


def test_a_displacement_of_zero_is_resampled_like_any_other(head):
    scans = [
        rescan(head, np.random.default_rng(0), Scanner(), displacement).data
        for displacement in (None, np.zeros((3, *head.data.shape), "f4"))
    ]
    assert np.array_equal(*scans)


def test_the_cortexs_rate_over_the_brains_does_not_tell_the_courses_apart():
    rng = np.random.default_rng(0)
    drawn = [[draw_rates(course, rng) for _ in range(1000)] for course in (NORMAL, ALZHEIMERS)]
    normal, ad = (np.array([rates.cortex / rates.brain for rates in some]) for some in drawn)
    assert 0.45 < np.mean(ad > normal) < 0.55


def test_rates_follow_the_published_means_and_overlap():
    rng = np.random.default_rng(0)
    normal, ad = (
        np.array([draw_rates(c, rng).brain for _ in range(4000)]) for c in (NORMAL, ALZHEIMERS)
    )
    assert (normal.mean(), normal.std()) == pytest.approx((-0.5, 0.5), abs=0.03)
    assert (ad.mean(), ad.std()) == pytest.approx((-1.9, 0.9), abs=0.05)
    assert 0.05 < np.mean(ad > normal) < 0.15
