"""A study's group maps in the viewer's slices, over the template."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QComboBox, QSizePolicy, QVBoxLayout, QWidget

from mcigui.core.errors import InputError
from mcigui.gui.view.anatomy import describe, template_anatomy
from mcigui.gui.view.controls import Controls
from mcigui.gui.view.scene import Column, map_voxel
from mcigui.gui.view.slices import Slices
from mcigui.gui.view.state import View
from mcigui.gui.widgets import ask_to_save, button, in_a_row, paragraph, tell, with_tip
from mcigui.io.scans.nifti import write_volume
from mcigui.report.group_scales import backdrop, scale_of
from mcigui.results.analysis import Analysis, GroupMap


class GroupMaps(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._maps: list[GroupMap] = []
        self.view, self.slices, self.controls = View(), Slices(), Controls(self)
        self.choice, self.readout = with_tip(QComboBox(), "The map"), paragraph()
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.readout.setWordWrap(False)
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.export = button("Export…", "export", self._export, "As NIfTI, in MNI space")
        self.controls.bar.setToolTip("The groups' maps of one kind share a scale")
        self.choice.currentIndexChanged.connect(self._choose)
        self.slices.changed.connect(self._change)
        self.controls.changed.connect(self._change)
        controls, layout = self.controls, QVBoxLayout(self)
        layout.addLayout(
            in_a_row(self.choice, controls.outlines, controls.radiological, self.export, None)
        )
        layout.addWidget(self.slices, 1)
        layout.addWidget(self.readout)
        layout.addLayout(
            in_a_row(controls.bar, " Threshold", controls.threshold, " Opacity", controls.opacity)
        )

    @property
    def shown(self) -> GroupMap:
        return self._maps[self.choice.currentIndex()]

    def show_analysis(self, analysis: Analysis, radiological: bool) -> None:
        self.choice.clear()
        self._maps, self.view = analysis.maps, replace(self.view, radiological=radiological)
        self.choice.addItems(list(map(analysis.title_of, analysis.maps)))

    def _choose(self, row: int) -> None:
        if row >= 0:
            scale = scale_of(self.shown, self._maps)
            self._change({"group_scale": scale, "threshold": scale.threshold})

    def _change(self, fields: dict[str, Any]) -> None:
        self.view = view = replace(self.view, **fields)
        shown, voxel = self.shown, map_voxel(view.cursor_mm)
        self.controls.show_view(view)
        self.controls.axis.hide()
        self.slices.draw([Column("", backdrop(), shown.volume, template_anatomy())], view)
        parts = [
            "MNI {:.0f}, {:.0f}, {:.0f} mm".format(*view.cursor_mm),
            describe([template_anatomy()], voxel),
        ]
        for other in self._maps:
            if (other.kind, other.group) == (shown.kind, shown.group):
                value = other.volume.data[voxel]
                is_p = other.content == "logp"
                parts.append(
                    f"corrected p {10**-value:.2g}" if is_p else f"{other.content} {value:+.3g}"
                )
        self.readout.setText("   ·   ".join(parts))

    def _export(self) -> None:
        name = self.shown.file_name.removeprefix("maps/")
        if path := ask_to_save(self, name, "NIfTI (*.nii.gz)"):
            try:
                write_volume(path, self.shown.volume, standard_space=True)
            except InputError as error:
                tell(self, str(error))
