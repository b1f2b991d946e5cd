"""The menu bar, and which of its commands may be used when."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu

from mcigui.core.errors import InputError
from mcigui.core.options import IXI_CREDIT
from mcigui.gui.help import CITING, KEYS, TextDialog
from mcigui.gui.manual import Manual
from mcigui.gui.theme import apply_theme
from mcigui.gui.widgets import set_icon, tell

if TYPE_CHECKING:
    from mcigui.gui.window import MainWindow

BACKENDS = {"simpleitk": "Built in (SimpleITK)", "fsl": "FSL FLIRT"}
THEMES = {"system": "As the System", "light": "Light", "dark": "Dark"}
NEED_A_RESULT = ("Rename Subject…", "Save Result…", "Save Report…")
NEED_MAPS = ("Export Figure…", "Export Maps in the Scans' Space…")
NEED_THE_WORKER = ("Preprocess Scans…", "Clear the Cache", "System Information")
ALWAYS = ("Quit", "Manual", "How to Cite", "Keys and Mouse", "Score Folder…", "Score Manifest…")


class Menus(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._preferences = window, window.preferences
        self.commands: dict[str, QAction] = {}
        tab, saving, add = window.scoring, window.saving, self._add

        menu = window.menuBar().addMenu("&File")
        add(menu, "Open Pair…", tab.form.browse_pair, "folder-open-outline", "Ctrl+O")
        add(menu, "Open Baseline…", partial(tab.form.browse, 0))
        add(menu, "Open Follow-up…", partial(tab.form.browse, 1))
        add(menu, "Open DICOM Folders…", tab.form.browse_folders, "folder-outline")
        add(menu, "Add Visits…", tab.form.browse_further, "plus")
        add(menu, "Open Example", tab.open_example, "brain", "Ctrl+E")
        add(menu, "Open Result…", window.browse_result, "history", "Ctrl+R")
        self.recent = menu.addMenu("Open Recent")
        self.recent.aboutToShow.connect(self._list_recent)
        menu.addSeparator()
        add(
            menu,
            "Score Folder…",
            lambda: window.show_study().browse_folder(),
            "folder-multiple-outline",
            "Ctrl+B",
        )
        add(menu, "Score Manifest…", lambda: window.show_study().browse_manifest(), "table")
        add(menu, "Preprocess Scans…", saving.preprocess)
        menu.addSeparator()
        add(menu, "Rename Subject…", tab.rename, "pencil-outline")
        add(menu, "Save Result…", saving.result, "content-save-outline", "Ctrl+S")
        add(menu, "Save Report…", saving.report, "file-chart-outline", "Ctrl+P")
        add(menu, "Export Figure…", saving.figure, "image-outline", "Ctrl+Shift+S")
        add(menu, "Export Maps in the Scans' Space…", saving.native_maps)
        menu.addSeparator()
        add(menu, "Quit", window.close, "", "Ctrl+Q")

        menu = window.menuBar().addMenu("&Preferences")
        add(menu, "Choose Model…", tab.pick_model, "cube-outline", "Ctrl+M")
        menu.addMenu(norms := window.norms.menu())
        add(norms, "Use the Shipped Norms", partial(window.norms.use, None))
        add(norms, "Choose Norms…", window.norms.browse, "folder-open-outline")
        add(norms, "Make Norms from a Study's Controls…", lambda: window.show_study().make_norms())
        norms.addSeparator()
        add(norms, "Use the Default Intervals", partial(window.norms.use_errors, None))
        add(norms, "Choose Your Lab's Errors…", window.norms.browse_errors, "plus-minus-variant")
        add(norms, "Check Reliability on a Study…", lambda: window.show_study().check_reliability())
        self._choice(
            menu.addMenu("Theme"), "theme", THEMES, lambda theme: apply_theme(theme, window)
        )
        self._choice(
            menu.addMenu("Registration for Preprocessing and Training"), "backend", BACKENDS, _check
        )
        add(menu, "Clear the Cache", saving.clear_cache)

        menu = window.menuBar().addMenu("&Help")
        add(menu, "Manual", lambda: Manual(window), "book-open-outline", "F1")
        keys = partial(TextDialog, window, "Keys and mouse", KEYS)
        add(menu, "Keys and Mouse", keys, "keyboard-outline", "F2")
        add(menu, "How to Cite", self._show_citing, "format-quote-close")
        add(menu, "System Information", window.show_information, "information-outline")

    def enable(self, *, writing: bool) -> None:
        """A new pair may take the place of one being scored, but never of files being written."""
        result, busy = self._window.scoring.result, self._window.jobs.current is not None
        has_maps = result is not None and result.status != "failed"
        allowed = (
            dict.fromkeys(NEED_THE_WORKER, not busy)
            | dict.fromkeys(NEED_A_RESULT, not busy and result is not None)
            | dict.fromkeys(NEED_MAPS, not busy and has_maps)
            | dict.fromkeys(ALWAYS, True)
        )
        for name, action in self.commands.items():
            action.setEnabled(allowed.get(name, not writing))
        self.recent.setEnabled(not writing)

    def _add(
        self, menu: QMenu, text: str, run: Callable[[], object], icon: str = "", keys: str = ""
    ) -> QAction:
        action = self.commands[text] = menu.addAction(text)
        action.setShortcut(keys)
        action.triggered.connect(lambda: run())
        if icon:
            set_icon(action, icon)
        return action

    def _choice(
        self, menu: QMenu, key: str, names: Mapping[str, str], apply: Callable[[str], None]
    ) -> None:
        """`key` is a field of `WindowSettings`. `apply` may refuse a value."""

        def tick() -> None:
            current = names[getattr(self._preferences.stored, key)]
            self.commands[current].setChecked(True)

        def choose(value: str) -> None:
            try:
                apply(value)
                self._preferences.store(**{key: value})
            except InputError as error:
                tell(self._window, str(error))
            tick()

        group = QActionGroup(self)
        for value, name in names.items():
            group.addAction(self._add(menu, name, partial(choose, value))).setCheckable(True)
        tick()

    def _show_citing(self) -> None:
        TextDialog(
            self._window, "How to cite", CITING.format(version=version("mcigui"), ixi=IXI_CREDIT)
        )

    def _list_recent(self) -> None:
        self.recent.clear()
        for recent in self._preferences.recent:
            self.recent.addAction(
                str(recent).replace("&", "&&"), partial(self._window.reopen, recent)
            )
        self.recent.addSeparator()
        self.recent.addAction("Clear the List", self._preferences.forget_recent)


def _check(backend: str) -> None:
    from mcigui.preprocess.fsl import require_flirt

    if backend == "fsl":
        require_flirt()
