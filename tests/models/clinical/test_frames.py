"""DataFrames in and out, with labels and column names of any type."""

import inspect
import logging
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import mcigui
from mcigui import InputError, WouldOverwrite
from tests.models.clinical.people import QUICK, patients

CONVERSION = "conversion", "pMCI", "sMCI"
FUNCTIONS = [
    *("train_clinical", "score_clinical", "score_person", "evaluate_clinical", "compare_clinical"),
    *("open_clinical_table", "load_clinical_model", "save_clinical_model"),
    "write_clinical_example",
]


@pytest.fixture
def frame():
    return pd.DataFrame(patients(40))


def figures(model):
    return model.card.model_dump(exclude={"table", "trained"})


def test_a_frame_trains_and_scores_as_its_csv_does(frame, tmp_path):
    frame["ratio"] = np.random.default_rng(0).uniform(1, 2, 40).round(3)
    frame["smoker"] = pd.array([True, False, False, None] * 10, "boolean")
    frame["sex"] = pd.Categorical(["F", "M", "M", "F", None] * 8)
    frame["seen"] = pd.date_range("2020-01-01", periods=40)
    frame.loc[3, "age"] = np.nan
    frame = frame.reindex([*range(7), -1, *range(7, 40)])  # with an empty row
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    from_frame, from_file = (
        mcigui.train_clinical(table, "dx", "AD", "CN", **QUICK) for table in (frame, path)
    )
    assert {"age", "ratio", "MMSE"} <= set(from_frame.card.importance)
    assert figures(from_frame) == figures(from_file)
    scores = mcigui.score_clinical(frame, from_file)
    assert scores.rows == mcigui.score_clinical(path, from_file).rows
    assert scores.to_frame()["score"].isna().tolist() == [n == -1 for n in frame.index]


def test_mri_results_may_be_a_frame(example, model):
    results = example.with_name("results.csv")
    people, mri = pd.read_csv(example), pd.read_csv(results)
    compared = mcigui.compare_clinical(people, *CONVERSION, mri=mri, **QUICK)
    expected = mcigui.compare_clinical(example, *CONVERSION, mri=results, **QUICK)
    assert compared.models == expected.models
    table = compared.to_frame().set_index("model")
    assert table.loc["combined", "gain"] == compared.models["combined"].gain.value
    assert np.isnan(table.loc["clinical", "gain"])
    with pytest.raises(InputError, match="The MRI DataFrame: none of its subjects"):
        mcigui.open_clinical_table(people, mri=mri.assign(subject=mri.subject + "x"))


def test_an_evaluation_of_a_frame_and_as_a_frame(example, model):
    test = mcigui.evaluate_clinical(pd.read_csv(example), model, *CONVERSION)
    assert test == mcigui.evaluate_clinical(example, model, *CONVERSION)
    table = test.to_frame()
    assert table["optimistic"].tolist() == [False] + [True] * 6
    assert table["balanced_accuracy"].iloc[-1] == test.best.balanced_accuracy


@pytest.mark.parametrize(
    ("values", "dtype", "given"),
    [
        ((1, 0), "int64", (1.0, "0")),
        ((1.0, 0.0), "float64", (1, 0)),
        ((0.125, 2.5), "float64", (0.125, 2.5)),
        ((True, False), "bool", (1, np.False_)),
        ((0, 2), "int64", (np.int64(0), 2)),
        (("AD", "CN"), "category", ("ad", ["CN"])),
        ((2, 1), "category", (2, 1)),
    ],
)
def test_predictions_have_the_labels_type(frame, tmp_path, values, dtype, given):
    frame["dx"] = frame["dx"].map({"AD": values[0], "CN": values[1]}).astype(dtype)
    mcigui.train_clinical(frame, "dx", *given, tmp_path / "m", **QUICK)
    predicted = mcigui.score_clinical(frame, tmp_path / "m").to_frame()["prediction"]
    assert predicted.dtype == frame["dx"].dtype
    assert (predicted == frame["dx"]).mean() > 0.9
    if dtype != "category":  # the saved model remembers
        unlabelled = mcigui.score_clinical(frame.drop(columns="dx"), tmp_path / "m").to_frame()
        pd.testing.assert_series_equal(unlabelled["prediction"], predicted)


def test_a_row_without_a_score_keeps_the_others_whole_numbers(frame):
    frame["dx"] = (frame["dx"] == "AD").astype(int)
    model = mcigui.train_clinical(frame, "dx", 1, 0, **QUICK)
    frame.loc[0, ["age", "MMSE"]] = np.nan
    predicted = mcigui.score_clinical(frame, model).to_frame()["prediction"]
    assert (predicted.dtype, predicted.isna().sum()) == ("Int64", 1)


def test_column_names_may_be_numbers(frame):
    frame = frame.set_axis(range(4), axis="columns")
    model = mcigui.train_clinical(
        frame, 1, "AD", "CN", subject=0, features=frame.columns[2:], exclude=[2], **QUICK
    )
    assert (model.card.subject, list(model.card.importance)) == ("0", ["3"])
    score = mcigui.score_clinical(frame, model).column("score")[0]
    person = mcigui.score_person(model, frame.loc[0, [3]])
    assert person.score == pytest.approx(score)
    assert person.to_frame().values.tolist() == [["3", person.contributions["3"]]]


@pytest.mark.parametrize(
    "arrange",
    [
        lambda frame: frame.sample(frac=1, random_state=0),
        lambda frame: frame.set_axis([7] * 40),
        lambda frame: frame.set_index("subject"),
        lambda frame: frame.set_index(["subject", "dx"]),
    ],
)
def test_scores_keep_the_index(frame, arrange):
    frame["subject"] = range(500, 540)
    model = mcigui.train_clinical(frame, "dx", "AD", "CN", **QUICK)
    expected = mcigui.score_clinical(frame, model).to_frame().set_index("subject")["score"]
    arranged = arrange(frame)
    for table in (arranged, mcigui.open_clinical_table(arranged)):
        scores = mcigui.score_clinical(table, model).to_frame()
        pd.testing.assert_index_equal(scores.index, arranged.index)
        subjects = scores.reset_index()["subject"].tolist()
        assert subjects == arranged.reset_index()["subject"].tolist()
        assert scores["score"].tolist() == pytest.approx(expected[subjects].tolist())


def test_another_frames_scores_are_not_replaced(example, model, tmp_path):
    people = pd.read_csv(example)
    for _ in range(2):
        mcigui.score_clinical(people[:9], model, tmp_path / "s.csv")
    with pytest.raises(WouldOverwrite):
        mcigui.score_clinical(people[9:], model, tmp_path / "s.csv")


def test_files_need_no_pandas(example, model):
    script = "import sys, mcigui; mcigui.score_clinical(*sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, example, model], text=True)
    assert "pandas" not in loaded.split()


def test_the_log_has_counts_and_names_no_one(frame, caplog):
    frame["age"] += 0.4321
    with caplog.at_level(logging.DEBUG, "mcigui"):
        mcigui.score_clinical(frame, mcigui.train_clinical(frame, "dx", "AD", "CN", **QUICK))
    assert "Training on 40 of 40 rows, with 2 predictors." in caplog.messages
    assert "P0" not in caplog.text
    assert ".4321" not in caplog.text


def test_reading_options_for_an_open_table_give_a_warning(example, model, caplog):
    table = mcigui.open_clinical_table(example)
    mcigui.score_clinical(table, model)
    assert not caplog.messages
    mcigui.score_clinical(table, model, visits="all")
    assert "already open" in caplog.text


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_typed_and_documented(name):
    function = getattr(mcigui, name)
    documented, _, rest = inspect.getdoc(function).partition("\nReturns\n")
    headings = [line.partition(" : ")[0] for line in documented.splitlines()]
    names = {name for line in headings for name in line.split(", ")}
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.kind != parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
        assert parameter.name in names
    assert "\nRaises\n" in rest
    assert "\nExamples\n" in rest
