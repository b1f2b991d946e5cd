"""What release 0.1.0 stored opens whole. make_fixtures.py wrote the archive."""

import json
import shutil
import tarfile
from inspect import signature
from pathlib import Path

import pytest
import typer
from PySide6.QtCore import QSettings

import mcigui
from mcigui.cli.main import app
from mcigui.datasets.cohort_file import read_cohort
from mcigui.gui.preferences import Preferences
from mcigui.models.networks.model import load_model
from tests.helpers import CHANGE_NETWORK, read_rows

INTERFACE = json.loads(Path(__file__).with_name("interface_0.1.0.json").read_text())
# The example's score and change in percent. 0.1.0 measured and scored otherwise (CHANGELOG.md).
SCORE, CHANGES = 0.985, {"brain": -1.597, "ventricles": 13.95, "hippocampus": -4.089}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


def saved_json(path):
    return json.loads(path.read_text())


def holds(new, old):
    """Whether every stored value is still there. Later releases may add others."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    return new == old


@pytest.mark.parametrize("name", ["result", "batch/pair", "batch/lone", "batch/missing"])
def test_a_result_opens_whole(stored, name, tmp_path):
    result, saved = mcigui.load_result(stored / name), saved_json(stored / name / "result.json")
    mcigui.save_result(result, tmp_path)
    saved.pop("batch", None)
    assert holds(saved_json(tmp_path / "result.json"), saved)
    for image in (*(stored / name).glob("*.png"), *(stored / name).glob("*.gz")):
        if image.suffix == ".png":
            assert (tmp_path / image.name).read_bytes() == image.read_bytes()
        else:
            old, new = (mcigui.read_scan(path).volume for path in (image, tmp_path / image.name))
            assert (old.data == new.data).all()


def test_the_releases_starter_gives_its_aligned_pair_the_releases_score(stored):
    released, model = saved_json(stored / "result/result.json"), load_model(CHANGE_NETWORK)
    paths = [stored / f"result/{visit}_aligned.nii.gz" for visit in ("baseline", "followup")]
    logits = model.logits([mcigui.read_scan(path).volume for path in paths])
    assert model.card.scores(logits.mean()) == pytest.approx(released["score"], abs=0.002)


def test_the_examples_score_and_change_are_pinned(pair):
    today = mcigui.score(*pair, months=12).summary()
    assert today["score"] == pytest.approx(SCORE, abs=0.002)
    for region, percent in CHANGES.items():
        assert today[f"{region}_change_percent"] == pytest.approx(percent, abs=0.02)


def test_a_batch_opens_with_its_verdicts_and_one_models_scores_a_column(stored, tmp_path):
    out = shutil.copytree(stored / "batch", tmp_path / "batch")
    lone, missing, pair = read_rows(out / "results.csv")
    mcigui.review(out, {"missing": "rejected"})
    moved = {"score": "", "single_scan_score": lone["score"]}
    expected = [lone | moved, missing | {"verdict": "rejected"}, pair]
    assert all(map(holds, read_rows(out / "results.csv"), expected, strict=True))
    assert "Study of 3 subjects" in (out / "report.html").read_text()


def test_running_a_batch_again_keeps_the_old_results(stored, pair, tmp_path, in_process):
    out = shutil.copytree(stored / "batch", tmp_path / "batch")
    (out / "pair/report.pdf").write_text("the user's own")
    (manifest := tmp_path / "list.csv").write_text(
        f"subject,baseline,followup,months\npair,{pair[0]},{pair[1]},12"
    )
    assert mcigui.batch(manifest, out).rows[0].status == "ok"
    assert (out / "pair/report.pdf").read_text() == "the user's own"
    for old, kept in (
        ("results.csv", "previous.results.csv"),
        ("pair/result.json", "pair/previous/result.json"),
    ):
        assert (out / kept).read_bytes() == (stored / "batch" / old).read_bytes()


def test_a_network_scores_as_it_did_and_knows_its_people(stored, pair, cohorts, tmp_path):
    score = mcigui.score(*pair, months=12, model=stored / "network").score
    assert score == pytest.approx(saved_json(stored / "expected.json")["network_score"], abs=0.02)
    with pytest.raises(mcigui.LeakageError):
        mcigui.evaluate(cohorts / "ad_cn.csv", stored / "network", "AD", "CN", tmp_path)


def test_a_clinical_model_scores_as_it_did(stored, tmp_path):
    mcigui.score_clinical(
        stored / "clinical_table.csv", stored / "clinical_model", tmp_path / "s.csv"
    )
    released = read_rows(stored / "clinical_scores.csv")
    for new, old in zip(read_rows(tmp_path / "s.csv"), released, strict=True):
        assert float(new["score"]) == pytest.approx(float(old["score"]), abs=2e-6)
        assert (new["prediction"], new["in_training"]) == (old["prediction"], old["in_training"])


def test_a_cohort_is_read_whole(stored, pair, tmp_path):
    cohort = tmp_path / "mci.csv"
    cohort.write_text((stored / "cohorts/mci.csv").read_text().replace("/data/", f"{tmp_path}/"))
    rows = read_rows(cohort)
    for scan in (Path(row[visit]) for row in rows for visit in ("baseline", "followup")):
        scan.parent.mkdir(parents=True)
        scan.touch()
    members = read_cohort(cohort, "pMCI", "sMCI", ("baseline", "followup"))
    assert [(m.positive, str(m.paths["followup"]), m.months) for m in members] == [
        (row["label"] == "pMCI", row["followup"], float(row["months"])) for row in rows
    ]


@pytest.mark.parametrize(("name", "options"), INTERFACE["commands"].items())
def test_every_command_has_its_options(name, options):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    assert set(options.split()) <= {name for option in command.params for name in option.opts}


@pytest.mark.parametrize(("name", "released"), INTERFACE["functions"].items())
def test_every_function_takes_its_arguments(name, released):
    parameters, positional = (
        list(signature(getattr(mcigui, name)).parameters),
        released["positional"].split(),
    )
    assert parameters[: len(positional)] == positional
    assert set(released["keywords"].split()) <= set(parameters)


def test_the_settings_are_kept(stored):
    settings = QSettings(str(stored / "settings.ini"), QSettings.Format.IniFormat)
    study, scans = Preferences(settings).recent
    assert (study.kind, study.paths) == ("study", (Path("/data/results"),))
    assert (len(scans.paths), scans.months, settings.value("theme")) == (2, 14, "dark")


def test_a_damaged_result_in_a_batch_is_computed_again(stored, pair, tmp_path, in_process):
    out = shutil.copytree(stored / "batch", tmp_path / "batch")
    (out / "pair/result.json").write_text("{")
    (manifest := tmp_path / "list.csv").write_text(
        f"subject,baseline,followup\npair,{pair[0]},{pair[1]}"
    )
    assert mcigui.batch(manifest, out).rows[0].change["brain_change_percent"] < 0
    assert (out / "pair/previous/change.nii.gz").exists()
