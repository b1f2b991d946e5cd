"""A lab's own check, from scans and from a batch's folder."""

import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import mcigui
from mcigui.cli.main import app
from mcigui.morphometry.rescan_errors import read_errors
from mcigui.results.batch_folder import BatchFile
from mcigui.results.result_file import ResultFile
from tests.courses_by_hand import NAMES, course_of
from tests.helpers import contents, read_rows, run_here, write_table


@pytest.fixture(scope="module")
def from_scans(tmp_path_factory, pair):
    """The manifest and the folder of a check on the example, whose visits are a year apart."""
    root = tmp_path_factory.mktemp("reliability")
    manifest = root / "manifest.csv"
    write_table(manifest, ("subject", "baseline", "followup", "months"), [("s", *pair, 12)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mcigui.workflows.batch.run_each", run_here)
        mcigui.check_reliability(manifest, root / "out")
    return manifest, root / "out"


@pytest.fixture
def batch_of(from_scans, tmp_path):
    """Makes a batch's folder whose results hold these courses."""
    real = from_scans[1] / "batch"
    saved = ResultFile.read(real / "s/result.json")

    def make(courses, name="batch"):
        subjects = [f"Quixley{n}" for n in range(len(courses))]
        for subject, course in zip(subjects, courses, strict=True):
            (folder := tmp_path / name / subject).mkdir(parents=True)
            result = saved.model_copy(update={"subject": subject, "course": course})
            (folder / "result.json").write_bytes(result.encode())
        settings = BatchFile.read(real / "batch.json").model_copy(update={"subjects": subjects})
        (tmp_path / name / "batch.json").write_bytes(settings.encode())
        return tmp_path / name

    return make


def rescans(people, months=1):
    rng = np.random.default_rng(0)
    return [course_of([0, months], rng.normal(0, 0.006, 2)) for _ in range(people)]


def test_scans_are_run_as_a_batch_which_is_then_resumed(from_scans, in_process):
    manifest, out = from_scans
    rows = [row for row in read_rows(out / "visit_order.csv") if row["interval"] == "all"]
    assert [float(row["right_percent"]) for row in rows] == [100] * 3
    assert "DeepAtrophy" in (out / "reliability.html").read_text()
    assert not (out / "errors.json").exists()
    written = (out / "batch/s/result.json").stat().st_mtime_ns
    assert mcigui.check_reliability(manifest, out).people == 1
    assert (out / "batch/s/result.json").stat().st_mtime_ns == written


def test_the_command_writes_errors_that_name_nobody(batch_of, tmp_path):
    folder, out = batch_of(rescans(12, months=None)), tmp_path / "out"
    before = contents(folder)
    with pytest.raises(mcigui.InputError, match="say that they are rescans"):
        mcigui.check_reliability(folder, out)
    done = CliRunner().invoke(app, ["reliability", str(folder), "--out", str(out), "--rescans"])
    assert done.exit_code == 0 and "other data" in done.output and "--errors" in done.output
    errors = read_errors(out / "errors.json")
    assert "12 rescans of 12 people" in errors.description and 2 < errors.factors["brain"] < 4.5
    table = {row["region"]: float(row["factor"]) for row in read_rows(out / "reliability.csv")}
    assert table == errors.factors and list(table) == list(NAMES)
    assert "0.35" in (out / "reliability.html").read_text()
    assert not any(b"Quixley" in content for content in contents(out).values())
    assert contents(folder) == before


def test_who_is_left_out_is_counted_and_errors_that_no_longer_hold_go(batch_of, tmp_path):
    folder, out = batch_of(rescans(11)), tmp_path / "out"
    assert mcigui.check_reliability(folder, out).errors == read_errors(out / "errors.json")
    mcigui.review(folder, {"Quixley0": "rejected"})
    shutil.rmtree(folder / "Quixley1")
    found = mcigui.check_reliability(folder, out)
    assert found.rescans_frame()["pairs"].tolist() == [9] * len(NAMES)
    assert "rejected in review: 1" in str(found) and "to finish it): 1" in str(found)
    assert not (out / "errors.json").exists()


def test_someone_with_one_visit_left_does_not_stop_the_check(batch_of, tmp_path):
    folder = batch_of([None, *rescans(2)])
    saved = ResultFile.read_if_valid(path := folder / "Quixley0/result.json")
    lost = saved.visits["followup"].model_copy(update={"left_out": "it is no T1"})
    saved.visits = {"baseline": saved.visits["baseline"], "visit_2": lost, "visit_3": lost}
    path.write_bytes(saved.encode())
    found = mcigui.check_reliability(folder, tmp_path / "out")
    assert (found.people, found.left_out) == (2, {"with one usable visit": 1})


def test_another_check_and_a_file_of_the_users_are_kept(batch_of, tmp_path):
    first, second, out = batch_of(rescans(10)), batch_of(rescans(2), "second"), tmp_path / "out"
    mcigui.check_reliability(first, out)
    before = contents(out)
    with pytest.raises(mcigui.WouldOverwrite, match="another check"):
        mcigui.check_reliability(second, out)
    assert contents(out) == before
    mcigui.check_reliability(second, out, overwrite=True)
    assert not (out / "errors.json").exists()
    (out / "errors.json").write_text("mine")
    with pytest.raises(mcigui.WouldOverwrite, match="did not write it"):
        mcigui.check_reliability(second, out)


@pytest.mark.parametrize("days", [-1, 365, float("nan")])
def test_a_time_that_is_no_rescans_is_refused_at_once(tmp_path, days):
    with pytest.raises(mcigui.InputError, match="from 0 to 180 days"):
        mcigui.check_reliability(tmp_path, tmp_path / "out", within_days=days)
    assert not (tmp_path / "out").exists()


def test_another_releases_batch_is_refused(batch_of, tmp_path):
    with pytest.raises(mcigui.InputError, match="another release"):
        mcigui.check_reliability(batch_of([None], "without_courses"), tmp_path / "out")
    path = batch_of(rescans(2)) / "batch.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"software": {"mcigui": "0.1.0"}}))
    with pytest.raises(mcigui.InputError, match="another release"):
        mcigui.check_reliability(path.parent, tmp_path / "out")
