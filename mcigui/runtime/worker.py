"""One warm process that runs the package's operations, so that its caller needs no TensorFlow."""

import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from types import ModuleType
from typing import Any

from mcigui.core.errors import Cancelled, InputError
from mcigui.core.progress import Control
from mcigui.runtime.calls import TimedOut, WorkerError, make_call

POLL_SECONDS = 0.05
GRACE_SECONDS = 1.0  # for a cancelled job to reach its next stage, before its process is ended
CANCEL, PAUSE, GO_ON = "cancel", "pause", "go on"
_STARTING = threading.Lock()


class _InPieces(BytesIO):
    """Other threads can run whenever Python code reads, and so while a large table is unpickled."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size)


class Worker:
    """`run` is for one thread at a time; `close` may come from any."""

    def __init__(self, environment: Mapping[str, str] = {}) -> None:
        self._environment = dict(environment)
        self._link: tuple[BaseProcess, Connection] | None = None
        self._closed = False
        self._lock = threading.Lock()

    @property
    def pid(self) -> int | None:
        return self._link[0].pid if self._link else None

    def run[Output](
        self,
        call: partial[Output],
        callbacks: Mapping[str, Callable[..., None]],
        control: Control,
        limit_seconds: float = math.inf,
    ) -> Output:
        """Make the call over there, and wait for it. Past the time limit, the process is ended."""
        process, pipe = self._connect()
        began, deadline, paused = time.monotonic(), None, False
        try:
            pipe.send((call, list(callbacks)))
            while True:
                if control.paused.is_set() != paused:
                    paused = not paused
                    pipe.send(PAUSE if paused else GO_ON)
                if control.cancelled.is_set() and deadline is None:
                    pipe.send(CANCEL)
                    deadline = time.monotonic() + GRACE_SECONDS
                if deadline and time.monotonic() > deadline:
                    self._stop()
                    raise Cancelled
                if time.monotonic() - began > limit_seconds:
                    self._stop()
                    raise TimedOut.after(limit_seconds)
                if pipe.poll(POLL_SECONDS):
                    kind, content = pickle.load(_InPieces(pipe.recv_bytes()))
                    if kind not in callbacks:
                        break
                    callbacks[kind](*content)
        except (EOFError, OSError) as error:
            process.join(GRACE_SECONDS)
            self._stop()
            raise WorkerError(
                f"The worker process stopped unexpectedly (exit code {process.exitcode}), perhaps "
                "for want of memory. A new one starts with the next run."
            ) from error
        if kind == "raised":
            raise content
        return content

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._link:
                self._link[0].kill()
                self._link[0].join()

    def _connect(self) -> tuple[BaseProcess, Connection]:
        if self._link and not self._link[0].is_alive():
            self._stop()
        with self._lock:
            if self._closed:
                raise Cancelled
            if self._link is None:
                # Spawned, since a fork would inherit the window's threads and OpenGL state.
                context = multiprocessing.get_context("spawn")
                ours, theirs = context.Pipe()
                process = context.Process(
                    target=_serve, args=(theirs, self._environment), daemon=True
                )
                with _main_hidden():
                    process.start()
                theirs.close()
                self._link = process, ours
            return self._link

    def _stop(self) -> None:
        with self._lock:
            if self._link:
                process, pipe = self._link
                process.kill()
                process.join()
                pipe.close()
                self._link = None


@contextmanager
def _main_hidden() -> Iterator[None]:
    """A spawned process runs its parent's script again, and would start that script's batch."""
    with _STARTING:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = main


def _listen(pipe: Connection, jobs: SimpleQueue[Any]) -> None:
    """Take jobs and orders. The process ends with its caller, even one that is killed."""
    control = Control()
    try:
        while True:
            if (message := pipe.recv()) == CANCEL:
                control.cancelled.set()
            elif message in (PAUSE, GO_ON):
                control.paused.set() if message == PAUSE else control.paused.clear()
            else:
                jobs.put((control := Control(), *message))
    finally:
        os._exit(1)


def _serve(pipe: Connection, environment: dict[str, str]) -> None:
    os.environ.update(environment)
    multiprocessing.current_process().daemon = False  # a batch starts workers of its own
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_listen, args=(pipe, jobs := SimpleQueue[Any]()), daemon=True).start()

    def relay(control: Control, name: str, *content: Any) -> None:
        if control.cancelled.is_set():
            raise Cancelled
        pipe.send((name, content))

    with suppress(OSError):
        while True:
            control, call, names = jobs.get()
            callbacks = {name: partial(relay, control, name) for name in names}
            try:
                pipe.send(("returned", make_call(call, callbacks | {"control": control})))
            except (InputError, Cancelled, WorkerError) as error:
                pipe.send(("raised", error))
