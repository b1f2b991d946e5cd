"""What the checks say about a scan or a pair, and the status that follows from it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

Status = Literal["ok", "warning", "failed"]
STATUS_COLOURS = {"ok": "#1e7a3c", "warning": "#935d00", "failed": "#b3261e"}


@dataclass(frozen=True)
class Finding:
    """One reason in plain words, with a `code` for programs. Level `ok` is a mere note."""

    level: Status
    code: str
    message: str

    def about(self, name: str) -> Finding:
        """The same finding, as a sentence that names its file."""
        return replace(self, message=f"{name}: {self.message}")


class Checked:
    """Anything that has findings."""

    findings: tuple[Finding, ...]

    @property
    def status(self) -> Status:
        return status_of(self.findings)

    @property
    def reasons(self) -> list[str]:
        return reasons_of(self.findings)


@dataclass(frozen=True)
class CheckedScan(Checked):
    """How one scan of many fared, and where its files are."""

    folder: Path
    findings: tuple[Finding, ...]


def status_of(findings: Iterable[Finding]) -> Status:
    """The worst level among the findings."""
    levels = {finding.level for finding in findings}
    return "failed" if "failed" in levels else "warning" if "warning" in levels else "ok"


def reasons_of(findings: Iterable[Finding]) -> list[str]:
    """What explains the status: the failures alone if there are any, or else the warnings."""
    findings = list(findings)
    status = status_of(findings)
    return [] if status == "ok" else [f.message for f in findings if f.level == status]
