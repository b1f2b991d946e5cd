"""Nothing that was measured after the first visit, or after the diagnosis, predicts by default."""

import numpy as np
import pytest

import mcigui
from mcigui import InputError
from tests.models.clinical.people import (
    QUICK,
    patients,
    predictor_names,
    sample_from,
    with_columns,
    write_rows,
)


def predictors_among(tmp_path, headings):
    rng = np.random.default_rng(0)
    columns = {heading: rng.normal(20, 5, 40).round(1).tolist() for heading in headings}
    rows = [{"subject": p["subject"], "dx": p["dx"]} for p in patients(40)]
    return predictor_names(sample_from(tmp_path, with_columns(rows, **columns)))


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("MMSE_bl", "MMSE_m36 MMSE_36m MMSEM24 m12_MMSE MMSE36 MMSE_y3 MMSE_wk52 MMSE_3J MMSE"),
        ("MMSE", "MMSE_V2 MMSE_T1 MMSE2 MMSE_wave3 r5mmse MMSE_last MMSE_three_years MMSE.1"),
        ("age", "MoCA_24mo CDRSB_year2 FAQ_fu1 memory_visit3 ADAS13_m24 MMSE_final"),
        ("MMSE", "MMSE_change dMMSE MMSE_slope delta_memory MMSE_diff"),
        ("hippocampus_T1", "hippocampus_T2"),
        ("memory_1", "memory_2 memory_3"),
        ("memory_2015", "memory_2018"),
        ("memory_x", "memory_y"),
        ("RAVLT", "RAVLT_36 RAVLT36m ravltm36 RAVLT_2 ravltv2"),
        ("logical_memory", "logical_memory_24"),
        ("age", "MMSE_3.0y MMSE_1095d MMSE_d1095 stroke_risk_m36 MMSE_educ_adj_m36 fluency36m"),
        ("baseline_memory", "memory memoryfu memory_F1"),
    ],
)
def test_columns_from_later_visits_are_no_predictors(tmp_path, first, later):
    assert predictors_among(tmp_path, [first, *later.split()]) == [first]


@pytest.mark.parametrize(
    "honest",
    [
        "ADAS11 ADAS13 ADASQ4 GDS15 MMSE 3MS RAVLT_1 RAVLT_5 RAVLT_30min RAVLT_forgetting LM_D",
        "ABETA40 ABETA42 PTAU PTAU181 APOE APOE4 AV45 IL_6 IL_8 vitamin_B12 free_T3 free_T4",
        "6MWT gait_speed_4m BMI_kg_m2 falls_last_12_months education_years performance_status",
        "T1_hypointensities T2_lesion_volume CA1 CA3 cingulate post_cingulate delta_power PC1 PC2",
        "MMSE_m0 FAQ_V1 MoCA_bl memory_T0",
        "stroke_risk stroke_risk_10y HAM_D17 vitamin_D3 EQ_5D walk walk10m STAI STAI_Y2 BMI BMI_m2",
    ],
)
def test_other_numbers_in_headings_are_not_taken_for_visits(tmp_path, honest):
    assert predictors_among(tmp_path, honest.split()) == honest.split()


def test_a_later_column_that_is_asked_for_is_called_circular(tmp_path):
    rows = [p | {"MMSE_m36": p["MMSE"] - 2} for p in patients()]
    notes = " ".join(sample_from(tmp_path, rows, features=["MMSE_m36"]).notes)
    assert "these figures are circular" in notes
    assert "conversion is not" not in notes


def declining(heading, times, **more):
    """Three visits, in no order. Only the later ones show who has AD."""
    return [
        p
        | {heading: times[visit], "MMSE": 28 - n % 3 - 5 * visit * (p["dx"] == "AD")}
        | {name: cells[visit] if p["dx"] == "AD" else cells[0] for name, cells in more.items()}
        for n, p in enumerate(patients(40))
        for visit in np.random.default_rng(n).permutation(3).tolist()
    ]


@pytest.mark.parametrize(
    ("heading", "times"),
    [
        ("visit", ("bl", "m06", "m12")),
        ("visit", ("Visit 2", "Visit 9", "Visit 10")),
        ("redcap_event_name", ("baseline_arm_1", "6_months_arm_1", "year_1_arm_1")),
        ("seen", ("28/12/2018", "01/02/2019", "15/01/2020")),
        ("months", (0, 6, 12)),
        ("visit", ("0.5y", "1.0y", "2.0y")),
        ("visit", ("bl", "unscheduled", "m12")),
        ("age", (70, 71.5, 73)),
    ],
)
def test_the_first_visit_is_used(tmp_path, heading, times):
    sample = sample_from(tmp_path, declining(heading, times), features=["MMSE"])
    assert (len(sample.problem.values), sample.problem.values.min()) == (40, 26)


def test_the_order_and_all_visits_can_be_asked_for(tmp_path):
    rows = declining("k", (1, 2, 3))
    assert sample_from(tmp_path, rows, features=["MMSE"], order_by="k").problem.values.min() == 26
    assert len(sample_from(tmp_path, rows, visits="all").problem.values) == 120


def test_a_test_is_on_first_visits_too(tmp_path):
    rows = declining("months", (0, 6, 12))
    others = [p | {"subject": f"other{p['subject']}"} for p in patients()]
    model = mcigui.train_clinical(
        write_rows(tmp_path / "a.csv", others), "dx", "AD", "CN", features=["MMSE"], **QUICK
    )
    test = mcigui.evaluate_clinical(write_rows(tmp_path / "b.csv", rows), model, "dx", "AD", "CN")
    assert len(test.scored.scores) == 40
    assert test.auc.value < 0.65


@pytest.mark.parametrize(
    "dating",
    [
        {"agedem": (73,) * 3},
        {"months_to_conversion": (36,) * 3},
        {"years_since_diagnosis": (-3, -1.5, 0)},
        {"dementia_date": ("2013-01-01",) * 3},
        {"current_diagnosis": ("MCI", "MCI", "Dementia")},
        {"demented": (0, 0, 1)},
    ],
    ids=lambda dating: next(iter(dating)),
)
def test_no_row_at_or_after_the_diagnosis_predicts_it(tmp_path, dating):
    days = "2010-01-01", "2011-07-01", "2013-01-01"
    rows = declining("months", (0, 18, 36), age=(70, 71.5, 73), visit_date=days, **dating)
    problem = sample_from(tmp_path, rows, features=["MMSE"], visits="all").problem
    assert (problem.positive.sum(), problem.values.min()) == (2 * 16, 21)


def test_a_table_of_present_diagnoses_loses_no_one(tmp_path):
    rows = [
        p
        | {
            "dx": "AD" if n % 2 else "CN",
            "diagnosis": ("CN", "MCI", "CN", "AD", "CN", "MCI")[n % 6],
        }
        | ({"age_at_onset": p["age"] - n % 4, "years_since_diagnosis": n % 5} if n % 2 else {})
        for n, p in enumerate(patients())
    ]
    assert len(sample_from(tmp_path, rows).problem.values) == 80


def redcap_events(tests_at):
    return [
        {"record_id": p["subject"], "redcap_event_name": event, **cells}
        for p in patients()
        for event, cells in (
            ("enrollment_arm_1", {"age": p["age"], "dx": p["dx"]}),
            (tests_at, {"MMSE": p["MMSE"]}),
            ("month_12_arm_1", {"MMSE": 1}),
        )
    ]


def test_the_rows_of_a_first_visit_are_joined(tmp_path):
    values = sample_from(tmp_path, redcap_events("baseline_arm_1")).problem.values
    assert values.tolist() == [[p["age"], p["MMSE"]] for p in patients()]
    with pytest.raises(InputError, match="MMSE are only on rows of clinic_arm_1"):
        sample_from(tmp_path, redcap_events("clinic_arm_1"))


def test_a_copy_of_the_baseline_does_not_make_a_visits_own_score_late(tmp_path):
    rows = declining("visit", ("bl", "m06", "m12"))
    at_baseline = {row["subject"]: row["MMSE"] for row in rows if row["visit"] == "bl"}
    rows = [row | {"MMSE_bl": at_baseline[row["subject"]]} for row in rows]
    assert "MMSE" in predictor_names(sample_from(tmp_path, rows, visits="all"))


def test_a_tests_trials_are_kept_beside_its_total(tmp_path):
    rows = [
        p | {"RAVLT": 30 + n % 29, "RAVLT_1": n % 9, "RAVLT_2": n % 13}
        for n, p in enumerate(patients())
    ]
    assert predictor_names(sample_from(tmp_path, rows))[2:] == ["RAVLT", "RAVLT_1", "RAVLT_2"]


@pytest.mark.parametrize(
    "names",
    [
        ("first", "m12", "m24"),
        ("start", "V1", "V2"),
        ("", "m12", "m24"),
        ("index", "Year 1", "Year 2"),
        ("Erstuntersuchung", "FU1", "FU2"),
        ("Erstuntersuchung", "Kontrolle", "FU1"),
        ("Erstuntersuchung", "Kontrolle", "Abschluss"),
    ],
)
def test_a_later_visit_is_not_taken_for_a_baseline_of_unknown_name(tmp_path, names):
    rows = declining("visit", names)
    with pytest.raises(InputError, match=r"first visit of \d+ people is unknown.*--order-by"):
        sample_from(tmp_path, rows)
    rows = [row | {"k": names.index(row["visit"]) + 1} for row in rows]
    problem = sample_from(tmp_path, rows, features=["MMSE"], order_by="k").problem
    assert (len(problem.values), problem.values.min()) == (40, 26)


def test_someone_with_an_undated_row_is_left_out(tmp_path):
    rows = declining("visit_date", ("2010-01-01", "2011-01-01", "2012-01-01"))
    min(rows[:3], key=lambda row: row["visit_date"])["visit_date"] = ""
    problem = sample_from(tmp_path, rows, features=["MMSE"]).problem
    assert (len(problem.values), problem.values.min()) == (39, 26)


@pytest.mark.parametrize("label", ["converted", "flag"])
@pytest.mark.parametrize(("course", "before"), [((0, 0, 1), 2), ((0, 1, 1), 1), ((0, 1, 0), 1)])
def test_a_label_that_changes_at_conversion_is_predicted(tmp_path, label, course, before):
    rows = declining("visit", ("bl", "m12", "m24"), **{label: course})
    options = {"classes": (label, 1, 0), "features": ["MMSE"]}
    problem = sample_from(tmp_path, rows, **options).problem
    assert (len(problem.values), problem.positive.sum(), problem.values.min()) == (40, 16, 26)
    problem = sample_from(tmp_path, rows, visits="all", **options).problem
    assert (problem.positive.sum(), (~problem.positive).sum()) == (16 * before, 24 * 3)


def test_someone_who_had_converted_by_the_first_visit_is_left_out(tmp_path):
    rows = declining("visit", ("bl", "m12", "m24"), converted=(0, 0, 1))
    rows[:3] = [row | {"converted": 1} for row in rows[:3]]
    assert sample_from(tmp_path, rows, classes=("converted", 1, 0)).problem.positive.sum() == 15
