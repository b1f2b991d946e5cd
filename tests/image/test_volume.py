import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mcigui.image.volume import Grid, Volume, apply, correlation, dice
from tests.helpers import positions

SLOPE = np.array([1.0, -2.0, 0.5])


@st.composite
def ramps(draw):
    """A volume in any orientation and handedness, whose value is linear in position."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    affine = np.eye(4)
    spacing = rng.uniform(0.5, 3, 3) * rng.choice([-1, 1], 3)
    affine[:3, :3] = Rotation.random(rng=rng).as_matrix() * spacing + rng.normal(0, 0.005, (3, 3))
    affine[:3, 3] = rng.uniform(-100, 100, 3)
    empty = Volume(np.zeros(rng.integers(12, 20, 3)), affine)
    order = draw(st.sampled_from("CF"))
    return empty.with_data(np.asarray(positions(empty) @ SLOPE, np.float32, order=order))


def still_a_ramp(volume):
    np.testing.assert_allclose(volume.data, positions(volume) @ SLOPE, atol=1e-2)


@given(ramps())
def test_reorienting_moves_nothing_in_space(ramp):
    still_a_ramp(ramp.canonical())
    assert np.linalg.det(ramp.canonical().affine) > 0


@given(ramps(), st.floats(1, 4))
def test_binning_moves_nothing_in_space(ramp, size):
    binned = ramp.binned(size)
    still_a_ramp(binned)
    assert (binned.grid.spacing_mm <= np.maximum(size, ramp.grid.spacing_mm) + 0.01).all()


@given(ramps())
def test_resampling_moves_nothing_in_space(ramp):
    still_a_ramp(ramp.resampled(Grid.around(ramp.grid.centre_mm, (3, 4, 5), 0.5)))


@given(ramps(), st.tuples(*[st.sampled_from([-0.5, 0.25, 0.4, 0.7])] * 3), st.booleans())
def test_a_finer_grid_along_the_axes_gets_the_values_of_any_other(ramp, steps, extend):
    """It takes a quicker route, up to the outer half of the edge's voxels."""
    volume = ramp.with_data(np.sin(ramp.data))
    finer = np.diag([*steps, 1])
    finer[:3, 3] = np.where(np.array(steps) > 0, -0.4, np.array(volume.data.shape) - 0.6)
    shape = tuple(int(n / abs(step)) for n, step in zip(volume.data.shape, steps, strict=True))
    askew = np.eye(4) + 1e-7 * np.eye(4, k=1)
    quick, plain = (
        volume.resampled(Grid(shape, volume.affine @ finer @ skew), extend=extend).data
        for skew in (np.eye(4), askew)
    )
    np.testing.assert_allclose(quick, plain, atol=1e-4)


@given(ramps())
def test_a_grid_covers_exactly_its_own_voxels(ramp):
    wide = Volume(np.zeros((15, 15, 15)), Grid.around(ramp.grid.centre_mm, (15,) * 3, 3.1).affine)
    indices = apply(np.linalg.inv(ramp.affine), positions(wide))
    inside = ((indices > -0.5) & (indices < np.array(ramp.data.shape) - 0.5)).all(axis=-1)
    assert np.array_equal(ramp.grid.covers(wide.grid), inside)


def test_overlap_measures():
    first, second = np.array([1.0, 1, 0, 0]), np.array([0.0, 1, 1, 1])
    assert dice(first, second) == 0.4
    assert np.isclose(correlation(first, second), np.corrcoef(first, second)[0, 1])
    assert correlation(first, np.ones(4)) == 0
