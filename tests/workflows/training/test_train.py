import csv
import shutil
import threading

import numpy as np
import pandas as pd
import pytest

import mcigui
from mcigui.core.bundled import STARTER
from mcigui.models.card import read_card
from mcigui.models.leakage import Identity, record
from mcigui.models.networks.model import Model, read_weights
from mcigui.runtime import backend
from mcigui.runtime.backend.on_tensorflow import tf
from tests.helpers import contents

SMALL = {"folds": 2, "width": 1 / 32, "epochs": 3}


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write(path, entries, headings=("subject", "baseline", "label")):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, headings, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(entries)
    return path


@pytest.fixture(scope="module")
def single(cohorts, tmp_path_factory):
    """A cohort without follow-ups and with one damaged scan, and the model trained on it."""
    folder = tmp_path_factory.mktemp("single")
    (folder / "bad.nii").write_text("not a scan")
    damaged = {"subject": "damaged", "baseline": "bad.nii", "label": "AD"}
    cohort = write(folder / "cohort.csv", [*rows(cohorts / "ad_cn.csv"), damaged])
    return cohort, mcigui.train(cohort, "AD", "CN", folder / "model", **SMALL)


def test_a_cohort_without_followups_trains_a_single_timepoint_model(single, pair):
    cohort, report = single
    assert report.card.architecture.visits == "baseline"
    assert "Left out: damaged: Baseline bad.nii" in str(report)
    result = mcigui.score(pair[0], model=report.folder)
    assert (result.score_kind, list(result.visits)) == ("class_probability", ["baseline"])
    assert result.label == ("AD" if result.score >= 0.5 else "CN")
    assert result.spread > 0
    with pytest.raises(mcigui.InputError, match="already holds a model"):
        mcigui.train(cohort, "AD", "CN", report.folder, **SMALL)


def test_the_folder_names_nobody_and_its_scores_are_those_of_score(single):
    cohort, report = single
    assert not any(b"099_S" in path.read_bytes() for path in report.folder.iterdir())
    tested = next(row for row in rows(report.folder / "predictions.csv") if row["set"] == "test")
    scan = rows(cohort)[int(tested["cohort_line"]) - 2]["baseline"]
    assert mcigui.score(scan, model=report.folder).score == pytest.approx(
        float(tested["score"]), abs=1e-4
    )


@pytest.mark.thorough
def test_a_forecast_comes_first_and_the_report_has_each_site_left_out(
    cohorts, tmp_path, monkeypatch
):
    monkeypatch.setattr("mcigui.workflows.forecast.MIN_PEOPLE", 12)
    cohort = pd.concat([pd.read_csv(cohorts / name) for name in ("ad_cn.csv", "mci.csv")])
    cohort = cohort.assign(label=cohort["label"].isin(["AD", "pMCI"]), site=["a"] * 6 + ["b"] * 6)
    said, model, report = [], tmp_path / "model", tmp_path / "report"
    mcigui.train(
        cohort.drop(columns="outcome_weight"),
        *(True, False, model),
        **SMALL | {"epochs": 1, "visits": "baseline"},
        report=report,
        leave_sites_out=True,
        on_forecast=said.append,
        on_epoch=lambda name, history: said.append(name),
    )
    assert "Training will take up to about" in said[0]
    assert said[1:] == ["fold 1", "fold 2", "site 1 left out", "site 2 left out"]
    assert len(rows(report / "predictions.csv")) == 4
    assert len(rows(report / "predictions_site_left_out.csv")) == 12
    assert not (model / "unfinished_run").exists()


def test_a_stopped_run_resumes_to_the_same_weights(single, tmp_path):
    cohort, report = single
    seen = []

    def stop_once(name, history):
        seen.append((name, len(history)))
        if seen == [("fold 1", 1), ("fold 1", 2)]:
            raise mcigui.Cancelled

    with pytest.raises(mcigui.Cancelled):
        mcigui.train(cohort, "AD", "CN", tmp_path, on_epoch=stop_once, **SMALL)
    with pytest.raises(mcigui.InputError, match="unfinished run with other settings"):
        mcigui.train(cohort, "AD", "CN", tmp_path, seed=1, **SMALL)
    mcigui.train(cohort, "AD", "CN", tmp_path, on_epoch=stop_once, **SMALL)
    assert seen[2:4] == [("fold 1", 2), ("fold 1", 3)]
    assert rows(tmp_path / "curves.csv")[2]["loss"] == rows(report.folder / "curves.csv")[2]["loss"]
    for name in ("weights_1.npz", "weights_2.npz"):
        np.testing.assert_equal(read_weights(tmp_path / name), read_weights(report.folder / name))


def test_evaluation_goes_on_with_the_cpu_when_the_gpu_is_full(
    single, cohorts, tmp_path, monkeypatch
):
    arguments, logits = (cohorts / "mci.csv", single[1].folder, "pMCI", "sMCI"), Model.logits
    mcigui.evaluate(*arguments, tmp_path / "cpu")

    def only_on_the_cpu(*given):
        if backend.device_name().startswith("GPU"):
            raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating")
        return logits(*given)

    monkeypatch.setattr(backend, "_fallen_back", threading.Event())
    monkeypatch.setattr(backend.engine, "gpu_names", lambda: ["T400"])
    monkeypatch.setattr(Model, "logits", only_on_the_cpu)
    mcigui.evaluate(*arguments, tmp_path / "full")
    assert backend.device_name() == backend.AFTER_FALLBACK
    assert rows(tmp_path / "full/predictions.csv") == rows(tmp_path / "cpu/predictions.csv")


def test_evaluating_on_anyone_the_model_knows_is_an_error(single, cohorts, tmp_path):
    cohort, report = single
    line = next(
        r["cohort_line"] for r in rows(report.folder / "predictions.csv") if r["set"] != "test"
    )
    known = rows(cohort)[int(line) - 2] | {"label": "pMCI"}
    strangers = rows(cohorts / "mci.csv")
    copy = shutil.copy(known["baseline"], tmp_path / "someone.nii")
    arguments = report.folder, "pMCI", "sMCI", tmp_path / "out"
    for intruder in (
        known | {"baseline": strangers[0]["followup"]},
        known | {"subject": "someone else", "baseline": copy},
    ):
        with pytest.raises(mcigui.LeakageError, match=intruder["subject"]):
            mcigui.evaluate(write(tmp_path / "c.csv", [*strangers, intruder]), *arguments)
    assert mcigui.evaluate(cohorts / "mci.csv", *arguments).performance.test_people == 6
    assert len(rows(tmp_path / "out/predictions.csv")) == 6


def test_one_scan_under_two_names_stops_training_before_it_starts(single, tmp_path):
    people = rows(single[0])[:-1]
    cohort = write(tmp_path / "c.csv", [*people, people[0] | {"subject": "twin"}])
    with pytest.raises(mcigui.InputError, match="and twin have the same scan"):
        mcigui.train(cohort, "AD", "CN", tmp_path / "out", **SMALL)


def test_the_starters_blocks_carry_over_to_one_visit(single, tmp_path):
    options = {
        "start_from": "starter",
        "fine_tune": "head",
        "optimiser": "sgd",
        "folds": 2,
        "epochs": 1,
    }
    mcigui.train(single[0], "AD", "CN", tmp_path, **options)
    ours, starter = (
        read_weights(folder / "weights_1.npz") for folder in (tmp_path, STARTER / "pretrained")
    )
    assert np.array_equal(ours["scan_block3_conv/kernel"], starter["scan_block3_conv/kernel"])


@pytest.mark.thorough
def test_the_starter_is_fine_tuned_on_a_cohorts_change_and_then_scores(cohorts, pair, tmp_path):
    options = {"visits": "change", "start_from": "starter", "folds": 2, "epochs": 2}
    report = mcigui.train(cohorts / "ad_cn.csv", "AD", "CN", tmp_path, test_share=0.3, **options)
    assert report.card.architecture == read_card(STARTER).architecture
    assert read_weights(tmp_path / "weights_1.npz")["regions_block2_places/kernel"].any()
    result = mcigui.score(*pair, months=12, model=tmp_path)
    assert (result.score_kind, result.label) == ("class_probability", "AD")


def test_a_network_of_one_scans_regions_cannot_start_a_twin(cohorts, tmp_path):
    options = {"visits": "twin", "start_from": STARTER / "single_scan"}
    with pytest.raises(mcigui.InputError, match="must be baseline or followup"):
        mcigui.train(cohorts / "ad_cn.csv", "AD", "CN", tmp_path, **options)


def test_training_stops_when_patience_runs_out_and_keeps_the_best_epoch(single, tmp_path):
    options = SMALL | {
        "preset": "paper",
        "epochs": 30,
        "patience": 1,
        "rate": 0.05,
        "head": "dense",
    }
    mcigui.train(single[0], "AD", "CN", tmp_path, **options)
    losses = [
        float(r["validation_loss"]) for r in rows(tmp_path / "curves.csv") if r["fold"] == "1"
    ]
    assert np.argmin(losses) == len(losses) - 2
    own = [r for r in rows(tmp_path / "predictions.csv") if r["set"] == "validation 1"]
    right = [abs(1 - int(r["positive"]) - float(r["score"])) for r in own]
    assert -np.log(right).mean() == pytest.approx(min(losses), abs=0.05)


def test_a_second_training_on_one_folder_is_refused_and_a_users_weights_stay(single, tmp_path):
    (best := tmp_path / "weights_best.npz").write_text("the user's own")
    refusals = []

    def train_again(name, history):
        if not refusals:
            with pytest.raises(mcigui.InputError, match="another run is writing") as refusal:
                mcigui.train(single[0], "AD", "CN", tmp_path, **SMALL)
            refusals.append(refusal)

    mcigui.train(single[0], "AD", "CN", tmp_path, on_epoch=train_again, **SMALL | {"epochs": 1})
    assert refusals
    assert best.read_text() == "the user's own"


def test_training_does_not_replace_a_users_table(single, tmp_path):
    (tmp_path / "predictions.csv").write_text("the user's own")
    with pytest.raises(mcigui.WouldOverwrite, match=r"predictions\.csv"):
        mcigui.train(single[0], "AD", "CN", tmp_path, **SMALL)


def test_an_evaluation_replaces_neither_a_models_figures_nor_anothers(single, cohorts, tmp_path):
    model, cohort = single[1].folder, cohorts / "mci.csv"
    before = contents(model)
    with pytest.raises(mcigui.InputError, match="a model's folder"):
        mcigui.evaluate(cohort, model, "pMCI", "sMCI", model)
    assert contents(model) == before
    for _ in range(2):
        mcigui.evaluate(cohort, model, "pMCI", "sMCI", tmp_path)
    with pytest.raises(mcigui.WouldOverwrite, match="another evaluation"):
        mcigui.evaluate(cohort, STARTER, "pMCI", "sMCI", tmp_path)


def test_another_studys_namesakes_can_test_a_model(single, cohorts, tmp_path):
    report = single[1]
    theirs = [row | {"subject": f"sub-{n}"} for n, row in enumerate(rows(cohorts / "mci.csv"))]
    card = report.card.model_copy(update={"people": [record([Identity("sub-0")])]})
    model = shutil.copytree(report.folder, tmp_path / "model")
    (model / "card.json").write_bytes(card.encode())
    arguments = write(tmp_path / "b.csv", theirs), model, "pMCI", "sMCI", tmp_path / "out"
    with pytest.raises(mcigui.LeakageError, match="--other-study"):
        mcigui.evaluate(*arguments)
    assert len(mcigui.evaluate(*arguments, other_study=True).to_frame()) == len(theirs)
