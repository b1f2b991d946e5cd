"""Small widgets that several panels share."""

from collections.abc import Callable

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMessageBox, QPushButton, QWidget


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
