"""The model in use: what it is, and saving and loading it."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QWidget

from mcigui.core.errors import InputError, WouldOverwrite
from mcigui.gui.widgets import button, confirm, confirm_overwriting, paragraph
from mcigui.models.clinical.model import ClinicalModel, save_clinical_model
from mcigui.models.survival.card import SurvivalModel
from mcigui.workflows.clinical_score import card_of, load_table_model

SHARING = (
    "Its support vectors are training people's values, without names. Share it only as you would "
    "share the table."
)


class ModelBar(QWidget):
    changed = Signal(object)
    message = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.model: ClinicalModel | SurvivalModel | None = None
        self.unsaved = False
        self.title = paragraph("No model yet: train one, or load one.")
        self.load = button("Load…", "folder-open-outline", self._load, "Load a model")
        self.save = button("Save…", "content-save-outline", self._save, "Save the model")
        self.save.setEnabled(False)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.title, 1)
        layout.addWidget(self.load)
        layout.addWidget(self.save)

    def set_model(self, model: ClinicalModel | SurvivalModel, unsaved: bool = True) -> None:
        self.model = model
        self.save.setEnabled(True)
        self._describe(model, unsaved)
        self.changed.emit(model)

    def _describe(self, model: ClinicalModel | SurvivalModel, unsaved: bool) -> None:
        card, self.unsaved = card_of(model), unsaved
        if isinstance(card, SurvivalModel):
            what = f"risk by {card.horizon_years:g} years"
        else:
            what = f"{card.classes.positive} against {card.classes.negative}"
        title = f"{'SIMULATED model' if card.simulated else 'Model'}: {what}, from {card.table}"
        self.title.setText(f"{title} (not saved)" if unsaved else title)

    def _load(self) -> None:
        if self.unsaved and not confirm(self, "The model in use is not saved. Load another?"):
            return
        if folder := QFileDialog.getExistingDirectory(self, "A clinical model's folder"):
            try:
                self.set_model(load_table_model(folder), unsaved=False)
            except InputError as error:
                self.message.emit(str(error))

    def _save(self) -> None:
        folder = QFileDialog.getExistingDirectory(self, "The folder to save the model in")
        if not (folder and self.model):
            return
        try:
            try:
                _save(self.model, folder, overwrite=False)
            except WouldOverwrite as refusal:
                if not confirm_overwriting(self, str(refusal)):
                    return
                _save(self.model, folder, overwrite=True)
        except InputError as error:
            self.message.emit(str(error))
            return
        self._describe(self.model, unsaved=False)
        caution = "" if isinstance(self.model, SurvivalModel) else f"\n{SHARING}"
        self.message.emit(f"Saved in {folder}{caution}")


def _save(model: ClinicalModel | SurvivalModel, folder: str, overwrite: bool) -> None:
    if isinstance(model, ClinicalModel):
        save_clinical_model(model, folder, overwrite)
    else:
        from mcigui.workflows.survival import save_survival_model  # slow to import

        save_survival_model(model, folder, overwrite)
