"""Do one job for many items, on this process's share of the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from mcigui.runtime.cores import core_share

MAX_THREADS = 8


def each[Item, Output](job: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """The outputs in order, with only a few jobs ahead of the reader, so memory stays flat.

    Threads suffice: ITK, SciPy and TensorFlow all release the interpreter while they work.
    """
    threads = min(core_share(), MAX_THREADS)
    pending: deque[Future[Output]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(job, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def both[Item, Output](
    here: Callable[[], Item], beside: Callable[[], Output]
) -> tuple[Item, Output]:
    """Do two jobs at once. Only `here` runs in this thread, and so may report progress."""
    if core_share() == 1:
        return here(), beside()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(beside)
        return here(), other.result()
