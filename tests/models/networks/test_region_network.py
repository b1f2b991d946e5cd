"""The region network and its inputs, on a labelled head with invented change."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcigui.core.bundled import STARTER
from mcigui.image import template
from mcigui.image.volume import Volume, correlation
from mcigui.models.card import Architecture, RegionNorm
from mcigui.models.networks.eligibility import reason_for_no_score
from mcigui.models.networks.heatmaps import rank_regions
from mcigui.models.networks.model import load_model
from mcigui.models.networks.region_maps import (
    GRID,
    NORMAL_RANGE_SD,
    THICK_SLICE_ERROR,
    excess_atrophy,
    rate_maps,
    size_maps,
)
from mcigui.morphometry.labels.in_maps import in_map_space, labels_on
from mcigui.morphometry.labels.labelled import label_scan
from mcigui.morphometry.labels.volumes import OUT_OF_VIEW, TOO_THICK
from mcigui.morphometry.measured import REGIONS, Figure, MeasuredChange
from tests.helpers import positions, prepared, with_ball

NAMES = ("brain", "ventricles", "hippocampus")
NORMAL = dict.fromkeys(REGIONS, -1.4) | {"brain": -0.5, "ventricles": 3.8}
EVEN = template.brain().with_data(np.zeros(template.GRID.shape, np.float32))


@pytest.fixture(scope="module")
def labelled(head):
    return label_scan(head, prepared(head))


@pytest.fixture(scope="module")
def labels(head, labelled):
    return in_map_space(labelled.labels, prepared(head).transform)


@pytest.fixture(scope="module")
def model():
    return load_model(STARTER)


def rates(labels, months=12, change_map=EVEN, **percent):
    figures = {
        region: Figure(percent=value, percent_per_year=None, baseline_ml=1)
        for region, value in (NORMAL | percent).items()
    }
    return rate_maps(NAMES, labels, MeasuredChange(figures=figures), change_map, months)


def explained(model, maps, *options):
    inputs = excess_atrophy(model.card.architecture.regions, maps)
    logits, (heat,) = model.explain(inputs, *options, brains=[template.brain()])
    return logits.item(), heat


def test_the_grid_is_symmetric_about_the_midline():
    assert GRID.centre_mm[0] == 0 and GRID.shape[0] % 4 == 0


@given(percent=st.floats(-20, 60), months=st.floats(1, 60), seed=st.integers(0, 9))
def test_a_regions_map_sums_to_its_yearly_rate_whatever_its_detail(labels, percent, months, seed):
    detail = EVEN.with_data(np.random.default_rng(seed).normal(1, 3, EVEN.data.shape).astype("f"))
    found = rates(labels, months, detail, ventricles=percent)["ventricles"]
    yearly = 100 * np.log1p(percent / 100) * 12 / max(months, 6)
    assert found.weights.sum() == pytest.approx(1, abs=1e-4)
    assert found.weighted.sum() == pytest.approx(yearly, abs=0.01)


def test_a_region_lies_where_its_labels_do(labels):
    weights = Volume(rates(labels)["hippocampus"].weights, GRID.affine)
    left = weights.data * (positions(weights)[..., 0] < 0)
    centre = np.tensordot(left, positions(weights), 3) / left.sum()
    np.testing.assert_allclose(centre, positions(labels)[labels.data == 17].mean(0), atol=0.5)


def test_a_normal_year_scores_low_and_draws_nothing(model, labels):
    logit, heat = explained(model, rates(labels))
    assert logit < -1 and not heat.data.any()


@pytest.mark.parametrize(
    "percent", [{"brain": -2}, {"ventricles": 13}, {"left_hippocampus": -6}], ids=str
)
def test_each_regions_atrophy_raises_the_score(model, labels, percent):
    plain, worse = (explained(model, rates(labels, **p))[0] for p in ({}, percent))
    assert worse > plain + 0.5


@pytest.mark.parametrize("options", [(), ("pooled",), ("voxelwise", 2), ("voxelwise", 3)])
@pytest.mark.parametrize("side", ["left", "right"])
def test_one_hippocampus_that_shrinks_is_ranked_first(model, labels, side, options):
    _, heat = explained(model, rates(labels, **{f"{side}_hippocampus": -9}), *options)
    first = rank_regions(heat, labels_on(labels, heat.grid))[0]
    assert (first.region, first.side) == ("Hippocampus", side)


def test_the_sides_count_alike_and_occlusion_agrees_with_the_gradients(model, labels):
    left, right = (rates(labels, **{f"{s}_hippocampus": -9}) for s in ("left", "right"))
    (logit, by_gradient), (_, by_occlusion) = (
        explained(model, left),
        explained(model, left, "occlusion"),
    )
    assert logit == pytest.approx(explained(model, right)[0], abs=0.01)
    assert correlation(by_gradient.data, by_occlusion.data) > 0.6


def test_a_loss_elsewhere_is_drawn_where_it_is_and_not_in_the_hippocampi(model, labels):
    place = (-25, 35, 25)
    _, heat = explained(model, rates(labels, 12, with_ball(EVEN, place, 20, -20), brain=-1.2))
    assert np.linalg.norm(positions(heat)[heat.data == heat.data.max()][0] - place) < 20
    assert not heat.data[template.region("Hippocampus")].any()


def test_a_brain_that_is_partly_out_of_view_does_not_make_the_hippocampi_look_large(head, labelled):
    def size(labels, volumes):
        found = size_maps(["hippocampus"], labels, volumes, prepared(head).transform)
        return found["hippocampus"].weighted.sum()

    whole = size(labelled.labels, labelled.volumes)
    cut = labelled.labels.with_data(
        labelled.labels.data * (positions(labelled.labels)[..., 2] < 20)
    )
    assert size(cut, labelled.volumes) > whole + 20
    assert size(cut, labelled.volumes.without(["brain"], OUT_OF_VIEW)) == pytest.approx(
        whole, abs=6
    )


def test_thick_slices_make_the_same_small_hippocampi_weaker_evidence(head, labelled):
    norm = RegionNorm(region="hippocampus", mean=-350, sd=THICK_SLICE_ERROR)

    def sds_below_normal(volumes):
        maps = size_maps(["hippocampus"], labelled.labels, volumes, prepared(head).transform)
        return excess_atrophy([norm], maps)[0].data.sum() + NORMAL_RANGE_SD

    thin = sds_below_normal(labelled.volumes)
    thick = sds_below_normal(labelled.volumes.without(["hippocampus"], f"slices of 3 {TOO_THICK}"))
    assert thin > 1
    assert thick == pytest.approx(thin / 2**0.5, rel=1e-3)


def test_the_usual_difference_between_the_sides_is_no_atrophy(labels):
    maps = rates(labels, left_hippocampus=3, right_hippocampus=-3)
    norm = RegionNorm(region="hippocampus", mean=0, sd=1, asymmetry=3)
    (excess,) = excess_atrophy([norm], maps)
    assert [2 * half.sum() for half in np.split(excess.data, 2)] == pytest.approx(
        [-1, -1], abs=0.06
    )


@pytest.mark.parametrize(
    ("months", "percent", "sd", "is_scored"),
    [(12, -1.4, 0.5, True), (12, -1.4, 1, True), (6, -2, 1, False), (6, -9, 1.3, True)],
)
def test_there_is_no_score_where_a_rates_error_could_decide_it(
    model, months, percent, sd, is_scored
):
    def figure(percent, sd):
        ends = {"low": percent - 1.96 * sd, "high": percent + 1.96 * sd}
        return Figure(percent=percent, percent_per_year=None, baseline_ml=1, **ends)

    figures = dict.fromkeys(REGIONS, figure(0, 0.1)) | {"hippocampus": figure(percent, sd)}
    change = MeasuredChange(figures=figures)
    reason = reason_for_no_score(model.card.architecture, months, True, lambda: change)
    assert (reason is None) == is_scored


def test_a_card_without_regions_keeps_its_text_so_that_runs_resume():
    assert "regions" not in repr(Architecture()) + Architecture().model_dump_json()


def test_a_region_network_cannot_take_both_scans(model):
    with pytest.raises(ValueError, match="one visit, or the change"):
        Architecture(visits="twin", regions=model.card.architecture.regions)
