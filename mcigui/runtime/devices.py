"""What computes, and why a GPU that is there goes unused."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from pathlib import Path

from mcigui.core.bundled import FROZEN

BFLOAT16_FLAGS = {"avx512_bf16", "amx_bf16"}
BFLOAT16_CAPABILITY = (8, 0)  # NVIDIA's compute capability, from the A100 on
VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True)
class Device:
    name: str
    advice: str = ""


@cache
def cpu_flags() -> set[str]:
    """The instruction sets, on Linux."""
    info = Path("/proc/cpuinfo")
    return set(info.read_text().split()) if info.exists() else set()


def nvidia_gpus() -> list[str]:
    """The names of those that the driver lists."""
    if program := shutil.which("nvidia-smi"):
        with suppress(OSError, subprocess.SubprocessError):
            query = [program, "--query-gpu=name", "--format=csv,noheader"]
            listed = subprocess.check_output(query, text=True, timeout=10, stdin=subprocess.DEVNULL)
            return listed.strip().splitlines()
    return []


def gpu_for_each(workers: int) -> list[dict[str, str]]:
    """Each worker's environment. They take in turn the GPUs that this job may use."""
    if VISIBLE_GPUS in os.environ:
        gpus = os.environ[VISIBLE_GPUS].split(",")
    else:
        gpus = [str(number) for number in range(len(nvidia_gpus()))]
    if len(gpus) < 2:
        return [{} for _ in range(workers)]
    return [{VISIBLE_GPUS: gpu.strip()} for gpu in islice(cycle(gpus), workers)]


def gpu_advice(device: str) -> str:
    """What to install, if the driver lists an NVIDIA GPU that Keras is not on."""
    if device != "CPU" or not (gpus := nvidia_gpus()):
        return ""
    if FROZEN:
        cure = "This build has no CUDA. Install mcigui from source to use it."
    elif sys.platform == "win32":
        cure = "Install PyTorch's build for CUDA, as its own site says, beside mcigui."
    else:
        cure = (
            'Install CUDA with pip install ".[gpu]" or python3 start.py --gpu, and check that '
            f"{VISIBLE_GPUS} does not hide the GPU."
        )
    return f"{gpus[0]} is present, but is not in use. {cure}"
