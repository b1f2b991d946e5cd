"""Every main region at each of three or more visits, which the result panel is too narrow for."""

from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QVBoxLayout, QWidget

from mcigui.gui.result_tables import all_volumes
from mcigui.gui.trajectories import Trajectories
from mcigui.results.result import Result

MIN_FIGURE_HEIGHT = 480


class VisitsPage(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.volumes, self.trajectories = QLabel(), Trajectories()
        self.trajectories.setMinimumHeight(MIN_FIGURE_HEIGHT)
        column = QVBoxLayout(content := QWidget())
        column.addWidget(self.volumes)
        column.addWidget(self.trajectories, 1)
        self.setWidget(content)

    def show_result(self, result: Result) -> None:
        self.volumes.setText(all_volumes(result) if result.is_series else "")
        self.trajectories.show_result(result if result.is_series else None)
