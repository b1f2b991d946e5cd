import numpy as np
import pandas as pd
import pytest

import mcigui
from mcigui.stats.concordance import concordance
from mcigui.stats.cox import fit_cox, proportional_hazards_p
from tests.helpers import run_cli
from tests.invented_courses import survival_table

# Edmunson and others (1979), Cancer Treat Rep 63:241, which is `ovarian` in R's survival. Days are
# rounded up to quarters of 90, so that there are ties.
OVARIAN = pd.DataFrame(
    {
        name: np.fromstring(numbers, sep=" ")
        for name, numbers in {
            "time": "3 6 6 15 15 15 18 18 18 21 24 27 27 27 27 30 36 39 39 42 42 9 12 12 15 15",
            "event": "1 1 1 0 1 0 1 1 0 1 1 0 0 0 0 0 0 0 0 0 0 1 1 1 1 0",
            "age": """72.3 74.5 66.5 53.4 50.3 56.4 56.9 59.9 64.2 55.2 56.8 50.1 59.6 57.1 39.3
            43.1 38.9 44.6 53.9 44.2 59.6 74.5 43.1 63.2 64.4 58.3""",
            "rx": "1 1 1 2 1 1 2 2 1 2 1 2 2 2 1 1 1 1 2 2 2 1 1 2 2 2",
        }.items()
    }
)


def train(table, out=None, horizon_years=3, **options):
    return mcigui.train_survival(
        table, "time", "event", out, horizon_years=horizon_years, **options
    )


def test_the_model_is_that_of_rs_coxph():
    """survival 3.8.12: coxph(Surv(time, event) ~ age + rx), survfit and concordance.

    A risk is only near R's, since the stored hazards are rounded.
    """
    model = train(OVARIAN, horizon_years=2, penalty=0)
    logs = np.log(model.to_frame().set_index("name")[["ratio", "high"]])
    assert logs["ratio"].to_dict() == pytest.approx(
        {"age": 0.14377103, "rx": -0.81999328}, abs=1e-5
    )
    errors = (logs["high"] - logs["ratio"]) / 1.96
    assert list(errors) == pytest.approx([0.045366396, 0.630735759], rel=1e-3)
    assert mcigui.risk_curve(model, {"age": 55, "rx": 2}).score == pytest.approx(
        1 - 0.6625158, abs=2e-3
    )
    risks = (OVARIAN[["age", "rx"]] @ logs["ratio"]).to_numpy()
    found = concordance(OVARIAN["time"].to_numpy(), OVARIAN["event"].to_numpy() == 1, risks)
    assert found.value == pytest.approx(0.80093, abs=1e-5)
    assert np.linalg.norm(found.influences) == pytest.approx(0.076901, rel=1e-3)


def test_the_mean_risk_is_true_with_dropout_and_death():
    table, _ = survival_table(1500, 0, death=0.15)
    unseen, truth = survival_table(1000, 1, death=0.15)
    model = train(table.assign(time=np.ceil(table["time"])), penalty=1)
    risks = mcigui.score_clinical(unseen, model).to_frame()["score"]
    assert risks.mean() == pytest.approx(truth.mean(), abs=0.02)
    assert np.corrcoef(risks, truth)[0, 1] > 0.97
    assert model.gain.interval[0] > 0 and "allows for death" in model.meaning
    for group in model.groups:
        assert group.observed[model.horizon_step] == pytest.approx(group.predicted, abs=0.05)


def test_shuffled_outcomes_give_a_c_index_near_a_half():
    table, _ = survival_table(400, 0)
    table[["time", "event"]] = table[["time", "event"]].sample(frac=1, random_state=0).to_numpy()
    assert train(table).c_index.value == pytest.approx(0.5, abs=0.06)


def test_an_effect_that_fades_fails_the_check_of_proportional_hazards():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 2))
    early = rng.exponential(np.exp(-1.2 * values[:, 0] - 0.5 * values[:, 1]))
    months = np.where(early < 0.5, early, 0.5 + rng.exponential(np.exp(-0.5 * values[:, 1])))
    events = np.ones(400, bool)
    fading, steady = proportional_hazards_p(
        months, events, values, fit_cox(months, events, values, [0])
    )
    assert fading < 1e-6 and steady > 0.01


def test_the_command_saves_a_model_that_scores_and_holds_nobodys_row(tmp_path):
    table, _ = survival_table(150, 0, death=0.05)
    table.to_csv(path := tmp_path / "table.csv", index=False, sep=";", decimal=",")
    options = "--time", "time", "--event", "event", "--horizon", "3", "--out", tmp_path / "model"
    done = run_cli("clinical", "survival", path, *options)
    assert done.returncode == 0, done.stderr
    assert "apoe: e4one against e4none" in done.stdout.replace("e4 ", "e4")
    assert "high risk (n = 50)" in (tmp_path / "model/risk_groups.svg").read_text()
    stored = (tmp_path / "model/survival.json").read_text()
    times = {f" {time}," for time in table["time"].round(2) if time > 1 and round(time * 100) % 10}
    assert "s0_1" not in stored and not any(time in stored for time in times)
    scores = mcigui.score_clinical(path, tmp_path / "model").to_frame()
    assert set(scores["in_training"]) == {"yes"}
    assert set(scores["score_kind"]) == {"conversion_probability"}

    curve = mcigui.risk_curve(
        tmp_path / "model", table.iloc[0][["age", "sex", "memory", "speed", "apoe"]]
    )
    assert curve.score == pytest.approx(scores["score"][0])
    assert np.all(np.diff(curve.risk) >= 0) and curve.low[-1] < curve.risk[-1] < curve.high[-1]
    poor = mcigui.risk_curve(tmp_path / "model", {"memory": 12})
    assert next(iter(poor.hazard_ratios)) == "memory" and poor.hazard_ratios["memory"] > 2
    assert "Imputed: age" in str(poor)
    with pytest.raises(mcigui.WouldOverwrite):
        train(table, tmp_path / "model")


def test_other_spellings_of_time_and_fate_give_the_same_model():
    table, _ = survival_table(120, 0, death=0.1)
    expected = train(table, penalty=3).to_frame()
    other = table.assign(
        years_to_ad=table["time"] / 12,
        converted=np.where(table["event"] == 1, "Yes", "no"),
        deceased=table["event"] == 2,
    ).drop(columns=["time", "event"])
    visits = pd.concat([other.assign(visit="m12", memory=0), other.assign(visit="bl")])
    options = {"death": "deceased", "horizon_years": 3, "penalty": 3}
    found = mcigui.train_survival(visits, "years_to_ad", "converted", **options)
    pd.testing.assert_frame_equal(found.to_frame(), expected)
    assert found.deaths == sum(table["event"] == 2)


def test_time_counts_from_the_follow_up_scan_if_a_predictor_does():
    table, _ = survival_table(150, 0)
    results = table[["subject"]].assign(
        status="ok",
        score_kind="",
        interval_months=12,
        hippocampus_ml=table["memory"] / 4,
        brain_change_percent_per_year=table["speed"] / -50,
    )
    alone = train(table, mri=results, features=["age", "mri_hippocampus_ml"], penalty=3)
    assert (alone.people, alone.from_later_scan) == (150, False)
    paired = train(table, mri=results, penalty=3)
    later = table.query("time > 13.5").assign(time=table["time"] - 12)
    by_hand = train(
        later.merge(results.iloc[:, [0, 5]]),
        features=[p.name for p in paired.predictors],
        penalty=3,
    )
    assert paired.hazards.conversion.hazard == pytest.approx(by_hand.hazards.conversion.hazard)
    assert paired.people == len(later) and "of the follow-up scan" in paired.meaning


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t.assign(event=t["event"] + 1), "1 and 2 may mean censored"),
        (lambda t: t.assign(event="maybe"), "line 2, column event: 'maybe'"),
        (lambda t: t.assign(time=t["time"] * 30), "not a time of 0 to 50 years, in months"),
        (lambda t: t.assign(time=t["time"] / 12), "horizon of 3 years is too far"),
        (lambda t: t.assign(outcome_weight=1), "Use mci_survival.csv"),
        (lambda t: t.assign(time=t["time"].where(t["event"] == 1)), "not convert have no time"),
        (lambda t: t.assign(event=0), "0 usable people labelled converted"),
        (lambda t: pd.concat([t, t.assign(time=1)]), "differs between this person's rows"),
    ],
)
def test_a_problem_is_named(edit, message):
    with pytest.raises(mcigui.InputError, match=message):
        train(edit(survival_table(60, 0)[0]))


def test_conversions_that_are_found_at_yearly_visits_give_the_observed_risk():
    table, _ = survival_table(2000, 0, dropout=1e-9)
    table["time"] = 12 * np.ceil(table["time"] / 12)
    risks = mcigui.score_clinical(table, train(table, penalty=1)).column("score")
    observed = table.eval("event == 1 and time <= 36").mean()
    assert np.mean(risks) == pytest.approx(observed, abs=0.008)


def test_the_outcome_under_another_name_is_no_predictor():
    table, _ = survival_table(120, 0, death=0.1)
    disguised = table.assign(
        duration=table["time"] * 30,
        exit=table["age"] + table["time"] / 12,
        gone=np.where(table["event"] == 2, "x", "y"),
        dropout=table.index % 2,
    )
    names = [predictor.name for predictor in train(disguised, penalty=3).predictors]
    assert names == ["age", "sex", "memory", "speed", "apoe"]
    with pytest.raises(mcigui.InputError, match="may mean that the person did not convert"):
        mcigui.train_survival(table.assign(censored=0), "time", "censored", horizon_years=3)


def test_people_with_one_scan_stay_beside_those_with_two():
    table, _ = survival_table(120, 0)
    months = np.where(table.index < 30, 12, 0)
    results = table[["subject"]].assign(
        score_kind="", scored_at_months=months, single_scan_score=table["speed"] / 100
    )
    model = train(table, mri=results, penalty=3)
    assert model.people == np.sum((months == 0) | (table["time"] > 13.5))
    assert not train(table, mri=results.assign(scored_at_months=0), penalty=3).from_later_scan


def test_the_event_is_not_taken_for_the_visits_name():
    """Rows of one name are joined, which would fill a gap at the first visit from a later one."""
    first = survival_table(60, 0)[0].assign(month=0)
    later = first.assign(month=12, memory=77.0)
    first.loc[0, "memory"] = None
    model = mcigui.train_survival(
        pd.concat([first, later]), "time", "event", horizon_years=1, penalty=3
    )
    assert "memory: 1 missing, and imputed (line 2)." in model.notes
