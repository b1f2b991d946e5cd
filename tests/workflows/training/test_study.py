import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import mcigui
from mcigui.models.networks.model import read_weights
from tests.helpers import run_cli

# Eleven networks are trained, which takes minutes on a CPU without bfloat16.
pytestmark = pytest.mark.timeout(900)

# Every kind of block and every merge. benchmarks/study.py runs all their combinations.
NETWORKS = [
    ("sequential", "twin"),
    ("sequential", "followup"),
    ("sequential", "change"),
    ("wide_residual", "siamese"),
    ("bottleneck", "siamese_subtract"),
]
OPTIONS = {"folds": 2, "width": 1 / 32, "epochs": 2}


def table(path):
    with path.open(newline="") as file:
        return {(r["model"], r["visits"], r.get("transfer")): r for r in csv.DictReader(file)}


@pytest.fixture(scope="module")
def out(cohorts, tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    options = [f"--{name}={value}" for name, value in OPTIONS.items()]
    done = run_cli(
        "study", cohorts, "--out", out, *options, *(f"--network={b}/{v}" for b, v in NETWORKS)
    )
    assert done.returncode == 0, done.stderr
    assert "Table 3" in done.stdout
    return out


def test_both_tables_with_the_papers_figures_beside_ours(out):
    second, third = table(out / "table2.csv"), table(out / "table3.csv")
    assert {key[:2] for key in second} == {
        *NETWORKS,
        ("volumes_and_rates_svm", "both"),
        *(("voxel_svm", v) for v in ("baseline", "followup", "both")),
    }
    assert {key[2] for key in third} == {
        "zero-shot",
        "fine-tuned head",
        "fine-tuned last_block",
        "trained on MCI",
    }
    for row in (*second.values(), *third.values()):
        assert all(
            0 <= float(row[name]) <= 1 for name in ("validation_auc", "test_balanced_accuracy_sd")
        )
    paper = {key: row["paper_test_balanced_accuracy"] for key, row in (second | third).items()}
    assert paper["sequential", "twin", "zero-shot"] == "0.795"
    assert (
        paper["wide_residual", "siamese", None]
        == paper["sequential", "twin", "fine-tuned head"]
        == ""
    )
    # The invented patients' ventricles are twice the size, which a linear model cannot miss.
    assert third["voxel_svm", "both", "zero-shot"]["test_auc"] == "1.0"
    assert third["volumes_and_rates_svm", "both", "zero-shot"]["test_auc"] == "1.0"
    for picture in (
        "models/sequential_twin/curves.png",
        "zero_shot/sequential_twin/gradcam_pooled/heatmaps.png",
    ):
        assert (out / picture).stat().st_size > 10_000


def test_the_conversion_model_is_the_best_on_the_training_people(out):
    rows = table(out / "table3.csv")
    candidates = {
        f"{model}_{visits}": float(row["validation_auc"])
        for (model, visits, transfer), row in rows.items()
        if "svm" not in model and "tuned" not in transfer
    }
    assert candidates["volumes_both"] == 1
    chosen = (out / "tables.md").read_text().partition("conversion_model/ is ")[2].partition(",")[0]
    assert candidates[chosen] == max(candidates.values())
    differences = pd.read_csv(out / "validation/differences.csv")
    assert {
        ("sequential twin", "sequential followup"),
        ("volumes and rates", "baseline volumes"),
    } < set(zip(differences["model"], differences["against"], strict=True))


def test_a_networks_features_predict_only_for_its_own_models(out, cohorts, tmp_path, in_process):
    network, cohort = out / "models/sequential_followup", pd.read_csv(cohorts / "mci.csv")
    mcigui.batch(
        cohort.drop(columns="followup").assign(baseline=cohort["followup"], months=None),
        tmp_path,
        model=network,
    )
    with pytest.raises(mcigui.InputError, match="another model scored it"):
        mcigui.add_features(tmp_path, out / "models/sequential_twin", tmp_path / "features.csv")
    features = pd.read_csv(mcigui.add_features(tmp_path, network, tmp_path / "features.csv"))
    assert features.filter(like="mri_feature_").shape == (6, 32)
    table, labels = cohort[["subject", "label"]], ("label", "pMCI", "sMCI")
    model = mcigui.train_clinical(table, *labels, mri=features, configurations=2)
    assert "mri_feature_32" in model.card.importance
    with pytest.raises(mcigui.InputError, match="lack that network's"):
        mcigui.score_clinical(table, model, mri=features.assign(mri_features_of="another"))
    seen = features.assign(in_training="yes")
    with pytest.raises(mcigui.LeakageError):
        mcigui.train_clinical(table, *labels, mri=seen, features=["mri_feature_1"])


@pytest.mark.parametrize(
    ("trains", "changed"), [("head", {"head"}), ("last_block", {"head", "block6"})]
)
def test_fine_tuning_changes_only_what_it_should(out, trains, changed):
    before, after = (
        read_weights(out / f"models/sequential_twin{s}/weights_2.npz") for s in ("", f"_{trains}")
    )
    differing = [name for name in before if not np.array_equal(before[name], after[name])]
    assert {name.split("/")[0].split("_")[-2] for name in differing} == changed


def test_a_finished_study_is_not_trained_again_nor_overwritten(out, cohorts):
    before, epochs = (out / "table3.csv").read_text(), []
    mcigui.study(
        cohorts, out, networks=NETWORKS, on_epoch=lambda *epoch: epochs.append(epoch), **OPTIONS
    )
    assert (epochs, (out / "table3.csv").read_text()) == ([], before)
    with pytest.raises(mcigui.WouldOverwrite, match="another study"):
        mcigui.study(cohorts, out, networks=NETWORKS, seed=5, **OPTIONS)
    with pytest.raises(mcigui.WouldOverwrite, match="already holds a model"):
        mcigui.study(cohorts, out, networks=NETWORKS, rate=0.01, **OPTIONS)


def test_calibration_gives_a_conversion_probability_and_remembers_its_people(
    out, cohorts, pair, tmp_path
):
    model, cohort = out / "models/sequential_twin", cohorts / "mci.csv"
    labels = ("pMCI", "sMCI")
    mcigui.evaluate(cohort, model, *labels, tmp_path / "zero_shot")
    with (tmp_path / "zero_shot/predictions.csv").open() as file:
        rows = list(csv.DictReader(file))
    # Two epochs may point the network either way; the wrong way round must be refused.
    labels = sorted(
        labels, key=lambda label: -sum(float(r["score"]) for r in rows if r["label"] == label)
    )
    with pytest.raises(mcigui.InputError, match="does not score"):
        mcigui.calibrate(cohort, model, *labels[::-1], tmp_path / "model", horizon_years=3)
    with pytest.raises(mcigui.InputError, match="hold at 3 years, not 5"):
        mcigui.calibrate(cohort, model, *labels, tmp_path / "model", horizon_years=5)
    plain, _ = mcigui.calibrate(cohort, model, *labels, tmp_path / "model", horizon_years=3)
    weighted = pd.read_csv(cohort)
    weighted["outcome_weight"] = weighted["label"].map({labels[0]: 1, labels[1]: 3})
    card, _ = mcigui.calibrate(weighted, model, *labels, tmp_path / "weighted", horizon_years=3)
    assert "25% convert" in card.meaning and card.meaning.endswith("allowing for dropout.")
    assert card.calibration != plain.calibration and card.threshold == 0.25

    mcigui.score(*pair, tmp_path / "scored", model=tmp_path / "model")
    result = json.loads((tmp_path / "scored/result.json").read_text())
    assert result["score_kind"] == "conversion_probability"
    assert "within 3 years of baseline, where 50% convert" in result["score_meaning"]
    with pytest.raises(mcigui.LeakageError):
        mcigui.evaluate(cohort, tmp_path / "model", *labels, tmp_path / "again")


@pytest.mark.thorough
def test_training_is_spread_over_several_devices(cohorts, tmp_path):
    """Two logical CPUs stand in for two GPUs."""
    script = """
import sys, mcigui
from mcigui.runtime.backend import training_scope
from mcigui.runtime.backend.on_tensorflow import tf
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2)
with training_scope():
    print(tf.distribute.get_strategy().num_replicas_in_sync)
mcigui.train(sys.argv[1], "AD", "CN", sys.argv[2],
    visits="baseline", head="average", folds=2, width=1 / 32, epochs=2)
"""
    command = [sys.executable, "-c", script, cohorts / "ad_cn.csv", tmp_path]
    assert int(subprocess.check_output(command)) >= 2
    assert (tmp_path / "card.json").exists()
