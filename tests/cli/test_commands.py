import json
import os
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ROOT, run_cli

NO_DISPLAY = {"DISPLAY", "QT_QPA_PLATFORM"}


def headless():
    return {name: value for name, value in os.environ.items() if name not in NO_DISPLAY}


def test_score_works_without_a_display_and_prints_no_noise(pair, tmp_path):
    done = run_cli("score", *pair, "--out", tmp_path, "--months", 12, env=headless())
    result = json.loads((tmp_path / "result.json").read_text())
    assert (done.returncode, done.stderr) == (0, "")
    assert f"atrophy_pattern {result['score']:.3f} (ok)" in done.stdout
    assert "not validated on patients" in done.stdout


def test_bad_input_is_one_sentence_and_status_1(pair, tmp_path):
    bad = tmp_path / "[red]cut.nii.gz"
    bad.write_bytes(pair[1].read_bytes()[:50_000])
    done = run_cli("score", pair[0], bad, "--out", tmp_path / "out")
    assert (done.returncode, done.stdout) == (1, "")
    assert (
        done.stderr
        == "Follow-up [red]cut.nii.gz: it is truncated or damaged, and cannot be read.\n"
    )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["score"], 2, "Missing"),
        (["scroe", "a.nii"], 2, "No such command"),
        (["preprocess", "a.nii", "--out", "o", "--backend", "spm"], 2, "spm"),
        (["preprocess", "a.nii", "--out", "o"], 1, "no such file"),
        (["score", "a.nii", "b.nii", "--out", "o", "--model", "."], 1, "not a model folder"),
        (["score", "a.nii", "b.nii", "--out", "file/o"], 1, "output folder"),
        (["a.nii", "b.nii"], 1, "no display"),
    ],
)
def test_exit_statuses(tmp_path, arguments, status, words):
    (tmp_path / "file").touch()
    done = run_cli(*arguments, cwd=tmp_path, env=headless())
    assert done.returncode == status
    assert words in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("mcigui.cli.main", "numpy PySide6 tensorflow"),
        ("mcigui.gui.window", "tensorflow scipy pyvista"),
        ("mcigui.workflows.batch", "tensorflow"),
    ],
)
def test_heavy_imports_stay_lazy(module, heavy):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not set(heavy.split()) & set(loaded)


def test_the_wheel_works_away_from_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    script = (
        "import mcigui.core.bundled as b, mcigui; print(b.STARTER, mcigui.score_example().status)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path / "site", text=True
    )
    assert printed.split() == [str(tmp_path / "site/mcigui/bundled/models/starter"), "ok"]
