"""Do one job for many items: in threads, in worker processes, or on a Dask cluster."""

import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any

from mcigui.core.errors import Cancelled, InputError
from mcigui.core.progress import Control
from mcigui.runtime.calls import WorkerError, make_call
from mcigui.runtime.cluster import SCHEDULER_GONE, Cluster
from mcigui.runtime.cores import allotted_cores, core_share, environment_for
from mcigui.runtime.devices import gpu_for_each
from mcigui.runtime.memory import free_bytes
from mcigui.runtime.parallel import MAX_THREADS
from mcigui.runtime.worker import Worker

BYTES_A_WORKER = 3e9  # labelling and scoring a 1 mm pair peaks at 2.7 GB
BYTES_A_FURTHER_VISIT = 0.17e9  # and ten such visits at 4.0 GB
COPIES_OF_A_MODEL = 1.25  # one of its networks is there twice while it loads
MAX_WORKERS = 16
POLL_SECONDS = 0.1

Pool = tuple[Callable[[partial[Any]], Future[Any]], Callable[[], int]]
"""How to submit a job, and how many to keep under way."""


def run_each[Output](
    calls: Sequence[partial[Output]],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    model_bytes: int = 0,
    further_visits: int = 0,
    in_threads: bool = False,
    limit_seconds: float = math.inf,
    on_wait: Callable[[str], None] = lambda text: None,
    control: Control | None = None,
) -> Generator[tuple[int, Output | WorkerError]]:
    """Each item's number and its outcome, as they finish. A crash gives that item a `WorkerError`.

    Only a few results wait at a time, so memory stays flat. An item
    that runs past `limit_seconds` gives `TimedOut`, except in threads, which cannot be stopped.
    `on_wait` is told when a cluster has no workers. Each worker needs room for `model_bytes`,
    and for `further_visits` beyond a pair.
    """
    if not calls:
        return
    control, submitted = control or Control(), 0
    if workers is not None and workers < 1:
        raise InputError(f"There must be at least one worker, not {workers}.")
    if scheduler:
        pool = _cluster(scheduler, limit_seconds, on_wait)
    elif in_threads:
        pool = _threads()
    else:
        workers = workers or affordable_workers(model_bytes, further_visits)
        pool = _processes(min(workers, len(calls)), limit_seconds)
    with pool as (submit, room):
        running: dict[Future[Any], int] = {}
        while running or submitted < len(calls):
            if control.cancelled.is_set():
                raise Cancelled
            places = 0 if control.paused.is_set() else room()
            while submitted < len(calls) and len(running) < places:
                running[submit(calls[submitted])] = submitted
                submitted += 1
            if not running:
                time.sleep(POLL_SECONDS)
                control.paused_seconds += POLL_SECONDS
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                yield running.pop(future), _outcome(future)


def _outcome(future: Future[Any]) -> Any:
    try:
        return future.result()
    except WorkerError as error:
        return error
    except CancelledError:
        raise InputError(SCHEDULER_GONE) from None
    except ImportError as error:  # a Dask worker has another version of mcigui
        raise InputError(str(error)) from None
    except Exception as error:
        if type(error).__name__ == "KilledWorker":  # Dask has already tried it on other workers
            return WorkerError("Every worker process that tried this task crashed.")
        raise


def affordable_workers(model_bytes: int, further_visits: int = 0) -> int:
    beyond_a_pair = COPIES_OF_A_MODEL * model_bytes + BYTES_A_FURTHER_VISIT * further_visits
    by_memory = free_bytes() // (BYTES_A_WORKER + beyond_a_pair)
    return int(max(min(allotted_cores(), by_memory, MAX_WORKERS), 1))


@contextmanager
def _threads() -> Iterator[Pool]:
    count = min(core_share(), MAX_THREADS)
    with ThreadPoolExecutor(count) as threads:
        yield (lambda call: threads.submit(make_call, call)), lambda: count


@contextmanager
def _processes(count: int, limit_seconds: float) -> Iterator[Pool]:
    """Each has its own model and a share of the cores and GPUs. They talk by pipes, not ports."""
    environment = environment_for(count)
    workers = [Worker(environment | gpu) for gpu in gpu_for_each(count)]
    idle = SimpleQueue[Worker]()
    for worker in workers:
        idle.put(worker)

    def run(call: partial[Any]) -> Any:
        worker = idle.get()
        try:
            return worker.run(call, {}, Control(), limit_seconds)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(count) as threads:
        try:
            yield (lambda call: threads.submit(run, call)), lambda: count
        finally:
            for worker in workers:
                worker.close()


@contextmanager
def _cluster(address: str, limit_seconds: float, on_wait: Callable[[str], None]) -> Iterator[Pool]:
    with closing(Cluster(address, limit_seconds, on_wait)) as cluster:
        yield cluster.submit, cluster.room
