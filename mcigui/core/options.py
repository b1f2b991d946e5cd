"""The choices that users make. Nothing heavy is imported, so `mcigui --help` stays quick."""

from dataclasses import dataclass
from typing import Literal

DISCLAIMER = "Research software, not a medical device."

Backend = Literal["simpleitk", "fsl"]
DEFAULT_BACKEND: Backend = "simpleitk"

Blocks = Literal["sequential", "wide_residual", "bottleneck"]
Visits = Literal["twin", "siamese", "siamese_subtract", "baseline", "followup", "change"]
Head = Literal["max", "average", "dense"]
Optimiser = Literal["adam", "sgd"]

AnalysisLevel = Literal["participant", "group"]
Heatmap = Literal["voxelwise", "pooled", "occlusion"]
DEFAULT_HEATMAP: Heatmap = "voxelwise"

Timepoint = Literal["baseline", "followup"]
TIMEPOINTS: tuple[Timepoint, ...] = ("baseline", "followup")
TIMEPOINT_WORDS: dict[Timepoint, str] = {"baseline": "Baseline", "followup": "Follow-up"}
USUAL_INTERVAL_MONTHS = 12
# A scan every six months for 20 years is 41. All of a person's scans are in memory together.
MAX_VISITS = 50
# At the published rates a healthy hippocampus loses 0.16% in six weeks, which is small beside its
# error, and 0.7% in half a year, which is not.
DEFAULT_RESCAN_DAYS, MAX_RESCAN_DAYS = 42, 180


def numbered_visit(index: int) -> str:
    """The name of a visit that is neither of the scored pair, by its index in time order."""
    return f"visit_{index + 1}"


VISIT_WORDS: dict[str, str] = {
    **{str(timepoint): words for timepoint, words in TIMEPOINT_WORDS.items()},
    **{numbered_visit(index): f"Visit {index + 1}" for index in range(MAX_VISITS)},
}
"""Every name that a result's visit can have, with its words."""

Side = Literal["left", "right"]
SIDES: tuple[Side, ...] = ("left", "right")

Sex = Literal["F", "M"]

Preset = Literal["quick", "paper"]
Trains = Literal["all", "last_block", "head"]

IXI_LICENCE = "CC BY-SA 3.0"
IXI_CREDIT = f"the IXI data set (https://brain-development.org/ixi-dataset/), {IXI_LICENCE}"
STARTER_EPOCHS = 16


@dataclass(frozen=True)
class TrainingOptions:
    """What `train` and `study` share. `None` leaves the choice to the preset."""

    preset: Preset | None = None
    head: Head | None = None
    width: float | None = None
    epochs: int | None = None
    patience: int | None = None
    batch_size: int | None = None
    rate: float | None = None
    optimiser: Optimiser = "adam"
    folds: int = 4
    seed: int = 0
    backend: Backend | None = None
    scheduler: str | None = None
    """A Dask scheduler's address, for preprocessing the cohort."""


# For the voxelwise test. With the default, a p of 0.05 is known to about 0.005.
DEFAULT_PERMUTATIONS, MIN_PERMUTATIONS, MAX_PERMUTATIONS = 2000, 100, 100_000
