"""Take the README's picture of the example: xvfb-run -s "-screen 0 1366x768x24" python ..."""

import sys
from tempfile import TemporaryDirectory

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication

if __name__ == "__main__":
    from mcigui.gui.window import MainWindow

    app = QApplication([])
    with TemporaryDirectory() as scratch:
        window = MainWindow(QSettings(f"{scratch}/settings.ini", QSettings.Format.IniFormat))
        window.show()

        def shoot() -> None:
            window.screen().grabWindow(window.winId()).save(sys.argv[1])
            window.close()

        window.jobs.warm_up()
        window.scoring.open_example()
        window.jobs.busy_changed.connect(lambda: QTimer.singleShot(1500, shoot))
        app.exec()
