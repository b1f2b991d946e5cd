import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mcigui
from mcigui import InputError, LeakageError
from mcigui.core.errors import WouldOverwrite
from mcigui.io.tables import open_table
from mcigui.models.clinical import folds
from tests.helpers import run_cli, write_table
from tests.models.clinical.people import QUICK, patients, predictor_names, sample_of, write_rows


def rewritten(example, path, change):
    table = open_table(example)
    rows = [change(dict(zip(table.headings, row, strict=True))) for row in table.rows]
    write_table(path, list(rows[0]), [list(row.values()) for row in rows])
    return path


def test_the_commands(example, tmp_path):
    classes = "--label", "Diagnosis", "--positive", "ad", "--negative", "cn"
    options = "--features", "hvltr-r, LM-D,infarction", "--configurations", 4, "--folds", 3
    done = run_cli("clinical", "train", example, *classes, *options, "--out", tmp_path / "m")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("SIMULATED")
    assert "61 rows labelled MCI" in done.stdout
    (new := tmp_path / "new.csv").write_text(
        "ID;LM D;HVLTR-R;Infarction\n007;2,5;12;yes\n=1+1;-4;99;No\n009;;;\n"
    )
    done = run_cli("clinical", "score", new, "--model", tmp_path / "m", "--out", tmp_path / "s.csv")
    assert done.returncode == 0, done.stderr
    scores = open_table(tmp_path / "s.csv")
    assert scores.column("ID") == ["007", "=1+1", "009"]
    assert float(scores.column("score")[0]) > 0.9
    assert scores.column("imputed")[:2] == ["", "LM-D"]
    assert scores.column("out_of_range")[1].startswith("HVLTR-R: 99 is outside the training range")
    assert (scores.column("score")[2], scores.column("notes")[2][:10]) == ("", "not scored")
    assert scores.column("simulated") == ["yes"] * 3


def test_the_test_on_mci_gives_table_2(example, model):
    test = mcigui.evaluate_clinical(example, model, "conversion", "pMCI", "sMCI")
    assert test.people == (27, 34)
    assert 0.5 < test.auc.interval[0] < test.auc.value < test.auc.interval[1] < 1
    assert list(test.at_sensitivities) == [0.95, 0.9, 0.85, 0.8, 0.75]
    assert all(point.sensitivity >= s for s, point in test.at_sensitivities.items())
    assert test.at_threshold.threshold == mcigui.load_clinical_model(model).card.threshold
    assert test.best.balanced_accuracy >= test.at_threshold.balanced_accuracy


@pytest.mark.parametrize(
    "change",
    [
        lambda row: row | {"subject": f"sub-{row['subject'].lower()}", "heart_rate": "200"},
        lambda row: row | {"subject": f"new{row['subject']}"},
        lambda row: {name: cell for name, cell in row.items() if name != "subject"},
    ],
)
def test_training_people_are_refused_by_name_or_by_values(example, model, tmp_path, change):
    table = rewritten(example, tmp_path / "t.csv", change)
    with pytest.raises(LeakageError, match="trained on 75 of these"):
        mcigui.evaluate_clinical(table, model, "diagnosis", "AD", "MCI")


def test_one_persons_contributions_add_up(model):
    person = mcigui.score_person(model, {"hvltr r": 12, "LM-D": "14", "infarction": "Yes"})
    logits = [np.log(score / (1 - score)) for score in (person.score, person.typical_score)]
    assert sum(person.contributions.values()) == pytest.approx(logits[0] - logits[1])
    assert person.contributions["HVLTR-R"] > 0 == person.contributions["heart_rate"]
    with pytest.raises(InputError, match="no column 'weight'"):
        mcigui.score_person(model, {"weight": 70})


def test_eliminated_predictors_are_not_asked_for(example, tmp_path):
    classes = "conversion", "pMCI", "sMCI"
    mcigui.train_clinical(
        example, *classes, tmp_path / "m", eliminate=True, configurations=1, seed=1
    )
    card = mcigui.load_clinical_model(tmp_path / "m").card
    gone = card.tuning.eliminated
    assert 0 < len(gone) == 15 - len(card.importance)
    table = rewritten(example, tmp_path / "t.csv", lambda r: {k: r[k] for k in r if k not in gone})
    assert None not in mcigui.score_clinical(table, tmp_path / "m").column("score")


def test_nothing_is_overwritten_unasked(example, model, tmp_path):
    with pytest.raises(WouldOverwrite):
        mcigui.train_clinical(example, "diagnosis", "AD", "CN", model, **QUICK)
    for precious in (example, model / "clinical.json", model / "svm.npz"):
        with pytest.raises(WouldOverwrite):
            mcigui.score_clinical(example, model, precious)
    with pytest.raises(InputError, match="is a folder"):
        mcigui.score_clinical(example, model, ".")
    for _ in range(2):  # earlier scores are no loss
        mcigui.score_clinical(example, model, tmp_path / "scores.xlsx")


def test_a_stored_model_names_no_one_and_needs_no_scikit_learn(example, model):
    assert b"sim-0" not in b"".join(file.read_bytes() for file in model.iterdir()).lower()
    script = "import sys, mcigui; mcigui.score_clinical(*sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, example, model], text=True)
    assert not {"sklearn", "tensorflow"} & set(loaded.split())


def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "m")
    with np.load(model / "svm.npz") as arrays:
        np.savez(folder / "svm.npz", **{**arrays, "weights": np.array([print], object)})
    with pytest.raises(InputError, match="damaged"):
        mcigui.load_clinical_model(folder)
    (folder / "clinical.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(InputError, match="needs a newer mcigui"):
        mcigui.load_clinical_model(folder)


def test_the_doubtful_group_scores_between_the_others(data):
    table = data / "tables/wustl_AL_neuropsych.csv"
    model = mcigui.train_clinical(table, "group", "D+", "D-", configurations=30)
    scores = np.array(mcigui.score_clinical(table, model).column("score"), float)
    groups = np.array(open_table(table).column("group"))
    low, middle, high = (np.nanmean(scores[groups == group]) for group in ("D-", "D0", "D+"))
    assert low + 0.2 < middle < high - 0.2
    with pytest.raises(LeakageError):
        mcigui.evaluate_clinical(table, model, "group", "D0", "D-")


def test_a_third_label_is_left_out_and_counted(data):
    table = data / "tables/openneuro_ds004504_participants.tsv"
    card = mcigui.train_clinical(table, "Group", "A", "C", **QUICK).card
    assert (card.people, next(iter(card.importance))) == ((36, 29), "MMSE")
    assert "Left out: 23 rows labelled F (23)." in card.notes


def test_repeated_visits_never_straddle_a_split(data):
    path = data / "tables/paquid.csv"
    sample = sample_of(path, classes=("dem", "1", "0"), visits="all")
    assert not {"ID", "agedem"} & {predictor.name for predictor in sample.predictors}
    problem, names = sample.problem, np.array(sample.chosen.source.subjects)
    table = open_table(path)
    columns = (table.column(heading) for heading in ("ID", "age", "agedem"))
    before = [
        name for name, age, end in zip(*columns, strict=True) if float(age) < float(end) - 1e-3
    ]
    assert names.tolist() == before
    assert folds.people_per_class(problem.positive, problem.people) == (125, 295)
    for rows in folds.stratified(problem.positive, problem.people, 75, 0):
        assert not set(names[rows]) & set(np.delete(names, rows))


def test_paquid_predicts_from_first_visits(data):
    sample = sample_of(data / "tables/paquid.csv", classes=("dem", "1", "0"))
    assert len(sample.problem.values) == len(set(sample.chosen.source.subjects)) == 420
    assert " ".join(predictor_names(sample)) == "MMSE BVRT IST HIER CESD age age_init CEP male"


def test_training_people_with_missing_values_are_known_without_identifiers(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        {"dx": person["dx"], **{name: round(rng.normal(20, 5), 1) for name in "abcdef"}}
        for person in patients(90)
    ]
    for row in rows[::4]:
        row.update(a="", b="", c="", d="")
    model = mcigui.train_clinical(
        write_rows(tmp_path / "t.csv", rows[:60]), "dx", "AD", "CN", **QUICK
    )

    def in_training(chosen):
        table = write_rows(tmp_path / "new.csv", chosen)
        return mcigui.score_clinical(table, model).column("in_training")

    assert in_training(rows) == ["yes"] * 60 + ["no"] * 30
    assert in_training(rows[:60:4]) == ["yes"] * 15
    assert in_training([rows[0], rows[64]]) == ["possibly", "no"]
    with pytest.raises(LeakageError, match="trained on 15 of these"):
        table = write_rows(tmp_path / "new.csv", rows[:60:4])
        mcigui.evaluate_clinical(table, model, "dx", "AD", "CN")


def test_a_model_of_the_first_release_scores_as_it_did():
    """Its table has 999s and a later visit's score, which that release trained on as they were."""
    folder = Path(__file__).with_name("model_0_1_0")
    scores = mcigui.score_clinical(folder / "table.csv", folder, mri=folder / "results.csv")
    expected = open_table(folder / "scores.csv")
    assert scores.column("score") == pytest.approx(
        list(map(float, expected.column("score"))), abs=1e-6
    )
    assert scores.column("in_training") == expected.column("in_training")
