"""Small widgets that several panels share."""

import html
from collections.abc import Callable
from pathlib import Path

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QLineEdit, QMessageBox, QPushButton, QWidget

SIDE_WIDTH = 320


class PathField(QLineEdit):
    """Shows a path's last part, with the whole of it as the tooltip."""

    def __init__(self, placeholder: str) -> None:
        super().__init__(readOnly=True, placeholderText=placeholder)
        self.setAcceptDrops(False)
        self.path: Path | None = None

    def set_path(self, path: Path | None) -> None:
        self.path = path
        self.setText(path.absolute().name if path else "")
        self.setCursorPosition(0)
        self.setToolTip(f"<qt>{html.escape(str(path))}</qt>" if path else "")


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


def button(text: str, icon: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    widget = QPushButton(qtawesome.icon(f"mdi6.{icon}"), text)
    widget.setToolTip(tip)
    widget.setAccessibleName(text or tip)
    widget.clicked.connect(lambda: action())
    return widget


def tell(parent: QWidget, text: str, details: str = "") -> None:
    """Show a message without blocking the event loop."""
    box = QMessageBox(QMessageBox.Icon.Information, "mcigui", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDetailedText(details)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def confirm(parent: QWidget, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    return QMessageBox.question(parent, "mcigui", question, defaultButton=buttons.No) == buttons.Yes
