"""Typed calls that another process makes: a `functools.partial` of a function at module level."""

import traceback
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from inspect import signature
from typing import Any

from mcigui.core.errors import Cancelled, InputError


class WorkerError(Exception):
    """The process died, or met a fault of ours. The next job gets a new one if need be."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.details)

    @property
    def cause(self) -> str:
        """The kind of error alone, since its text may quote a patient's file."""
        return self.details.strip().rpartition("\n")[2].partition(":")[0]


class TimedOut(WorkerError):
    """The job ran past its time limit."""

    @staticmethod
    def after(seconds: float) -> TimedOut:
        return TimedOut(f"It was stopped at the time limit of {seconds / 60:g} minutes.")


@dataclass(frozen=True)
class ByName:
    """Stands for a function, which is imported only in the process that calls it."""

    module: str
    name: str

    def resolve(self) -> Callable[..., Any]:
        return getattr(import_module(self.module), self.name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.resolve()(*args, **kwargs)


def make_call[Output](call: partial[Output], callbacks: Mapping[str, Any] = {}) -> Output:
    """With those of the `callbacks` that the function takes. A fault raises `WorkerError`."""
    try:
        function = call.func.resolve() if isinstance(call.func, ByName) else call.func
        taken = signature(function, annotation_format=Format.FORWARDREF).parameters
        return call(**{name: callback for name, callback in callbacks.items() if name in taken})
    except InputError, Cancelled:
        raise
    except Exception:
        details = traceback.format_exc()
    raise WorkerError("The work failed through a fault in mcigui.", details)
