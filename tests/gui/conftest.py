import multiprocessing
import threading
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QMessageBox


@pytest.fixture
def questions(monkeypatch):
    """What the window has `asked`, and whether the user will `agree`."""
    user = SimpleNamespace(asked=[], agree=True)

    def answer(parent, title, text, **options):
        user.asked.append(text)
        return QMessageBox.StandardButton.Yes if user.agree else QMessageBox.StandardButton.No

    monkeypatch.setattr(QMessageBox, "question", answer)
    return user


@pytest.fixture
def window(qtbot, tmp_path, questions):
    """The real window. It must leave no process or thread behind."""
    from mcigui.gui.window import MainWindow

    window = MainWindow(QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat))
    qtbot.addWidget(window, before_close_func=MainWindow.hide)
    with qtbot.waitExposed(window):
        window.show()
    yield window
    window.hide()  # so that it does not ask
    window.close()
    assert not multiprocessing.active_children()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("jobs")]


@pytest.fixture
def finish(window, qtbot):
    def wait():
        qtbot.waitUntil(lambda: window.jobs.current is None, timeout=300_000)
        return window.scoring.result

    return wait


@pytest.fixture
def started(window, monkeypatch):
    """The jobs of the Score tab, which are kept and not run."""
    monkeypatch.setattr(window.jobs, "start", (jobs := []).append)
    return jobs
