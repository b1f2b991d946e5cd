"""The shipped starters, from simulated scans to scores and maps."""

import json
from dataclasses import replace

import numpy as np
import pytest

import mcigui
from mcigui.image import template
from mcigui.io.scans.scan import Scan
from mcigui.models.card import read_card
from mcigui.morphometry.labels.labelled import label_scan
from mcigui.simulation.atrophy import Anatomy, Change
from mcigui.simulation.rescan import Scanner, rescan
from mcigui.simulation.simulate import NORMAL, mean_rates
from tests.helpers import CHANGE_NETWORK, codes, prepared


def score(*volumes, **options):
    return mcigui.score(*(Scan(f"{n}", volume) for n, volume in enumerate(volumes)), **options)


def test_a_loss_planted_over_normal_ageing_is_drawn_and_the_ageing_is_not(head):
    labels, rng = label_scan(head, prepared(head)).labels, np.random.default_rng(0)
    anatomy, normal = Anatomy(head, prepared(head), labels), mean_rates(NORMAL)
    baseline = rescan(head, rng, Scanner())
    ageing, planted = (
        score(baseline, rescan(head, rng, Scanner(), anatomy.displacement_mm(change)), months=12)
        for change in (normal, normal.then(Change(right_hippocampus=-8)))
    )
    assert ageing.score < 0.5 < planted.score
    assert ageing.visits["followup"].regions == ()
    first = planted.visits["followup"].regions[0]
    assert (first.region, first.side) == ("Hippocampus", "right")
    heat = planted.visits["followup"].heatmap.data
    assert heat.max() < 1 and heat[template.surround(4)].sum() > 0.95 * heat.sum()


def test_one_scan_follows_hippocampi_that_shrink_by_another_method(data):
    scan = mcigui.read_scan(next((data / "ixi/t1").glob("IXI363*"))).volume
    plain = score(scan)
    labels, eroded = plain.visits["baseline"].labels.data, scan.data.copy()
    hippocampi = np.isin(labels, (17, 53))
    nearness = scan.with_data(np.isin(labels, (0, 4, 5, 43, 44))).smoothed(2).data
    lost = hippocampi & (nearness > np.quantile(nearness[hippocampi], 0.78))
    eroded[lost] = np.percentile(scan.data[labels == 4], 25)
    smaller = score(scan.with_data(eroded))
    assert plain.score < 0.5 < smaller.score
    assert smaller.visits["baseline"].regions[0].region == "Hippocampus"


def test_one_scan_whose_labels_are_in_doubt_gets_no_score_and_no_map(head, tmp_path, monkeypatch):
    monkeypatch.setattr("mcigui.morphometry.labels.checks.MIN_CERTAINTY", 1)
    result = score(rescan(head, np.random.default_rng(41), Scanner(noise=0.031)), out=tmp_path)
    assert (result.status, result.score, result.single_scan_score) == ("warning", None, None)
    assert "scan_unreliable" in codes(result) and result.visits["baseline"].heatmap is None
    assert mcigui.load_result(tmp_path).score is None
    assert "hippocampi have no volume" in (tmp_path / "report.html").read_text()


def test_a_result_of_an_earlier_releases_starter_is_set_aside_and_not_refused(pair, tmp_path):
    result = mcigui.score(pair[0])
    card = read_card(CHANGE_NETWORK)
    mcigui.save_result(replace(result, card=card, model_key="earlier", score=0.123), tmp_path)
    mcigui.save_result(result, tmp_path)
    assert json.loads((tmp_path / "previous/result.json").read_text())["score"] == 0.123
    assert mcigui.load_result(tmp_path).score == result.score


def test_a_result_of_a_starter_that_the_user_built_is_not_replaced(pair, tmp_path):
    result = mcigui.score(pair[0])
    card = read_card(CHANGE_NETWORK).model_copy(update={"metrics": {"simulated_test_auc": 0.8}})
    mcigui.save_result(replace(result, card=card, model_key="own"), tmp_path)
    with pytest.raises(mcigui.InputError, match="by another model"):
        mcigui.save_result(result, tmp_path)
