"""One person's result. It holds plain data, so the window can show it without TensorFlow."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcigui.core.findings import Checked, Finding
from mcigui.core.options import (
    DEFAULT_BACKEND,
    DEFAULT_HEATMAP,
    TIMEPOINTS,
    VISIT_WORDS,
    Backend,
    Heatmap,
    Sex,
)
from mcigui.core.outputs import digest_of
from mcigui.core.subjects import Covariates
from mcigui.image.volume import Grid, Volume
from mcigui.io.tables import as_frame
from mcigui.models.card import Card, ScoreKind, software_versions
from mcigui.models.networks.heatmaps import RegionShare, is_too_faint
from mcigui.morphometry.course import Course
from mcigui.morphometry.labels.table import MAIN_REGIONS
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.morphometry.measured import (
    CAUTION,
    FROM_OWN_RESCANS,
    NOT_CUT_OFFS,
    REGION_WORDS,
    MeasuredChange,
    percent_text,
    published_cells,
)
from mcigui.morphometry.norms import Centiles, Norms, centile_text
from mcigui.morphometry.rescan_errors import RescanErrors
from mcigui.results import rate_rows, volume_rows
from mcigui.results.label_files import labels_digest
from mcigui.results.result_file import (
    PAIR_FORMAT,
    SERIES_FORMAT,
    BatchStamp,
    ResultFile,
    StoredChange,
    StoredGrid,
    StoredVisit,
)
from mcigui.results.trajectory import Trajectory, trajectory_of

if TYPE_CHECKING:
    from pandas import DataFrame

SIMULATED = "Simulated example: the template with made-up atrophy, not a person."
TOO_FAINT = "The {heatmap} is too faint to draw, so no region is ranked."
RATE_HEADINGS = ("", "a year", "visits", "published a year: normal", "AD")


@dataclass(frozen=True, eq=False)
class VisitResult:
    """One scan's part of a result. After a failure it has only the picture and the measures.

    Attributes
    ----------
    name : str
        The scan's.
    months : float or None
        Since the first visit.
    position : int or None
        Among the scans as they were given, from 0.
    left_out : str or None
        Why one of three or more visits has no part in the change. It keeps its labels and volumes
        if it passed its checks, and has no picture if it could not be read.
    picture_png : bytes
        The mask and the template's outline on the scan, for quality control.
    measures : dict
        What the checks measured, with the scan's noise, motion, ghosting and wrap-around.
    mni, heatmap, aligned : Volume or None
        On the template's grid: the brain, what raised the score, and the brain as it was compared
        with the other visits'.
    regions : tuple of RegionShare
        Those with the largest shares of the heatmap.
    scan_grid, to_scan
        The scan's grid, and the matrix from the maps' millimetres to the scan's.
    head, mask : Volume or None
        The scan at about 2 mm, and its mask. They show a face, so they are never saved.
    detail, fine_head : Volume or None
        For a scan finer than 2 mm: the brain alone, corrected for bias, and the whole head, on the
        scan's own voxels and from 0 to 255. They are for display, and the head is never saved.
    labels : Volume or None
        The anatomy, with FreeSurfer's numbers, on the scan's own grid.
    volumes : Volumes or None
        Each region's volume in ml, or the reason why it has none.
    centiles : Centiles or None
        Those of the main volumes, or the reason why there are none.
    header_age, header_sex
        What a DICOM header says. The result's `age` and `sex` are the ones that were used.
    scanner : str
        Its model and field strength, as far as the header or the sidecar gives them.
    fingerprint : str
        A hash of the image, which tells two scans of one name apart.
    """

    name: str
    picture_png: bytes = field(repr=False)
    measures: dict[str, float]
    mni: Volume | None = None
    heatmap: Volume | None = None
    regions: tuple[RegionShare, ...] = ()
    aligned: Volume | None = None
    scan_grid: Grid | None = None
    to_scan: list[list[float]] | None = None
    head: Volume | None = None
    mask: Volume | None = None
    fingerprint: str = ""
    labels: Volume | None = field(default=None, repr=False)
    volumes: Volumes | None = field(default=None, repr=False)
    centiles: Centiles | None = field(default=None, repr=False)
    header_age: float | None = field(default=None, repr=False)
    header_sex: Sex | None = field(default=None, repr=False)
    months: float | None = None
    position: int | None = None
    left_out: str | None = None
    scanner: str = ""
    detail: Volume | None = field(default=None, repr=False)
    fine_head: Volume | None = field(default=None, repr=False)

    @cached_property
    def labels_digest(self) -> str:
        return labels_digest(self.labels) if self.labels else ""

    @property
    def ranking(self) -> tuple[RegionShare, ...] | None:
        """The `regions` to show, or `None` if the heatmap is too faint to draw.

        Earlier releases saved regions for such a map too.
        """
        return None if self.heatmap and is_too_faint(self.heatmap) else self.regions

    def volume_cells(self, region: str) -> tuple[str, str]:
        """A region's volume and centile as text."""
        ml = self.volumes.ml.get(region) if self.volumes else None
        centile = self.centiles.values.get(region) if self.centiles else None
        if ml is None:
            return "withheld", ""
        decimals = 0 if ml >= 100 else 1 if ml >= 10 else 2
        return f"{ml:.{decimals}f}", "" if centile is None else centile_text(centile)

    def stored(self) -> StoredVisit:
        grid = self.scan_grid
        return StoredVisit(
            scan=self.name,
            fingerprint=self.fingerprint,
            months=self.months,
            position=self.position,
            left_out=self.left_out,
            regions=self.regions,
            scan_grid=StoredGrid(shape=grid.shape, affine=grid.affine.tolist()) if grid else None,
            mni_to_scan=self.to_scan,
            volumes=self.volumes,
            centiles=self.centiles,
            labels_digest=self.labels_digest,
            header_age=self.header_age,
            header_sex=self.header_sex,
            scanner=self.scanner,
            **self.measures,
        )


@dataclass(frozen=True, eq=False)
class Result(Checked):
    """What `measure` and `score` return.

    Attributes
    ----------
    subject : str
    status : {"ok", "warning", "failed"}
    reasons : list of str
        What explains the status. `findings` has every check's outcome, with a code.
    change : MeasuredChange or None
        Each main region's change from the baseline to the follow-up, with its 95% interval.
        `change_map` has each voxel's.
    interval_months : float or None
        Between those two.
    course : Course or None
        Every region's change between any two visits, and its yearly rate over all of them. It
        counts the visits from 0, in the order of `visits`.
    errors : RescanErrors or None
        The lab's own rescans, if they set the intervals.
    age : float or None
        In years, at the first visit.
    sex : {"F", "M"} or None
    covariates : mapping
        In a batch, the subject's other covariates, without any that may be personal.
    norms : Norms or None
        Those that the centiles are from.
    visits : dict of VisitResult
        In time order. "baseline" and "followup" are the pair that is scored. Any other is
        "visit_N", with N counted from 1 in time.
    card : Card or None
        The model's, or `None` if the scans were only measured.
    score : float or None
        By that model. `None` after a failure, and where the model's input is unreliable.
    spread : float or None
        The standard deviation of the score between the networks of an ensemble.
    single_scan_score : float or None
        By the single-scan starter, for the follow-up or the only scan. It is on a scale of its own.
    starter_version : int
        The scale of the starters' scores: 1 for those that read the scans, and 2 from 0.5.0.
    in_training : bool
        Whether the model learnt from this person, going by the subject's name or a scan.
    """

    subject: str
    card: Card | None = None
    findings: tuple[Finding, ...] = ()
    visits: dict[str, VisitResult] = field(default_factory=dict, repr=False)
    sources: tuple[Path, ...] = field(default=(), repr=False)
    """The input files, so that saving can avoid them. They are never written out."""
    score: float | None = None
    single_scan_score: float | None = None
    starter_version: int = 1
    spread: float | None = None
    interval_months: float | None = None
    age: float | None = None
    sex: Sex | None = None
    likeness: float | None = None
    backend: Backend = DEFAULT_BACKEND
    heatmap: Heatmap = DEFAULT_HEATMAP
    layer: int | None = None
    device: str | None = None
    simulated: bool = False
    change: MeasuredChange | None = None
    change_map: Volume | None = field(default=None, repr=False)
    in_training: bool = False
    model_key: str = ""
    """Tells the model that was asked for from any other."""
    software: dict[str, str] = field(default_factory=software_versions, repr=False)
    norms: Norms | None = field(default=None, repr=False)
    covariates: Covariates = field(default_factory=dict, repr=False)
    course: Course | None = field(default=None, repr=False)
    errors: RescanErrors | None = field(default=None, repr=False)
    saved_caution: str = field(default=CAUTION, repr=False)
    """What a release without intervals said of its error."""
    saved_published: dict[str, Any] = field(default_factory=dict, repr=False)
    """The published rates and their sources, as a saved result quoted them."""

    @property
    def is_series(self) -> bool:
        """Whether there are other visits than the baseline and the follow-up."""
        return any(name not in TIMEPOINTS for name in self.visits)

    @property
    def key(self) -> str:
        """The same for every result of this subject and these scans by this model."""
        scans = [visit.fingerprint or visit.measures for visit in self.visits.values()]
        return digest_of(self.subject, scans, self.model_key or (self.card and self.card.name))

    @property
    def notes(self) -> list[str]:
        """What is worth knowing but leaves the status as it is."""
        return [finding.message for finding in self.findings if finding.level == "ok"]

    @property
    def provenance(self) -> str:
        sentences = []
        if self.card:
            layer = f", layer {self.layer}" if self.layer else ""
            drawn = "what each region adds" if self.card.formula else f"{self.heatmap}{layer}"
            sentences.append(f"Model: {self.card.name}. Heatmap: {drawn}.")
        if self.change and (scale := self.change.scanner_scale_percent):
            sentences.append(f"A change of {scale:+.2f}% in the scanner's scale was removed.")
        return " ".join(sentences)

    @property
    def score_kind(self) -> ScoreKind | None:
        return self.card.score_kind if self.card else None

    @property
    def label(self) -> str | None:
        return self.card.label(self.score) if self.card and self.score is not None else None

    @property
    def score_text(self) -> str:
        """What the score means, with the label and the spread that a trained model adds."""
        if self.card is None or self.score is None:
            return ""
        sentences = [self.card.meaning]
        if self.label:
            threshold = f"{self.card.threshold:.2f}"
            sentences.append(f"Label at the model's threshold of {threshold}: {self.label}.")
        if self.spread is not None:
            members = "fits" if self.card.formula else "networks"
            sentences.append(f"SD between its {self.card.members} {members}: {self.spread:.2f}.")
        return " ".join(sentences)

    @property
    def single_scan_text(self) -> str:
        """The single-scan score with its meaning, unless it is the result's score itself."""
        if self.single_scan_score in (None, self.score):
            return ""
        scan = "follow-up" if "followup" in self.visits else "scan"
        return (
            f"Single-scan score: {self.single_scan_score:.2f} (atrophy_pattern). How AD-like the "
            f"{scan} looks alone, on a scale of its own; not validated on patients."
        )

    def months_at(self, visit: str) -> float | None:
        """A visit's time.

        Parameters
        ----------
        visit : str
            One of `visits`.

        Returns
        -------
        float or None
            In months since the first visit.
        """
        if self.is_series:
            return self.visits[visit].months
        return 0.0 if visit == "baseline" else self.interval_months

    def age_at(self, timepoint: str) -> float | None:
        """The age at a visit.

        Parameters
        ----------
        timepoint : str
            One of `visits`.

        Returns
        -------
        float or None
            In years, to 0.1. A later visit's is unknown if its time is.
        """
        months = self.months_at(timepoint)
        if self.age is None or months is None:
            return None
        return round(self.age + months / 12, 1) if months else self.age

    @property
    def volume_headings(self) -> tuple[str, ...]:
        """For `volume_table`."""
        if len(self.visits) == 1:
            return "", "ml", "centile"
        names = (VISIT_WORDS[name].lower() for name in self.visits)
        return "", *(heading for name in names for heading in (f"{name} ml", "centile"))

    def volume_table(self) -> list[tuple[str, ...]]:
        """Each main region's name, volumes and centiles as text. Empty without labels."""
        visits = self.visits.values()
        if not any(visit.volumes for visit in visits):
            return []
        return [
            (words, *(cell for visit in visits for cell in visit.volume_cells(region)))
            for region, words in MAIN_REGIONS.items()
        ]

    @property
    def volume_notes(self) -> list[str]:
        """Why a main volume or the centiles are missing, and what the centiles are based on."""
        notes = []
        for name, visit in self.visits.items():
            scan = VISIT_WORDS[name]
            if name in TIMEPOINTS:
                scan = f"The {scan.lower() if len(self.visits) > 1 else 'scan'}"
            withheld = visit.volumes.withheld if visit.volumes else {}
            for reason in dict.fromkeys(withheld[r] for r in MAIN_REGIONS if r in withheld):
                names = [words for r, words in MAIN_REGIONS.items() if withheld.get(r) == reason]
                which = "any region" if len(names) == len(MAIN_REGIONS) else ", ".join(names)
                notes.append(f"{scan} gives no figure for {which.lower()}: {reason}.")
            if visit.volumes and visit.volumes.ml and visit.centiles and visit.centiles.missing:
                notes.append(visit.centiles.missing)
        if self.norms and any(v.centiles and v.centiles.values for v in self.visits.values()):
            person = f"a {'woman' if self.sex == 'F' else 'man'} aged {self.age:g}"
            when = " at baseline" if len(self.visits) > 1 else ""
            if self.months_at("baseline"):
                when = " at the first visit"
            notes.append(
                f"Centiles are for {person}{when}, with this head size. {self.norms.description}"
            )
        return list(dict.fromkeys(notes))

    def volumes_frame(self) -> "DataFrame":
        """With the rows and columns of volumes.csv."""
        return as_frame(volume_rows.HEADINGS, self.stored().volume_rows())

    @property
    def interval_note(self) -> str:
        """What the intervals rest on or, for a result from before them, its own caution."""
        if self.course is None:
            return self.saved_caution
        return FROM_OWN_RESCANS if self.errors else CAUTION

    @property
    def caution(self) -> str:
        """What stands under the change. Earlier releases' notes have its last sentence already."""
        return f"{self.interval_note.removesuffix(f' {NOT_CUT_OFFS}')} {NOT_CUT_OFFS}"

    def rate_table(self) -> list[tuple[str, ...]]:
        """Each main region's fitted rate as text, under `RATE_HEADINGS`. Empty if none has one."""
        if not (self.course and any(map(self.course.rate, REGION_WORDS))):
            return []
        rows: list[tuple[str, ...]] = []
        for region, words in REGION_WORDS.items():
            rate, cells = rate_rows.rate_of(self.course, region), ("withheld", "")
            if rate.estimate:
                text = percent_text(*volume_rows.figures_of(rate.estimate))
                cells = text, f"{rate.visits} in {rate.span_months:.0f} months"
            rows.append((words, *cells, *published_cells(region)))
        return rows

    def trajectory(self, region: str) -> Trajectory | None:
        """How a region went over the visits.

        Parameters
        ----------
        region : str
            As in volumes.csv, such as "hippocampus".

        Returns
        -------
        Trajectory or None
            Its `points` are the changes from the baseline, and it has the fitted `rate` and `line`.
            `None` unless the region was measured at two visits.
        """
        return trajectory_of(self.course, list(self.visits), region) if self.course else None

    def rates_frame(self) -> "DataFrame":
        """With the rows and columns of rates.csv."""
        return as_frame(rate_rows.HEADINGS, self.stored().rate_rows())

    def summary(self) -> dict[str, Any]:
        """The content of result.json."""
        return self.stored().model_dump(mode="json")

    def stored(self, batch: BatchStamp | None = None) -> ResultFile:
        change = self.change or MeasuredChange()
        return ResultFile(
            format_version=SERIES_FORMAT if self.is_series else PAIR_FORMAT,
            subject=self.subject,
            status=self.status,
            reasons=self.reasons,
            score=self.score,
            score_kind=self.score_kind,
            score_meaning=self.card.meaning if self.card else None,
            score_spread=self.spread,
            label=self.label,
            single_scan_score=self.single_scan_score,
            starter_version=self.starter_version,
            interval_months=self.interval_months,
            age=self.age,
            sex=self.sex,
            covariates=dict(self.covariates),
            **change.columns(),  # type: ignore[arg-type]
            change=StoredChange(
                **dict(change),
                caution=self.interval_note,
                **self.saved_published,
            )
            if self.change
            else None,
            course=self.course,
            errors=self.errors,
            in_training=self.in_training,
            simulated=self.simulated,
            findings=self.findings,
            heatmap_method=self.heatmap,
            heatmap_layer=self.layer,
            likeness=self.likeness,
            visits={name: visit.stored() for name, visit in self.visits.items()},
            backend=self.backend,
            model=self.card.model_copy(update={"people": []}) if self.card else None,
            model_key=self.model_key,
            norms=self.norms,
            device=self.device,
            mcigui_version=self.software["mcigui"],
            software=self.software,
            batch=batch,
        )
