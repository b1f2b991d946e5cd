"""Keep a command from destroying a file that it did not write.

Each output folder has a hidden ledger of the files that mcigui wrote there, with their owner (the
kind of work, and which one where several could meet) and a checksum. A file that is not in the
ledger, or that has another owner, is replaced only with `overwrite`. One that was changed after it
was written is renamed instead of replaced.
"""

import hashlib
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from os.path import lexists
from pathlib import Path
from typing import BinaryIO, ClassVar

from filelock import FileLock, Timeout
from platformdirs import user_state_path
from pydantic import BaseModel

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.core.files import PARTIAL_FILES, make_folder, replacing, write_atomically
from mcigui.core.records import StoredRecord

LEDGER, RUN_LOCK = ".mcigui.json", ".run.lock"
KEPT = "is kept unless you overwrite it"

Content = bytes | Callable[[BinaryIO], None]
"""A file's bytes or, for one too large to hold twice, a function that writes them."""


class Written(BaseModel):
    owner: str
    sha256: str = ""
    """Empty for a file that was written before its folder had a ledger."""


class Ledger(StoredRecord):
    DESCRIPTION: ClassVar[str] = "a ledger"

    files: dict[str, Written] = {}


@dataclass(frozen=True)
class OutputFolder:
    """One owner's files in a folder. Write to it only while holding its lock."""

    path: Path
    owner: str
    overwrite: bool = False
    unlisted: Sequence[str] = ()
    """The owner's files if the first is there but not in the ledger, as release 0.1.0 left them."""

    def own_files(self) -> list[str]:
        return [name for name, entry in self._ledger().items() if entry.owner == self.owner]

    def owner_of(self, name: str) -> str:
        """Empty for a file that mcigui did not write."""
        entry = self._ledger().get(name)
        return entry.owner if entry else ""

    def is_intact(self, name: str) -> bool:
        """Whether a file is known to be as it was written."""
        entry = self._ledger().get(name)
        return entry is not None and bool(entry.sha256) and entry.sha256 == self._checksum(name)

    def check(self, names: Iterable[str]) -> None:
        """Refuse if writing these files would replace any that are not the owner's."""
        ledger = self._ledger()
        for name in names:
            path = self.path / name
            if path.is_dir():
                raise InputError(f"{path}: it is a folder, where a file has to be written.")
            if self.overwrite or not lexists(path):
                continue
            if name not in ledger:
                raise WouldOverwrite(f"{path}: this command did not write it, so it {KEPT}.")
            if ledger[name].owner != self.owner:
                kind = ledger[name].owner.partition(":")[0]
                raise WouldOverwrite(f"{path}: it belongs to another {kind}, so it {KEPT}.")

    def write(self, files: Mapping[str, Content], *, replace_all: bool = False) -> None:
        """Write all of `files` or, on a full disk, none. The first of them appears last.

        With `replace_all`, the owner's other files are removed.
        """
        self.check(files)
        with ExitStack() as pending:
            entries = {}
            for name, content in files.items():
                file = pending.enter_context(replacing(self.path / name))
                file.write(content) if isinstance(content, bytes) else content(file)
                file.flush()
                entries[name] = Written(owner=self.owner, sha256=_checksum(Path(file.name)))
            if replace_all:
                self.remove(self.own_files())
            else:
                self._rename_changed(files)
            # Before the files appear, so that a killed run still knows them as its own.
            self._save_ledger(self._ledger() | entries)

    def remove(self, names: Iterable[str]) -> None:
        """Remove those of these files that are the owner's."""
        ledger, own_files = self._ledger(), self.own_files()
        if not (names := [name for name in names if name in own_files]):
            return
        self._rename_changed(names)
        with _reporting(self.path):
            for name in names:
                (self.path / name).unlink(missing_ok=True)
        self._save_ledger({name: entry for name, entry in ledger.items() if name not in names})

    def hand_over(self, name: str, owner: str) -> None:
        """Give a file to another owner. It stays known whether it is as it was written."""
        ledger = self._ledger()
        checksum = ledger[name].sha256 if name in ledger else ""
        self._save_ledger(ledger | {name: Written(owner=owner, sha256=checksum)})

    def take_over(self, name: str) -> None:
        """If this file is of the same kind of work, all its owner's files become this owner's."""
        earlier = self.owner_of(name)
        if earlier.partition(":")[0] == self.owner.partition(":")[0]:
            for file in replace(self, owner=earlier).own_files():
                self.hand_over(file, self.owner)

    def keep_as_changed(self, name: str) -> None:
        """Rename a file that holds someone's work, so that another can take its place."""
        path = self.path / name
        with _reporting(self.path):
            path.rename(free_name(path.parent, f"changed{{}}.{path.name}"))

    def set_aside(self, copied: Iterable[str] = ()) -> None:
        """Move the owner's files into previous/ or, if that is taken, previous_2/ and so on.

        The `copied` files go there too, but also stay where they are.
        """
        ledger = self._ledger()
        if not (names := [name for name in self.own_files() if lexists(self.path / name)]):
            return
        previous = replace(self, path=free_name(self.path, "previous{}"))
        previous._save_ledger({name: ledger.pop(name) for name in names})
        with _reporting(self.path):
            for name in copied:
                write_atomically(previous.path / name, (self.path / name).read_bytes())
            for name in names:
                (self.path / name).rename(previous.path / name)
        self._save_ledger(ledger)

    def _rename_changed(self, names: Iterable[str]) -> None:
        """A file that was edited after it was written holds someone's work."""
        ledger = self._ledger()
        for name in names:
            written = name in ledger and ledger[name].sha256
            if written and not self.overwrite and self._checksum(name) not in ("", written):
                self.keep_as_changed(name)

    def _checksum(self, name: str) -> str:
        return _checksum(self.path / name)

    def _ledger(self) -> dict[str, Written]:
        """Without a readable one, no file counts as written by mcigui."""
        files = (Ledger.read_if_valid(self.path / LEDGER) or Ledger()).files
        if self.unlisted and self.unlisted[0] not in files:
            found = [name for name in self.unlisted if (self.path / name).is_file()]
            if self.unlisted[0] in found:
                files = dict.fromkeys(found, Written(owner=self.owner)) | files
        return {name: entry for name, entry in files.items() if _stays_inside(Path(name))}

    def _save_ledger(self, files: dict[str, Written]) -> None:
        write_atomically(self.path / LEDGER, Ledger(files=files).encode())


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Make an output folder and hold it for one run. A second run on it is refused."""
    make_folder(folder)
    with locked(folder / RUN_LOCK, wait_seconds=0.5):
        remove_partial_files(folder)
        yield


def remove_partial_files(folder: Path) -> None:
    """Those left by a run that was killed."""
    with _reporting(folder):
        for partial in folder.glob(PARTIAL_FILES):
            partial.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, wait_seconds: float) -> Iterator[None]:
    """The system frees the lock however the process ends."""
    lock = FileLock(path, wait_seconds)
    with _reporting(path.parent):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{path.parent}: another run is writing to it.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # filelock tries again if it finds that its file was removed
            path.unlink()
        lock.release()


def save_file(path: Path, content: bytes, owner: str, overwrite: bool = False) -> None:
    """Write a file that the user named. It may replace only the same owner's, and unedited.

    A ledger would litter the user's folders. Instead an empty receipt, named by a hash of the owner
    and the content, is kept among the user's application data.
    """

    def receipt(checksum: str) -> Path:
        return user_state_path("mcigui") / "written" / digest_of(owner, checksum)

    if path.is_dir():
        raise InputError(f"{path} is a folder, and a file's name is needed.")
    earlier, checksum = _checksum(path), hashlib.sha256(content).hexdigest()
    is_ours = earlier == checksum or (earlier and receipt(earlier).exists())
    is_empty = path.is_file() and not path.stat().st_size  # as tempfile makes them
    if lexists(path) and not (overwrite or is_ours or is_empty):
        raise WouldOverwrite(f"{path}: it holds something else, so it {KEPT}.")
    write_atomically(path, content)
    with suppress(InputError):  # without a receipt, the next time asks for `overwrite`
        write_atomically(receipt(checksum), b"")


def digest_of(*parts: object) -> str:
    """A short name for whatever these plain values identify."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def private_digest(*parts: object) -> str:
    """As `digest_of`, but keyed by a secret that stays with this user on this computer.

    For what may hold a patient's name, such as a path: nobody else can test a guess against it.
    """
    path = user_state_path("mcigui") / "secret"
    with suppress(InputError):
        if not path.exists():
            write_atomically(path, secrets.token_bytes(32))
    try:
        return digest_of(path.read_bytes(), *parts)
    except OSError:
        return secrets.token_hex(16)  # it will match nothing, which loses no work


def free_name(folder: Path, pattern: str) -> Path:
    """The first path that is not taken, with nothing, _2, _3 and so on in the pattern's braces."""
    paths = (folder / pattern.format(f"_{n}" if n > 1 else "") for n in count(1))
    return next(path for path in paths if not lexists(path))


def _checksum(path: Path) -> str:
    """Empty for what is not a regular file."""
    if not path.is_file():
        return ""
    with _reporting(path.parent), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stays_inside(name: Path) -> bool:
    return not name.anchor and ".." not in name.parts


@contextmanager
def _reporting(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{folder} cannot be written to: {error.strerror}.") from error
