"""Open only regular files: reading a named pipe or a device may never end."""

import os
import stat
from pathlib import Path

from mcigui.io.scans.scan import Unreadable

SPECIAL_KINDS = {
    stat.S_IFIFO: "a named pipe",
    stat.S_IFSOCK: "a socket",
    stat.S_IFCHR: "a device",
    stat.S_IFBLK: "a device",
}


def special_kind(path: Path) -> str | None:
    """Such as "a named pipe". `None` for a regular file, a folder or what is out of reach."""
    try:
        return SPECIAL_KINDS.get(stat.S_IFMT(os.stat(path).st_mode))
    except OSError:
        return None


def check_regular(path: Path, role: str = "it") -> None:
    """Refuse a pipe, a socket or a device, or a link to one. The message calls it `role`."""
    if kind := special_kind(path):
        raise Unreadable(f"{role} is {kind}, not a regular file")
