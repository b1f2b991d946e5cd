"""Start the window."""

import os
import signal
import sys
from pathlib import Path

from platformdirs import user_config_path
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from mcigui.gui.preferences import saved_work


def run(baseline: Path | None = None, followup: Path | None = None) -> int:
    """Show the window until it is closed, and return the exit status."""
    if sys.platform == "linux":
        os.environ.setdefault("QT_QPA_PLATFORM", "xcb")  # VTK cannot draw under Wayland
    os.environ["QT_API"] = "pyside6"
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    app = QApplication(["mcigui"])

    from mcigui.gui.window import MainWindow  # qtpy reads QT_API as it is imported

    path = user_config_path("mcigui") / "settings.ini"
    window = MainWindow(QSettings(str(path), QSettings.Format.IniFormat))
    window.show()
    app.processEvents()
    window.prepare()
    if baseline and followup:
        window.scoring.open_scans(baseline, followup)
    else:
        window.jobs.warm_up()
        if baseline and (saved := saved_work(baseline)):
            window.reopen(saved)
        elif baseline:
            window.scoring.form.set_scan(0, baseline)
    return app.exec()
