"""Draw pictures beside the window's thread, which Matplotlib would hold up for too long."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from PySide6.QtCore import QObject, QTimer

POLL_MS = 10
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
