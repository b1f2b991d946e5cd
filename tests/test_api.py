"""The Python API, as a user's program and their tools see it."""

import inspect
import logging
from importlib.metadata import version

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import mcigui
from mcigui.core.bundled import STARTER
from tests.helpers import read_rows, run_cli


@pytest.mark.parametrize("name", mcigui.__all__)
def test_every_function_is_typed_and_documents_each_parameter(name):
    function = getattr(mcigui, name)
    if inspect.isfunction(function):
        signature = inspect.signature(function)
        described = function.__doc__.partition("Parameters\n")[2].replace(",", " ").split()
        assert signature.return_annotation is not signature.empty
        for parameter in signature.parameters.values():
            assert parameter.kind is not parameter.VAR_KEYWORD
            assert parameter.annotation is not parameter.empty
            assert parameter.name in described


@pytest.mark.parametrize("name", mcigui.__all__)
def test_a_users_tools_can_read_every_methods_signature(name):
    kind = getattr(mcigui, name)
    methods = inspect.getmembers(kind, inspect.isfunction) if inspect.isclass(kind) else []
    for method_name, method in methods:
        if method.__module__.startswith("mcigui") and not method_name.startswith("_"):
            assert inspect.signature(method).return_annotation is not inspect.Signature.empty


def test_the_version_is_there_and_a_slip_is_not():
    assert mcigui.__version__ == version("mcigui")
    assert not hasattr(mcigui, "scoer")


def test_an_image_or_a_scan_scores_as_its_file_does(pair):
    from_files = mcigui.score(*pair, months=12)
    loaded = nib.load(pair[0])
    data = loaded.get_fdata(dtype=np.float32)
    image, before = nib.Nifti1Image(data, loaded.affine), data.copy()
    in_memory = mcigui.score(image, mcigui.read_scan(pair[1]), months=12)
    assert (in_memory.score, in_memory.change) == (from_files.score, from_files.change)
    assert np.array_equal(data, before)
    assert mcigui.read_scan(loaded).name == pair[0].name
    flat = nib.Nifti1Image(np.ones((9, 9, 1), np.float32), np.eye(4))
    assert "flat image" in mcigui.score(flat).reasons[0]


def test_measuring_needs_no_model(pair, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "mcigui"):
        measured = mcigui.measure(*pair, tmp_path, months=12, subject="Quixley")
    assert "Measured 2 scan(s): ok" in caplog.text and "Quixley" not in caplog.text
    assert (measured.card, measured.score, measured.score_kind) == (None, None, None)
    assert mcigui.load_result(tmp_path).summary() == measured.summary()
    assert "Jacobian" in (page := (tmp_path / "report.html").read_text())
    assert "starter" not in page.lower()

    scored = mcigui.score(*pair, tmp_path, months=12, subject="Quixley")
    assert scored.change == measured.change
    done = run_cli("measure", *pair, "--out", tmp_path, "--subject", "Quixley")
    assert (done.returncode, "another model" in done.stderr) == (1, True)


def test_a_batch_takes_and_gives_a_dataframe(pair, tmp_path, in_process):
    manifest = pd.DataFrame(
        {"subject": [7], "baseline": pair[:1], "followup": pair[1:], "months": [12.125]}
    )
    frame = mcigui.batch(manifest.set_index("subject"), tmp_path).to_frame()
    saved = pd.read_csv(tmp_path / "results.csv")
    assert list(frame) == list(saved)
    assert (frame["subject"][0], frame["interval_months"][0]) == ("7", 12.125)
    assert frame["score"][0] == pytest.approx(saved["score"][0], abs=1e-6)


@pytest.mark.parametrize(("positive", "negative", "dtype"), [(1, 0, float), (True, False, bool)])
def test_labels_may_be_of_any_type(cohorts, tmp_path, positive, negative, dtype):
    cohort = pd.DataFrame(read_rows(cohorts / "ad_cn.csv"))
    cohort["label"] = (cohort["label"] == "AD").astype(dtype)
    frame = mcigui.evaluate(cohort, STARTER, positive, negative, tmp_path).to_frame()
    assert list(frame["label"]) == list(cohort["label"])
