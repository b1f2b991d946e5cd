"""What a batch keeps, recomputes and refuses."""

import os
import shutil
import threading
import time
from functools import partial

import pandas as pd
import pytest

import mcigui
from mcigui.core.bundled import STARTER
from mcigui.morphometry.norms import labeller_digest, shipped_norms
from mcigui.results import rate_rows
from mcigui.runtime import cluster
from mcigui.runtime.calls import TimedOut
from mcigui.runtime.pool import run_each
from mcigui.workflows.batch_resume import paths_key
from tests.helpers import contents, erase_label, read_rows, run_cli, run_here

HEADINGS = "subject,baseline,followup,months\n"


def nap(seconds):
    time.sleep(seconds)
    return seconds


@pytest.fixture(scope="module")
def scored(pair, tmp_path_factory):
    """A pair and a lone scan."""
    root = tmp_path_factory.mktemp("study")
    for name, path in zip(("a.nii.gz", "b.nii.gz"), pair, strict=True):
        shutil.copy(path, root / name)
    (root / "list.csv").write_text(f"{HEADINGS}s1,a.nii.gz,b.nii.gz,12\ns2,b.nii.gz,,")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mcigui.workflows.batch.run_each", run_here)
        mcigui.batch(root / "list.csv", root / "out")
    return root


@pytest.fixture
def study(scored, tmp_path, in_process):
    root = shutil.copytree(scored, tmp_path / "study")
    return root / "list.csv", root / "out"


def test_a_lone_scans_score_is_not_in_the_pairs_column(study):
    pair, lone = read_rows(study[1] / "results.csv")
    assert float(pair["score"]) > 0.5
    assert (lone["score"], lone["status"]) == ("", "warning")
    assert "compares two visits" in lone["reasons"]
    assert float(lone["single_scan_score"]) == pytest.approx(float(pair["single_scan_score"]))


def test_a_row_corrected_to_a_mistyped_file_does_not_keep_the_old_result(study):
    manifest, out = study
    manifest.write_text(manifest.read_text().replace("s1,a.nii.gz,b", "s1,b.nii.gz,mistyped"))
    row = mcigui.batch(manifest, out).rows[0]
    assert (row.status, row.score) == ("failed", None)
    assert mcigui.load_result(out / "s1/previous").score > 0.5


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"cut"), os.remove])
def test_a_damaged_map_is_computed_again(study, damage):
    manifest, out = study
    damage(out / "s1/change.nii.gz")
    assert mcigui.batch(manifest, out).computed == 1
    assert mcigui.load_result(out / "s1").change_map is not None


def test_a_users_files_in_a_subjects_folder_are_kept(study, tmp_path):
    (folder := tmp_path / "out/s1").mkdir(parents=True)
    for name in ("report.html", "report.pdf"):
        (folder / name).write_text("the user's own")
    before = contents(folder.parent)
    with pytest.raises(mcigui.WouldOverwrite, match=r"report\.html"):
        mcigui.batch(study[0], folder.parent)
    assert contents(folder.parent) == before


def test_another_model_does_not_replace_a_study(study, tmp_path):
    manifest, out = study
    card = shutil.copytree(STARTER, tmp_path / "model") / "card.json"
    card.write_text(card.read_text().replace('"name": "', '"name": "Another '))
    before = contents(out)
    with pytest.raises(mcigui.WouldOverwrite, match="another model"):
        mcigui.batch(manifest, out, model=card.parent)
    assert contents(out) == before
    assert mcigui.batch(manifest, out, model=card.parent, overwrite=True).computed == 2


def test_export_keeps_a_file_that_it_did_not_write(study, tmp_path):
    manifest, out = study
    before = manifest.read_bytes()
    assert run_cli("export", out, manifest).returncode == 1
    assert manifest.read_bytes() == before
    mcigui.export_results(out, tmp_path / "table.xlsx")
    mcigui.review(out, {"s1": "accepted"}, report=False)
    mcigui.export_results(out, tmp_path / "table.xlsx")


def test_a_named_pipe_fails_its_subject_at_once(study):
    manifest, out = study
    os.mkfifo(manifest.with_name("pipe.nii.gz"))
    manifest.write_text(manifest.read_text().replace("s1,a.nii.gz", "s1,pipe.nii.gz"))
    first, second = mcigui.batch(manifest, out).rows
    assert (first.status, second.status) == ("failed", "warning")
    assert "pipe" in first.reasons.replace("pipe.nii.gz", "")


def test_a_subject_past_the_time_limit_fails_and_is_tried_again(scored, tmp_path):
    done = mcigui.batch(scored / "list.csv", tmp_path, workers=1, time_limit_minutes=0.001)
    assert all("time limit" in row.reasons for row in done.rows)
    assert mcigui.batch(scored / "list.csv", tmp_path, time_limit_minutes=0.001).computed == 2


@pytest.fixture
def dask():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=0, processes=False, threads_per_worker=1, **options) as local:
        yield local


def test_a_run_says_that_it_waits_for_workers_and_keeps_its_time_limit(dask):
    said = []

    def on_wait(text):
        if not said:
            threading.Thread(target=dask.scale, args=[1]).start()
        said.append(text)

    jobs, address = [partial(nap, 5), partial(nap, 0)], dask.scheduler_address
    outcomes = dict(run_each(jobs, scheduler=address, limit_seconds=1, on_wait=on_wait))
    assert said[0].startswith("Waiting for workers")
    assert (type(outcomes[0]), outcomes[1]) == (TimedOut, 0)


def test_a_worker_of_another_version_is_refused(dask, scored, tmp_path, monkeypatch):
    dask.scale(1)
    monkeypatch.setattr(cluster, "version", lambda name: "0.0.1")
    with pytest.raises(mcigui.InputError, match=r"this run has version 0\.0\.1"):
        mcigui.batch(scored / "list.csv", tmp_path, scheduler=dask.scheduler_address)
    assert not list(tmp_path.glob("*/result.json"))


def test_a_guess_at_a_path_cannot_be_tested_elsewhere(study, tmp_path, monkeypatch):
    manifest, out = study
    entry, stored = mcigui.find_pairs(manifest).entries[0], mcigui.read_batch(out)[0].paths["s1"]
    assert paths_key(entry, manifest) == stored
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    assert paths_key(entry, manifest) != stored


def test_new_ages_and_norms_update_the_centiles_without_the_scans(study, tmp_path):
    manifest, out = study
    mcigui.review(out, {"s1": "rejected", "s2": "accepted"}, report=False)
    manifest.write_text(
        "subject,baseline,followup,months,age,sex,score,surname\n"
        "s1,a.nii.gz,b.nii.gz,12,,,3,Quixley\ns2,b.nii.gz,,,64,f,4,Quixley"
    )
    manifest.with_name("b.nii.gz").unlink()
    done = mcigui.batch(manifest, out)
    first, second = read_rows(out / "results.csv")
    volumes = mcigui.load_result(out / "s2").visits["baseline"].volumes
    expected = shipped_norms().centiles(volumes, 64, "F").values["hippocampus"]
    assert (done.computed, first["verdict"], second["verdict"]) == (0, "rejected", "accepted")
    assert (first["hippocampus_centile"], float(second["hippocampus_centile"])) == ("", expected)
    assert (first["covariate_score"], second["age"], second["sex"]) == ("3", "64.0", "F")
    assert not any(b"Quixley" in content for content in contents(out).values())
    for table in (done.volumes_frame(), pd.read_csv(out / "volumes.csv")):
        assert set(table.dropna(subset="volume_ml")["subject"]) == {"s2"}
        assert set(table["note"][table["subject"] == "s1"]) == {
            "the subject was rejected on review"
        }

    young = shipped_norms().model_copy(
        update={"age_range": (20, 40), "labeller": labeller_digest()}
    )
    (tmp_path / "young.json").write_bytes(young.encode())
    done = mcigui.batch(manifest, out, norms=tmp_path / "young.json")
    assert (done.computed, done.rows[1].volumes["hippocampus_centile"]) == (0, None)
    assert mcigui.load_result(out / "s2").norms == young
    mcigui.review(out, {"s1": ""}, report=False)
    assert pd.read_csv(out / "volumes.csv")["change_percent"].count() == len(rate_rows.REGIONS)


def test_corrected_labels_are_used_and_bad_ones_fail_only_their_subject(study):
    manifest, out = study
    labels = out / "s2/baseline_labels.nii.gz"
    good = labels.read_bytes()
    erase_label(labels, 17, 999)
    first, second = mcigui.batch(manifest, out).rows
    assert (first.status, second.status) == ("ok", "failed")
    assert all(words in second.reasons for words in (labels.name, "999"))

    edit = erase_label(labels, 999)
    done = mcigui.batch(manifest, out)
    assert (done.computed, done.rows[1].volumes["left_hippocampus_ml"]) == (1, 0)
    assert (mcigui.batch(manifest, out).computed, labels.read_bytes()) == (0, edit)

    manifest.with_name("mine.nii.gz").write_bytes(good)
    manifest.write_text(
        "subject,baseline,followup,months,baseline_labels\n"
        "s1,a.nii.gz,b.nii.gz,12,\ns2,b.nii.gz,,,mine.nii.gz"
    )
    row = mcigui.batch(manifest, out).rows[1]
    assert row.volumes["left_hippocampus_ml"] > 0 and row.volume_source == "corrected"
    assert labels.with_name(f"changed.{labels.name}").read_bytes() == edit
    assert mcigui.batch(manifest, out).computed == 0

    manifest.with_name("mine.nii.gz").write_bytes(b"cut")
    assert "mine.nii.gz" in mcigui.batch(manifest, out).rows[1].reasons
    manifest.with_name("mine.nii.gz").write_bytes(edit)
    assert mcigui.batch(manifest, out).rows[1].volumes["left_hippocampus_ml"] == 0


def test_one_table_never_holds_the_volumes_of_two_labellers(study, monkeypatch):
    def stop(rows):
        assert rows == []
        raise mcigui.Cancelled

    monkeypatch.setattr("mcigui.workflows.batch.labeller_digest", lambda: "other weights")
    with pytest.raises(mcigui.Cancelled):
        mcigui.batch(*study, on_rows=stop)
    assert read_rows(study[1] / "previous.volumes.csv")
