"""Preprocessed scans, kept in the user's cache folder under a hash of voxels and settings."""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from mcigui.core.errors import InputError
from mcigui.core.files import replacing
from mcigui.core.findings import Finding
from mcigui.image.volume import Array, Volume
from mcigui.preprocess.preprocessed import VERSION, Preprocessed

DEFAULT_CAP_GB = 10.0
SUFFIX = ".npz"


def folder() -> Path:
    return Path(os.environ.get("MCIGUI_CACHE_DIR") or user_cache_path("mcigui")) / "preprocessed"


def cap_bytes() -> int:
    text = os.environ.get("MCIGUI_CACHE_GB") or DEFAULT_CAP_GB
    try:
        return int(float(text) * 1e9)
    except (ValueError, OverflowError):
        raise InputError(f"MCIGUI_CACHE_GB must be a number of gigabytes, not '{text}'.") from None


def key_for(head: Volume, *settings: object) -> str:
    digest = hashlib.sha256(repr((VERSION, head.data.shape, settings)).encode())
    digest.update(head.affine.tobytes())
    digest.update(head.data.data)
    return digest.hexdigest()


def fetch(key: str) -> Preprocessed | None:
    """The preprocessed scan, or `None` if it is absent or damaged."""
    if not (entry := read(key)):
        return None
    notes, volumes = entry
    findings = tuple(Finding(**finding) for finding in notes["findings"])
    transform, mni, mask = np.array(notes["transform"]), volumes.get("mni"), volumes.get("mask")
    return Preprocessed(findings, transform, mni, mask, notes["measures"])


def store(key: str, entry: Preprocessed) -> None:
    notes = {
        "findings": [asdict(finding) for finding in entry.findings],
        "measures": entry.measures,
        "transform": entry.transform.tolist(),
    }
    write(key, notes, {n: v for n, v in (("mni", entry.mni), ("mask", entry.mask)) if v})


def read(key: str) -> tuple[Any, dict[str, Volume]] | None:
    """Any entry's notes and volumes."""
    path = folder() / (key + SUFFIX)
    try:
        arrays = np.load(BytesIO(path.read_bytes()))
        volumes = {str(name): _unpack(arrays, name) for name in arrays["volumes"]}
        notes = json.loads(str(arrays["notes"]))
    except Exception:  # whatever is wrong with an entry, it can be computed again
        return None
    with suppress(OSError):
        _mark_used(path)
    return notes, volumes


def write(key: str, notes: object, volumes: Mapping[str, Volume]) -> None:
    """Keep an entry if the folder allows, and drop the least recently used ones past the cap."""
    if (cap := cap_bytes()) <= 0:
        return
    arrays = {"notes": np.array(json.dumps(notes)), "volumes": np.array(list(volumes), str)}
    for name, volume in volumes.items():
        arrays |= _pack(volume, name)
    with suppress(InputError, OSError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folder() / (key + SUFFIX)) as file:
            np.savez(file, allow_pickle=False, **arrays)
        _mark_used(folder() / (key + SUFFIX))
        _trim(cap)


def size_bytes() -> int:
    return sum(size for _, size, _ in _entries())


def clear_cache() -> int:
    """Delete every entry, and return the bytes freed."""
    before = size_bytes()
    _trim(-1)
    return before - size_bytes()


def _pack(volume: Volume, name: str) -> dict[str, Array]:
    """The voxels that are not zero: as small as gzip makes a brain, and far quicker to read."""
    filled = volume.data != 0
    return {
        name: volume.data[filled],
        f"{name}_filled": np.packbits(filled),
        f"{name}_shape": np.array(filled.shape),
        f"{name}_affine": volume.affine,
    }


def _unpack(arrays: Mapping[str, Array], name: str) -> Volume:
    values = arrays[name]
    data = np.zeros(arrays[f"{name}_shape"], values.dtype)
    data.ravel()[np.unpackbits(arrays[f"{name}_filled"], count=data.size).view(bool)] = values
    return Volume(data, arrays[f"{name}_affine"])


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
