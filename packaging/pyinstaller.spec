"""The desktop app, for Linux, Windows and macOS: python3 start.py --package

It goes to dist/mcigui/. PyInstaller does not cross-build, so run this on each system.
"""

import re
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

ROOT = Path(SPECPATH).parent
ICON = str(ROOT / "resources" / "icon" / "icon.png")
sys.path.insert(0, str(ROOT))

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
    *("torch", "jax", "cv2", "trame", "vtk", "vtkmodules.all"),
    # A cluster's workers need an installed mcigui anyway, and so its client uses one too.
    *("dask", "distributed", "dask_jobqueue"),
    *(f"PySide6.Qt{name}" for name in ("Qml", "Quick", "Network", "Sql", "Designer", "DBus")),
]
UNUSED_FILES = re.compile(
    r"tensorflow/include/|tensorflow/.*\.(h|inc|cc|a|lib|pyi)$|tensorflow/xla_aot_runtime_src/"
    r"|stablehlo_extension|_xla_ops\.so"
    r"|(nibabel|sklearn|scipy|numpy)/.*tests/|sklearn/datasets/(data|images)/"
    r"|pydicom/data/(test|charset)_files/|pyvista/examples/.*\.(?!py$)\w+$"
    r"|matplotlib/mpl-data/sample_data/|PySide6/Qt/translations/"
    r"|Qt6(Qml|Quick|Pdf|VirtualKeyboard)|libqtvirtualkeyboard|libqpdf|libqgtk3"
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
        *collect_data_files("pyvista", includes=["**/*.pyi"]),
        # Versions go into every result, and each package's licence is in its metadata.
        *copy_metadata("mcigui", recursive=True),
    ],
    hooksconfig={"matplotlib": {"backends": "Agg"}},
    excludes=UNUSED_MODULES,
)


def wanted(entries):
    names = ((entry[0].replace("\\", "/"), entry) for entry in entries)
    return [e for name, e in names if not (UNUSED_FILES.search(name) or SYSTEM_LIBRARIES.match(name))]


code = PYZ(analysis.pure)
options = {"exclude_binaries": True, "icon": None if sys.platform == "linux" else ICON}
programs = [EXE(code, analysis.scripts, name="mcigui", console=True, **options)]
if sys.platform != "linux":  # for a double click, without a terminal beside the window
    programs.append(EXE(code, analysis.scripts, name="mcigui-window", console=False, **options))
folder = COLLECT(*programs, wanted(analysis.binaries), wanted(analysis.datas), name="mcigui")

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="mcigui.app",
        icon=ICON,
        version=version("mcigui"),
        info_plist={"CFBundleExecutable": "mcigui-window", "NSHighResolutionCapable": True},
    )
