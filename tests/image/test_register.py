import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mcigui.image import template
from mcigui.image.register import Target, register
from mcigui.image.volume import Volume, apply
from mcigui.simulation.rescan import random_motion

BRAIN = template.brain().smoothed(2)
TARGET = Target.sample(BRAIN, template.surround(8), 3)


def moved(transform):
    return Volume(BRAIN.data * 3 + 5, transform @ BRAIN.affine)


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_a_known_transform_is_recovered(seed):
    rng = np.random.default_rng(seed)
    truth = random_motion(rng, 10, 8, np.zeros(3)) @ np.diag([*rng.uniform(0.88, 1.1, 3), 1])
    found = register(TARGET, moved(truth), np.eye(4), steps=50).transform
    assert np.abs(apply(found, TARGET.points_mm) - apply(truth, TARGET.points_mm)).max() < 0.2


def test_it_never_shears_even_where_that_would_fit_better():
    sheared = random_motion(np.random.default_rng(1), 12, 3, np.zeros(3))
    sheared[0, 1] += 0.12
    linear = register(TARGET, moved(sheared), np.eye(4)).transform[:3, :3]
    products = linear.T @ linear
    np.testing.assert_allclose(products, np.diag(np.diag(products)), atol=1e-9)
    assert np.linalg.det(linear) > 0
