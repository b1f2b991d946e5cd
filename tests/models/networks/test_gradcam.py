import numpy as np
import pytest

from mcigui.core.bundled import STARTER
from mcigui.image import template
from mcigui.image.volume import Volume
from mcigui.models.card import Architecture, read_card
from mcigui.models.networks.gradcam import GradCam
from mcigui.models.networks.heatmaps import heatmap
from mcigui.models.networks.model import load_model
from mcigui.models.networks.network import build
from mcigui.runtime.backend import keras
from tests.helpers import positions, save_model, with_ball

BRAIN = template.brain().with_data(template.brain().data / 255)
TIMEPOINTS = [
    with_ball(BRAIN, (-30, 0, 0), 15, 0.1).data,
    with_ball(BRAIN, (20, -40, 20), 12, 1).data,
]


def slopes(cam, direction, step):
    """The logit's central difference as each visit's activations move by `direction` of them."""
    tensors = keras.tree.flatten(cam.lower([v[None, ..., None] for v in TIMEPOINTS]))
    activations, found = np.concatenate(tensors), []
    for visit, own in enumerate(activations):
        logits = []
        for sign in (1, -1):
            moved = activations.copy()
            moved[visit] += sign * step * direction(own)
            logits.append(np.asarray(cam.upper(np.split(moved, len(tensors)))).item())
        found.append((logits[0] - logits[1]) / (2 * step))
    return activations, found


def by_finite_differences(cam):
    """Raising a whole channel by a constant changes the logit by the sum of its gradients."""
    channels = np.eye(cam.stage.tensors[0].shape[-1])
    activations, sums = zip(*(slopes(cam, lambda _, c=c: c, 2e-3) for c in channels), strict=True)
    return [a @ w / a[..., 0].size for a, w in zip(activations[0], np.transpose(sums), strict=True)]


def slabs_by_finite_differences(cam):
    """Scaling a slab's activations changes the logit by the sum of the voxelwise map over it."""
    rows = np.arange(cam.stage.grid.shape[0])
    slabs = [np.isin(rows, slab)[:, None, None, None] for slab in np.array_split(rows, 3)]
    return np.transpose([slopes(cam, lambda a, s=s: a * s, 5e-3)[1] for s in slabs]).ravel()


@pytest.mark.parametrize(
    ("blocks", "visits"), [("sequential", "twin"), ("wide_residual", "siamese")]
)
def test_it_agrees_with_finite_differences_before_and_after_saving(tmp_path, blocks, visits):
    keras.utils.set_random_seed(1)
    architecture = Architecture(blocks=blocks, visits=visits, width=1 / 24)
    network = build(architecture)
    for weight in network.model.weights:
        if weight.name == "bias":  # or the background would sit exactly on every ReLU's kink
            weight.assign(np.random.default_rng(0).normal(0.05, 0.1, weight.shape))
    # A saturated sigmoid would have no gradient left; the logit's is untouched.
    network.model.get_layer("head_logit").bias.assign([20.0])
    card = read_card(STARTER).model_copy(update={"architecture": architecture})
    save_model(tmp_path, card, [network.weights()])

    results = []
    for candidate in (network, load_model(tmp_path).networks[0]):
        cam = GradCam(candidate)
        logit, maps = cam(TIMEPOINTS, "pooled")
        assert logit == pytest.approx(network.logit(TIMEPOINTS), abs=1e-4)
        for found, expected in zip(maps, by_finite_differences(cam), strict=True):
            assert np.abs(expected).max() > 0
            assert np.abs(found.data - expected).max() < 0.05 * np.abs(expected).max()
        voxelwise = cam(TIMEPOINTS, "voxelwise")[1]
        found = [part.sum() for own in voxelwise for part in np.array_split(own.data, 3)]
        expected = slabs_by_finite_differences(cam)
        np.testing.assert_allclose(found, expected, atol=0.05 * np.abs(expected).max())
        results.append([m.data for m in (*maps, *voxelwise)])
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
    _, (found,) = GradCam(network)([blob], "pooled")
    assert found.data.shape == shape
    weights = np.abs(found.data)
    np.testing.assert_allclose(
        np.tensordot(weights, positions(found), 3) / weights.sum(), centre, atol=0.3
    )


def test_a_map_with_nothing_positive_is_not_stretched_into_noise():
    noise = np.random.default_rng(0).normal(0, 1e-9, BRAIN.data.shape)
    for signed in (np.zeros_like(noise), with_ball(BRAIN.with_data(noise), (0, 0, 0), 20, -1).data):
        assert not heatmap([Volume(signed, BRAIN.affine)], BRAIN).data.any()


def test_the_map_of_a_mirrored_brain_is_the_mirrored_map():
    model = load_model(STARTER / "pretrained")
    (logits, maps), (other_logits, other_maps) = (
        model.explain([BRAIN.with_data(visit[::step]) for visit in TIMEPOINTS[:1]])
        for step in (1, -1)
    )
    assert logits == pytest.approx(other_logits)
    assert logits == pytest.approx(
        model.logits([BRAIN.with_data(v) for v in TIMEPOINTS[:1]]), abs=1e-4
    )
    np.testing.assert_allclose(maps[0].data, other_maps[0].data[::-1], atol=1e-4)
    assert np.abs(maps[0].data - maps[0].data[::-1]).max() > 0.01
