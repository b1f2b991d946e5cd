"""The desktop app, for Linux, Windows and macOS: python3 start.py --package

It goes to dist/mcigui/. PyInstaller does not cross-build, so run this on each system.
"""

import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

ROOT = Path(SPECPATH).parent
ICON = str(ROOT / "resources" / "icon" / "icon.png")
sys.path.insert(0, str(ROOT))

IS_LINUX = sys.platform == "linux"
MIN_STRIPPED_BYTES = 500_000

# The app has no CUDA, and on this system TensorFlow's usual build holds 600 MB of code for it.
if IS_LINUX and platform.machine() == "x86_64":
    wanted_build = f"tensorflow-cpu=={version('tensorflow')}"
    target = ROOT / "build" / wanted_build
    if not target.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", target, wanted_build], check=True)
    sys.path.insert(0, str(target))

# Those that are loaded once the viewer has drawn everything that it can.
VTK_MODULES = """
    ChartsCore CommonColor CommonCore CommonDataModel CommonExecutionModel CommonMath CommonMisc
    CommonSystem CommonTransforms FiltersCore FiltersGeneral FiltersPython FiltersSources IOCore
    IOImage ImagingCore ImagingMath ImagingSources InteractionStyle InteractionWidgets ParallelCore
    PythonContext2D RenderingAnnotation RenderingContext2D RenderingContextOpenGL2 RenderingCore
    RenderingFreeType RenderingHyperTreeGrid RenderingLabel RenderingMatplotlib RenderingOpenGL2
    RenderingUI RenderingVolume RenderingVolumeOpenGL2 ViewsContext2D ViewsCore
"""
UNUSED_MODULES = [
    *("tkinter", "IPython", "pytest", "hypothesis", "mypy", "tensorboard", "clang", "grpc"),
    *("torch", "triton", "nvidia", "cuda", "sympy"),
    *("jax", "cv2", "trame", "vtk", "vtkmodules.all"),
    # A cluster's workers need an installed mcigui anyway, and so its client uses one too.
    *("dask", "distributed", "dask_jobqueue"),
    *(f"PySide6.Qt{name}" for name in ("Qml", "Quick", "Network", "Sql", "Designer", "DBus")),
]
UNUSED_FILES = re.compile(
    r"tensorflow/include/|tensorflow/.*\.(h|inc|cc|a|lib|pyi)$|tensorflow/xla_aot_runtime_src/"
    r"|stablehlo_extension|_xla_ops\.so|^nvidia/|^lib(cudnn|nccl)"
    r"|(nibabel|sklearn|scipy|numpy)/.*tests/|sklearn/datasets/(data|images)/"
    r"|pydicom/data/(test|charset)_files/|pyvista/examples/.*\.(?!py$)\w+$"
    r"|matplotlib/mpl-data/sample_data/|PySide6/Qt/translations/"
    r"|Qt6(Qml|Quick|Pdf|VirtualKeyboard)|libqtvirtualkeyboard|libqpdf|libqgtk3|^libg[dt]k-3"
)
# Each must be the running system's own, or its OpenGL driver cannot load beside the app.
SYSTEM_LIBRARIES = re.compile(r"lib(stdc\+\+|gcc_s|GL|EGL|GLX|OpenGL|GLdispatch|drm|gbm|X11|X11-xcb)\.so")

analysis = Analysis(
    [str(ROOT / "packaging" / "launcher.py")],
    pathex=[str(ROOT)],
    # Operations are imported by name, and pyvista imports VTK's parts as they are first used.
    hiddenimports=[
        *collect_submodules("mcigui"),
        *collect_submodules("pyvista", lambda name: not re.search("trame|jupyter|ext|demos", name)),
        *(f"vtkmodules.vtk{name}" for name in VTK_MODULES.split()),
        *collect_submodules("vtkmodules.util"),
        *collect_submodules("upath.implementations"),
    ],
    datas=[
        (str(ROOT / "resources"), "mcigui/bundled/resources"),
        (str(ROOT / "models"), "mcigui/bundled/models"),
        (str(ROOT / "docs"), "mcigui/bundled/docs"),
        (str(ROOT / "README.md"), "mcigui/bundled"),
        (str(ROOT / "mcigui" / "__init__.pyi"), "mcigui"),
        (str(ROOT / "mcigui" / "report" / "templates"), "mcigui/report/templates"),
        (str(ROOT / "LICENSE"), "."),
        *collect_data_files("fpdf"),
        *collect_data_files("bids", excludes=["**/tests"]),
        *collect_data_files("bidsschematools"),
        *collect_data_files("nilearn", excludes=["**/tests", "datasets/data"]),
        *collect_data_files("pyvista", includes=["**/*.pyi"]),
        # Versions go into every result, and each package's licence is in its metadata.
        *copy_metadata("mcigui", recursive=True),
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg", "pdf", "svg"]}},
    excludes=UNUSED_MODULES,
)


def wanted(entries):
    names = ((entry[0].replace("\\", "/"), entry) for entry in entries)
    return [e for name, e in names if not (UNUSED_FILES.search(name) or SYSTEM_LIBRARIES.match(name))]


def preferring_pythons_own(binaries):
    """A Python with its own libexpat, as conda's has, fails beside the system's older one."""
    for name, source, kind in binaries:
        own = Path(sys.base_prefix, "lib", name)
        yield name, str(own) if kind == "BINARY" and own.is_file() else source, kind


binaries = wanted(preferring_pythons_own(analysis.binaries))
code = PYZ(analysis.pure)
options = {"exclude_binaries": True, "icon": None if IS_LINUX else ICON}
programs = [EXE(code, analysis.scripts, name="mcigui", console=True, **options)]
if not IS_LINUX:  # for a double click, without a terminal beside the window
    programs.append(EXE(code, analysis.scripts, name="mcigui-window", console=False, **options))
folder = COLLECT(*programs, binaries, wanted(analysis.datas), name="mcigui")

if IS_LINUX:  # PyInstaller's own option would also strip the wheels' patched libraries, and break them
    for library in Path(folder.name).rglob("*.so*"):
        is_large = library.stat().st_size > MIN_STRIPPED_BYTES
        if is_large and not (library.is_symlink() or library.parent.suffix == ".libs"):
            subprocess.run(["strip", library], check=True)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="mcigui.app",
        icon=ICON,
        version=version("mcigui"),
        info_plist={"CFBundleExecutable": "mcigui-window", "NSHighResolutionCapable": True},
    )
