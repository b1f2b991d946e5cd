"""ComBat of a clinical model's volumes."""

import json

import numpy as np
import pandas as pd
import pytest

import mcigui
from mcigui.models.clinical.search import Problem
from mcigui.models.clinical.sites import Sites

QUICK = {"configurations": 8, "folds": 4}


def cohort(seed=0, smaller=0.12, count=180):
    """Each site's scanner changes the volume by more than the disease does."""
    rng = np.random.default_rng(seed)
    site, is_ill = rng.integers(3, size=count), rng.random(count) < 0.5
    logs = rng.normal(0, 0.06, count) - smaller * is_ill + np.array([-0.25, 0, 0.25])[site]
    return pd.DataFrame(
        {
            "subject": [f"p{seed}_{n}" for n in range(count)],
            "dx": np.where(is_ill, "AD", "CN"),
            "centre": site + 1,
            "hippocampus_ml": (7 * np.exp(logs)).round(4),
            "memory": rng.normal(20, 3, count).round(1),
        }
    )


def train(table, out=None, **options):
    features = ["hippocampus_ml", "memory"]
    return mcigui.train_clinical(table, "dx", "AD", "CN", out, features=features, **QUICK | options)


def test_harmonising_uncovers_the_disease_and_is_saved_with_the_model(tmp_path):
    plain = train(cohort(), tmp_path / "plain")
    model = train(cohort(), tmp_path / "model", harmonise="centre")
    assert model.card.nested_auc.value > 0.88 > plain.card.nested_auc.value
    assert "inside each fold: hippocampus_ml." in str(model)
    versions = [
        json.loads(p.read_text())["format_version"] for p in sorted(tmp_path.glob("*/c*.json"))
    ]
    assert versions == [2, 1]

    unseen = cohort(1)
    scores = mcigui.score_clinical(unseen, tmp_path / "model").to_frame()["score"]
    assert np.mean((scores > 0.5) == (unseen["dx"] == "AD")) > 0.78
    person = unseen.iloc[0][["centre", "hippocampus_ml", "memory"]].to_dict()
    assert mcigui.score_person(tmp_path / "model", person).score == pytest.approx(scores[0])
    with pytest.raises(mcigui.InputError, match="never seen 9"):
        mcigui.score_clinical(unseen.assign(centre=9), model)


def test_no_fit_but_the_last_sees_everyone(monkeypatch):
    sizes, fit = [], Sites.fit
    monkeypatch.setattr(Sites, "fit", lambda s, v, p: sizes.append(len(v)) or fit(s, v, p))
    table = cohort(smaller=0)
    model = train(table, harmonise="centre")
    assert sizes.count(len(table)) == 2  # the final machine's, and the card's copy of it
    assert max(set(sizes) - {len(table)}) <= 0.82 * len(table)
    assert model.card.nested_auc.value < 0.6


def test_a_held_out_persons_volume_and_class_change_nobody_elses():
    table, held_out = cohort(), np.arange(20)
    sites = Sites(
        "centre",
        {"1": 0, "2": 1, "3": 2},
        table["centre"].to_numpy() - 1,
        np.array([0]),
        np.empty((180, 0)),
    )
    values, positive = table[["hippocampus_ml"]].to_numpy(copy=True), np.array(table["dx"] == "AD")

    def split():
        return Problem(values, np.array([0]), positive, np.arange(180), sites).split(held_out)

    training, tested = split()
    values[0], positive[:20] = 100, ~positive[:20]
    assert np.array_equal(split()[0].values, training.values)
    assert np.array_equal(split()[1][1:], tested[1:])


def test_what_cannot_be_harmonised_is_refused():
    table = cohort()
    with pytest.raises(mcigui.InputError, match="cannot be told apart"):
        train(table.assign(centre=table["dx"] == "AD"), harmonise="centre")
    with pytest.raises(mcigui.InputError, match="no predictor is a volume"):
        train(table, harmonise="centre", exclude=["hippocampus_ml"])
    with pytest.raises(mcigui.InputError, match="personal details"):
        train(table.assign(physician="Dr Jane Smith"), harmonise="physician")


def test_sites_that_differ_only_in_age_are_not_shifted():
    table = cohort()
    table["age"] = (55 + 8 * table["centre"] + np.random.default_rng(0).normal(0, 6, 180)).round(1)
    table["hippocampus_ml"] *= np.exp(-0.25 * (table["centre"] - 2) - 0.015 * (table["age"] - 71))
    options = {"features": ["hippocampus_ml", "age"], "harmonise": "centre", **QUICK}
    lines = mcigui.train_clinical(table, "dx", "AD", "CN", **options).card.harmonisation.lines
    centre = np.log(table["hippocampus_ml"]).mean()
    for offset, gain in (site["hippocampus_ml"] for site in lines.values()):
        assert offset + gain * centre == pytest.approx(centre, abs=0.03)  # age alone makes 0.12
