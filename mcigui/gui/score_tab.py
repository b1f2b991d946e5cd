"""Scoring one person: the form and the result on the left, the pictures on the right."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QInputDialog,
    QStackedWidget,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from mcigui.core.errors import InputError
from mcigui.core.options import Sex
from mcigui.gui.centile_curves import CentileCurves
from mcigui.gui.edited_labels import as_given, edited_labels, scans_for
from mcigui.gui.jobs import Job, Jobs, finish_imports
from mcigui.gui.operations import operations
from mcigui.gui.pair_form import PairForm
from mcigui.gui.preferences import Preferences, saved_work
from mcigui.gui.result_panel import ResultPanel
from mcigui.gui.widgets import SIDE_WIDTH, confirm, scrolling, tell

if TYPE_CHECKING:
    from mcigui.gui.view.alignment import Alignment
    from mcigui.gui.view.scene import Scene
    from mcigui.gui.view.viewer import Viewer
    from mcigui.gui.visits_page import VisitsPage
    from mcigui.models.networks.heatmaps import RegionShare
    from mcigui.results.result import Result

OTHER_SCANS = (
    "These are not the scans that the saved result was computed from, so nothing is shown. Open "
    "the result again, and choose its scans."
)
OTHER_LABELLER = (
    "Another release labelled this result, and these norms do not hold for its volumes. Score the "
    "scans again."
)


class ScoreTab(QWidget):
    began = Signal()
    result_changed = Signal()
    saved_work_dropped = Signal(object)

    def __init__(self, jobs: Jobs, preferences: Preferences) -> None:
        super().__init__()
        self._jobs, self._preferences = jobs, preferences
        self._job: Job[Result] | None = None
        self._scoring: Callable[[], None] | None = None
        """What starts the run on show again. A saved result has none."""
        self._folder: Path | None = None
        """That of the saved result that is on show, or is being measured again."""
        self._earlier: Result | None = None
        """The saved result that the form's scans are being measured again for."""
        self._renamed: tuple[Path, str] | None = None
        """A baseline's scan, and what the user has renamed its subject to."""
        self.result: Result | None = None
        self._found: tuple[float | None, Sex | None] = (None, None)
        """The age and sex that came with the scans or the saved result."""
        self.unsaved = False
        """Whether the result on show is of the user's scans, and is in no folder."""
        self.form, self.panel = PairForm(self._may_discard), ResultPanel()
        self.form.changed.connect(self._forget)
        self.form.changed.connect(self._forget_earlier)
        self.form.submitted.connect(self._score)
        self.form.options_changed.connect(self._repeat)
        self.form.advised.connect(self.panel.show_message)
        self.form.model_wanted.connect(self.pick_model)
        self.form.model.takes_pasted(self.use_model)
        self.form.person.edited.connect(self.update_centiles)
        self.panel.region_chosen.connect(self._go_to)
        self.panel.volume_chosen.connect(self._go_to_label)
        self.panel.edit_wanted.connect(self._measure_edit)
        self.panel.curves.clicked.connect(self._show_curves)
        self.panel.trajectory.clicked.connect(self._show_visits)

        self.views, self._pages = QTabWidget(documentMode=True), QStackedWidget()
        self._pages.addWidget(self.views)
        side = QWidget()
        side.setFixedWidth(SIDE_WIDTH)
        column = QVBoxLayout(side)
        column.addWidget(self.form)
        column.addWidget(self.panel, 1)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(side)
        layout.addWidget(self._pages, 1)
        self.setAcceptDrops(True)

    @cached_property
    def viewer(self) -> Viewer:
        from mcigui.gui.view.viewer import Viewer

        self.views.insertTab(0, viewer := Viewer(self._preferences), "Maps")
        return viewer

    @cached_property
    def alignment(self) -> Alignment:
        from mcigui.gui.view.alignment import Alignment

        self.views.addTab(alignment := Alignment(), "Labels and alignment")
        return alignment

    @cached_property
    def curves(self) -> CentileCurves:
        self.views.addTab(curves := CentileCurves(), "Centiles")
        return curves

    @cached_property
    def visits(self) -> VisitsPage:
        from mcigui.gui.visits_page import VisitsPage

        self.views.addTab(visits := VisitsPage(), "Visits")
        return visits

    @property
    def scans(self) -> tuple[Path, ...]:
        """Those of the result on show, as far as the window knows them."""
        remembered = self._preferences.scans_of_results.get(self._folder) if self._folder else None
        return tuple(self.form.scans) or remembered or ()

    def rehearse(self) -> Iterator[None]:
        """What the first result would wait for, in steps that are too short to notice."""
        from mcigui.gui.view.brain3d import why_no_3d

        why_no_3d()  # loads the driver
        yield
        self.views.setCurrentWidget(self.viewer)
        yield
        if self.result is None:
            self.views.resize(self._pages.size())
            for page in (self.alignment, self.curves, self.visits):
                page.ensurePolished()
            yield
            self.views.grab()

    def release(self) -> None:
        if "viewer" in vars(self):
            self.viewer.release()

    def set_welcome(self, page: QWidget) -> None:
        self._pages.insertWidget(0, scrolling(page))
        self._pages.setCurrentIndex(0)
        self._jobs.busy_changed.connect(page.setDisabled)

    def open_scans(
        self, *scans: Path, months: float | Sequence[float | None] | None = None
    ) -> None:
        """The baseline and then the follow-ups, with each follow-up's `months`."""
        times = months if isinstance(months, Sequence) else [months]
        if self.form.set_person(scans, times, start=False):
            self.form.score.click()

    def open_example(self) -> None:
        if self.form.set_person([]):
            self._score_example()

    def open_result(self, folder: Path) -> None:
        if self.form.set_person([]):
            self._start(partial(operations.load_result, folder))
            self._folder = folder.absolute()

    def rename(self) -> None:
        if not (result := self.result):
            return
        name, agreed = QInputDialog.getText(
            self, "Rename", "The subject's identifier:", text=result.subject
        )
        if agreed and name.strip() and self.result is result:
            self._renamed = (self.scans[0], name.strip()) if self.scans else None
            self._show_update(replace(result, subject=name.strip()))

    def pick_model(self) -> None:
        finish_imports()
        from mcigui.gui.model_picker import ModelPicker

        known = [recent.paths[0] for recent in self._preferences.recent if recent.kind == "model"]
        picker = ModelPicker(self, known, self.form.model.path)
        picker.accepted.connect(lambda: self.use_model(picker.chosen))
        picker.finished.connect(picker.deleteLater)
        picker.open()

    def use_model(self, folder: Path | None) -> None:
        if not self._may_discard():
            return
        if folder:
            self._preferences.remember("model", folder)
        self.form.set_model(folder)

    def show_scene(self, scene: Scene) -> None:
        result, earlier = scene.result, self._earlier
        if earlier and _fingerprints(result) != _fingerprints(earlier):
            self.form.set_person([])
            self.panel.show_message(OTHER_SCANS)
            return
        if earlier and self._folder:
            self._preferences.remember("result", self._folder, *self.scans)
        self.result, self._found = result, (result.age, result.sex)
        self.form.person.show_found(*self._found)
        if self.viewer.scene is not scene:
            self.viewer.show_scene(scene)
        self.alignment.show_result(result)
        self.views.setTabEnabled(0, bool(scene.brains or scene.originals))
        self.views.setCurrentIndex(0 if scene.brains else 1)
        self._pages.setCurrentIndex(1 if result.visits else 0)
        self.unsaved = bool(result.sources) and not result.simulated and result.status != "failed"
        # A saved result keeps its own centiles and intervals until the user asks for others.
        if not (self._scoring and any([self.update_intervals(), self.update_centiles()])):
            self._show_figures(result)
        self.viewer.slices.setFocus()  # only now, since it finishes an age that is being typed
        needs_interval = any(finding.code == "interval_needed" for finding in result.findings)
        if self.unsaved and needs_interval and not self.form.is_series:
            self.form.ask_for_interval()

    def update_centiles(self) -> bool:
        """For the form's age and sex and the chosen norms. Returns whether anything changed.

        No scan is needed, so they may be given before, during or after the run.
        """
        result = self.result
        if result is None or not any(visit.volumes for visit in result.visits.values()):
            return False
        from mcigui.datasets.demographics import Demographics
        from mcigui.morphometry.labels.weights import labeller_digest
        from mcigui.morphometry.norms import read_norms, shipped_norms
        from mcigui.workflows.centiles import with_centiles

        person = self.form.person.stated().filled_from(Demographics(*self._found))
        try:
            norms = read_norms(self._preferences.norms)
            labeller = result.norms.labeller if result.norms else None
            if labeller not in (None, labeller_digest(), shipped_norms().labeller):
                raise InputError(OTHER_LABELLER)
        except InputError as error:
            tell(self, f"The centiles were not updated. {error}")
            return False
        if (person.age, person.sex, norms) == (result.age, result.sex, result.norms):
            return False
        self._show_update(with_centiles(result, person, norms))
        return True

    def update_intervals(self) -> bool:
        """For the chosen errors, which need no scan either. Returns whether anything changed."""
        if self.result is None or self.result.course is None:
            return False
        from mcigui.morphometry.rescan_errors import read_errors
        from mcigui.workflows.intervals import with_errors

        try:
            errors = read_errors(self._preferences.errors)
        except InputError as error:
            tell(self, f"The intervals were not updated. {error}")
            return False
        if errors == self.result.errors:
            return False
        self._show_update(with_errors(self.result, errors))
        return True

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        if len(paths) == 1 and (saved := saved_work(paths[0])):
            self.saved_work_dropped.emit(saved)
        elif paths:
            self.form.take_drop(paths, self.childAt(event.position().toPoint()))

    def _show_update(self, result: Result) -> None:
        self.result = result
        self.unsaved = not result.simulated and result.status != "failed"
        self._show_figures(result)

    def _show_figures(self, result: Result) -> None:
        from mcigui.report.person_curves import has_centiles

        self.panel.show_result(result)
        self.curves.show_result(result)
        self.views.setTabEnabled(self.views.indexOf(self.curves), has_centiles(result))
        self.visits.show_result(result)
        self.views.setTabVisible(self.views.indexOf(self.visits), result.is_series)
        self.result_changed.emit()

    def _may_discard(self) -> bool:
        if not (self.unsaved and self.result):
            return True
        return confirm(self, f"The result of {self.result.subject} is not saved. Discard it?")

    def _score(self) -> None:
        scans, earlier = self.form.scans, self._earlier
        if self.form.visits[0].scan is None:
            return
        saved = {self._folder: self.scans} if self._folder else self._preferences.scans_of_results
        for place, scan in enumerate(scans):
            if path := edited_labels(scan, saved):
                self.form.offer_labels(place, path)
        baseline, *followups = self.form.visits[: len(scans)]
        months = [visit.months for visit in followups]
        self._preferences.remember("scans", *scans, months=months)
        subject = earlier.subject if earlier else None
        if self._renamed and self._renamed[0] in scans:
            subject = self._renamed[1]
        call = partial(
            operations.score,
            scans[0],
            scans[1:],
            months=months,
            age=earlier.age if earlier else None,
            sex=earlier.sex if earlier else None,
            subject=subject,
            norms=self._preferences.norms,
            errors=self._preferences.errors,
            baseline_labels=baseline.labels,
            followup_labels=[visit.labels for visit in followups],
        )
        self._start_scoring(call, self._score)

    def _score_example(self) -> None:
        self._start_scoring(partial(operations.score_example), self._score_example)

    def _measure_edit(self) -> None:
        """Score the saved result's scans again, as the same person, with the edited labels."""
        result, folder = self.result, self._folder
        if not (result and folder and (scans := scans_for(self, result, self.scans))):
            return
        self.unsaved = False  # an age or a sex that was given since is carried over
        first, *months = map(result.months_at, as_given(result.visits))
        # Where the first visit's time is unknown, the others' were not counted from it.
        self.form.set_person(scans, months if first == 0 else (), start=False)
        self._earlier, self._folder = result, folder
        self._preferences.remember("result", folder)  # and its scans once they prove to be its own
        self._score()

    def _repeat(self) -> None:
        """With another model or heatmap. A saved result, or one being saved, stays as it is."""
        if self.isEnabled() and self._scoring:
            self._scoring()

    def _start_scoring(self, call: partial[Result], again: Callable[[], None]) -> None:
        chosen = self.form.options()
        self._start(partial(call, model=chosen.model, heatmap=chosen.heatmap, layer=chosen.layer))
        self._scoring = again

    def _start(self, call: partial[Result]) -> None:
        scenes: list[Scene] = []

        def prepare(result: Result) -> None:
            from mcigui.gui.view.scene import build_scene

            scenes.append(build_scene(result))

        def fill_panel() -> None:
            if not self._earlier:  # whose scans are yet to be compared with these
                self.panel.show_result(scenes[0].result)

        self._forget()
        self._job = Job(
            call,
            lambda _: self.show_scene(scenes[0]),
            self.panel.show_message,
            prepare,
            before_done=(lambda: self.viewer.show_scene(scenes[0]), fill_panel),
        )
        self._jobs.start(self._job)
        self.began.emit()

    def _forget(self) -> None:
        """A score must never stand beside the names of other scans."""
        if self._job and self._jobs.current is self._job:
            self._jobs.cancel()
        self.result = self._job = self._scoring = None
        self.unsaved = False
        self.form.person.show_found(None, None)
        self.panel.show_message("")
        self._pages.setCurrentIndex(0)
        self.result_changed.emit()

    def _forget_earlier(self) -> None:
        self._earlier = self._folder = None

    def _go_to(self, region: RegionShare) -> None:
        self.views.setCurrentWidget(self.viewer)
        self.viewer.change(cursor_mm=region.peak_mni_mm, overlay="heatmap", pan_mm=(0, 0, 0))

    def _show_curves(self) -> None:
        self.views.setCurrentWidget(self.curves)

    def _show_visits(self) -> None:
        self.views.setCurrentWidget(self.visits)

    def _go_to_label(self, region: str) -> None:
        self.views.setCurrentWidget(self.viewer)
        self.viewer.go_to(region)


def _fingerprints(result: Result) -> list[str]:
    return [visit.fingerprint for visit in result.visits.values()]
