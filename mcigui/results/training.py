"""What training and evaluation return: plain data, which the window reads without TensorFlow."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcigui.core.findings import Finding, reasons_of
from mcigui.datasets.cohort_file import Member
from mcigui.models.card import Card
from mcigui.stats.performance import Performance

CHECKPOINTS, STUDY_MODELS = "unfinished_run", "models"


@dataclass(frozen=True)
class Refused:
    """Someone whose scans failed their checks."""

    member: Member
    findings: tuple[Finding, ...]

    @property
    def reason(self) -> str:
        return " ".join(reasons_of(self.findings))

    def __str__(self) -> str:
        return f"{self.member.subject}: {self.reason}"


@dataclass(frozen=True)
class Report:
    """What training or an evaluation found, and where its files are."""

    folder: Path
    card: Card
    performance: Performance
    refused: Sequence[Refused] = ()

    def __str__(self) -> str:
        lines = [f"{self.card.name}: {self.card.score_kind}", str(self.performance)]
        return "\n".join([*lines, *(f"Left out: {person}" for person in self.refused)])


@dataclass(frozen=True)
class Study:
    folder: Path
    text: str
    """Both tables in Markdown, as in tables.md."""
    conversion_model: Path | None
    refused: list[Refused]

    def __str__(self) -> str:
        return "\n".join([self.text, *(f"Left out: {person}" for person in self.refused)])


def can_resume(out: Path) -> bool:
    """Whether a run or a study has been begun in this folder."""
    return (out / CHECKPOINTS).exists() or (out / STUDY_MODELS).exists()
