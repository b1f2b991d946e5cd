"""Keep the window responding: draw plots beside its thread, and do its own work in turns."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

POLL_MS, PAUSE_MS = 10, 20
_drawing = ThreadPoolExecutor(1, "drawing")


def in_background[Output](
    owner: QObject, work: Callable[[], Output], done: Callable[[Output], object]
) -> Future[Output]:
    """`done` is called on the window's thread, unless its owner is gone or it is cancelled."""
    future, timer = _drawing.submit(work), QTimer(owner, interval=POLL_MS)

    def look() -> None:
        if future.done():
            timer.stop()
            timer.deleteLater()
            if not future.cancelled():
                done(future.result())

    timer.timeout.connect(look)
    timer.start()
    return future


def in_turns(owner: QWidget, steps: Iterator[None]) -> None:
    """Events are handled between the steps, which end once their owner is out of sight."""
    if owner.isVisible() and next(steps, False) is None:
        QTimer.singleShot(PAUSE_MS, owner, lambda: in_turns(owner, steps))
