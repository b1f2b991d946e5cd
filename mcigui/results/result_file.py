"""result.json."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from mcigui.core.findings import Finding, Status
from mcigui.core.options import (
    DEFAULT_BACKEND,
    DISCLAIMER,
    TIMEPOINTS,
    VISIT_WORDS,
    Backend,
    Heatmap,
    Sex,
)
from mcigui.core.records import StoredRecord
from mcigui.models.card import Card, ScoreKind
from mcigui.models.networks.heatmaps import RegionShare
from mcigui.morphometry.course import Course, Estimate
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.morphometry.measured import (
    CAUTION,
    PUBLISHED_PER_YEAR,
    PUBLISHED_SOURCES,
    Figure,
    MeasuredChange,
    Region,
)
from mcigui.morphometry.norms import Centiles, Norms
from mcigui.morphometry.rescan_errors import RescanErrors
from mcigui.results import rate_rows
from mcigui.results.change_columns import RATE_COLUMNS, change_columns
from mcigui.results.volume_rows import empty_rows, visit_rows, volume_columns

PAIR_FORMAT, SERIES_FORMAT = 1, 2
"""Releases that know only pairs can still open a result of one or two scans."""


class StoredGrid(BaseModel):
    shape: tuple[int, ...]
    affine: list[list[float]]


class StoredVisit(BaseModel):
    """Its other fields are the checks' measures, such as `template_correlation`."""

    model_config = ConfigDict(extra="allow")

    scan: str
    fingerprint: str = ""
    months: float | None = None
    position: int | None = None
    """Among the scans as they were given, from 0."""
    left_out: str | None = None
    regions: tuple[RegionShare, ...]
    scan_grid: StoredGrid | None
    mni_to_scan: list[list[float]] | None
    volumes: Volumes | None = None
    centiles: Centiles | None = None
    labels_digest: str = ""
    """Of the labels that the volumes were counted in, so that an edit shows."""
    header_age: float | None = None
    header_sex: Sex | None = None
    scanner: str = ""

    @property
    def is_corrected(self) -> bool:
        return self.volumes is not None and self.volumes.source == "corrected"

    @property
    def measures(self) -> dict[str, float]:
        others = self.model_extra or {}
        return {name: value for name, value in others.items() if isinstance(value, float)}


class StoredChange(MeasuredChange):
    published_percent_per_year: dict[Region, dict[str, float]] = PUBLISHED_PER_YEAR
    sources: str = PUBLISHED_SOURCES
    caution: str = CAUTION


class BatchStamp(BaseModel):
    """What a batch needs to tell whether the result still holds."""

    settings: str
    scans: str
    stated_months: float | None
    norms: str = ""
    """A digest of the norms."""
    demographics: str = ""
    """A digest of the stated age and sex."""


class ResultFile(StoredRecord):
    DESCRIPTION: ClassVar[str] = "a result"

    format_version: int = SERIES_FORMAT
    subject: str
    status: Status
    reasons: list[str]
    score: float | None
    score_kind: ScoreKind | None
    score_meaning: str | None
    score_spread: float | None
    label: str | None
    single_scan_score: float | None = None
    starter_version: int = 1
    interval_months: float | None
    age: float | None = None
    sex: Sex | None = None
    covariates: dict[str, float | str] = {}
    brain_change_percent: float | None
    ventricles_change_percent: float | None
    hippocampus_change_percent: float | None
    left_hippocampus_change_percent: float | None
    right_hippocampus_change_percent: float | None
    brain_change_percent_per_year: float | None
    ventricles_change_percent_per_year: float | None
    hippocampus_change_percent_per_year: float | None
    left_hippocampus_change_percent_per_year: float | None
    right_hippocampus_change_percent_per_year: float | None
    change: StoredChange | None
    course: Course | None = None
    errors: RescanErrors | None = None
    in_training: bool
    simulated: bool
    findings: tuple[Finding, ...]
    heatmap_method: Heatmap
    heatmap_layer: int | None
    likeness: float | None
    visits: dict[str, StoredVisit]
    backend: Backend = DEFAULT_BACKEND
    model: Card | None
    model_key: str = ""
    norms: Norms | None = None
    device: str | None
    mcigui_version: str
    software: dict[str, str]
    disclaimer: str = DISCLAIMER
    batch: BatchStamp | None = None

    @model_validator(mode="after")
    def _fill_what_0_1_0_lacked(self) -> Self:
        """That release put the single-scan starter's score in `score`, and always had a model."""
        if self.model:
            self.backend = self.model.preprocessing.backend
        is_missing = "single_scan_score" not in self.model_fields_set
        if is_missing and self.model and self.model.is_single_scan_starter:
            self.single_scan_score = self.score
        return self

    @model_validator(mode="after")
    def _check_visits(self) -> Self:
        """Their names become those of files. Before 0.4.0 they had no time and no position."""
        if unknown := self.visits.keys() - VISIT_WORDS.keys():
            raise ValueError(f"no visit is called '{min(unknown)}'")
        if self.course and len(self.course.visits) != len(self.visits):
            raise ValueError("its course is of other visits")
        if self.course and not self.visits.keys() >= set(TIMEPOINTS):
            raise ValueError("its course has no baseline and follow-up")
        for position, (name, visit) in enumerate(self.visits.items()):
            if visit.position is None:
                visit.position = position
                if visit.months is None:
                    visit.months = {"baseline": 0.0, "followup": self.interval_months}.get(name)
        return self

    @model_serializer(mode="wrap")
    def _with_shared_columns(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {**serialise(self), **self.change_columns(), **self.main_volumes()}

    @property
    def has_volumes(self) -> bool:
        return any(visit.volumes for visit in self.visits.values())

    def main_volumes(self) -> dict[str, float | None]:
        """The baseline's, with their centiles, under the names that results.csv has too."""
        if baseline := self.visits.get("baseline"):
            return volume_columns(baseline.volumes, baseline.centiles)
        return volume_columns(None, None)

    def change_columns(self) -> dict[str, float | None]:
        """The changes, their intervals and the fitted rates, by `CHANGE_COLUMNS`."""
        return change_columns(self.change, self.course)

    def volume_rows(self, *, is_rejected: bool = False) -> Iterator[list[object]]:
        """The rows of volumes.csv. Those of a failed or rejected subject hold no figure."""
        for name in self.visits or ["baseline"]:
            visit = self.visits.get(name)
            place = self.subject, name, visit.months if visit else 0
            if why := self._why_no_figures(is_rejected):
                yield from empty_rows(*place, why)
            elif visit and visit.volumes:
                yield from visit_rows(*place, visit.volumes, visit.centiles, self._changes(name))
            elif visit and visit.left_out:
                yield from empty_rows(*place, f"the visit is left out: {visit.left_out}")
            else:
                yield from empty_rows(*place, "the result is from before volumes were measured")

    def rate_rows(self, *, is_rejected: bool = False) -> Iterator[list[object]]:
        """The rows of rates.csv, under `rate_rows.HEADINGS`."""
        why = self._why_no_figures(is_rejected)
        if self.course and not why:
            return rate_rows.rate_rows(self.subject, self.course)
        if self.change:
            why = why or "the result is from before rates were fitted"
        return rate_rows.empty_rate_rows(self.subject, why or "there is only one visit")

    def _why_no_figures(self, is_rejected: bool) -> str | None:
        if self.status == "failed":
            return "the subject failed"
        return "the subject was rejected on review" if is_rejected else None

    def _changes(self, name: str) -> dict[str, Estimate | Figure | str]:
        """Each region's change from the baseline to this visit, or why it is withheld."""
        changes: dict[str, Estimate | Figure | str] = {}
        if self.course and name != "baseline":
            pair = list(self.visits).index("baseline"), list(self.visits).index(name)
            for region in rate_rows.REGIONS:
                reason = self.course.why_withheld(region, *pair)
                changes[region] = self.course.between(region, *pair) or reason or ""
        elif self.change and name == "followup":
            changes.update(self.change.figures.items())
            changes.update(self.change.withheld.items())
        return changes

    def steps(self) -> Counter[str]:
        """How many scans or pairs went through each step, for the methods paragraph."""
        codes = Counter(finding.code for finding in self.findings)
        visits = [visit for visit in self.visits.values() if visit.volumes or not visit.left_out]
        preprocessed = sum("mask_ml" in visit.measures for visit in visits)
        change = self.change or StoredChange()
        return Counter(
            preprocessed=preprocessed,
            stripped=preprocessed - codes["already_stripped"],
            registered=preprocessed - codes["already_aligned"],
            flirt=int(self.backend == "fsl"),
            labelled=sum(visit.volumes is not None for visit in visits),
            corrected=sum(visit.is_corrected for visit in visits),
            centiles=sum(bool(visit.centiles and visit.centiles.values) for visit in visits),
            measured=int(bool(change.figures)),
            scaled=int(bool(change.figures) and change.scanner_scale_percent is not None),
            templated=int(bool(change.figures and self.course)),
            rated=int(len(visits) > 2 and any(map(self.change_columns().get, RATE_COLUMNS))),
            own_errors=int(bool(change.figures and self.errors)),
            scored=int(self.score is not None),
            scored_alone=int(self.single_scan_score not in (None, self.score)),
        )
