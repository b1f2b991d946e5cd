"""The manual, read from the files that ship with the program."""

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextDocument
from PySide6.QtWidgets import QDialog, QTextBrowser, QVBoxLayout, QWidget

from mcigui.core.bundled import MANUAL
from mcigui.gui.widgets import button, in_a_row

PICTURE_SHARE = 0.7
FIRST_PAGE = "docs/tutorial.md"


class _Pages(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """Pictures are shrunk to fit, which Qt does not do for Markdown."""
        found = super().loadResource(kind, name)
        if kind != QTextDocument.ResourceType.ImageResource.value or not found:
            return found
        width = round(PICTURE_SHARE * self.window().width())
        return QImage.fromData(found).scaledToWidth(
            width, Qt.TransformationMode.SmoothTransformation
        )


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("The mcigui manual")
        self.resize(parent.size() * 0.9)
        self.page = _Pages(openExternalLinks=True)
        back = button("Back", "arrow-left", self.page.backward)
        contents = button("All Pages", "book-open-outline", lambda: self._open("README.md"))
        column = QVBoxLayout(self)
        column.addLayout(in_a_row(back, contents, None, button("Close", "close", self.accept)))
        column.addWidget(self.page)
        self._open(FIRST_PAGE)
        self.finished.connect(self.deleteLater)
        self.show()

    def _open(self, name: str) -> None:
        self.page.setSource(QUrl.fromLocalFile(MANUAL / name))
