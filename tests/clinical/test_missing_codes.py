"""Missing-value codes, forms' statuses, and leaving a column out."""

import numpy as np
import pytest

import mcigui
from mcigui import InputError
from tests.clinical.people import (
    QUICK,
    patients,
    predictor_names,
    sample_from,
    with_columns,
    write_rows,
)
from tests.helpers import run_cli

CLASSES = "--label", "dx", "--positive", "AD", "--negative", "CN"


def coded(code, heading="MMSE", rows=None):
    return [p | {heading: code} if n % 12 == 5 else p for n, p in enumerate(rows or patients())]


@pytest.mark.parametrize("code", [999, -99, 99, 88, -9, -999, 9999, "999.0", 998, -7])
def test_a_usual_code_is_missing(tmp_path, code):
    expected = sample_from(tmp_path, coded("")).problem.values
    np.testing.assert_array_equal(sample_from(tmp_path, coded(code)).problem.values, expected)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([0, 1] * 40, 9),
        (["Female", "Male"] * 40, 9),
        (["Yes", "No"] * 40, 99),
        (np.linspace(-3, 2, 80).round(2).tolist(), -99),
        (list(range(400, 1680, 16)), 999),
    ],
    ids=["0 and 1", "category", "yes and no", "z-score", "within the range"],
)
def test_codes_in_other_kinds_of_column(tmp_path, values, code):
    rows = coded(code, "x", with_columns(patients(), x=values[1::2] + values[::2]))
    values = sample_from(tmp_path, rows, features=["age", "x"]).problem.values
    assert np.flatnonzero(np.isnan(values).any(1)).tolist() == list(range(5, 80, 12))


def test_real_values_that_look_like_codes_are_kept(tmp_path):
    rng = np.random.default_rng(0)
    columns = {
        "age": [99, *rng.integers(60, 80, 1999)],
        "pulse": rng.normal(75, 10, 2000),
        "saturation": rng.normal(97, 1.5, 2000).clip(0, 100),
        "ABETA": rng.normal(900, 250, 2000).clip(200, 1700),
        "recall": rng.integers(0, 10, 2000),
        "laterality": rng.integers(-9, 10, 2000),
    }
    rows = with_columns(patients(2000), **{k: list(map(int, v)) for k, v in columns.items()})
    sample = sample_from(tmp_path, rows)
    assert len(sample.predictors) == 7
    assert not np.isnan(sample.problem.values).any()


def test_a_doubtful_value_is_asked_about(tmp_path):
    rows = coded(99, "ADAS", with_columns(patients(), ADAS=[3 + n * 7 % 60 for n in range(80)]))
    with pytest.raises(InputError, match=r"ADAS: 99 \(line 7, 19.*--missing-codes 'ADAS=99'"):
        sample_from(tmp_path, rows)
    for answer, missing in (("ADAS=99", 7), ("ADAS=none", 0)):
        values = sample_from(tmp_path, rows, missing_codes=[answer]).problem.values
        assert np.isnan(values).sum() == missing


def test_a_code_that_training_never_saw_is_not_scored_as_a_value(tmp_path):
    model = mcigui.train_clinical(
        write_rows(tmp_path / "t.csv", patients()), "dx", "AD", "CN", **QUICK
    )
    expected = mcigui.score_person(model, {"age": 70}).score
    for code in (999, -99, 99):
        assert mcigui.score_person(model, {"age": 70, "MMSE": code}).score == expected


def test_the_command_names_codes_and_leaves_out_a_column(tmp_path):
    ticks = ["[0. 1]", *(n % 3 for n in range(79))]
    table = write_rows(tmp_path / "t.csv", with_columns(coded(31), difficulties=ticks))
    train = "clinical", "train", table, *CLASSES, "--configurations", 2, "--out", tmp_path / "m"
    assert "give --exclude 'difficulties'" in run_cli(*train).stderr
    done = run_cli(*train, "--exclude", "difficulties", "--missing-codes", "-5,MMSE=31")
    assert done.returncode == 0, done.stderr
    scores = mcigui.score_clinical(table, tmp_path / "m")  # the model remembers the code
    assert scores.column("imputed").count("MMSE") == 7


@pytest.mark.parametrize(
    ("heading", "states"),
    [
        ("carer_interview_complete", (0, 2)),
        ("npi_complete", (0, 1, 2)),
        ("Complete?", ("Incomplete", "Complete")),
        ("npi_complete.factor", ("Incomplete", "Unverified", "Complete")),
    ],
)
def test_a_forms_status_is_no_predictor(tmp_path, heading, states):
    rows = [p | {heading: states[n % len(states)]} for n, p in enumerate(patients())]
    assert predictor_names(sample_from(tmp_path, rows)) == ["age", "MMSE"]
