"""The JSON files that mcigui stores. Each format is one subclass of `StoredRecord`."""

from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ValidationError

from mcigui.core.errors import InputError


class StoredRecord(BaseModel):
    """A subclass raises the default of `format_version` when older releases could misread it."""

    DESCRIPTION: ClassVar[str]
    """For messages, such as "a model card"."""

    format_version: int = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises `InputError` if the file is missing, damaged or from a newer release."""
        if not path.is_file():
            raise InputError(f"{path}: there is no such file.")
        try:
            content = path.read_bytes()
            found = StoredRecord.model_validate_json(content).format_version
            if found > cls.model_fields["format_version"].default:
                raise InputError(f"{path}: its format, version {found}, needs a newer mcigui.")
            return cls.model_validate_json(content)
        except OSError as error:
            raise InputError(f"{path}: it cannot be read ({error.strerror}).") from error
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "its text"
            raise InputError(
                f"{path}: it is damaged, or is not {cls.DESCRIPTION} ({place}: {first['msg']})."
            ) from error

    @classmethod
    def read_if_valid(cls, path: Path) -> Self | None:
        """`None` if the file is missing, damaged or something else."""
        with suppress(OSError, ValidationError):
            if path.is_file():
                return cls.model_validate_json(path.read_bytes())
        return None

    def encode(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"
