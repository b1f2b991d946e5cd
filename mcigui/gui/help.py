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
  C                             both hippocampi in one coronal slice, before and after
  F, double click               one plane alone, or all three
  V, P                          of three or more visits: show the next, or play them all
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

CITING = """\
mcigui {version}. The mcigui developers.

Each report has a paragraph of methods, which names the sources of the steps that were run.

For the networks:
  Ocasio and Duong (2021). Deep learning prediction of mild cognitive impairment conversion to
  Alzheimer's disease at 3 years after diagnosis using longitudinal and whole-brain 3D MRI.
  PeerJ Computer Science 7:e560.

For the clinical SVM:
  Grassi and others (2019). A clinically-translatable machine learning algorithm for the
  prediction of Alzheimer's disease conversion: further evidence of its accuracy via a transfer
  learning approach. International Psychogeriatrics 31:937.

The starter, the labeller and the norms come from {ixi}.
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
