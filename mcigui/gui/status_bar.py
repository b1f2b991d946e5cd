"""Progress, Cancel, and the device in use."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QLabel, QProgressBar, QStatusBar

from mcigui.core.options import DISCLAIMER
from mcigui.gui.jobs import Jobs
from mcigui.gui.widgets import as_tooltip, button, paragraph, tell, with_tip

if TYPE_CHECKING:
    from mcigui.runtime.devices import Device


class StatusBar(QStatusBar):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._advice = ""
        self.stage = paragraph(DISCLAIMER)
        self.device = with_tip(QLabel(), "The device that computes the scores")
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedWidth(220)
        self.cancel = button("Cancel", "close", jobs.cancel, "Esc")
        self.cancel.setShortcut("Esc")
        self.unused = button("GPU not in use", "alert-outline", lambda: tell(self, self._advice))
        self.setMinimumHeight(self.cancel.sizeHint().height() + 6)
        self.setContentsMargins(6, 0, 0, 0)
        self.addWidget(self.bar)
        self.addWidget(self.cancel)
        self.addWidget(self.stage, 1)
        self.addPermanentWidget(self.unused)
        self.addPermanentWidget(self.device)
        self.unused.hide()
        jobs.busy_changed.connect(self._show_busy)
        jobs.progressed.connect(self._show_progress)
        jobs.device_found.connect(self.show_device)
        self._show_busy(False)

    def show_device(self, device: Device) -> None:
        self._advice = device.advice
        self.device.setText(device.name)
        self.unused.setToolTip(as_tooltip(device.advice))
        self.unused.setVisible(bool(device.advice))

    def _show_busy(self, busy: bool) -> None:
        self.bar.setVisible(busy)
        self.cancel.setVisible(busy)
        self.stage.setText(DISCLAIMER)

    def _show_progress(self, stage: str, fraction: float) -> None:
        self.stage.setText(stage)
        self.bar.setValue(round(100 * fraction))
