"""What the window remembers from one start to the next."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, QSettings, Signal

from mcigui.core.options import DEFAULT_BACKEND, Backend
from mcigui.core.output_names import BATCH_FILE, RESULT_FILE

FORMAT_VERSION = 1
MAX_RECENT = 8

Kind = Literal["scans", "result", "study", "model"]


@dataclass(frozen=True)
class Recent:
    kind: Kind
    paths: tuple[Path, ...]
    months: float | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}: {' and '.join(path.name for path in self.paths)}"


def saved_work(path: Path) -> Recent | None:
    """The result or study that this folder, or this JSON file in it, belongs to."""
    folder = path.parent if path.suffix == ".json" else path
    marks: dict[Kind, str] = {"study": BATCH_FILE, "result": RESULT_FILE}
    return next(
        (Recent(k, (folder,)) for k, name in marks.items() if (folder / name).exists()), None
    )


class Preferences(QObject):
    recent_changed = Signal()

    def __init__(self, settings: QSettings) -> None:
        super().__init__()
        self.settings = settings
        settings.setValue("format_version", settings.value("format_version", FORMAT_VERSION))

    @property
    def backend(self) -> Backend:
        return "fsl" if self.settings.value("backend") == "fsl" else DEFAULT_BACKEND

    @property
    def recent(self) -> list[Recent]:
        """The latest first."""
        try:
            saved = json.loads(str(self.settings.value("recent", "[]")))
            return [Recent(kind, tuple(map(Path, paths)), months) for kind, paths, months in saved]
        except (ValueError, TypeError):  # a list that is damaged is not worth an error
            return []

    def remember(self, kind: Kind, *paths: Path, months: float | None = None) -> None:
        latest = Recent(kind, tuple(path.absolute() for path in paths), months)
        self._keep([latest, *(entry for entry in self.recent if entry != latest)][:MAX_RECENT])

    def forget_recent(self) -> None:
        self._keep([])

    def _keep(self, recent: list[Recent]) -> None:
        plain = [(entry.kind, list(map(str, entry.paths)), entry.months) for entry in recent]
        self.settings.setValue("recent", json.dumps(plain))
        self.recent_changed.emit()
