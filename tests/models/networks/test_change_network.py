"""A trained change network, and whether its heatmaps can be trusted."""

import numpy as np
import pytest

from mcigui.core.options import SIDES
from mcigui.image.volume import correlation
from mcigui.models.networks.heatmaps import rank_regions
from mcigui.models.networks.model import assemble, load_model
from mcigui.morphometry.visits import AlignedVisits, as_one_year
from mcigui.simulation.atrophy import Anatomy, Change
from mcigui.simulation.rescan import Scanner, rescan
from mcigui.simulation.simulate import NORMAL, mean_rates
from tests.helpers import CHANGE_NETWORK, prepared


@pytest.fixture(scope="module")
def model():
    return load_model(CHANGE_NETWORK)


@pytest.fixture(scope="module")
def after(head):
    anatomy, rng = Anatomy(head, prepared(head)), np.random.default_rng(3)
    baseline = rescan(head, rng, Scanner())

    def visits(change):
        scans = baseline, rescan(head, rng, Scanner(), anatomy.displacement_mm(change))
        return AlignedVisits(scans, [prepared(scan) for scan in scans]).volumes()

    return visits


@pytest.fixture(scope="module")
def planted(after):
    return {side: after(Change(**{f"{side}_hippocampus": -8})) for side in SIDES}


def test_it_has_under_a_fiftieth_of_the_papers_weights(model):
    assert model.card.architecture.sees_change
    assert model.networks[0].model.count_params() < 151e6 / 50


def test_the_logit_is_a_constant_plus_the_change_and_no_change_has_an_empty_map(model, planted):
    first, second = planted["left"]
    unchanged, (heat, _) = model.explain([first, first])
    assert not heat.data.any()
    assert rank_regions(heat) == ()
    assert model.logits([second, second]) == pytest.approx(unchanged, abs=1e-4)
    assert model.logits([first, second]) + model.logits([second, first]) == pytest.approx(
        2 * unchanged, abs=1e-3
    )


def test_a_long_interval_at_a_normal_rate_does_not_raise_the_score(model, after):
    visits = after(mean_rates(NORMAL).over(4))
    assert model.logits(as_one_year(visits, 48)) < 0 < model.logits(as_one_year(visits, 12))


@pytest.mark.parametrize(
    ("side", "layer"), [("left", None), ("right", None), ("left", 2), ("right", 3)]
)
def test_atrophy_planted_in_one_hippocampus_is_found_on_its_side(model, planted, side, layer):
    ranked = rank_regions(model.explain(planted[side], layer=layer)[1][1])
    assert (ranked[0].region, ranked[0].side) == ("Hippocampus", side)
    assert (ranked[0].peak_mni_mm[0] < 0) == (side == "left")
    assert sum(region.share for region in ranked) <= 1


@pytest.mark.thorough
def test_occlusion_agrees_without_gradients(model, planted, monkeypatch):
    monkeypatch.setattr("mcigui.models.networks.occlusion.STEP_MM", 24)  # a third of the patches
    by_gradient, by_occlusion = (
        model.explain(planted["right"], m)[1][0] for m in ("voxelwise", "occlusion")
    )
    assert rank_regions(by_occlusion)[0].side == "right"
    assert correlation(by_gradient.data, by_occlusion.data) > 0.6


def test_the_map_falls_apart_when_the_weights_are_randomised(model, planted):
    rng, brain = np.random.default_rng(0), planted["left"][0].data > 0
    shuffled = {n: rng.permutation(w.ravel()).reshape(w.shape) for n, w in model.weights(0).items()}
    trained, random = (
        m.explain(planted["left"])[1][0] for m in (model, assemble(model.card, lambda _: shuffled))
    )
    assert abs(correlation(trained.data[brain], random.data[brain])) < 0.3


def test_less_atrophy_gives_a_fainter_map(model, planted):
    full, quarter = (
        model.explain(as_one_year(planted["left"], m))[1][0].data.max() for m in (12, 48)
    )
    assert 0 < quarter < 0.8 * full < 0.8
