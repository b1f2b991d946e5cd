"""What scoring a pair gives. It holds plain data, so the window can show it without TensorFlow."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mcigui.core.findings import Checked, Finding
from mcigui.core.options import DEFAULT_HEATMAP, DISCLAIMER, Heatmap, Timepoint
from mcigui.core.outputs import digest_of
from mcigui.image.volume import Grid, Volume
from mcigui.models.card import Card, ScoreKind, software_versions
from mcigui.models.networks.heatmaps import RegionShare
from mcigui.morphometry.measured import (
    CAUTION,
    COLUMNS,
    PUBLISHED_PER_YEAR,
    PUBLISHED_SOURCES,
    MeasuredChange,
)

FORMAT_VERSION = 1
SIMULATED = "Simulated example: the template with made-up atrophy, not a person."


@dataclass(frozen=True, eq=False)
class VisitResult:
    """One scan's part. A pair that failed has only the picture and the measures."""

    name: str
    picture_png: bytes = field(repr=False)
    measures: dict[str, float]
    mni: Volume | None = None
    heatmap: Volume | None = None
    regions: tuple[RegionShare, ...] = ()
    aligned: Volume | None = None
    """The brain as it was compared with the other visit's, matched in position and intensity."""
    scan_grid: Grid | None = None
    to_scan: list[list[float]] | None = None
    """From the maps' millimetres to the scan's."""
    head: Volume | None = None
    mask: Volume | None = None
    """With `head`, the scan at about 2 mm for checking by eye. It shows a face, so is not saved."""
    fingerprint: str = ""
    """A hash of the image, which tells two scans of one name apart."""

    def summary(self) -> dict[str, object]:
        grid = self.scan_grid
        return {
            "scan": self.name,
            "fingerprint": self.fingerprint,
            **self.measures,
            "regions": [asdict(region) for region in self.regions],
            "scan_grid": grid and {"shape": grid.shape, "affine": grid.affine.tolist()},
            "mni_to_scan": self.to_scan,
        }


@dataclass(frozen=True, eq=False)
class Result(Checked):
    subject: str
    card: Card = field(repr=False)
    findings: tuple[Finding, ...]
    visits: dict[Timepoint, VisitResult] = field(default_factory=dict, repr=False)
    sources: tuple[Path, ...] = field(default=(), repr=False)
    """The input files, so that saving can avoid them. They are never written out."""
    score: float | None = None
    """By the model on `card`. `None` after a failure, and where its input is unreliable."""
    single_scan_score: float | None = None
    """By the single-scan starter, for the latest scan. It is on a scale of its own."""
    spread: float | None = None
    """The standard deviation of the score between the networks of an ensemble."""
    interval_months: float | None = None
    likeness: float | None = None
    device: str | None = None
    simulated: bool = False
    heatmap: Heatmap = DEFAULT_HEATMAP
    layer: int | None = None
    change: MeasuredChange | None = None
    change_map: Volume | None = field(default=None, repr=False)
    in_training: bool = False
    """Whether the model learnt from this person, going by the subject's name or a scan."""
    model_key: str = ""
    """Tells the model that was asked for from any other."""
    software: dict[str, str] = field(default_factory=software_versions, repr=False)

    @property
    def key(self) -> str:
        """The same for every result of this subject and these scans by this model."""
        scans = [part.fingerprint or part.measures for part in self.visits.values()]
        return digest_of(self.subject, scans, self.model_key or self.card.name)

    @property
    def notes(self) -> list[str]:
        """What is worth knowing but leaves the status as it is."""
        return [finding.message for finding in self.findings if finding.level == "ok"]

    @property
    def provenance(self) -> str:
        layer = f", layer {self.layer}" if self.layer else ""
        scale = self.change and self.change.scanner_scale_percent
        removed = f" A change of {scale:+.2f}% in the scanner's scale was removed." if scale else ""
        return f"Model: {self.card.name}. Heatmap: {self.heatmap}{layer}.{removed}"

    @property
    def score_kind(self) -> ScoreKind:
        return self.card.score_kind

    @property
    def label(self) -> str | None:
        return None if self.score is None else self.card.label(self.score)

    @property
    def details(self) -> list[str]:
        """What a trained model adds to its score, in words."""
        lines = []
        if self.label:
            lines.append(
                f"Label at the model's threshold of {self.card.threshold:.2f}: {self.label}."
            )
        if self.spread is not None:
            lines.append(f"SD between its {self.card.members} networks: {self.spread:.2f}.")
        return lines

    @property
    def single_scan_text(self) -> str:
        """The single-scan score with its meaning, unless it is the result's score itself."""
        if self.single_scan_score in (None, self.score):
            return ""
        scan = "follow-up" if len(self.visits) > 1 else "scan"
        return (
            f"Single-scan score: {self.single_scan_score:.2f} (atrophy_pattern). How AD-like the "
            f"{scan} looks alone, on a scale of its own; not validated on patients."
        )

    def summary(self) -> dict[str, object]:
        """The content of result.json."""
        return {
            "format_version": FORMAT_VERSION,
            "subject": self.subject,
            "status": self.status,
            "reasons": self.reasons,
            "score": self.score,
            "score_kind": self.score_kind,
            "score_meaning": self.card.meaning,
            "score_spread": self.spread,
            "label": self.label,
            "single_scan_score": self.single_scan_score,
            "interval_months": self.interval_months,
            **(self.change.columns() if self.change else dict.fromkeys(COLUMNS)),
            "change": self.change
            and self.change.model_dump()
            | {
                "published_percent_per_year": PUBLISHED_PER_YEAR,
                "sources": PUBLISHED_SOURCES,
                "caution": CAUTION,
            },
            "in_training": self.in_training,
            "simulated": self.simulated,
            "findings": [asdict(finding) for finding in self.findings],
            "heatmap_method": self.heatmap,
            "heatmap_layer": self.layer,
            "likeness": self.likeness,
            "visits": {visit: part.summary() for visit, part in self.visits.items()},
            "model": self.card.model_dump(exclude={"people"}),
            "model_key": self.model_key,
            "device": self.device,
            "mcigui_version": self.software["mcigui"],
            "software": self.software,
            "disclaimer": DISCLAIMER,
        }


def single_scan_score_in(summary: Mapping[str, Any]) -> float | None:
    """From a result.json. Release 0.1.0 had no such field, and put that network's in `score`."""
    if "single_scan_score" in summary:
        return summary["single_scan_score"]
    return (
        summary["score"] if Card.model_validate(summary["model"]).is_single_scan_starter else None
    )
