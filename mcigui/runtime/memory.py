"""How much more memory this process and its workers may take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


def free_bytes() -> int:
    """Within any limit on a container or a cluster's job, which the machine's own figure hides."""
    in_use = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(limit - in_use for limit in _limits())])


def _limits() -> Iterator[int]:
    """Of this process's control group and those above it. SLURM sets a job's on one of the latter.

    The files are those of versions 2 and 1 in the kernel's admin-guide/cgroup-v2 and cgroup-v1.
    """
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # it is absent, or "max"
                    yield int((GROUPS / controllers / folder / name).read_text())
