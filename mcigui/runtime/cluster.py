"""Run jobs on a Dask cluster whose workers have the same mcigui."""

import logging
import math
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from importlib.metadata import version
from typing import Any

from mcigui.core.errors import InputError
from mcigui.runtime.calls import TimedOut, make_call

SCHEDULER_GONE = "The scheduler went away. Run the same command to resume."

logger = logging.getLogger(__name__)


class Cluster:
    def __init__(self, address: str, limit_seconds: float, on_wait: Callable[[str], None]) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("A scheduler needs Dask: pip install 'mcigui[cluster]'.") from None
        try:
            self._client = Client(address, timeout=20, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}.") from error
        self._executor = self._client.get_executor(pure=False)
        self._address, self._limit_seconds, self._on_wait = address, limit_seconds, on_wait
        self._is_waiting, self._task = False, _task_for(version("mcigui"))

    def submit(self, call: partial[Any]) -> Future[Any]:
        # Pickled apart, since another version of mcigui may be unable to unpickle it.
        return self._executor.submit(self._task, pickle.dumps((call, self._limit_seconds)))

    def room(self) -> int:
        """How many jobs to keep under way: some to spare, so that an adaptive cluster grows."""
        try:
            threads = sum(self._client.nthreads().values())
        except (OSError, RuntimeError) as error:
            raise InputError(SCHEDULER_GONE) from error
        if not threads:
            message = f"Waiting for workers: the scheduler at {self._address} has none"
            self._on_wait(message)
            if not self._is_waiting:
                logger.warning("%s.", message)
        elif self._is_waiting:
            self._on_wait("Workers have arrived")
        self._is_waiting = not threads
        return 2 * threads + 2

    def close(self) -> None:
        self._client.close()


def _task_for(expected: str) -> Callable[[bytes], Any]:
    """Every job checks its worker's version, since workers may join at any time.

    Dask sends a nested function as code, so this one runs on a worker with any mcigui or none.
    """

    def task(payload: bytes) -> Any:
        from importlib.metadata import PackageNotFoundError, version

        try:
            found = f"mcigui {version('mcigui')}"
        except PackageNotFoundError:
            found = "no mcigui"
        if found != f"mcigui {expected}":
            raise ImportError(
                f"A Dask worker has {found}, and this run has version {expected}. Install the same "
                "version on every worker, then run the same command to resume.",
                name="mcigui",
            )
        from mcigui.runtime.cluster import call_within_limit

        return call_within_limit(*pickle.loads(payload))

    return task


def call_within_limit(call: partial[Any], limit_seconds: float) -> Any:
    """A thread cannot be stopped, so one that overruns is left behind and its result is dropped."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(make_call(call))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return outcome.result(None if math.isinf(limit_seconds) else limit_seconds)
    except TimeoutError:
        raise TimedOut.after(limit_seconds) from None
