"""Choose Keras's back end, before Keras is imported."""

import ctypes
import os
import platform
import subprocess
import sys
from importlib.metadata import distributions
from importlib.util import find_spec

from mcigui.runtime.devices import nvidia_gpus

TENSORFLOWS_GPU_PACKAGES = ("nvidia-cuda-runtime-cu12", "tensorflow-metal")
TENSORFLOWS_CUDA = "libcudart.so.12"
ASK_TENSORFLOW = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"


def chosen_backend() -> str:
    """TensorFlow, unless the user asks for PyTorch or only PyTorch can see a GPU."""
    if (asked := os.environ.get("KERAS_BACKEND")) in ("tensorflow", "torch"):
        return asked
    if not find_spec("torch"):
        return "tensorflow"
    if not find_spec("tensorflow"):
        return "torch"
    is_apple_chip = (sys.platform, platform.machine()) == ("darwin", "arm64")
    # The quickest question comes first.
    if (is_apple_chip or nvidia_gpus()) and not _tensorflow_sees_gpu() and _torch_sees_gpu():
        return "torch"
    return "tensorflow"


def _tensorflow_sees_gpu() -> bool:
    """Asked in another process, since the two may need different versions of CUDA's libraries."""
    if not _tensorflow_has_gpu_libraries():  # asking takes seconds
        return False
    command = [sys.executable, "-P", "-c", ASK_TENSORFLOW]
    printed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    return printed.split()[-1:] not in ([], [b"0"])


def _tensorflow_has_gpu_libraries() -> bool:
    """On Windows there are none: its last build with a GPU there was 2.10."""
    if any(any(distributions(name=name)) for name in TENSORFLOWS_GPU_PACKAGES):
        return sys.platform != "win32"
    try:
        return bool(ctypes.CDLL(TENSORFLOWS_CUDA))  # the system's own, as on a cluster
    except OSError:
        return False


def _torch_sees_gpu() -> bool:
    """It lists cards that are too old for its build too, so it is given something to compute."""
    import torch

    try:
        return torch.backends.mps.is_available() or bool(torch.ones(1, device="cuda").sum())
    except RuntimeError, AssertionError:  # the second is from a build without CUDA
        return False
