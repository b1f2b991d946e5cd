"""Errors that a user can act on. Their text is shown as it is, without a traceback."""

from collections.abc import Sequence


class InputError(Exception):
    """A file, folder or setting was refused. The message is one sentence that names the cause."""


class Cancelled(Exception):
    """Raised from a progress callback to stop the work at the next stage."""


class WouldOverwrite(InputError):
    """An output would replace someone's file or earlier work, which only `overwrite` may do."""


class LeakageError(InputError):
    """A model would be evaluated on people whom it was trained, tuned or calibrated on."""


def refuse_if_any(problems: Sequence[str]) -> None:
    """List every problem at once, so that they can all be mended before the next run."""
    if problems:
        heading = [f"{len(problems)} problems:"] if len(problems) > 1 else []
        raise InputError("\n".join([*heading, *problems]))
