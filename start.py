"""Set mcigui up in .venv, then open it. Only Python 3.11 or later is needed.

python3 start.py [ARGUMENTS]   run mcigui; without arguments, open the window
python3 start.py --test        run the tests; further arguments go to pytest
python3 start.py --setup       set up and stop
python3 start.py --package     build the desktop app into dist/mcigui
python3 start.py --gpu ...     also install CUDA (Linux)
"""

import ctypes.util
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

# A file's tests share their fixtures, and each process may need 4 GB.
IN_PARALLEL = (
    "--numprocesses=auto",
    "--maxprocesses=2",
    "--dist=loadfile",
    "--no-loadscope-reorder",
)

INSTALLERS = ("apt-get install -y", "dnf install -y", "pacman -S --needed --noconfirm")
# What Qt and VTK load on Linux, and its package for each of the installers above.
LIBRARIES = {
    "GL": ("libgl1", "mesa-libGL", "libglvnd"),
    "GLX_mesa": ("libglx-mesa0 libgl1-mesa-dri", "mesa-dri-drivers", "mesa"),
    "EGL": ("libegl1", "mesa-libEGL", "libglvnd"),
    "dbus-1": ("libdbus-1-3", "dbus-libs", "dbus"),
    "fontconfig": (
        "libfontconfig1 fonts-dejavu-core",
        "fontconfig dejavu-sans-fonts",
        "fontconfig",
    ),
    "glib-2.0": ("libglib2.0-0", "glib2", "glib2"),
    "X11-xcb": ("libx11-xcb1", "libX11-xcb", "libx11"),
    "xkbcommon-x11": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
    "xcb-cursor": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "xcb-icccm": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "xcb-keysyms": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "xcb-randr": ("libxcb-randr0", "libxcb", "libxcb"),
    "xcb-shape": ("libxcb-shape0", "libxcb", "libxcb"),
}
XVFB = ("xvfb xauth", "xorg-x11-server-Xvfb", "xorg-server-xvfb")


def install_system_packages(testing: bool) -> bool:
    """Install what is missing if we have the rights, or else print the line that would."""
    absent = {name: row for name, row in LIBRARIES.items() if not ctypes.util.find_library(name)}
    if testing and not shutil.which("Xvfb"):
        absent["Xvfb"] = XVFB
    if not absent:
        return True
    known = [n for n, line in enumerate(INSTALLERS) if shutil.which(line.split()[0])]
    if not known:
        print("The window needs these from your system's packages:", ", ".join(absent))
        return False
    packages = " ".join(dict.fromkeys(row[known[0]] for row in absent.values()))
    steps = ["apt-get update"] * (known[0] == 0) + [f"{INSTALLERS[known[0]]} {packages}"]
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not sudo or shutil.which("sudo"):
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        if [subprocess.call(sudo + step.split(), env=quiet) for step in steps][-1] == 0:
            return True
    print("The window needs system packages. Run this, then start again:\n")
    print("    " + " && ".join(f"sudo {step}" for step in steps) + "\n")
    return False


def install_python_packages(gpu: bool) -> None:
    """Does nothing while the pins are the ones that were last installed."""
    pins = ROOT / "requirements.txt"
    wanted = hashlib.sha256(pins.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = ENVIRONMENT / ("installed-gpu" if gpu else "installed")
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing the Python packages into .venv. The first time takes a few minutes.")
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    extras = "dev,gpu" if gpu else "dev"
    install = [PYTHON, "-m", "pip", "install", "-q", "-c", pins.name, "-e", f".[{extras}]"]
    if subprocess.call(install, cwd=ROOT):
        sys.exit("The Python packages could not be installed; pip's message above says why.")
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before pip can check
        sys.exit("mcigui needs Python 3.11 or later.")
    flags = {"--test", "--setup", "--package", "--gpu"} & set(arguments)
    arguments = [argument for argument in arguments if argument not in flags]
    testing = "--test" in flags
    # Commands run without the window's libraries, so their absence stops only what needs them.
    ready = sys.platform != "linux" or install_system_packages(testing)
    if not ready and (testing or not arguments):
        return 1
    install_python_packages("--gpu" in flags)
    if "--setup" in flags:
        return 0
    if "--package" in flags:
        build = [PYTHON, "-m", "PyInstaller", "--noconfirm", "packaging/pyinstaller.spec"]
        return subprocess.call(build, cwd=ROOT)
    if testing:
        return subprocess.call([PYTHON, "-m", "pytest", *(arguments or IN_PARALLEL)], cwd=ROOT)
    return subprocess.call([PYTHON, "-P", "-m", "mcigui", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
