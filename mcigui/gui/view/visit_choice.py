"""Which two of three or more visits the viewer compares."""

from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from mcigui.gui.view.scene import Scene, visit_title
from mcigui.gui.widgets import button, in_a_row, with_tip

PLAY_MS = 800


class VisitChoice(QWidget):
    chosen = Signal(object)
    """The names of the two visits."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[str, ...] = ()
        self.boxes = (
            with_tip(QComboBox(), "The visit on the left"),
            with_tip(QComboBox(), "The visit on the right (V: the next one)"),
        )
        for column, box in enumerate(self.boxes):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.activated.connect(partial(self._choose, column))
        self._playing = QTimer(self, interval=PLAY_MS)
        self._playing.timeout.connect(lambda: self.step() if self.isVisible() else None)
        self.play = button("Play", "play", lambda: None, "Show each visit in turn on the right (P)")
        self.play.setCheckable(True)
        self.play.toggled.connect(lambda on: self._playing.start() if on else self._playing.stop())
        self.setLayout(in_a_row("Compare", self.boxes[0], "with", self.boxes[1], self.play, None))
        self.hide()

    def offer(self, scene: Scene) -> None:
        self.play.setChecked(False)
        for box in self.boxes:
            box.clear()
            for visit in scene.visits:
                box.addItem(visit_title(scene.result, visit), visit)
        self.setVisible(len(scene.visits) > len(self.boxes))

    def show_visits(self, visits: tuple[str, ...]) -> None:
        self._shown = visits
        for box, visit in zip(self.boxes, visits, strict=False):
            box.setCurrentIndex(box.findData(visit))

    def step(self) -> None:
        """Show the next visit on the right, passing over the one on the left."""
        left, right = self.boxes
        if right.count() > len(self.boxes):
            row = (right.currentIndex() + 1) % right.count()
            self._choose(1, row if row != left.currentIndex() else (row + 1) % right.count())

    def _choose(self, column: int, row: int) -> None:
        """The visit that the other side shows changes sides."""
        visits, visit = list(self._shown), self.boxes[column].itemData(row)
        if visit == visits[1 - column]:
            visits[1 - column] = visits[column]
        visits[column] = visit
        self.chosen.emit(tuple(visits))
