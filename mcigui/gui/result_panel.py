"""The score with what it means, or the reasons why there is none."""

from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from mcigui.findings import Status
from mcigui.gui.widgets import paragraph
from mcigui.scoring.result import Result

BADGES: dict[Status, tuple[str, str]] = {
    "ok": ("Checks passed", "#1e7a3c"),
    "warning": ("Scored with warnings", "#935d00"),
    "failed": ("Failed: no score", "#b3261e"),
}


class ResultPanel(QScrollArea):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.subject, self.score, self.kind = (
            paragraph("", 11),
            paragraph("", 30),
            paragraph("", 11),
        )
        self.meaning, self.status, self.reasons = paragraph(), paragraph(), paragraph()
        self._labels = (
            self.subject,
            self.score,
            self.kind,
            self.meaning,
            self.status,
            self.reasons,
        )
        layout = QVBoxLayout(content := QWidget())
        layout.setContentsMargins(0, 8, 0, 0)
        for label in self._labels:
            layout.addWidget(label)
        layout.addStretch()
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.show_message("")

    def show_message(self, text: str) -> None:
        self._fill("", "", "", "", "", text)

    def show_result(self, result: Result) -> None:
        badge, colour = BADGES[result.status]
        self.status.setStyleSheet(
            f"background: {colour}; color: white; padding: 4px 8px; border-radius: 4px"
        )
        lines = [*result.reasons, *result.notes]
        if result.score is None:
            self._fill(result.subject, "", "", "", badge, "\n\n".join(lines))
            return
        if result.interval_months is not None:
            lines.append(f"Interval: {result.interval_months:.1f} months.")
        lines.append(f"Model: {result.card.name}.")
        self._fill(
            result.subject,
            f"{result.score:.2f}",
            result.score_kind,
            " ".join([result.card.meaning, *result.details]),
            badge,
            "\n\n".join(lines),
        )

    def _fill(self, *texts: str) -> None:
        for label, text in zip(self._labels, texts, strict=True):
            label.setText(text)
            label.setVisible(bool(text))
