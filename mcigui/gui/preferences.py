"""What the window remembers from one start to the next."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, ValidationError, field_serializer, field_validator
from PySide6.QtCore import QByteArray, QObject, QSettings, Signal

from mcigui.core.options import DEFAULT_BACKEND, Backend
from mcigui.core.output_names import BATCH_FILE, RESULT_FILE
from mcigui.core.records import StoredRecord

MAX_RECENT = 8

Kind = Literal["scans", "result", "study", "model"]
Theme = Literal["system", "light", "dark"]


@dataclass(frozen=True)
class Recent:
    kind: Kind
    paths: tuple[Path, ...]
    """For a result, its folder and then the scans that it was computed from, if they are known."""
    months: float | tuple[float | None, ...] | None = field(default=None, compare=False)
    """The follow-up's as they were stated, or those of each of several."""

    def __str__(self) -> str:
        names = [path.name for path in self.opened]
        if len(names) > 2:
            names[1:] = [f"{len(names) - 1} later visits"]
        return f"{self.kind.capitalize()}: {' and '.join(names)}"

    @property
    def opened(self) -> tuple[Path, ...]:
        return self.paths[:1] if self.kind == "result" else self.paths


def saved_work(path: Path) -> Recent | None:
    """The result or study that this folder, or this JSON file in it, belongs to."""
    folder = path.parent if path.suffix == ".json" else path
    marks: dict[Kind, str] = {"study": BATCH_FILE, "result": RESULT_FILE}
    return next(
        (Recent(k, (folder,)) for k, name in marks.items() if (folder / name).exists()), None
    )


class WindowSettings(StoredRecord):
    """Each field is a key of settings.ini."""

    DESCRIPTION = "the window's settings"
    model_config = ConfigDict(extra="forbid")

    theme: Theme = "system"
    backend: Backend = DEFAULT_BACKEND
    recent: list[Recent] = []
    """The latest first. Stored as JSON text, with a [kind, paths, months] for each."""
    geometry: bytes = b""
    viewer_split: bytes = b""
    radiological: bool = False
    outlines: Literal["main", "all", "none"] = "main"
    norms: str = ""
    """The path of the norms that give the centiles. It is empty for the shipped ones."""
    errors: str = ""
    """The path of a lab's scan-rescan errors, which set the intervals. It may be empty."""

    @classmethod
    def from_qt(cls, settings: QSettings) -> Self:
        """A damaged value is not worth an error. It alone falls back to its default."""
        stored = {key: settings.value(key) for key in cls.model_fields if settings.contains(key)}
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            damaged = {problem["loc"][0] for problem in error.errors()}
            return cls.model_validate({key: stored[key] for key in stored.keys() - damaged})

    def write_to_qt(self, settings: QSettings) -> None:
        """Only the fields that were given, so that what another window has stored stays."""
        for key, value in self.model_dump(exclude_unset=True).items():
            settings.setValue(key, QByteArray(value) if isinstance(value, bytes) else value)

    @field_validator("geometry", "viewer_split", mode="before")
    @classmethod
    def _from_byte_array(cls, value: object) -> object:
        return value.data() if isinstance(value, QByteArray) else value

    @field_validator("outlines", mode="before")
    @classmethod
    def _from_switch(cls, value: object) -> object:
        """Release 0.1.0 stored whether all of the atlas was outlined."""
        return {"true": "all", "false": "main"}.get(str(value).lower(), value)

    @field_validator("recent", mode="before")
    @classmethod
    def _from_json(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        try:
            return [
                {"kind": kind, "paths": list(map(Path, paths)), "months": months}
                for kind, paths, months in json.loads(value)
            ]
        except TypeError as error:
            raise ValueError("it is no list of [kind, paths, months]") from error

    @field_serializer("recent")
    def _to_json(self, recent: list[Recent]) -> str:
        # pydantic's own JSON has no spelling for a path that is not valid Unicode.
        return json.dumps([(e.kind, list(map(str, e.paths)), e.months) for e in recent])


class Preferences(QObject):
    recent_changed = Signal()

    def __init__(self, settings: QSettings) -> None:
        super().__init__()
        self.settings = settings
        self.store(format_version=self.stored.format_version)

    @property
    def stored(self) -> WindowSettings:
        return WindowSettings.from_qt(self.settings)

    @property
    def backend(self) -> Backend:
        return self.stored.backend

    @property
    def norms(self) -> Path | None:
        """`None` for the shipped ones."""
        return Path(norms) if (norms := self.stored.norms) else None

    @property
    def errors(self) -> Path | None:
        return Path(errors) if (errors := self.stored.errors) else None

    @property
    def recent(self) -> list[Recent]:
        """The latest first."""
        return self.stored.recent

    @property
    def scans_of_results(self) -> dict[Path, tuple[Path, ...]]:
        """By each recent result's folder, the latest first. The folder itself holds no paths."""
        return {entry.paths[0]: entry.paths[1:] for entry in self.recent if entry.kind == "result"}

    def store(self, **fields: Any) -> None:
        """Change some fields of `WindowSettings`."""
        WindowSettings.model_validate(fields).write_to_qt(self.settings)
        if "recent" in fields:
            self.recent_changed.emit()

    def remember(self, kind: Kind, *paths: Path, months: Sequence[float | None] = ()) -> None:
        # A pair's interval stays one number, as earlier releases read it.
        stated = tuple(months) if len(months) > 1 else next(iter(months), None)
        latest = Recent(kind, tuple(path.absolute() for path in paths), stated)
        earlier = [
            entry for entry in self.recent if (entry.kind, entry.opened) != (kind, latest.opened)
        ]
        self.store(recent=[latest, *earlier][:MAX_RECENT])

    def forget_recent(self) -> None:
        self.store(recent=[])
