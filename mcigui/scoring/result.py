"""What scoring a pair gives. It holds plain data, so the window can show it without TensorFlow."""

from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

from mcigui.findings import Checked, Finding
from mcigui.networks.card import Card, ScoreKind
from mcigui.options import DEFAULT_HEATMAP, Heatmap, Visit
from mcigui.scans.volume import Volume

FORMAT_VERSION = 1
DISCLAIMER = "Research software, not a medical device."
SIMULATED = "Simulated example: the template with made-up atrophy, not a person."


@dataclass(frozen=True, eq=False)
class VisitResult:
    """One scan's part. A pair that failed has only the picture and the measures."""

    name: str
    picture_png: bytes = field(repr=False)
    measures: dict[str, float]
    mni: Volume | None = None
    heatmap: Volume | None = None


@dataclass(frozen=True, eq=False)
class Result(Checked):
    subject: str
    card: Card = field(repr=False)
    findings: tuple[Finding, ...]
    visits: dict[Visit, VisitResult] = field(default_factory=dict, repr=False)
    sources: tuple[Path, ...] = field(default=(), repr=False)
    """The input files, so that saving can avoid them. They are never written out."""
    score: float | None = None
    spread: float | None = None
    """The standard deviation of the score between the networks of an ensemble."""
    interval_months: float | None = None
    likeness: float | None = None
    device: str | None = None
    simulated: bool = False
    heatmap: Heatmap = DEFAULT_HEATMAP

    @property
    def notes(self) -> list[str]:
        """What is worth knowing but leaves the status as it is."""
        return [finding.message for finding in self.findings if finding.level == "ok"]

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
            "interval_months": self.interval_months,
            "simulated": self.simulated,
            "findings": [asdict(finding) for finding in self.findings],
            "heatmap_method": self.heatmap,
            "likeness": self.likeness,
            "visits": {
                visit: {"scan": part.name, **part.measures} for visit, part in self.visits.items()
            },
            "model": self.card.model_dump(
                include={"name", "architecture", "preprocessing", "threshold", "calibration"}
            ),
            "device": self.device,
            "mcigui_version": version("mcigui"),
            "disclaimer": DISCLAIMER,
        }
