"""Set mcigui up in .venv, then open it. Only Python 3.14 is needed.

python3 start.py [ARGUMENTS]   run mcigui; without arguments, open the window
python3 start.py --test        run the tests; further arguments go to pytest
python3 start.py --setup       set up and stop
python3 start.py --package     build the desktop app into dist/mcigui
python3 start.py --gpu ...     also install CUDA for TensorFlow (Linux)
python3 start.py --torch ...   also install PyTorch, which is used if only it can see the GPU

Any Python from 3.9 on may run this file, which then looks for the right one.
"""

import ctypes.util
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = (ROOT / ".python-version").read_text().strip()
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
FOR_A_GPU = ("gpu", "torch")  # extras, of which .venv can hold only one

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


SUPPORTED = (
    "Linux with glibc 2.34 or later (2.39 on ARM), Windows on x86-64, and macOS 14 or later on "
    "Apple's chips; and RHEL, Rocky and AlmaLinux 8, without the window"
)


def is_at_least(version: str, *least: int) -> bool:
    return tuple(int(n) for n in version.split(".") if n.isdigit()) >= least


def can_have_a_window() -> bool:
    """By the systems for which TensorFlow and PySide6 have builds. It ends the run on any other."""
    system, machine = platform.system(), platform.machine().lower()
    library, version = platform.libc_ver()
    if system == "Linux" and library == "glibc" and machine in ("x86_64", "aarch64"):
        if is_at_least(version, 2, 34 if machine == "x86_64" else 39):
            return True
        if ".el8" in platform.release() and is_at_least(version, 2, 28):
            return False
    if (system, machine) == ("Windows", "amd64"):
        return True
    if (system, machine) == ("Darwin", "arm64") and int(platform.release().split(".")[0]) >= 23:
        return True  # Darwin 23 is macOS 14
    found = " ".join(filter(None, (system, machine, library, version)))
    sys.exit(f"mcigui runs on {SUPPORTED}. This is {found}.")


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


def version_of(python: list[str]) -> str:
    """Its first two numbers, or nothing if it does not run."""
    if not shutil.which(python[0]):
        return ""
    command = [*python, "-c", "import sys; print(*sys.version_info[:2], sep='.')"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def create_environment() -> None:
    """With the version in .python-version. One that is there is replaced."""
    for python in ([sys.executable], [f"python{VERSION}"], ["py", f"-{VERSION}"]):
        if version_of(python) == VERSION:
            if subprocess.call([*python, "-m", "venv", "--clear", ENVIRONMENT], cwd=ROOT):
                sys.exit("The .venv folder could not be made; the message above says why.")
            return
    sys.exit(
        f"mcigui needs Python {VERSION}, the newest for which TensorFlow has a build. Install it "
        f"beside your own, as python{VERSION}, and start again."
    )


def is_installed(extra: str) -> bool:
    return (ENVIRONMENT / f"installed-{extra}").exists()


def wanted_extras(flags: set[str]) -> list[str]:
    """An earlier choice for the GPU holds until another is made. The tests use both back ends."""
    asked = [extra for extra in FOR_A_GPU if f"--{extra}" in flags]
    if len(asked) > 1:
        sys.exit("Give --gpu or --torch, not both: their CUDA libraries overwrite each other.")
    installed = [extra for extra in FOR_A_GPU if is_installed(extra)]
    return ["dev", *(asked or installed or ["torch"] * ("--test" in flags))]


def install_python_packages(extras: list[str]) -> None:
    """Does nothing while the pins are the ones that were last installed."""
    pins = ROOT / "requirements.txt"
    wanted = hashlib.sha256(pins.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamps = [ENVIRONMENT / f"installed-{extra}" for extra in extras]
    if all(stamp.exists() and stamp.read_text() == wanted for stamp in stamps):
        return
    print("Installing the Python packages into .venv. The first time takes a few minutes.")
    project = f".[{','.join(extras)}]"
    install = [PYTHON, "-m", "pip", "install", "-q", "--no-compile", "-c", pins.name, "-e", project]
    # In a container on RHEL 8, pyproject.toml would take the kernel's name for the system's.
    install += ["PySide6-Essentials"] * can_have_a_window()
    if subprocess.call(install, cwd=ROOT):
        sys.exit("The Python packages could not be installed; pip's message above says why.")
    # On every core, where pip would use one. Python itself may be set to keep no bytecode.
    compile_all = [PYTHON, "-W", "ignore", "-m", "compileall", "-qq", "-j0"]
    subprocess.call([*compile_all, ENVIRONMENT, ROOT / "mcigui"])
    for stamp in stamps:
        stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    flags = {"--test", "--setup", "--package", "--gpu", "--torch"} & set(arguments)
    arguments = [argument for argument in arguments if argument not in flags]
    testing = "--test" in flags
    extras, has_window = wanted_extras(flags), can_have_a_window()
    has_other_cuda = any(is_installed(extra) for extra in FOR_A_GPU if extra not in extras)
    if has_other_cuda or version_of([str(PYTHON)]) != VERSION:
        create_environment()
    # Commands run without the window's libraries, so their absence stops only what needs them.
    ready = sys.platform != "linux" or not has_window or install_system_packages(testing)
    if not ready and (testing or not arguments):
        return 1
    install_python_packages(extras)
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
