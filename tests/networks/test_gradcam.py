import numpy as np
import pytest

from mcigui.bundled import STARTER
from mcigui.networks.backend import keras
from mcigui.networks.card import Architecture, read_card
from mcigui.networks.gradcam import GradCam, heatmap
from mcigui.networks.model import load_model, save_model
from mcigui.networks.network import build
from mcigui.preprocess import template
from mcigui.scans.volume import Volume
from tests.helpers import positions, with_ball

BRAIN = template.brain().with_data(template.brain().data / 255)
VISITS = [with_ball(BRAIN, (-30, 0, 0), 15, 0.1).data, with_ball(BRAIN, (20, -40, 20), 12, 1).data]


def by_finite_differences(cam, visits, step=2e-3):
    """Raising a whole channel by a constant changes the logit by the sum of its gradients."""
    activations = [np.asarray(a) for a in cam.lower([v[None, ..., None] for v in visits])]
    maps = []
    for visit, own in enumerate(activations):
        importance = []
        for channel in np.eye(own.shape[-1], dtype="f4"):
            up, down = (
                np.asarray(
                    cam.upper(
                        [
                            a + sign * step * channel * (n == visit)
                            for n, a in enumerate(activations)
                        ]
                    )
                ).item()
                for sign in (1, -1)
            )
            importance.append((up - down) / (2 * step) / own[..., 0].size)
        maps.append(own[0] @ np.array(importance))
    return maps


@pytest.mark.parametrize(
    ("blocks", "visits"), [("sequential", "twin"), ("wide_residual", "siamese")]
)
def test_it_agrees_with_finite_differences_before_and_after_saving(tmp_path, blocks, visits):
    keras.utils.set_random_seed(1)
    architecture = Architecture(blocks=blocks, visits=visits, width=1 / 24)
    network = build(architecture)
    # A saturated sigmoid would have no gradient left; the logit's is untouched.
    network.model.get_layer("head_logit").bias.assign([40.0])
    card = read_card(STARTER).model_copy(update={"architecture": architecture})
    save_model(tmp_path, card, [network.weights()])

    results = []
    for candidate in (network, load_model(tmp_path).networks[0]):
        cam = GradCam(candidate)
        logit, maps = cam(VISITS)
        assert logit == pytest.approx(
            network.model([v[None, ..., None] for v in VISITS])[0, 0], abs=1e-4
        )
        for found, expected in zip(maps, by_finite_differences(cam, VISITS), strict=True):
            assert np.abs(expected).max() > 0
            assert np.abs(found.data - expected).max() < 0.05 * np.abs(expected).max()
        results.append([m.data for m in maps])
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    ("blocks", "shape"),
    [("sequential", (45, 54, 45)), ("wide_residual", (46, 55, 46)), ("bottleneck", (46, 55, 46))],
)
def test_the_stage_is_near_40_voxels_and_lies_where_its_input_does(blocks, shape):
    network = build(Architecture(blocks=blocks, visits="baseline", width=1 / 32))
    for weight in network.model.weights:
        if weight.name == "kernel":  # so that each layer is a symmetric blur
            weight.assign(np.full(weight.shape, 0.1))
    centre = np.array([-31.0, 9, 21])
    blob = np.exp(-np.square(positions(BRAIN) - centre).sum(axis=-1) / 200).astype("f4")
    _, (found,) = GradCam(network)([blob])
    assert found.data.shape == shape
    weights = np.abs(found.data)
    np.testing.assert_allclose(
        np.tensordot(weights, positions(found), 3) / weights.sum(), centre, atol=0.3
    )


def test_a_map_with_nothing_positive_is_not_stretched_into_noise():
    noise = np.random.default_rng(0).normal(0, 1e-9, BRAIN.data.shape)
    for signed in (np.zeros_like(noise), with_ball(BRAIN.with_data(noise), (0, 0, 0), 20, -1).data):
        assert not heatmap(Volume(signed, BRAIN.affine), BRAIN).data.any()
