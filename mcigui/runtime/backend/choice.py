"""Choose Keras's back end, before Keras is imported."""

import os
import platform
import subprocess
import sys
from importlib.util import find_spec

from mcigui.runtime.devices import nvidia_gpus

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
    if sys.platform == "win32":  # its last build with a GPU there was 2.10
        return False
    command = [sys.executable, "-P", "-c", ASK_TENSORFLOW]
    printed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    return printed.split()[-1:] not in ([], [b"0"])


def _torch_sees_gpu() -> bool:
    import torch

    return bool(torch.cuda.is_available() or torch.backends.mps.is_available())
