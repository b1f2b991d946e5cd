"""A model's card: what it is, what it was trained on, and what its score means."""

from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mcigui.errors import InputError
from mcigui.options import VISITS, Backend, Blocks, Head, Visit, Visits

FORMAT_VERSION = 1
CARD_FILE = "card.json"

ScoreKind = Literal["atrophy_pattern", "class_probability", "conversion_probability"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Architecture(Record):
    """A network of Ocasio and Duong (2021). A `width` of 1 is the paper's size."""

    blocks: Blocks = "sequential"
    visits: Visits = "twin"
    head: Head = "max"
    width: float = Field(default=1.0, gt=0, le=2)

    @property
    def inputs(self) -> tuple[Visit, ...]:
        """The visits that the network looks at."""
        return tuple(visit for visit in VISITS if visit == self.visits) or VISITS


class Preprocessing(Record):
    backend: Backend
    version: int


class Card(Record):
    format_version: int = FORMAT_VERSION
    name: str
    score_kind: ScoreKind
    architecture: Architecture
    members: int = Field(default=1, ge=1, le=100)
    """How many networks are averaged."""
    preprocessing: Preprocessing
    interval_months: float | None = None
    threshold: float | None = None
    training_data: str
    licence: str = ""
    tested_on: list[str] = []
    not_tested_on: list[str] = []
    metrics: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    software: dict[str, str] = {}

    @property
    def meaning(self) -> str:
        """What to show beside every score of this model."""
        return (
            "How AD-like the pattern of atrophy is, from 0 to 1, by a model trained on simulated "
            "atrophy. It is not validated on patients, and does not say who will develop dementia."
        )


def read_card(folder: Path) -> Card:
    path = folder / CARD_FILE
    if not path.is_file():
        raise InputError(f"{folder}: it is not a model folder, since it has no {CARD_FILE}.")

    class Versioned(BaseModel):
        format_version: int

    try:
        text = path.read_bytes()
        if (found := Versioned.model_validate_json(text).format_version) > FORMAT_VERSION:
            raise InputError(f"{folder}: its format, version {found}, needs a newer mcigui.")
        return Card.model_validate_json(text)
    except OSError as error:
        raise InputError(f"{path}: it cannot be read ({error.strerror}).") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its text"
        raise InputError(
            f"{path}: it is not a valid model card ({where}: {first['msg']})."
        ) from error


def software_versions() -> dict[str, str]:
    names = ("mcigui", "tensorflow", "keras", "SimpleITK", "nibabel", "numpy", "scipy")
    return {name: version(name) for name in names}
