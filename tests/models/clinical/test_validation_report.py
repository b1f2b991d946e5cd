"""Validation reports, held-out shares and fair comparisons, for models of tables."""

import numpy as np
import pandas as pd
import pytest

import mcigui
from tests.helpers import run_cli
from tests.invented_courses import survival_table

QUICK = {"configurations": 4, "folds": 3}


@pytest.fixture(scope="module")
def people():
    table, _ = survival_table(240, 0, death=0.05)
    table["site"] = np.resize(["north", "south", "east"], len(table))
    table["subject"] = "=Zq" + table["subject"]
    return table.rename(columns={"time": "event_months"})


@pytest.fixture(scope="module")
def classes(people):
    return people.assign(label=np.where(people["event"] == 1, "pMCI", "sMCI"))


def measure(folder, name, **where):
    table = pd.read_csv(folder / "performance.csv").query("measure == @name")
    for column, value in where.items():
        table = table[table[column] == value]
    return table


def test_an_svms_report_names_its_people_and_the_model_does_not(classes, tmp_path):
    model_folder, report = tmp_path / "model", tmp_path / "report"
    model = mcigui.train_clinical(
        classes, "label", "pMCI", "sMCI", model_folder, report=report, **QUICK
    )
    assert not any(b"Zqs0_" in file.read_bytes() for file in model_folder.iterdir())
    predictions = pd.read_csv(report / "predictions.csv")
    assert list(predictions["subject"]) == list("'" + classes["subject"])
    assert sorted(predictions["score: SVM"]) == pytest.approx(model.card.nested.scores, abs=1e-6)
    everyone = measure(report, "auc", group="everyone").set_index("model")["estimate"]
    assert everyone["SVM"] == pytest.approx(model.card.nested_auc.value, abs=1e-6)
    assert everyone["SVM"] > everyone["age and sex"]
    groups = list(measure(report, "auc", model="SVM")["group"])
    assert {"F", "M", "aged 70 to 79", "site east"} < set(groups)
    assert {"all sites", "site east, left out"} < set(groups)
    assert len(measure(report, "c_index", group="everyone")) == 2
    page = (report / "validation.html").read_text()
    assert "TRIPOD+AI" in page and "Zqs0_" not in page
    assert {path.stem for path in (report / "figures").glob("*.pdf")} == {
        *("roc", "calibration", "decision_curve", "auc_over_time")
    }
    for inside in (model_folder, model_folder / "report"):
        with pytest.raises(mcigui.InputError, match="names its people"):
            mcigui.train_clinical(classes, "label", "pMCI", "sMCI", report=inside, **QUICK)
    with pytest.raises(mcigui.InputError, match="holds a validation report"):
        mcigui.save_clinical_model(model, report)
    with pytest.raises(mcigui.WouldOverwrite, match="another validation report"):
        mcigui.train_clinical(classes[1:], "label", "pMCI", "sMCI", report=report, **QUICK)


def test_leaving_sites_out_exposes_a_model_that_only_knows_the_site(tmp_path):
    rng, sites = np.random.default_rng(0), np.repeat(np.arange(8), 30)
    converts = rng.random(240) < np.where(sites % 2, 0.85, 0.15)
    table = pd.DataFrame({"site": sites, "label": converts})
    table[["a", "b", "c", "d"]] = (
        5 * rng.normal(size=(8, 4))[sites] + rng.normal(size=(240, 4))
    ).round(2)
    mcigui.train_clinical(
        table, "label", True, False, subject="", report=tmp_path, configurations=8, folds=3
    )
    aucs = measure(tmp_path, "auc").set_index("group")["estimate"]
    assert aucs["everyone"] > 0.75 and aucs["all sites"] < 0.6


def test_a_share_is_held_out_by_person_and_never_learnt_from(classes, tmp_path):
    model = mcigui.train_clinical(
        classes, "label", "pMCI", "sMCI", test_share=0.25, report=tmp_path, **QUICK
    )
    held = pd.read_csv(tmp_path / "predictions.csv")["subject"].str.removeprefix("'")
    assert (len(held), sum(model.card.people)) == (60, 180)
    test = classes[classes["subject"].isin(held)]
    assert mcigui.evaluate_clinical(test, model, "label", "pMCI", "sMCI").auc == model.card.test.auc
    assert "on 60 people held out" in str(model)
    with pytest.raises(mcigui.InputError, match="test share"):
        mcigui.train_clinical(classes, "label", "pMCI", "sMCI", test_share=25)


def test_a_survival_model_is_reported_on_its_folds_and_tested_elsewhere(people, tmp_path):
    model = mcigui.train_survival(
        people,
        "event_months",
        "event",
        tmp_path / "model",
        horizon_years=3,
        penalty=3,
        report=tmp_path / "own",
    )
    c_indices = measure(tmp_path / "own", "c_index", group="everyone").set_index("model")[
        "estimate"
    ]
    assert dict(c_indices) == pytest.approx(
        {"Cox model": model.c_index.value, "age and sex": model.baseline_c_index.value}, abs=1e-6
    )
    assert measure(tmp_path / "own", "auc", group="all sites")["people"].item() == 240
    survival_table(1000, 1, death=0.05)[0].to_csv(other := tmp_path / "other.csv", index=False)
    found = mcigui.evaluate_survival(other, model, "time", "event").results[0].measures
    assert found["c_index"].value > 0.65 and 0.85 < found["observed_over_expected"].value < 1.15
    done = run_cli(
        "clinical", "evaluate", other, "--model", tmp_path / "model", "--time=time", "--event=event"
    )
    assert "{:.2f} to {:.2f}".format(*found["c_index"].interval) in done.stdout
    with pytest.raises(mcigui.LeakageError):
        mcigui.evaluate_survival(people, model, "event_months", "event")


def test_a_survival_model_keeps_its_held_out_figure(people, tmp_path):
    mcigui.train_survival(
        people, "event_months", "event", tmp_path, horizon_years=3, penalty=3, test_share=0.25
    )
    model = mcigui.load_survival_model(tmp_path)
    assert (model.people, model.test.people) == (180, 60) and model.test.c_index.value > 0.6


def visits_and_scans(count=120):
    """Decline shows at month 12, in memory as much as in MRI, and gives the outcome away at 24."""
    rng, converts = np.random.default_rng(0), np.arange(count) % 2
    first = rng.normal(30, 3, count)
    memory = {
        0: first,
        12: first - 4 * converts + rng.normal(0, 2, count),
        24: 30.0 - 20 * converts,
    }
    table = pd.DataFrame({"subject": [f"p{n}" for n in range(count)], "converts": converts})
    scans = table[["subject"]].assign(
        score_kind="atrophy_pattern",
        interval_months=12.4,
        hippocampus_change_percent_per_year=(-2 * converts + rng.normal(0, 1.5, count)).round(2),
    )
    return table, {months: values.round(1) for months, values in memory.items()}, scans


@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_compare_gives_the_clinical_model_what_was_known_by_the_scan(layout):
    table, memory, scans = visits_and_scans()
    if layout == "rows":
        table = pd.concat([table.assign(visit=f"m{m:02}", memory=v) for m, v in memory.items()])
    else:
        table = table.assign(memory=memory[0], memory_m12=memory[12], memory_m24=memory[24])
    found = mcigui.compare_clinical(table, "converts", 1, 0, mri=scans, **QUICK)
    assert found.models["clinical"].predictors == ["memory", "memory at the scan"]
    assert 0.8 < found.models["clinical"].auc.value < 0.97
    assert found.models["MRI"].gain.interval[0] < 0 and "head start" not in str(found)


def test_compare_says_when_mri_keeps_its_head_start(tmp_path):
    table, memory, scans = visits_and_scans()
    table = table.assign(memory=memory[0])
    found = mcigui.compare_clinical(table, "converts", 1, 0, mri=scans, report=tmp_path, **QUICK)
    assert found.models["MRI"].gain.interval[0] > 0 and "MRI has a head start" in str(found)
    differences = pd.read_csv(tmp_path / "differences.csv").query("measure == 'auc'")
    gain = differences.set_index(["model", "against"])["estimate"]["MRI", "clinical"]
    assert gain == pytest.approx(found.models["MRI"].gain.value, abs=1e-6)


@pytest.mark.parametrize("visit", ["m{:02}".format, lambda months: 1 + months // 6])
def test_compare_takes_no_value_from_after_the_scan(visit):
    """At month 18 many are still as old as at month 12, in whole years."""
    table, memory, scans = visits_and_scans()
    ages, values = (
        np.linspace(60, 90, len(table)),
        {0: memory[0], 12: memory[0] + 1, 18: memory[24]},
    )
    rows = [
        table.assign(visit=visit(m), event=table["converts"], age=np.floor(ages + m / 12), memory=v)
        for m, v in values.items()
    ]
    found = mcigui.compare_clinical(pd.concat(rows), "converts", 1, 0, mri=scans, **QUICK)
    assert found.models["clinical"].auc.value < 0.62


def test_a_held_out_share_survives_small_sites_and_people_who_are_alike(classes):
    sites = classes.assign(site=np.arange(240) % 4, brain_ml=classes["speed"] * 20)
    sites.loc[:19, "site"] = np.arange(200, 220)
    model = mcigui.train_clinical(
        sites, "label", "pMCI", "sMCI", harmonise="site", test_share=0.3, **QUICK
    )
    assert 50 < sum(model.card.test.people) < 72
    coarse = classes[["sex", "apoe", "label"]].assign(memory=classes["memory"] // 4)
    assert mcigui.train_clinical(
        coarse, "label", "pMCI", "sMCI", test_share=0.25, **QUICK
    ).card.test
