"""The choices that users make. Nothing heavy is imported, so `mcigui --help` stays quick."""

from typing import Literal

Backend = Literal["simpleitk", "fsl"]
DEFAULT_BACKEND: Backend = "simpleitk"

Blocks = Literal["sequential", "wide_residual", "bottleneck"]
Visits = Literal["twin", "siamese", "siamese_subtract", "baseline", "followup"]
Head = Literal["max", "average", "dense"]
Optimiser = Literal["adam", "sgd"]

Visit = Literal["baseline", "followup"]
VISITS: tuple[Visit, ...] = ("baseline", "followup")
VISIT_WORDS: dict[Visit, str] = {"baseline": "Baseline", "followup": "Follow-up"}
