"""What a bug report needs, and why a GPU that is there goes unused."""

import platform
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

from mcigui.core.bundled import FROZEN

LIBRARIES = (
    *("tensorflow", "keras", "numpy", "scipy", "scikit-learn", "SimpleITK", "nibabel", "pydicom"),
    *("PySide6_Essentials", "pyqtgraph", "pyvista", "vtk", "distributed"),
)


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


def info() -> str:
    """Versions, hardware and settings. There is no path or name of the user's in it."""
    import psutil

    from mcigui.core.errors import InputError
    from mcigui.preprocess import cache
    from mcigui.preprocess.fsl import require_flirt
    from mcigui.runtime.backend import device_name

    fsl, device = "not found", device_name()
    with suppress(InputError):
        require_flirt()
        fsl = "found"
    facts = {
        "mcigui": version("mcigui") + " (frozen)" * FROZEN,
        "system": platform.platform(),
        "Python": platform.python_version(),
        "hardware": f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 1e9:.0f} GB",
        "device": f"{device} {gpu_advice(device)}".strip(),
        "FSL": fsl,
        "cache": f"{cache.size_bytes() / 1e6:.0f} MB of {cache.cap_bytes() / 1e9:g} GB",
        "libraries": f"\n{'':12}".join(f"{name} {_version(name)}" for name in LIBRARIES),
    }
    return "\n".join(f"{name:12}{value}" for name, value in facts.items())


def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "is not installed"
