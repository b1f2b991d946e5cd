"""qc.json, which `preprocess` writes for each scan."""

from collections.abc import Sequence
from typing import ClassVar

from mcigui.core.findings import Finding, Status, reasons_of, status_of
from mcigui.core.records import StoredRecord
from mcigui.models.card import Preprocessing


class QcFile(StoredRecord):
    DESCRIPTION: ClassVar[str] = "a scan's quality control"

    source: str
    """A hash of the scan's path."""
    status: Status
    reasons: list[str]
    findings: list[Finding]
    fingerprint: str | None = None
    measures: dict[str, float] = {}
    preprocessing: Preprocessing | None = None
    scan_to_mni: list[list[float]] | None = None

    @staticmethod
    def of(source: str, findings: Sequence[Finding]) -> QcFile:
        status, reasons = status_of(findings), reasons_of(findings)
        return QcFile(source=source, status=status, reasons=reasons, findings=list(findings))
