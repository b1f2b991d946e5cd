"""Light and dark colours."""

import qtawesome
from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from mcigui.gui.widgets import ICON, set_icon

Role = QPalette.ColorRole

# Light, then dark.
COLOURS = {
    (Role.Window,): ("#f2f3f5", "#25282d"),
    (Role.Button,): ("#f6f7f9", "#363a41"),
    (Role.Base, Role.ToolTipBase): ("#ffffff", "#1a1c20"),
    (Role.AlternateBase,): ("#f4f6f8", "#22252a"),
    (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText): ("#1c1f24", "#e4e6ea"),
    (Role.PlaceholderText,): ("#6d747e", "#969ca6"),
    (Role.Highlight, Role.Accent): ("#2568c4", "#3479d6"),
    (Role.HighlightedText,): ("#ffffff", "#ffffff"),
    (Role.Link,): ("#1a5bb5", "#7fb3ff"),
}
DISABLED = ("#9aa0a8", "#70767f")


def apply_theme(theme: object, window: QWidget) -> None:
    """`theme` is "light", "dark" or "system"."""
    system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = theme == "dark" or (theme == "system" and system_is_dark)
    shade = 1 if dark else 0
    button, background = COLOURS[(Role.Button,)][shade], COLOURS[(Role.Window,)][shade]
    palette = QPalette(QColor(button), QColor(background))
    for roles, shades in COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(shades[shade]))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(DISABLED[shade]))
    if QApplication.style().name() != "fusion":  # native styles ignore a palette
        QApplication.setStyle("fusion")
    QApplication.setPalette(palette)
    qtawesome.reset_cache()
    for child in window.findChildren(QObject):
        if name := child.property(ICON):
            set_icon(child, name)  # type: ignore[arg-type]
