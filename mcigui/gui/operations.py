"""mcigui's public functions, for a worker to call. The window's process never imports them.

`partial(operations.score, baseline, followup)` is checked against the real function's signature.
"""

from typing import TYPE_CHECKING

from mcigui.runtime.calls import ByName

if TYPE_CHECKING:
    import mcigui as operations
else:

    class _Operations:
        def __getattr__(self, name: str) -> ByName:
            return ByName("mcigui", name)

    operations = _Operations()

__all__ = ["operations"]
