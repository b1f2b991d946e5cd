"""What a bug report needs."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from mcigui.core.bundled import FROZEN
from mcigui.runtime.devices import gpu_advice

LIBRARIES = (
    *("tensorflow", "torch", "keras", "numpy", "scipy", "scikit-learn", "SimpleITK", "nibabel"),
    *("pydicom", "PySide6_Essentials", "pyqtgraph", "pyvista", "vtk", "distributed"),
)


def info() -> str:
    """Say what a bug report needs.

    Returns
    -------
    str
        Versions, hardware and settings. There is no path or name of the user's in it.
    """
    import psutil

    from mcigui.core.errors import InputError
    from mcigui.preprocess.fsl import require_flirt
    from mcigui.runtime import cache
    from mcigui.runtime.backend import device_name

    fsl, device = "not found", device_name()
    with suppress(InputError):
        require_flirt()
        fsl = "found"
    facts = {
        "mcigui": f"{version('mcigui')} (frozen)" if FROZEN else version("mcigui"),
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
