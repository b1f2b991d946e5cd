"""What the Help menu shows."""

from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QVBoxLayout, QWidget

from mcigui.gui.widgets import button, in_a_row

KEYS = """\
Slices
  click or drag                 move the cursor
  wheel, arrow keys             step through slices (Page Up and Page Down: five)
  Ctrl + wheel, + and -         zoom
  middle drag, Shift + drag     pan
  right drag                    window (sideways) and level (up and down)
  R                             reset zoom, pan and contrast
  1 to 5                        side by side, flicker, difference, lightbox, original scan
  M                             heatmap, change map, or none
  O                             outline the main regions, all, or none
  H                             go to the left hippocampus, and then the right
  V                             of three or more visits, show the next on the right
  N                             neurological or radiological

3D
  drag, wheel, Shift + drag     turn, zoom, pan
  double click                  put the cursor there

Reviewing a study
  arrow keys                    move between subjects
  A, R, U                       accept, reject, undecided
  Enter, double click           open the subject in the viewer

Anywhere
  Ctrl + 1 to 4                 Score, Study, Training and Clinical tabs
  Esc                           cancel scoring
"""


class TextDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, text: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.resize(820, 560)
        self.text = QPlainTextEdit(text, readOnly=True)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        copy = button("Copy", "content-copy", lambda: QGuiApplication.clipboard().setText(text))
        layout = QVBoxLayout(self)
        layout.addWidget(self.text)
        layout.addLayout(in_a_row(None, copy, button("Close", "close", self.accept)))
        self.finished.connect(self.deleteLater)
        self.open()
