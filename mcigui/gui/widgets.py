"""Small widgets that several panels share."""

import html
import os
import re
from collections.abc import Callable
from pathlib import Path

import qtawesome
from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QAction, QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

SIDE_WIDTH = 340
ICON = "icon_name"
ENDING = re.compile(r"(?:\.\w+)+")


class PathField(QLineEdit):
    """Shows a path's last part, with the whole of it as the tooltip."""

    def __init__(self, placeholder: str) -> None:
        super().__init__(readOnly=True, placeholderText=placeholder)
        self.setAcceptDrops(False)
        self.path: Path | None = None
        self._on_paste: Callable[[Path], object] | None = None

    def takes_pasted(self, use: Callable[[Path], object]) -> None:
        """A path that is pasted into it, by the keys or its menu, is given to `use`."""
        self._on_paste = use
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.addAction("Paste a Path", self._paste)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self._paste()
        else:
            super().keyPressEvent(event)

    def _paste(self) -> None:
        """Windows copies a path within quotes, and Linux's file managers as a URL."""
        text = QGuiApplication.clipboard().text().strip().strip("\"'")
        if text and self._on_paste:
            path = QUrl(text).toLocalFile() if text.startswith("file:") else text
            self._on_paste(Path(os.path.expanduser(path)))

    def set_path(self, path: Path | None) -> None:
        self.path = path
        self.setText(path.absolute().name if path else "")
        self.setCursorPosition(0)
        self.setToolTip(as_tooltip(str(path or "")))


class Fold(QWidget):
    """One line that opens to show the rest."""

    def __init__(self, title: str, *parts: QWidget) -> None:
        super().__init__()
        self.line = QToolButton()
        self.line.setText(title)
        self.line.setCheckable(True)
        self.line.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.line.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.line.toggled.connect(self._open)
        self._rest = QWidget()
        for owner, widgets in ((self._rest, parts), (self, (self.line, self._rest))):
            column = QVBoxLayout(owner)
            column.setContentsMargins(0, 0, 0, 0)
            for widget in widgets:
                column.addWidget(widget)
        self._open(False)

    def _open(self, is_open: bool) -> None:
        self.line.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)
        self._rest.setVisible(is_open)


class FolderField(QWidget):
    """A folder that need not be chosen. Cancelling its dialog clears it."""

    changed = Signal()

    def __init__(self, placeholder: str, title: str) -> None:
        super().__init__()
        self.field, self._title = PathField(placeholder), title
        self.browse = button("", "folder-open-outline", self._browse, title)
        self.field.takes_pasted(self.set_path)
        self.setLayout(in_a_row(self.field, self.browse))

    @property
    def path(self) -> Path | None:
        return self.field.path

    def set_path(self, path: Path | None) -> None:
        self.field.set_path(path)
        self.changed.emit()

    def _browse(self) -> None:
        folder = QFileDialog.getExistingDirectory(self, self._title)
        self.set_path(Path(folder) if folder else None)


def paragraph(text: str = "", points: int = 0) -> QLabel:
    """Wrapped text that can be copied. A file's name is never read as markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    if points:
        font = label.font()
        font.setPointSize(points)
        font.setBold(True)
        label.setFont(font)
    return label


def scrolling(content: QWidget) -> QScrollArea:
    """It scrolls only where the content cannot shrink to fit."""
    area, holder = QScrollArea(widgetResizable=True), QSplitter()
    area.setFrameShape(QFrame.Shape.NoFrame)
    # Given wrapped text directly, Qt would keep to the content's preferred height.
    holder.addWidget(content)
    area.setWidget(holder)
    return area


def side_panel(content: QWidget) -> QScrollArea:
    panel = scrolling(content)
    panel.setFixedWidth(SIDE_WIDTH)
    return panel


def button(text: str, icon: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    widget = QPushButton(text)
    set_icon(widget, icon)
    widget.setToolTip(tip)
    widget.setAccessibleName(text or tip)
    widget.clicked.connect(lambda: action())
    return widget


def set_icon(owner: QAbstractButton | QAction, name: str) -> None:
    """The name is kept, so that a new theme can draw the icon again in its own colour."""
    owner.setProperty(ICON, name)
    owner.setIcon(qtawesome.icon(f"mdi6.{name}"))


def with_tip[Widget: QWidget](widget: Widget, tip: str) -> Widget:
    """For the pointer and for screen readers."""
    widget.setToolTip(tip)
    widget.setAccessibleName(tip)
    return widget


def as_tooltip(text: str) -> str:
    """Qt would guess whether a file's name is markup."""
    return f"<qt>{html.escape(text)}</qt>" if text else ""


def in_a_row(*parts: QWidget | str | None) -> QHBoxLayout:
    """Text becomes a label, and `None` a stretch."""
    row = QHBoxLayout()
    row.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        if part is None:
            row.addStretch()
        else:
            row.addWidget(QLabel(part) if isinstance(part, str) else part)
    return row


def ask_to_save(parent: QWidget, name: str, kinds: str) -> Path | None:
    """A file of one of `kinds`, which the user has agreed to replace if it exists.

    A name typed without its ending gets that of the chosen kind.
    """
    typed, kind = QFileDialog.getSaveFileName(parent, "Save as", name, kinds)
    if not typed:
        return None
    if typed.casefold().endswith(tuple(ENDING.findall(kinds))):
        return Path(typed)
    path = Path(typed + ENDING.findall(kind or kinds)[0])
    return None if path.exists() and not confirm(parent, "Replace the file of that name?") else path


def tell(parent: QWidget, text: str, details: str = "") -> None:
    """Show a message without blocking the event loop."""
    box = QMessageBox(QMessageBox.Icon.Information, "mcigui", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDetailedText(details)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def confirm(parent: QWidget, question: str) -> bool:
    buttons, text = QMessageBox.StandardButton, as_tooltip(question).replace("\n", "<br>")
    return QMessageBox.question(parent, "mcigui", text, defaultButton=buttons.No) == buttons.Yes


def confirm_overwriting(parent: QWidget, refusal: str) -> bool:
    """`refusal` is the text of a `WouldOverwrite`."""
    return confirm(parent, f"{refusal}\n\nOverwrite it, and anything else that is in the way?")
