import threading

import pytest

import mcigui
from mcigui.models.networks.model import Model
from mcigui.runtime import backend
from mcigui.runtime.backend.on_tensorflow import tf
from tests.helpers import codes


def test_info_has_versions_and_says_what_to_install_for_an_unused_gpu(tmp_path, monkeypatch):
    (tool := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'NVIDIA T400'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: [])
    text = mcigui.info()
    assert "NVIDIA T400 is present, but is not in use" in text
    assert '".[gpu]"' in text
    assert "tensorflow 2." in text
    assert str(tmp_path.parent) not in text


def test_a_gpu_out_of_memory_falls_back_to_the_cpu_and_says_so(pair, monkeypatch):
    """A stand-in GPU, which fails as TensorFlow's does."""
    expected, explain = mcigui.score(pair[0]), Model.explain

    def only_on_the_cpu(*arguments):
        if backend.device_name().startswith("GPU"):
            raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating")
        return explain(*arguments)

    monkeypatch.setattr(backend, "_fallen_back", threading.Event())
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: ["GPU:0"])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda _: {})
    monkeypatch.setattr(Model, "explain", only_on_the_cpu)
    result = mcigui.score(pair[0])
    assert result.score == pytest.approx(expected.score, abs=1e-3)
    assert (result.device, codes(result)) == (
        backend.AFTER_FALLBACK,
        codes(expected) | {"gpu_memory"},
    )
