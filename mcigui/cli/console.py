"""How commands print. Users' text is never read as markup."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mcigui.core.progress import Progress


def say(text: str, *, error: bool = False) -> None:
    """Print a line, with control characters from a file's name or header made harmless."""
    safe = "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
    print(safe, file=sys.stderr if error else sys.stdout, flush=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and nothing in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Display

    console = Console(stderr=True)
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Display(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, fraction: bar.update(task, description=stage, completed=fraction)
