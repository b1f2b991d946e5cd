"""What computes, and why a GPU that is there goes unused."""

import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass

from mcigui.core.bundled import FROZEN


@dataclass(frozen=True)
class Device:
    name: str
    advice: str = ""


def gpu_advice(device: str) -> str:
    """What to install, if the driver lists an NVIDIA GPU that TensorFlow is not on."""
    if device != "CPU" or not (program := shutil.which("nvidia-smi")):
        return ""
    listed = ""
    with suppress(OSError, subprocess.SubprocessError):
        query = [program, "--query-gpu=name", "--format=csv,noheader"]
        listed = subprocess.check_output(query, text=True, timeout=10, stdin=subprocess.DEVNULL)
    if not listed.strip():
        return ""
    if sys.platform == "win32":
        cure = "On Windows, TensorFlow uses a GPU only under WSL2: install mcigui[gpu] there."
    elif FROZEN:
        cure = 'This build has no CUDA. Install mcigui from source with pip install ".[gpu]".'
    else:
        cure = (
            'Install CUDA with pip install ".[gpu]" or python3 start.py --gpu, and check that '
            "CUDA_VISIBLE_DEVICES does not hide the GPU."
        )
    return f"{listed.strip().splitlines()[0]} is present, but is not in use. {cure}"
