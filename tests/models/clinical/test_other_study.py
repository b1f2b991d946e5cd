"""Two studies that both have a sub-01."""

import numpy as np
import pandas as pd
import pytest

import mcigui
from mcigui import LeakageError
from tests.helpers import run_cli
from tests.models.clinical.people import QUICK, patients

CLASSES = "dx", "AD", "CN"


def study(seed, identifier="sub-{:02}", count=40):
    frame = pd.DataFrame(patients(count, seed))
    frame["subject"] = [identifier.format(n + 1) for n in range(count)]
    frame[list("abcde")] = np.random.default_rng(seed + 9).normal(20, 5, (count, 5)).round(2)
    return frame


@pytest.fixture(scope="module")
def trained():
    return mcigui.train_clinical(study(0), *CLASSES, **QUICK)


def test_namesakes_are_refused_until_the_user_says_so(trained):
    with pytest.raises(LeakageError, match="--other-study"):
        mcigui.evaluate_clinical(study(1), trained, *CLASSES)
    test = mcigui.evaluate_clinical(study(1), trained, *CLASSES, other_study=True)
    assert test.people == (16, 24)
    assert "identifiers were not compared" in str(test)


def test_training_people_are_still_known_by_their_values(trained):
    mixed = pd.concat([study(0)[:3], study(1)[3:]])
    with pytest.raises(LeakageError, match="trained on 3 of these"):
        mcigui.evaluate_clinical(mixed, trained, *CLASSES, other_study=True)
    with pytest.raises(LeakageError) as refusal:
        mcigui.evaluate_clinical(mixed, trained, *CLASSES)
    assert "--other-study" not in str(refusal.value)  # it would not help
    assert mcigui.score_clinical(mixed, trained).column("in_training") == ["yes"] * 40
    marks = mcigui.score_clinical(mixed, trained, other_study=True).column("in_training")
    assert marks == ["yes"] * 3 + ["no"] * 37


def test_an_adni_identifier_is_one_person_in_any_study():
    model = mcigui.train_clinical(study(0, "002_S_{:04}"), *CLASSES, **QUICK)
    with pytest.raises(LeakageError, match="trained on 40 of these"):
        mcigui.evaluate_clinical(study(1, "002_S_{:04}"), model, *CLASSES, other_study=True)
    numbered = study(1, "{}").rename(columns={"subject": "RID"})  # as AIBL's are too
    assert mcigui.evaluate_clinical(numbered, model, *CLASSES, other_study=True).people == (16, 24)


def test_coarse_values_refuse_the_training_table_but_not_chance_matches():
    model = mcigui.train_clinical(study(0), *CLASSES, features=["age", "MMSE"], **QUICK)
    with pytest.raises(LeakageError):
        mcigui.evaluate_clinical(study(0), model, *CLASSES, other_study=True)
    model = mcigui.train_clinical(study(0, count=200), *CLASSES, features=["MMSE"], **QUICK)
    test = mcigui.evaluate_clinical(study(1), model, *CLASSES, other_study=True)
    assert "could go unnoticed" in str(test)


def test_the_commands(trained, tmp_path):
    study(1).to_csv(table := tmp_path / "t.csv", index=False)
    given = table, "--model", mcigui.save_clinical_model(trained, tmp_path / "m"), "--other-study"
    classes = "--label", "dx", "--positive", "AD", "--negative", "CN"
    assert "Tested on 16 AD" in run_cli("clinical", "evaluate", *given, *classes).stdout
    run_cli("clinical", "score", *given, "--out", tmp_path / "s.csv")
    assert set(pd.read_csv(tmp_path / "s.csv")["in_training"]) == {"no"}
