"""The model of volumes and rates, and the way from an ADNI folder to a risk curve."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import mcigui
from mcigui.datasets.demographics import Demographics
from mcigui.models.volumes.fit import fit_formula
from mcigui.workflows.centiles import with_centiles
from mcigui.workflows.forecast import duration
from tests import adni
from tests.helpers import run_cli


@pytest.fixture(scope="module")
def trained(cohorts, tmp_path_factory):
    out = tmp_path_factory.mktemp("volumes")
    return mcigui.train_volumes(
        cohorts / "mci.csv", "pMCI", "sMCI", out / "model", folds=2, report=out / "report"
    )


def test_the_formula_finds_the_true_weights_and_ignores_noise():
    rng = np.random.default_rng(0)
    loss, noise = rng.normal([[-3], [100]], [[1.5], [20]], (2, 3000))
    positive = rng.random(3000) < expit(-0.8 * (loss + 3))
    people = [{"loss": a, "noise": b, "constant": 1.0} for a, b in zip(loss, noise, strict=True)]
    people[0] = {"rare": 1.0}
    formula = fit_formula(people, positive, np.array_split(np.arange(3000), 2))
    assert formula.names == ["loss", "noise"]
    assert formula.contributions({"loss": -4, "noise": 120}) == pytest.approx(
        {"loss": 0.8, "noise": 0}, abs=0.12
    )
    assert formula.logits({}) == pytest.approx(0, abs=0.15)


def test_a_cohort_with_a_horizon_gives_a_calibrated_model_and_its_report(trained):
    card = trained.card
    assert (card.score_kind, card.calibration.horizon_years) == ("conversion_probability", 3)
    assert {"hippocampus_volume", "ventricles_rate", "age", "male"} < set(card.formula.names)
    assert trained.performance.ensemble_test_auc.value == 1
    assert not any(b"099_S_" in file.read_bytes() for file in trained.folder.iterdir())
    differences = pd.read_csv(trained.folder.with_name("report") / "differences.csv")
    assert set(differences["against"]) == {"baseline volumes", "age and sex"}


def test_it_scores_a_pair_as_it_did_in_its_test_and_follows_a_new_age(trained, cohorts, tmp_path):
    tested = trained.to_frame().query("label == 'pMCI'").iloc[0]
    row = pd.read_csv(cohorts / "mci.csv").set_index("subject").loc[tested["subject"]]
    scans = row["baseline"], row["followup"]
    result = mcigui.score(*scans, tmp_path, months=row["months"], model=trained.folder)
    assert result.score is None and "needs the person's age and sex" in " ".join(result.reasons)
    assert result.visits["baseline"].heatmap.data.any()

    saved = mcigui.load_result(tmp_path)
    known = with_centiles(saved, Demographics(row["age"], row["sex"]), saved.norms)
    assert known.score == pytest.approx(tested["score"], abs=1e-3)
    assert "needs the person's" not in " ".join(known.reasons)
    assert with_centiles(known, Demographics(50, row["sex"]), saved.norms).score != known.score
    assert with_centiles(known, Demographics(), saved.norms).score is None
    with pytest.raises(mcigui.InputError, match="no layers"):
        mcigui.score(*scans, model=trained.folder, layer=1)
    with pytest.raises(mcigui.InputError, match="no weights to start from"):
        mcigui.train(
            cohorts / "mci.csv", "pMCI", "sMCI", tmp_path / "net", start_from=trained.folder
        )


def test_it_is_evaluated_and_calibrated_like_a_network(trained, cohorts, tmp_path):
    mci, model = cohorts / "mci.csv", tmp_path / "ad_cn"
    options = "--positive=AD", "--negative=CN", "--folds=2", "--baseline-only"
    done = run_cli("train-volumes", cohorts / "ad_cn.csv", *options, "--out", model)
    assert "odds ratio for one SD" in done.stdout and "class_probability" in done.stdout, (
        done.stderr
    )
    without_an_age = pd.read_csv(mci).assign(age=lambda table: table["age"].shift())
    found = mcigui.evaluate(without_an_age, model, "pMCI", "sMCI", tmp_path / "test")
    assert found.performance.ensemble_test_auc.value == 1
    assert [person.reason for person in found.refused] == [
        "There is no score: this model needs the person's age."
    ]
    card, _ = mcigui.calibrate(mci, model, "pMCI", "sMCI", tmp_path / "risk", horizon_years=3)
    assert card.score_kind == "conversion_probability" and card.formula == found.card.formula
    with pytest.raises(mcigui.LeakageError):
        mcigui.evaluate(mci, model, "pMCI", "sMCI", tmp_path / "both", against=[trained.folder])


@pytest.mark.parametrize(
    ("seconds", "words"), [(20, "a minute"), (4000, "67 minutes"), (9000, "2 hours")]
)
def test_a_forecast_is_in_round_words(seconds, words):
    assert duration(seconds) == words


def test_from_an_adni_folder_to_a_risk_curve_from_mri_and_clinical_data(
    cohorts, tmp_path, in_process
):
    """The fixture's baselines are given to 12 people with MCI. Those with atrophy convert."""
    known = pd.concat([pd.read_csv(cohorts / name) for name in ("ad_cn.csv", "mci.csv")])
    courses = {}
    for rid, (scan, label) in enumerate(zip(known["baseline"], known["label"], strict=True), 1):
        shutil.copy(scan, adni.scan_path(tmp_path, rid, 0))
        last = {24 + 6 * (rid % 3): "Dementia"} if label in ("AD", "pMCI") else {48: "MCI"}
        courses[rid] = {0: "MCI", 12: "MCI"} | last
    table = pd.read_csv(adni.write_adnimerge(tmp_path / "ADNIMERGE.csv", courses))
    table["MMSE"] -= table["RID"] % 4
    mcigui.build_cohorts(tmp_path, tmp_path / "cohorts", table)
    mcigui.batch(tmp_path / "cohorts/mci_survival.csv", tmp_path / "batch")
    results, features = (
        tmp_path / "batch/results.csv",
        ["MMSE", "mri_hippocampus_ml", "mri_ventricles_ml"],
    )
    mcigui.train_survival(
        table,
        "event_months",
        "event",
        tmp_path / "model",
        horizon_years=2,
        features=features,
        mri=results,
    )

    table.to_csv(tmp_path / "ADNIMERGE.csv", index=False)
    converter, stable = (adni.ptid(list(known["label"]).index(label) + 1) for label in ("AD", "CN"))
    high, low = (
        mcigui.explain_person(table, tmp_path / "model", p, mri=results)
        for p in (converter, stable)
    )
    assert "learnt from this person" in high.notes[0]
    assert high.risk[-1] > 2 * low.risk[-1] > 0
    assert set(high.hazard_ratios) == set(features) and high.hazard_ratios["mri_ventricles_ml"] > 1
    given = "--table", tmp_path / "ADNIMERGE.csv", "--person", converter, "--mri", results
    done = run_cli(
        "clinical",
        "explain",
        "--model",
        tmp_path / "model",
        *given,
        "--out",
        tmp_path / "curve.svg",
    )
    assert high.headline in done.stdout and high.headline in (tmp_path / "curve.svg").read_text()
