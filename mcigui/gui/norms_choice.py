"""Which norms give the centiles in the Score and Study tabs, and which errors the intervals."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QPushButton

from mcigui.core.errors import InputError
from mcigui.gui.jobs import finish_imports
from mcigui.gui.preferences import Preferences
from mcigui.gui.widgets import as_tooltip, set_icon, tell

NORMS_FILTER = "Norms (*.json)"
ERRORS_FILTER = "Scan-rescan errors (*.json)"
NAME_WIDTH = 200


class NormsChoice(QPushButton):
    """It stands in the status bar, so that every tab shows it."""

    changed = Signal()
    errors_changed = Signal()

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        set_icon(self, "chart-bell-curve-cumulative")
        self.setMenu(QMenu("Norms and Intervals", self))
        self._show()

    def browse(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Choose norms", "", NORMS_FILTER)[0]:
            self.use(Path(name))

    def use(self, path: Path | None) -> None:
        """`None` is the shipped norms. A file that cannot be used changes nothing."""
        finish_imports()
        from mcigui.morphometry.norms import read_norms

        try:
            if read_norms(path).source != "mcigui":
                raise InputError(
                    f"{path}: these norms are for FreeSurfer's volumes, which differ from mcigui's."
                )
        except InputError as error:
            tell(self.window(), str(error))
            return
        self._preferences.store(norms=str(path.absolute()) if path else "")
        self._show()
        self.changed.emit()

    def browse_errors(self) -> None:
        title = "Choose the errors that `mcigui reliability` wrote"
        if name := QFileDialog.getOpenFileName(self, title, "", ERRORS_FILTER)[0]:
            self.use_errors(Path(name))

    def use_errors(self, path: Path | None) -> None:
        """`None` gives the usual intervals. A file that cannot be used changes nothing."""
        finish_imports()
        from mcigui.morphometry.rescan_errors import read_errors

        try:
            read_errors(path)
        except InputError as error:
            tell(self.window(), str(error))
            return
        self._preferences.store(errors=str(path.absolute()) if path else "")
        self._show()
        self.errors_changed.emit()

    def _show(self) -> None:
        norms, errors = self._preferences.norms, self._preferences.errors
        text = f"Norms: {self._short(norms) if norms else 'shipped (IXI)'}"
        tip = f"Centiles come from {norms or 'the norms that mcigui ships'}"
        if errors:
            text += f"  ·  Errors: {self._short(errors)}"
            tip += f", and intervals from {errors}"
        self.setText(text.replace("&", "&&"))
        self.setToolTip(as_tooltip(tip))

    def _short(self, path: Path) -> str:
        return self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, NAME_WIDTH)
