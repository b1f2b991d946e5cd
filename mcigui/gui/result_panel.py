"""The volumes and centiles, the change and the score, or the reasons why there are none."""

import html
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QVBoxLayout, QWidget

from mcigui.core.findings import STATUS_COLOURS
from mcigui.gui.centile_curves import SmallCentileCurves
from mcigui.gui.trajectories import SmallRates, SmallTrajectories
from mcigui.gui.widgets import Fold, as_tooltip, button, in_a_row, paragraph

if TYPE_CHECKING:
    from mcigui.models.networks.heatmaps import RegionShare
    from mcigui.results.result import Result

REGIONS_SHOWN, RATE_HEIGHT = 5, 48
ARTEFACTS_TIP = (
    "Larger is worse. Noise, motion, ghosting and wrap-around are measured in each scan, and the "
    "others in its difference from the other visits."
)


class ResultPanel(QScrollArea):
    region_chosen = Signal(object)
    volume_chosen = Signal(str)
    edit_wanted = Signal()
    """The user wants a saved result computed from the labels that they have edited in it."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._ranked: tuple[RegionShare, ...] = ()
        self.subject, self.score, self.kind = (
            paragraph("", 11),
            paragraph("", 14),
            paragraph("", 10),
        )
        self.meaning, self.message, self.reasons = paragraph(), paragraph(), paragraph()
        self.person, self.summary, self.rate_plot = paragraph(), paragraph(), SmallRates()
        self.single_scan, self.caution, self.notes = paragraph(), paragraph(), paragraph()
        self.volume_notes, self.curves = paragraph(), SmallCentileCurves()
        self.use_edit = button("Measure from the Edited Labels", "brush", self.edit_wanted.emit)
        self.trajectory = SmallTrajectories()
        # These hold markup, and nothing that a user or a file wrote.
        self.volumes, self.change, self.regions = QLabel(), QLabel(), QLabel(wordWrap=True)
        self.rates, self.fitted_rates, self.by_visit = QLabel(), QLabel(), QLabel()
        self.artefacts = QLabel()
        self.artefacts.setToolTip(as_tooltip(ARTEFACTS_TIP))
        self.volumes.linkActivated.connect(self.volume_chosen)
        self.regions.linkActivated.connect(lambda n: self.region_chosen.emit(self._ranked[int(n)]))
        layout = QVBoxLayout(content := QWidget())
        layout.setContentsMargins(0, 4, 4, 0)
        self.checks = Fold("", self.reasons, self.notes, self.artefacts)
        self.tables = Fold(
            "All measurements",
            *(self.volumes, self.volume_notes, self.fitted_rates, self.by_visit),
            *(self.change, self.rates, self.caution),
        )
        self.hint = paragraph()
        for widget in (
            *(self.message, self.subject, self.person, self.checks, self.use_edit, self.summary),
            *(self.curves, self.hint, self.rate_plot, self.trajectory),
        ):
            layout.addWidget(widget)
        layout.addLayout(row := in_a_row(self.score, self.kind))
        row.setStretch(1, 1)
        for widget in (self.meaning, self.single_scan, self.tables, self.regions):
            layout.addWidget(widget)
        layout.addStretch()
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.show_message("")

    def show_message(self, text: str) -> None:
        self._fill({self.message: text})
        for widget in (self.use_edit, self.checks, self.tables):
            widget.hide()
        for figure in (self.curves, self.rate_plot, self.trajectory):
            figure.hide()
            figure.show_result(None)

    def show_result(self, result: Result) -> None:
        from mcigui.gui import result_tables as tables
        from mcigui.morphometry.measured import PUBLISHED_SOURCES
        from mcigui.report import summary
        from mcigui.report.person_curves import has_centiles
        from mcigui.report.subject import volume_notes
        from mcigui.report.visit_tables import SHOWN

        self.checks.line.setText(summary.checks_line(result))
        self.checks.line.setStyleSheet(
            f"QToolButton {{ background: {STATUS_COLOURS[result.status]}; color: white; "
            "padding: 2px 4px; border-radius: 4px }"
        )
        # What explains a missing score or rate is not left to be looked for.
        lacks_score = result.card is not None and result.score is None
        self.checks.line.setChecked(result.status == "failed" or lacks_score)
        rates = self.fitted_rates if result.is_series else self.rates
        texts = {
            self.subject: result.subject,
            self.person: summary.person_line(result),
            self.summary: summary.what_it_shows(result),
            self.reasons: "\n\n".join(result.reasons),
            self.notes: "\n\n".join(result.notes),
            self.volumes: tables.volumes(result),
            self.change: tables.change(result),
            rates: tables.rates(result),
            self.by_visit: tables.changes_by_visit(result),
            self.artefacts: tables.artefacts(result),
            self.volume_notes: " ".join(volume_notes(result)),
            self.single_scan: result.single_scan_text,
            self.regions: self._links(result),
        }
        if result.score is not None:
            texts |= {
                self.score: f"{result.score:.2f}",
                self.kind: result.card.plain_name if result.card else "",
                self.meaning: result.score_text,
                self.notes: "\n\n".join([*result.notes, result.provenance]),
            }
        elif result.card and result.status != "failed":
            texts[self.kind] = "No score"
        if texts[self.change] or texts[rates]:
            texts[self.caution] = result.caution
        rates.setToolTip(
            as_tooltip(f"Normal and AD are published yearly means. {PUBLISHED_SOURCES}")
        )
        if not has_centiles(result):
            texts[self.hint] = texts.pop(self.volume_notes)
        self._fill(texts)
        self.checks.show()
        self.tables.setVisible(bool(texts[self.volumes] or texts[self.change]))
        self.rate_plot.show_result(result)
        self.rate_plot.show()
        self.rate_plot.setFixedHeight(RATE_HEIGHT * len(summary.yearly_rates(result)))
        self.use_edit.setVisible(any(found.code == "labels_edited" for found in result.findings))
        self.curves.show_result(result)
        self.curves.setVisible(has_centiles(result))
        has_trajectory = result.is_series and any(map(result.trajectory, SHOWN))
        self.trajectory.show_result(result if has_trajectory else None)
        self.trajectory.setVisible(has_trajectory)

    def changeEvent(self, event: QEvent) -> None:
        """Links keep the colour of the theme in which their text was set."""
        if event.type() == QEvent.Type.PaletteChange:
            for label in (self.volumes, self.regions):
                links = label.text()
                label.clear()
                label.setText(links)
        super().changeEvent(event)

    def _links(self, result: Result) -> str:
        from mcigui.results.result import TOO_FAINT

        self._ranked = ()
        rankings = [part.ranking for part in result.visits.values() if part.heatmap]
        if not rankings:
            return ""
        heatmap = "single-scan heatmap" if result.score is None else "heatmap"
        if (ranked := rankings[-1]) is None:
            return TOO_FAINT.format(heatmap=heatmap)
        self._ranked = ranked[:REGIONS_SHOWN]
        links = (
            f'<a href="{n}">{html.escape(str(region))}</a>' for n, region in enumerate(self._ranked)
        )
        return f"<b>Share of the {heatmap}</b><br>{'<br>'.join(links)}" if self._ranked else ""

    def _fill(self, texts: dict[QLabel, str]) -> None:
        for label in self.findChildren(QLabel):
            label.setText(texts.get(label, ""))
            label.setVisible(bool(texts.get(label)))
