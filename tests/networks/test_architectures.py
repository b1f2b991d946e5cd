import numpy as np
import pytest

from mcigui.networks.backend import keras
from mcigui.networks.card import Architecture
from mcigui.networks.network import build

WIDE = (64, 128, 256, 512, 1024, 2048)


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
    network, single = (
        build(Architecture(blocks=blocks, visits=v, width=1 / 16)) for v in (visits, "baseline")
    )
    counts = [sum("block" in name for name in n.weights()) for n in (network, single)]
    assert counts[0] == counts[1] * (1 if tied else 2)
    scan = np.random.default_rng(0).random((1, 91, 109, 91, 1), "f4")
    last = keras.Model(network.model.inputs, network.stages[-1].tensors)([scan, scan])
    first, second = np.concatenate(keras.tree.flatten(last))
    assert np.array_equal(first, second) == tied
    assert (network.model([scan, scan]) == 0) == (visits == "siamese_subtract")


def test_a_change_that_all_share_survives_training_in_a_siamese_network():
    keras.utils.set_random_seed(0)
    network = build(Architecture(visits="siamese_subtract", width=1 / 32))
    before = np.random.default_rng(0).random((2, 91, 109, 91, 1), "f4")
    assert abs(np.mean(network.model([before, before / 2], training=True))) > 0.01
