"""TensorFlow and PyTorch, and the choice between them."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from unittest.mock import Mock

import numpy as np
import pytest

from mcigui.runtime.backend import choice
from tests.helpers import ROOT

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")


@pytest.mark.parametrize(
    ("asked", "installed", "gpus", "seen_by", "chosen"),
    [
        (None, "tensorflow", ["T400"], "", "tensorflow"),
        (None, "torch", [], "", "torch"),
        (None, "tensorflow torch", [], "", "tensorflow"),
        (None, "tensorflow torch", ["T400"], "", "tensorflow"),
        (None, "tensorflow torch", ["T400"], "tensorflow torch", "tensorflow"),
        (None, "tensorflow torch", ["T400"], "torch", "torch"),
        ("tensorflow", "tensorflow torch", ["T400"], "torch", "tensorflow"),
        ("torch", "tensorflow torch", [], "", "torch"),
        ("jax", "tensorflow", [], "", "tensorflow"),
    ],
)
def test_pytorch_is_chosen_when_only_it_sees_the_gpu(
    monkeypatch, asked, installed, gpus, seen_by, chosen
):
    monkeypatch.setenv("KERAS_BACKEND", asked or "")
    monkeypatch.setattr(choice, "find_spec", lambda name: name in installed)
    monkeypatch.setattr(choice, "nvidia_gpus", lambda: gpus)
    monkeypatch.setattr(choice, "_tensorflow_sees_gpu", lambda: "tensorflow" in seen_by)
    monkeypatch.setattr(choice, "_torch_sees_gpu", lambda: "torch" in seen_by)
    assert choice.chosen_backend() == chosen


@pytest.mark.parametrize(
    ("answer", "sees"), [("print(0)", False), ("print('notice\\n2')", True), ("1 / 0", False)]
)
def test_tensorflow_is_asked_in_a_process_of_its_own(monkeypatch, answer, sees):
    monkeypatch.setattr(choice, "ASK_TENSORFLOW", answer)
    monkeypatch.setattr(choice, "TENSORFLOWS_GPU_PACKAGES", ["numpy"])
    assert choice._tensorflow_sees_gpu() == sees


def test_tensorflow_is_not_asked_if_it_has_no_cuda(monkeypatch):
    monkeypatch.setattr(choice, "ASK_TENSORFLOW", "print(1)")
    monkeypatch.setattr(choice, "TENSORFLOWS_GPU_PACKAGES", ["not-installed"])
    monkeypatch.setattr(choice, "TENSORFLOWS_CUDA", "libabsent.so")
    assert not choice._tensorflow_sees_gpu()


def test_a_card_that_is_too_old_for_pytorch_does_not_count(monkeypatch):
    torch = Mock(**{"backends.mps.is_available.return_value": False})
    monkeypatch.setitem(sys.modules, "torch", torch)
    assert choice._torch_sees_gpu()
    torch.ones.side_effect = RuntimeError("CUDA error: no kernel image is available")
    assert not choice._torch_sees_gpu()


@pytest.fixture(scope="module")
def outputs(pair, tmp_path_factory):
    """What this process and one on PyTorch make of the same scans and model folders."""
    from tests.runtime.backend_outputs import compute, write_models

    folder = tmp_path_factory.mktemp("backends")
    write_models(folder)
    command = [sys.executable, "-m", "tests.runtime.backend_outputs", folder, *pair]
    settings = {"KERAS_BACKEND": "torch", "MCIGUI_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run(command, cwd=ROOT, env=os.environ | settings, capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return compute(folder, pair), dict(np.load(folder / "torch.npz")), json.loads(done.stdout)


@needs_torch
@pytest.mark.thorough
def test_both_back_ends_give_the_same_labels_change_and_score(outputs):
    ours, theirs, _ = outputs
    assert np.mean(ours["labels"] != theirs["labels"]) < 1e-4
    np.testing.assert_allclose(theirs["change"], ours["change"], atol=0.05)
    np.testing.assert_allclose(theirs["scores"], ours["scores"], atol=0.002)
    assert np.corrcoef(theirs["heatmap"].ravel(), ours["heatmap"].ravel())[0, 1] > 0.999


@needs_torch
@pytest.mark.parametrize("model", ["sequential", "wide_residual", "bottleneck", "change"])
def test_both_back_ends_give_the_same_logits_and_maps_from_one_folder(outputs, model):
    ours, theirs, _ = outputs
    np.testing.assert_allclose(theirs[f"{model} logits"], ours[f"{model} logits"], rtol=1e-4)
    for method in ("voxelwise", "pooled"):
        expected = ours[f"{model} {method}"]
        assert expected.any()
        np.testing.assert_allclose(
            theirs[f"{model} {method}"], expected, atol=abs(expected).max() / 100
        )


@needs_torch
def test_pytorch_trains_and_resumes_without_tensorflow(outputs):
    *_, training = outputs
    assert training["imported"] == ["torch"]
    assert training["losses"][-1] < training["losses"][0] / 2
    assert training["resumed_losses"] == pytest.approx(training["losses"], rel=1e-4)


def test_an_overflow_on_any_device_leaves_the_weights_as_they_were():
    """Two logical CPUs stand in for two GPUs. Only the second one's gradient overflows."""
    script = """
from mcigui.runtime.backend import engine, keras
from mcigui.runtime.backend.on_tensorflow import tf
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2)
import numpy as np
from mcigui.models.networks.training.fit import compile_for_training
from mcigui.models.networks.training.schedule import Schedule
from mcigui.models.networks.network import Network
from mcigui.runtime.backend import training_scope
engine.training_precision = lambda: "mixed_float16"
with training_scope():
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="zeros")])
    compile_for_training(Network(model, []), Schedule())
for x in (1e4, 1e-2):
    model.fit(np.float32([[1e-2], [x]]), np.float32([[1], [1]]), shuffle=False, verbose=0)
    print(model.weights[0].numpy().item())
"""
    environment = os.environ | {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
    overflowed, usual = map(float, printed.split())
    assert overflowed == 0
    assert 0 < usual < 1
