"""How long work reports its stages."""

import threading
from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the stage that begins and the fraction done. It may raise `Cancelled`."""


class Control:
    """Pause or cancel work from another thread. A pause lets the jobs under way finish."""

    def __init__(self) -> None:
        self.paused, self.cancelled = threading.Event(), threading.Event()
        self.paused_seconds = 0.0


def silent(stage: str, fraction: float) -> None:
    """Report nothing."""


def span(progress: Progress, start: float, stop: float, prefix: str = "") -> Progress:
    """Report one part of a job as the stretch from `start` to `stop` of the whole."""
    return lambda stage, fraction: progress(prefix + stage, start + fraction * (stop - start))
