"""Arrays that were costly to compute, kept in the user's cache folder up to a cap."""

import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from mcigui.core.errors import InputError
from mcigui.core.files import replacing

logger = logging.getLogger(__name__)

DEFAULT_CAP_GB = 10.0
SUFFIX = ".npz"


def folder() -> Path:
    return Path(os.environ.get("MCIGUI_CACHE_DIR") or user_cache_path("mcigui")) / "preprocessed"


def cap_bytes() -> int:
    text = os.environ.get("MCIGUI_CACHE_GB") or DEFAULT_CAP_GB
    try:
        return int(float(text) * 1e9)
    except ValueError, OverflowError:
        raise InputError(f"MCIGUI_CACHE_GB must be a number of gigabytes, not '{text}'.") from None


def read_arrays(key: str) -> dict[str, NDArray[Any]] | None:
    """`None` if the entry is absent or damaged."""
    path = folder() / (key + SUFFIX)
    try:
        arrays = dict(np.load(BytesIO(path.read_bytes())))
    except Exception:  # whatever is wrong with an entry, it can be computed again
        return None
    with suppress(OSError):
        _mark_used(path)
    return arrays


def write_arrays(key: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Keep an entry if the folder allows, and drop the least recently used ones past the cap."""
    if (cap := cap_bytes()) <= 0:
        return
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folder() / (key + SUFFIX)) as file:
            np.savez(file, allow_pickle=False, **arrays)
        _mark_used(folder() / (key + SUFFIX))
        _trim(cap)
    except InputError, OSError:
        logger.info("The cache cannot be written to.")


def size_bytes() -> int:
    return sum(size for _, size, _ in _entries())


def clear_cache() -> int:
    """Delete the preprocessed scans that are kept to save time.

    Returns
    -------
    int
        The bytes freed.
    """
    before = size_bytes()
    _trim(-1)
    return before - size_bytes()


def _mark_used(path: Path) -> None:
    """By the exact time, since the file system's own clock ticks too slowly to keep the order."""
    os.utime(path, ns=(time.time_ns(),) * 2)


def _trim(cap: int) -> None:
    total = 0
    for _, size, path in sorted(_entries(), reverse=True):
        total += size
        if total > cap:
            path.unlink(missing_ok=True)


def _entries() -> list[tuple[int, int, Path]]:
    entries = []
    for pattern in ("*" + SUFFIX, ".*.partial"):
        for path in folder().glob(pattern):
            with suppress(FileNotFoundError):  # another process may be trimming too
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
    return entries
