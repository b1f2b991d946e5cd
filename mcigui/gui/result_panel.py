"""The score with what it means and the measured change, or the reasons why there are none."""

import html
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QVBoxLayout, QWidget

from mcigui.core.findings import Status
from mcigui.gui.widgets import STATUS_COLOURS, as_tooltip, in_a_row, paragraph

if TYPE_CHECKING:
    from mcigui.models.networks.heatmaps import RegionShare
    from mcigui.results.result import Result

BADGES: dict[Status, str] = {
    "ok": "Checks passed",
    "warning": "Done, with warnings",
    "failed": "Failed: no score",
}
REGIONS_SHOWN = 5


class ResultPanel(QScrollArea):
    region_chosen = Signal(object)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._ranked: tuple[RegionShare, ...] = ()
        self.subject, self.score, self.kind = (
            paragraph("", 11),
            paragraph("", 24),
            paragraph("", 11),
        )
        self.meaning, self.status, self.reasons = paragraph(), paragraph(), paragraph()
        self.single_scan, self.caution, self.notes = paragraph(), paragraph(), paragraph()
        # These two hold markup, and nothing that a user or a file wrote.
        self.change, self.regions = QLabel(), QLabel(wordWrap=True)
        self.regions.linkActivated.connect(lambda n: self.region_chosen.emit(self._ranked[int(n)]))
        layout = QVBoxLayout(content := QWidget())
        layout.setContentsMargins(0, 4, 4, 0)
        layout.addWidget(self.subject)
        layout.addLayout(row := in_a_row(self.score, self.kind))
        row.setStretch(1, 1)
        for label in (
            self.meaning,
            self.status,
            self.reasons,
            self.change,
            self.single_scan,
            self.regions,
            self.caution,
            self.notes,
        ):
            layout.addWidget(label)
        layout.addStretch()
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.show_message("")

    def show_message(self, text: str) -> None:
        self._fill({self.reasons: text})

    def show_result(self, result: "Result") -> None:
        from mcigui.morphometry.measured import CAUTION, PUBLISHED_SOURCES

        self.status.setStyleSheet(
            f"background: {STATUS_COLOURS[result.status]}; color: white; "
            "padding: 3px 8px; border-radius: 4px"
        )
        texts = {
            self.subject: result.subject,
            self.status: BADGES[result.status],
            self.reasons: "\n\n".join(result.reasons),
            self.notes: "\n\n".join(result.notes),
            self.single_scan: result.single_scan_text,
            self.regions: self._links(result),
        }
        if result.score is not None:
            texts |= {
                self.score: f"{result.score:.2f}",
                self.kind: result.score_kind or "",
                self.meaning: result.score_text,
                self.notes: "\n\n".join([*result.notes, result.provenance]),
            }
        elif result.card and result.status != "failed":
            texts[self.kind] = "No score"
        if result.change and result.change.figures:
            texts |= {self.change: _table(result), self.caution: CAUTION}
            self.change.setToolTip(
                as_tooltip(f"Normal and AD are published yearly means. {PUBLISHED_SOURCES}")
            )
        self._fill(texts)

    def changeEvent(self, event: QEvent) -> None:
        """Links keep the colour of the theme in which their text was set."""
        if event.type() == QEvent.Type.PaletteChange and (links := self.regions.text()):
            self.regions.clear()
            self.regions.setText(links)
        super().changeEvent(event)

    def _links(self, result: "Result") -> str:
        ranked = [part.regions for part in result.visits.values() if part.heatmap]
        self._ranked = ranked[-1][:REGIONS_SHOWN] if ranked else ()
        links = (
            f'<a href="{n}">{html.escape(str(region))}</a>' for n, region in enumerate(self._ranked)
        )
        heatmap = "single-scan heatmap" if result.score is None else "heatmap"
        return f"<b>Share of the {heatmap}</b><br>{'<br>'.join(links)}" if self._ranked else ""

    def _fill(self, texts: dict[QLabel, str]) -> None:
        for label in self.findChildren(QLabel):
            label.setText(texts.get(label, ""))
            label.setVisible(bool(texts.get(label)))


def _table(result: "Result") -> str:
    months = result.interval_months
    headings = (
        "Change",
        "in all" if months is None else f"{months:.0f} mo",
        "a year",
        "normal",
        "AD",
    )
    rows = [
        [f"<b>{text}</b>" for text in headings],
        *(result.change.table() if result.change else ()),
    ]
    lines = (
        f"<tr><td>{name.replace('hippocampus', 'hipp.').replace('Lateral v', 'V')}</td>"
        + "".join(f"<td align=right>{cell}</td>" for cell in cells)
        + "</tr>"
        for name, *cells in rows
    )
    return f'<table width="100%" cellspacing=0>{"".join(lines)}</table>'
