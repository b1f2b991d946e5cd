import csv
import errno
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import openpyxl
import psutil
import pytest

import mcigui
from mcigui.datasets.plan import Plan, PlannedPair
from mcigui.results import batch_folder
from tests.helpers import run_cli

ODD_NAME = "=1+<script>/.."


def table(out):
    with (out / "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def stamps(out):
    return {path.parent.name: path.stat().st_mtime_ns for path in out.glob("*/result.json")}


def wait_for(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.fixture(scope="module")
def finished(pair, tmp_path_factory):
    """A run with a damaged scan, of which first a worker and then the whole was killed."""
    root = tmp_path_factory.mktemp("batch")
    for name, path in zip(("a.nii.gz", "b.nii.gz"), pair, strict=True):
        shutil.copy(path, root / name)
    (root / "cut.nii.gz").write_bytes(pair[1].read_bytes()[:9000])
    lines = [
        f"{s},a.nii.gz,{f}.nii.gz,12"
        for s, f in (("s1", "b"), ("s2", "b"), ("cut", "cut"), (ODD_NAME, "b"))
    ]
    (root / "manifest.csv").write_text("\n".join(["subject,baseline,followup,months", *lines]))
    arguments, out = ["batch", root / "manifest.csv", "--out", root / "out"], root / "out"

    first = psutil.Popen([sys.executable, "-m", "mcigui", *arguments, "--workers", "1"])
    (worker,) = wait_for(
        lambda: [c for c in first.children() if "spawn_main" in " ".join(c.cmdline())]
    )
    time.sleep(0.5)
    worker.kill()
    wait_for((out / "s1/result.json").exists)
    crashed = json.loads((out / "s1/result.json").read_text())
    ports = [c for p in (first, *first.children()) for c in p.net_connections()]
    second = run_cli(*arguments)
    wait_for((out / "s2/result.json").exists)
    orphans, kept = first.children(), stamps(out)["s2"]
    first.kill()
    first.wait()
    wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in orphans), 10)
    (out / f"s2/.{'0' * 32}.partial").touch()
    return {
        "out": out,
        "crashed": crashed,
        "second": second,
        "kept": kept,
        "ports": ports,
        "resumed": run_cli(*arguments),
    }


@pytest.fixture
def copy(finished, tmp_path):
    root = shutil.copytree(finished["out"].parent, tmp_path / "moved")
    return root / "manifest.csv", root / "out"


def test_a_crash_fails_one_subject_and_a_second_run_is_refused(finished):
    assert (finished["crashed"]["status"], finished["ports"]) == ("failed", [])
    assert "stopped unexpectedly" in finished["crashed"]["reasons"][0]
    assert finished["second"].returncode == 1
    assert "another run is writing" in finished["second"].stderr


def test_the_same_command_resumes_after_a_kill(finished, pair):
    out, done = finished["out"], finished["resumed"]
    assert done.returncode == 1
    assert "cut: Follow-up cut.nii.gz: it is truncated" in done.stderr
    rows = {row["subject"]: row for row in table(out)}
    assert len(table(out)) == 4
    assert {s: r["status"] for s, r in rows.items()} == {
        "s1": "ok",
        "s2": "ok",
        "cut": "failed",
        f"'{ODD_NAME}": "ok",
    }
    assert stamps(out)["s2"] == finished["kept"]
    assert not list(out.rglob("*.partial"))
    alone = mcigui.score(*pair, months=12).summary()
    for name in ("score", "brain_change_percent", "hippocampus_change_percent_per_year"):
        assert float(rows["s1"][name]) == pytest.approx(alone[name], abs=1e-3)


def test_names_stay_text_in_folders_pages_and_workbooks(finished, tmp_path):
    out = finished["out"]
    assert batch_folder.folder_for(ODD_NAME) in stamps(out)
    for page in (out / "report.html", out / batch_folder.folder_for(ODD_NAME) / "report.html"):
        text = page.read_text()
        assert "&lt;script&gt;" in text
        assert "<script" not in text and 'src="http' not in text
        assert all(words in text for words in ("data:image/png", "Tustison", "tensorflow 2."))
    mcigui.export_results(out, tmp_path / "table.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "table.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == (ODD_NAME, "s")
    mcigui.save_study_report(out, tmp_path / "study.pdf")
    assert (tmp_path / "study.pdf").read_bytes().startswith(b"%PDF")


def test_only_a_changed_scan_is_computed_again_and_loses_its_verdict(copy, in_process):
    manifest, out = copy
    mcigui.review(out, {"s1": "rejected", "s2": "accepted"})
    assert [row["verdict"] for row in table(out)] == ["", "", "rejected", "accepted"]
    assert "1 rejected" in (out / "report.html").read_text()
    manifest.write_text(manifest.read_text().replace("s2,a.nii.gz,b", "s2,a.nii.gz,a"))
    before = stamps(out)
    done = mcigui.batch(manifest, out)
    assert {name for name, stamp in stamps(out).items() if stamp != before[name]} == {"s2", "cut"}
    assert [(row.status, row.verdict) for row in done.rows[:2]] == [
        ("ok", "rejected"),
        ("failed", ""),
    ]
    assert (out / "s2/previous/result.json").exists()


def test_another_setting_is_never_mixed_with_old_results(copy, in_process):
    manifest, out = copy
    plan = Plan(manifest, mcigui.find_pairs(manifest).entries[:1])
    earlier = (out / "results.csv").read_bytes()
    (moved := manifest.with_name("a.nii.gz")).rename(away := moved.with_name("away"))
    assert (mcigui.batch(plan, out).computed, len(table(out))) == (0, 1)
    assert (out / "previous.results.csv").read_bytes() == earlier
    away.rename(moved)
    assert (mcigui.batch(plan, out, layer=2).computed, len(table(out))) == (1, 1)


def test_a_full_disk_stops_the_run_with_nothing_half_written(copy, in_process, monkeypatch):
    manifest, out = copy
    shutil.rmtree(out / "s2")
    opened = Path.open

    def full(path, mode="r", *rest, **options):
        if mode == "wb" and path.parent.name == "s2" and len(list(path.parent.iterdir())) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return opened(path, mode, *rest, **options)

    monkeypatch.setattr(Path, "open", full)
    with pytest.raises(mcigui.InputError, match="No space left"):
        mcigui.batch(manifest, out)
    assert not list((out / "s2").iterdir())
    assert [row["subject"] for row in table(out)] == [f"'{ODD_NAME}", "s1"]


@pytest.mark.parametrize("out", ["study", "study/s1/bl"])
def test_inputs_are_never_written_among(tmp_path, out):
    plan = Plan(tmp_path / "manifest.csv", [PlannedPair("s1", tmp_path / "study/s1/bl", None)])
    with pytest.raises(mcigui.InputError, match="among the inputs"):
        mcigui.batch(plan, tmp_path / out)
    assert not list(tmp_path.iterdir())


@pytest.mark.thorough
def test_a_dask_cluster_that_loses_a_worker_midway(pair, cohorts, tmp_path):
    from distributed import Client, LocalCluster

    from mcigui.datasets.cohort_file import read_cohort
    from mcigui.models.networks.training.prepare import prepare

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads=1"]
        command += ["--no-nanny", "--no-dashboard", "--host=127.0.0.1", "--memory-limit=0"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(address) as client:
                client.wait_for_workers(2, 100)
            plan = Plan(tmp_path / "list", [PlannedPair(f"s{n}", *pair, 12) for n in range(4)])
            done = mcigui.batch(
                plan,
                tmp_path / "out",
                scheduler=address,
                on_rows=lambda rows: rows and workers[0].kill(),
            )
            members = read_cohort(cohorts / "ad_cn.csv", "AD", "CN", ["baseline"])[:2]
            samples, _ = prepare(members, "simpleitk", scheduler=address)
            assert workers[0].poll() is not None
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert [row["status"] for row in table(done.folder)] == ["ok"] * 4
    assert [s.scans for s in samples] == [s.scans for s in prepare(members, "simpleitk")[0]]
