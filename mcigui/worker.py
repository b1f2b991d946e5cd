"""One warm process that runs the package's operations, so that its caller needs no TensorFlow."""

import multiprocessing
import signal
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from inspect import signature
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import mcigui
from mcigui.errors import Cancelled, InputError

POLL_SECONDS = 0.05
GRACE_SECONDS = 1.0  # for a cancelled job to reach its next stage, before its process is ended
CANCEL = "cancel"


class WorkerError(Exception):
    """The process died, or met a fault of ours. The next job gets a new one if need be."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


class Worker:
    """`run` is for one thread at a time; `close` may come from any."""

    def __init__(self) -> None:
        self._link: tuple[BaseProcess, Connection] | None = None
        self._closed = False
        self._lock = threading.Lock()

    @property
    def pid(self) -> int | None:
        return self._link[0].pid if self._link else None

    def run(
        self,
        operation: str,
        arguments: Mapping[str, Any],
        callbacks: Mapping[str, Callable[..., None]],
        cancel: threading.Event,
    ) -> Any:
        """Call `mcigui.<operation>(**arguments, **callbacks)` over there, and wait for it."""
        process, pipe = self._connect()
        deadline = None
        try:
            pipe.send((operation, dict(arguments), list(callbacks)))
            while True:
                if cancel.is_set() and deadline is None:
                    pipe.send(CANCEL)
                    deadline = time.monotonic() + GRACE_SECONDS
                if deadline and time.monotonic() > deadline:
                    self._stop()
                    raise Cancelled
                if pipe.poll(POLL_SECONDS):
                    kind, content = pipe.recv()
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
        if kind == "fault":
            raise WorkerError("The work failed through a fault in mcigui.", content)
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
                process = context.Process(target=_serve, args=(theirs,), daemon=True)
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


def _serve(pipe: Connection) -> None:
    """Run jobs until the caller goes away."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def relay(name: str, *content: Any) -> None:
        if pipe.poll():
            pipe.recv()
            raise Cancelled
        pipe.send((name, content))

    with suppress(EOFError, OSError):
        while True:
            if (job := pipe.recv()) == CANCEL:  # it crossed with its job's result
                continue
            operation, arguments, names = job
            try:
                function = getattr(mcigui, operation)
                taken = signature(function).parameters
                callbacks = {name: partial(relay, name) for name in names if name in taken}
                reply = "returned", function(**arguments, **callbacks)
            except (InputError, Cancelled) as error:
                reply = "raised", error
            except Exception:
                reply = "fault", traceback.format_exc()
            pipe.send(reply)
