"""A model's card: what it is, what it was trained on, and what its score means."""

import operator
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from mcigui.core.bundled import SINGLE_SCAN, STARTER
from mcigui.core.errors import InputError
from mcigui.core.options import TIMEPOINTS, Backend, Blocks, Head, Timepoint, Visits
from mcigui.core.outputs import digest_of
from mcigui.core.records import StoredRecord
from mcigui.image.volume import Array
from mcigui.io.tables import aligned_text

CARD_FILE = "card.json"
# The two starters of releases 0.1 to 0.4, by their metrics: one that a user built has their names.
EARLIER_STARTERS = (
    {"simulated_test_auc": 0.918, "simulated_test_balanced_accuracy": 0.912},
    {"simulated_test_auc": 0.897, "simulated_test_balanced_accuracy": 0.86},
)

ScoreKind = Literal["atrophy_pattern", "class_probability", "conversion_probability"]
NormedRegion = Literal["brain", "ventricles", "hippocampus"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class RegionNorm(Record):
    """A region's measure among normal people, as 100 times a logarithm."""

    region: NormedRegion
    mean: float
    sd: float = Field(gt=0)
    asymmetry: float = 0
    """How far the left side's mean lies above `mean`, and the right's below."""


class Architecture(Record):
    """A network of Ocasio and Duong (2021), where a `width` of 1 is the paper's size, or ours.

    Ours are the change network, `visits="change"`, and the region network, which has `regions`.
    Each has one kind of block and one head.
    """

    blocks: Blocks = "sequential"
    visits: Visits = "twin"
    head: Head = "max"
    width: float = Field(default=1.0, gt=0, le=2)
    # A run's identity is made of the repr and the JSON, so both leave this out where it is empty.
    regions: tuple[RegionNorm, ...] = Field(default=(), repr=False, exclude_if=operator.not_)
    """If any, the network reads these regions' volumes or rates, and not the scans."""
    reads_measures: bool = Field(default=False, repr=False, exclude_if=operator.not_)
    """Whether it is no network, but the card's `formula`, of the baseline or with the change."""

    @model_validator(mode="after")
    def _regions_have_one_measure(self) -> Self:
        if self.regions and len(self.inputs) > 1 and not self.sees_change:
            raise ValueError("a region network reads one visit, or the change")
        return self

    @property
    def inputs(self) -> tuple[Timepoint, ...]:
        """The visits that the network looks at."""
        return tuple(visit for visit in TIMEPOINTS if visit == self.visits) or TIMEPOINTS

    @property
    def sees_change(self) -> bool:
        return self.visits == "change"

    @property
    def is_papers(self) -> bool:
        return not (self.sees_change or self.regions or self.reads_measures)

    @property
    def layers(self) -> int:
        """How many blocks there are to draw a heatmap from."""
        if not self.is_papers:
            return 3
        return 7 if self.blocks == "bottleneck" else 6

    @property
    def region_names(self) -> list[str]:
        return [norm.region for norm in self.regions]

    @property
    def kind(self) -> str:
        """Such as "wide residual twin"."""
        if self.reads_measures:
            return "volumes and rates" if self.sees_change else "baseline volumes"
        return f"{'region' if self.regions else self.blocks} {self.visits}".replace("_", " ")


class Term(Record):
    """One measure of a formula, with the training people's median and SD."""

    name: str
    median: float
    sd: float
    weights: tuple[float, ...]
    """Log odds for one unit, in each fold's fit."""


class Formula(Record):
    """A logistic regression on measures. One that is not given counts as its median."""

    terms: tuple[Term, ...]
    intercepts: tuple[float, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _every_fit_has_every_term(self) -> Self:
        if any(len(term.weights) != len(self.intercepts) for term in self.terms):
            raise ValueError("a term needs a weight for each intercept")
        return self

    @property
    def names(self) -> list[str]:
        return [term.name for term in self.terms]

    def logits(self, measures: Mapping[str, float]) -> Array:
        """Of each fold's fit."""
        return np.add(self.intercepts, self._added(measures).sum(0))

    def contributions(self, measures: Mapping[str, float]) -> dict[str, float]:
        """What each measure adds to the mean logit."""
        return dict(zip(self.names, self._added(measures).mean(1).tolist(), strict=True))

    def _added(self, measures: Mapping[str, float]) -> Array:
        gaps = [measures.get(term.name, term.median) - term.median for term in self.terms]
        return np.array([term.weights for term in self.terms]) * np.array(gaps)[:, None]

    def __str__(self) -> str:
        ratios = {t.name: np.exp(t.sd * np.mean(t.weights)) for t in self.terms}
        rows = [(name, f"{ratio:.2f}") for name, ratio in ratios.items()]
        return aligned_text(("measure", "odds ratio for one SD"), rows)


class Preprocessing(Record):
    backend: Backend
    version: int


class Classes(Record):
    positive: str
    negative: str


class People(Record):
    """Salted hashes of the identifiers and scans of people whom a model has learnt from."""

    salt: str
    hashes: list[str]


class Calibration(Record):
    """A straight line from the networks' mean logit to the log odds of conversion."""

    slope: float
    intercept: float
    horizon_years: float
    conversion_rate: float
    people: int
    allows_for_dropout: bool = False
    from_baseline: bool = False
    """Whether its people had no follow-up scan, at which they would still have had MCI."""


class Card(Record, StoredRecord):
    """card.json."""

    DESCRIPTION: ClassVar[str] = "a model card"

    name: str
    score_kind: ScoreKind
    architecture: Architecture
    members: int = Field(default=1, ge=1, le=100)
    """How many networks are averaged."""
    mirrored: bool = False
    """Whether each logit is the mean for the brain and its mirror image. Pooling an odd size drops
    the last voxel, so a network alone sees more of the left side, and its heatmap leans there."""
    preprocessing: Preprocessing
    interval_months: float | None = None
    threshold: float | None = None
    classes: Classes | None = None
    calibration: Calibration | None = None
    training_data: str
    licence: str = ""
    tested_on: list[str] = []
    not_tested_on: list[str] = []
    metrics: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    software: dict[str, str] = {}
    people: list[People] = []
    formula: Formula | None = Field(default=None, exclude_if=operator.not_)

    @model_validator(mode="after")
    def _kind_is_backed(self) -> Self:
        if (self.score_kind == "atrophy_pattern") != (self.classes is None):
            raise ValueError("a probability needs classes, and an atrophy_pattern has none")
        if (self.score_kind == "conversion_probability") != (self.calibration is not None):
            raise ValueError("a conversion_probability, and nothing else, has a calibration")
        if self.architecture.reads_measures != (self.formula is not None):
            raise ValueError("a model of measures, and nothing else, has a formula")
        return self

    @property
    def weight_files(self) -> list[str]:
        return [] if self.formula else weight_names(self.members)

    def scores(self, logits: Array | float) -> Array:
        """Logits as scores from 0 to 1, calibrated if the model is."""
        from scipy.special import expit  # slow to import

        line = self.calibration
        return expit(logits * line.slope + line.intercept if line else logits)

    @property
    def is_single_scan_starter(self) -> bool:
        return self.score_kind == "atrophy_pattern" and len(self.architecture.inputs) == 1

    def succeeds(self, earlier: Card) -> bool:
        """Whether this is a starter of today's kind, and `earlier` one that 0.1 to 0.4 shipped."""
        are_starters = self.score_kind == earlier.score_kind == "atrophy_pattern"
        is_released = earlier.metrics in EARLIER_STARTERS
        return are_starters and bool(self.architecture.regions) and is_released

    def score_and_spread(self, logits: Array) -> tuple[float, float | None]:
        """From each member's logit: the ensemble's score, and the SD of the members' own."""
        spread = float(self.scores(logits).std(ddof=1)) if len(logits) > 1 else None
        return float(self.scores(logits.mean())), spread

    def label(self, score: float) -> str | None:
        """The class at the model's threshold. The starter never gives one."""
        if self.classes is None or self.threshold is None:
            return None
        return self.classes.positive if score >= self.threshold else self.classes.negative

    def described(self) -> str:
        """The whole card in words."""
        network = self.architecture
        figures = {
            name.replace("_", " "): figure.get("value", figure.get("mean"))
            if isinstance(figure, dict)
            else figure
            for name, figure in self.metrics.items()
        }
        sections = {
            self.name: f"{self.score_kind}. {self.meaning}",
            "Network": ""
            if self.formula
            else f"{network.kind}, width {network.width:g}, {self.members} averaged.",
            "Formula": str(self.formula or ""),
            "Trained on": self.training_data,
            "Tested on": " ".join(self.tested_on),
            "Figures": "\n".join(
                f"{name}: {v:.3g}" for name, v in figures.items() if isinstance(v, float | int)
            ),
            "Not tested on": " ".join(self.not_tested_on),
            "Licence": self.licence,
        }
        return "\n\n".join(f"{title}\n{text}" for title, text in sections.items() if text)

    @property
    def plain_name(self) -> str:
        """Of the score."""
        if fit := self.calibration:
            return f"Probability of AD by year {fit.horizon_years:g}"
        if self.classes:
            return f"Probability of {self.classes.positive} against {self.classes.negative}"
        return "AD-like pattern of atrophy"

    @property
    def meaning(self) -> str:
        """What to show beside every score of this model."""
        if fit := self.calibration:
            who = (
                "has MCI at the scan"
                if fit.from_baseline
                else "still has MCI at the follow-up scan"
            )
            years = "1 year" if fit.horizon_years == 1 else f"{fit.horizon_years:g} years"
            dropout = ", allowing for dropout" if fit.allows_for_dropout else ""
            return (
                f"For someone who {who}, the probability of Alzheimer's disease within {years} of "
                f"baseline, where {fit.conversion_rate:.0%} convert, as in the {fit.people} people "
                f"that it was calibrated on{dropout}."
            )
        if self.classes:
            return (
                f"The probability of {self.classes.positive} against {self.classes.negative}, "
                "among people like those the model was trained on. For any other group, such as "
                "MCI under a model of AD against CN, it is a zero-shot prediction and not a "
                "calibrated risk."
            )
        return (
            "How AD-like the pattern of atrophy is, from 0 to 1, by a model trained on simulated "
            "atrophy. It is not validated on patients, and does not say who will develop dementia."
        )


def read_card(folder: Path) -> Card:
    path = folder / CARD_FILE
    if not path.is_file():
        raise InputError(f"{folder}: it is not a model folder, since it has no {CARD_FILE}.")
    return Card.read(path)


def weight_names(members: int) -> list[str]:
    return [f"weights_{number + 1}.npz" for number in range(members)]


def folder_for_scans(model: Path, has_followup: bool) -> Path:
    """The model's own folder or, where a starter is given one scan, its single-scan network's."""
    has_single_scan = (model / SINGLE_SCAN / CARD_FILE).exists()
    return model / SINGLE_SCAN if has_single_scan and not has_followup else model


def single_scan_folder(model: Path) -> Path:
    """The network that gives `single_scan_score`: a starter's own, or else the shipped one."""
    folder = folder_for_scans(model, has_followup=False)
    return folder if read_card(folder).is_single_scan_starter else STARTER / SINGLE_SCAN


def model_key(model: Path) -> str:
    """The same for a model wherever it is kept, and different for any other.

    The weights count by the checksums in their archives, since they may be gigabytes.
    """
    parts: list[object] = []
    for folder in dict.fromkeys((model, folder_for_scans(model, has_followup=False))):
        card = read_card(folder)
        parts.append(card.model_dump_json(exclude_unset=True))
        for name in card.weight_files:
            try:
                with zipfile.ZipFile(folder / name) as archive:
                    parts.append([member.CRC for member in archive.infolist()])
            except (OSError, zipfile.BadZipFile) as error:
                raise InputError(
                    f"{folder / name}: the model's weights are missing or damaged."
                ) from error
    return digest_of(parts)


def weights_bytes(folder: Path) -> int:
    """They are stored uncompressed, so this is what they take in memory."""
    return sum((folder / name).stat().st_size for name in read_card(folder).weight_files)


def software_versions() -> dict[str, str]:
    """Of those that are installed."""
    names = ("mcigui", "tensorflow", "torch", "keras", "SimpleITK", "nibabel", "numpy", "scipy")
    versions = {}
    for name in names:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
