"""Start the window."""

import os
import signal
import sys
from pathlib import Path

from platformdirs import user_config_path
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

SETTINGS_VERSION = 1


def run(baseline: Path | None = None, followup: Path | None = None) -> int:
    """Show the window until it is closed, and return the exit status."""
    if sys.platform == "linux":
        os.environ.setdefault("QT_QPA_PLATFORM", "xcb")  # VTK cannot draw under Wayland
    os.environ["QT_API"] = "pyside6"
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    app = QApplication(["mcigui"])

    from mcigui.gui.window import MainWindow  # qtpy reads QT_API as it is imported

    path = user_config_path("mcigui") / "settings.ini"
    settings = QSettings(str(path), QSettings.Format.IniFormat)
    settings.setValue("format_version", settings.value("format_version", SETTINGS_VERSION))
    window = MainWindow(settings)
    window.show()
    if not followup:
        window.jobs.warm_up()
    window.scoring.form.set_scans({"baseline": baseline, "followup": followup})
    return app.exec()
