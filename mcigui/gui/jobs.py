"""Run the worker's jobs from a background thread, and report to the window by signals."""

import gc
import threading
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from mcigui.core.errors import Cancelled, InputError, WouldOverwrite
from mcigui.core.progress import Control
from mcigui.gui.background import PAUSE_MS
from mcigui.gui.operations import operations
from mcigui.gui.widgets import confirm_overwriting
from mcigui.runtime.calls import WorkerError
from mcigui.runtime.worker import Worker

_imports: list[threading.Thread] = []


def import_in_background(modules: Iterable[str], then: Callable[[], None]) -> None:
    def load() -> None:
        # Searching so many modules for garbage stops every thread for 0.1 s, and finds none.
        gc.disable()
        try:
            for name in modules:
                import_module(name)
        finally:
            gc.freeze()
            gc.enable()
        then()

    _imports.append(threading.Thread(target=load, name="imports", daemon=True))
    _imports[-1].start()


def finish_imports() -> None:
    """Two threads that import one package from different ends can each get half of it."""
    for thread in _imports:
        thread.join()


@dataclass(eq=False)
class Job[Output]:
    """A call of one of `operations`. Every handler runs on the window's thread but `prepare`."""

    call: partial[Output]
    on_done: Callable[[Output], object]
    on_error: Callable[[str], None] = lambda message: None
    prepare: Callable[[Output], object] = lambda value: None
    """Slow work on the result that is needed to show it, done in the background."""
    streams: Mapping[str, Callable[..., None]] = field(default_factory=dict)
    """The operation's callbacks besides `progress`."""
    before_done: Sequence[Callable[[], object]] = ()
    """Steps for the window's thread, which handles its events again after each."""
    control: Control = field(default_factory=Control)


class Jobs(QObject):
    """One job at a time. Starting another cancels the one that runs.

    A job that is refused with `WouldOverwrite` runs again with `overwrite`, if the user agrees.
    """

    busy_changed = Signal(bool)
    progressed = Signal(str, float)
    device_found = Signal(object)
    _posted = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._widget = parent
        self.worker = Worker()
        self._thread = ThreadPoolExecutor(1, "jobs")
        self.current: Job[Any] | None = None
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def warm_up(self) -> None:
        """Load TensorFlow and the starter while the user chooses files."""

        def warm() -> None:
            device = self.worker.run(partial(operations.warm_up), {}, Control())
            self._posted.emit(partial(self.device_found.emit, device))

        self._thread.submit(warm)  # a failure here shows itself in the first real job

    def start(self, job: Job[Any]) -> None:
        self.cancel()
        self.current = job
        self.busy_changed.emit(True)
        self.progressed.emit("Starting", 0.0)
        self._thread.submit(self._run, job)

    def cancel(self) -> None:
        """The window is free at once; the worker stops at its next stage."""
        if job := self.current:
            job.control.cancelled.set()
            self._end(job.on_error, "Cancelled.")

    def close(self) -> None:
        if self.current:
            self.current.control.cancelled.set()
        self.current = None
        self.worker.close()
        self._thread.shutdown(cancel_futures=True)

    def _run(self, job: Job[Any]) -> None:
        def post(handler: Callable[..., object], *values: Any) -> None:
            self._posted.emit(lambda: handler(*values) if job is self.current else None)

        finish_imports()
        if job.control.cancelled.is_set():
            return
        handlers = {"progress": self.progressed.emit, **job.streams}
        callbacks = {name: partial(post, handler) for name, handler in handlers.items()}
        try:
            value = self.worker.run(job.call, callbacks, job.control)
            job.prepare(value)
        except Cancelled:
            pass
        except WouldOverwrite as error:
            post(self._offer_to_overwrite, job, str(error))
        except (InputError, WorkerError) as error:
            post(self._end, job.on_error, f"{error}\n{getattr(error, 'details', '')}".strip())
        except Exception:  # the window must never be left waiting
            post(self._end, job.on_error, f"A fault in mcigui.\n{traceback.format_exc()}")
        else:
            post(self._in_turns, job, *job.before_done, partial(self._end, job.on_done, value))

    def _in_turns(
        self, job: Job[Any], step: Callable[[], object], *rest: Callable[[], object]
    ) -> None:
        if job is not self.current:
            return
        try:
            step()
        finally:  # the job must end, whatever a step meets
            if rest:
                QTimer.singleShot(PAUSE_MS, self, lambda: self._in_turns(job, *rest))

    def _offer_to_overwrite(self, job: Job[Any], refusal: str) -> None:
        agreed = not job.call.keywords.get("overwrite") and confirm_overwriting(
            self._widget, refusal
        )
        if job is not self.current:  # it was cancelled while the question stood
            return
        if agreed:
            job.call = partial(job.call, overwrite=True)
            self._thread.submit(self._run, job)
        else:
            self._end(job.on_error, refusal)

    def _end(self, handler: Callable[[Any], object], value: Any) -> None:
        self.current = None
        self.busy_changed.emit(False)
        handler(value)

    def _call(self, function: Callable[[], None]) -> None:
        function()
