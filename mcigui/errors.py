"""Errors that a user can act on. Their text is shown as it is, without a traceback."""


class InputError(Exception):
    """A file, folder or setting was refused. The message is one sentence that names the cause."""


class Cancelled(Exception):
    """Raised from a progress callback to stop the work at the next stage."""
