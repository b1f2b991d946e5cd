import json

import pytest

import mcigui
from mcigui import InputError, LeakageError
from mcigui.bundled import STARTER
from mcigui.evaluation.leakage import record_keys
from mcigui.tables import write_table
from tests.clinical.people import QUICK, sample_of

CONVERSION = "conversion", "pMCI", "sMCI"


def results(path, changes=None, without=""):
    """The example's MCI people, with a score that tells the converters, from 307 on, apart."""
    rows = [
        {
            "subject": f"sub-sim-{n}",
            "status": "ok",
            "score": 0.6 * (n >= 307) + n % 7 / 20,
            "score_kind": "class_probability",
            "brain_change_percent_per_year": -1.125 - n % 5,
            "in_training": "no",
            "verdict": "",
        }
        | (changes or {}).get(n, {})
        for n in range(273, 333)
    ]
    headings = [heading for heading in rows[0] if heading != without]
    write_table(path, headings, [[row[heading] for heading in headings] for row in rows])
    return path


def test_three_models_on_the_same_people(example, tmp_path):
    mri = results(tmp_path / "r.csv", {273: {"status": "failed"}, 274: {"verdict": "rejected"}})
    compared = mcigui.compare_clinical(example, *CONVERSION, mri=mri, **QUICK)
    assert compared.people == (26, 32)
    assert {len(model.scored.scores) for model in compared.models.values()} == {58}
    assert compared.models["MRI"].predictors == ["mri_score", "brain_change_percent_per_year"]
    assert compared.models["MRI"].gain.interval[0] > 0
    assert "failed: 1; rejected: 1" in str(compared)
    assert "3 rows without MRI values" in str(compared)


def test_a_model_with_mri_needs_scores_of_its_kind(example, tmp_path):
    mri = results(tmp_path / "r.csv")
    model = mcigui.train_clinical(example, *CONVERSION, mri=mri, **QUICK)
    assert "mri_score" in mcigui.score_clinical(example, model, mri=mri).column("imputed")[-1]
    with pytest.raises(InputError, match="join a batch's results"):
        mcigui.score_clinical(example, model)
    with pytest.raises(InputError, match="these are atrophy_pattern"):
        mcigui.score_clinical(example, model, mri=example.with_name("results.csv"))
    with pytest.raises(LeakageError):
        mcigui.score_clinical(example, model, mri=results(mri, {280: {"in_training": "yes"}}))


def test_the_networks_own_people_are_refused(example, tmp_path):
    def sample(mri, **options):
        return sample_of(example, classes=CONVERSION, mri=mri, **options)

    learnt = results(tmp_path / "r.csv", {280: {"in_training": "yes"}})
    with pytest.raises(LeakageError, match="SIM-280"):
        sample(learnt)
    assert len(sample(learnt, features=["brain_change_percent_per_year"]).problem.values) == 60

    silent = results(tmp_path / "r.csv", without="in_training")
    with pytest.raises(InputError, match="model folder is needed"):
        sample(silent)
    card = json.loads((STARTER / "card.json").read_text())
    card["people"] = [record_keys(["sim-290"]).model_dump()]
    (tmp_path / "card.json").write_text(json.dumps(card))
    with pytest.raises(LeakageError, match="SIM-290"):
        sample(silent, network=tmp_path)
    with pytest.raises(InputError, match="also on line 2"):
        sample(results(tmp_path / "r.csv", {280: {"subject": "SIM-273"}}))
