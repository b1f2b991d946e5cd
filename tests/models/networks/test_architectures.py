import numpy as np
import pytest

from mcigui.core.bundled import STARTER
from mcigui.image import template
from mcigui.image.volume import correlation
from mcigui.models.card import Architecture, read_card
from mcigui.models.networks.layers import Conv, MaxPool, PooledConv
from mcigui.models.networks.model import Model, assemble
from mcigui.models.networks.network import build, build_for_scoring
from mcigui.runtime.backend import gradients, keras

WIDE = (64, 128, 256, 512, 1024, 2048)
# Two visits in one batch may be summed in different orders, as they are on a CPU with only AVX2.
# Each layer then rounds them apart by float32's 1e-7 or so. Untied weights put them apart by 1.
ROUNDING = 1e-5


@pytest.mark.parametrize(
    ("blocks", "widths", "first", "last", "l2"),
    [
        ("sequential", WIDE, (91, 109, 91), (1, 1, 1), 0.005),
        ("wide_residual", WIDE, (46, 55, 46), (2, 2, 2), 0.0001),
        ("bottleneck", (64, *WIDE), (91, 109, 91), (2, 2, 2), 0.0001),
    ],
)
def test_the_papers_widths_resolutions_and_penalty_at_full_size(blocks, widths, first, last, l2):
    with keras.StatelessScope(initialize_variables=False):  # shapes without the memory
        network = build(Architecture(blocks=blocks, visits="baseline"))
    layers = network.model.layers
    (pool,) = (layer for layer in layers if isinstance(layer, keras.layers.GlobalMaxPooling3D))
    assert tuple(stage.tensors[0].shape[-1] for stage in network.stages) == widths
    assert network.stages[0].grid.shape == first
    assert pool.input.shape[1:] == (*last, 2048)
    assert {c.kernel_regularizer.l2 for c in layers if isinstance(c, keras.layers.Conv3D)} == {l2}


@pytest.mark.parametrize("blocks", ["sequential", "wide_residual", "bottleneck"])
@pytest.mark.parametrize(
    ("visits", "tied"), [("twin", False), ("siamese", True), ("siamese_subtract", True)]
)
def test_siamese_weights_are_tied_and_twin_weights_are_not(blocks, visits, tied):
    keras.utils.set_random_seed(0)
    network, single = (
        build(Architecture(blocks=blocks, visits=v, width=1 / 16)) for v in (visits, "baseline")
    )
    counts = [sum("block" in name for name in n.weights()) for n in (network, single)]
    assert counts[0] == counts[1] * (1 if tied else 2)
    scan = np.random.default_rng(0).random((1, 91, 109, 91, 1), "f4")
    last = keras.Model(network.model.inputs, network.stages[-1].tensors)([scan, scan])
    first, second = np.concatenate(keras.tree.flatten(last))
    size = np.abs(first).max()
    gap, logit = np.abs(first - second).max(), np.asarray(network.model([scan, scan])).item()
    if tied:
        assert gap < ROUNDING * size
    else:
        assert gap > 0.1 * size
    assert (abs(logit) < ROUNDING * size) == (visits == "siamese_subtract")


def test_a_change_that_all_share_survives_training_in_a_siamese_network():
    keras.utils.set_random_seed(0)
    network = build(Architecture(visits="siamese_subtract", width=1 / 32))
    before = np.random.default_rng(0).random((2, 91, 109, 91, 1), "f4")
    assert abs(np.mean(network.model([before, before / 2], training=True))) > 0.01


def pretend_slow_kernels(monkeypatch, are_slow=True):
    for module in ("models.networks.layers", "runtime.backend.convolution"):
        monkeypatch.setattr(f"mcigui.{module}.has_slow_3d_kernels", lambda: are_slow)


@pytest.mark.parametrize("planes", [7, 8])
@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (1, 1), (1, 2)])
def test_plane_by_plane_is_the_same_convolution_and_pooling(monkeypatch, planes, size, stride):
    pretend_slow_kernels(monkeypatch)
    x = np.random.default_rng(0).normal(size=(2, planes, 6, 9, 3)).astype("f4")
    layer = Conv(5, size, strides=stride, padding="same")
    np.testing.assert_allclose(
        layer(x), keras.ops.conv(x, layer.kernel.value, stride, padding="same"), atol=1e-5
    )
    np.testing.assert_array_equal(MaxPool(2)(x), keras.ops.max_pool(x, 2))


@pytest.mark.parametrize("flags", [{"avx2"}, {"avx2", "avx_vnni"}, set()])
def test_without_avx_512_no_3d_kernel_is_trained_as_one(monkeypatch, flags):
    """Windows gives no flags, and has oneDNN on by default, as do CPUs with AVX-VNNI."""
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")
    monkeypatch.setattr("mcigui.runtime.backend.on_tensorflow.cpu_flags", lambda: flags)
    ranks, conv = set(), keras.ops.conv

    def noting(inputs, kernel, *arguments, **options):
        ranks.add(len(kernel.shape) - 2)
        return conv(inputs, kernel, *arguments, **options)

    monkeypatch.setattr(keras.ops, "conv", noting)
    for size, stride in ((3, 1), (3, 2), (1, 2)):
        Conv(2, size, strides=stride, padding="same")(np.ones((1, 8, 8, 8, 64), "f4"))
    assert ranks == {2}


def test_the_matrix_product_is_the_same_convolution():
    x = np.random.default_rng(0).normal(size=(2, 2, 3, 5, 4)).astype("f4")
    layer = Conv(6, 3, padding="same")
    np.testing.assert_allclose(
        layer(x), keras.ops.conv(x, layer.kernel.value, padding="same"), atol=1e-5
    )


@pytest.mark.parametrize(
    ("native", "width", "blocks"), [(True, 0.5, "234"), (True, 0.25, ""), (False, 0.5, "")]
)
def test_only_a_wide_model_on_a_cpu_with_bfloat16_scores_in_it(monkeypatch, native, width, blocks):
    monkeypatch.setattr("mcigui.models.networks.network.has_bfloat16", lambda: native)
    monkeypatch.setattr("mcigui.models.networks.network.device_name", lambda: "CPU")
    with keras.StatelessScope(initialize_variables=False):
        network = build_for_scoring(Architecture(visits="baseline", width=width))
    rounded = [layer.name for layer in network.model.layers if layer.compute_dtype == "bfloat16"]
    assert rounded == [f"scan_block{n}_conv" for n in blocks]


def test_a_wide_model_scores_and_explains_as_in_float32():
    keras.utils.set_random_seed(0)
    architecture = Architecture(visits="baseline", width=0.5)
    network, brain = build(architecture), template.brain().with_data(template.brain().data / 255)
    weights = network.weights()
    weights["head_logit/kernel"] *= 100  # or the map would be too faint to keep
    network.set_weights(weights)
    card = read_card(STARTER).model_copy(update={"architecture": architecture, "mirrored": False})
    logits, (heat,) = assemble(card, lambda _: weights).explain([brain])
    expected, (expected_heat,) = Model(card, [network], lambda _: weights).explain([brain])
    assert logits == pytest.approx(expected, abs=2)
    assert correlation(heat.data, expected_heat.data) > 0.9


@pytest.mark.parametrize(
    ("device", "slow_kernels"), [("CPU", False), ("CPU", True), ("GPU", False)]
)
@pytest.mark.parametrize("shape", [(7, 6, 9, 1), (2, 3, 2, 1), (7, 6, 9, 3), (4, 5, 4, 3)])
def test_pooling_before_the_bias_gives_the_same_values_and_gradients(
    monkeypatch, device, slow_kernels, shape
):
    monkeypatch.setattr("mcigui.models.networks.layers.device_name", lambda: device)
    pretend_slow_kernels(monkeypatch, slow_kernels)
    rng = np.random.default_rng(0)
    x, kernel = (
        rng.normal(size=size).astype("f4") for size in ((2, *shape), (3, 3, 3, shape[-1], 5))
    )
    x, kernel = keras.ops.convert_to_tensor(x), keras.ops.convert_to_tensor(kernel)
    layer = PooledConv(5, 3, padding="same", activation="relu", bias_initializer="random_normal")
    layer(x)
    layer.kernel.assign(kernel)

    def plain(kernels):
        return keras.ops.max_pool(keras.ops.conv(x, kernels[0], padding="same"), 2)

    expected, (expected_slope,) = gradients(plain, [kernel])
    _, (slope,) = gradients(lambda kernels: layer.convolution_op(x, kernels[0]), [kernel])
    np.testing.assert_allclose(layer(x), np.maximum(expected + layer.bias.numpy(), 0), atol=1e-5)
    np.testing.assert_allclose(slope, expected_slope, atol=1e-4)


def test_a_network_for_training_gives_the_logits_of_one_for_scoring():
    architecture = Architecture(width=1 / 16)
    scoring, training = build(architecture), build(architecture, for_training=True)
    training.set_weights(scoring.weights())
    visits = np.random.default_rng(0).random((2, 91, 109, 91), "f4")
    assert training.logit(visits) == pytest.approx(scoring.logit(visits), rel=1e-4)
