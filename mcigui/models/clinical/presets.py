"""Sets of predictors that have a name: the paper's 15, and ADNIMERGE's."""

from dataclasses import dataclass

from mcigui.io.tables import plain

Range = tuple[float, float]

VISUAL_RATING: Range = (0, 4)  # the one range that the paper states


@dataclass(frozen=True)
class PaperPredictor:
    """A predictor of Grassi and others (2019), with its mean and SD from their Table 1."""

    heading: str
    title: str
    normal: tuple[float, float]
    alzheimers: tuple[float, float]
    valid: Range | None = None
    also: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (self.heading, self.title, *self.also)


def _rating(side: str, part: str, short: str, *figures: tuple[float, float]) -> PaperPredictor:
    title = f"{side} {part} atrophy (VRS)"
    return PaperPredictor(f"VRS-{short}-{side[0]}", title, figures[0], figures[1], VISUAL_RATING)


_HOPKINS, _SIT = "Hopkins Verbal Learning Test Revised", "Semantic Interference Test"
# Table 1 prints "Center" where its text says left.
PAPER = (
    PaperPredictor(
        "ModCDR-M",
        "Modified Clinical Dementia Rating Scale, Memory Sum Score",
        (0.88, 1.11),
        (4.49, 2.25),
    ),
    _rating("Right", "hippocampus", "HPC", (0.56, 0.68), (1.79, 1.23)),
    _rating("Left", "hippocampus", "HPC", (0.48, 0.64), (1.96, 1.21)),
    _rating("Right", "entorhinal cortex", "ERC", (0.30, 0.60), (1.41, 1.19)),
    _rating("Left", "entorhinal cortex", "ERC", (0.38, 0.65), (1.73, 1.27)),
    _rating("Right", "perirhinal cortex", "PRC", (0.32, 0.62), (1.39, 1.30)),
    PaperPredictor("HVLTR-R", f"{_HOPKINS}, Total Recall", (25.62, 4.42), (14.13, 4.93)),
    PaperPredictor("HVLTR-D", f"{_HOPKINS}, Delayed Recall", (9.16, 2.05), (2.12, 2.69)),
    PaperPredictor("SIT-RT", f"{_SIT}, Retroactive Total Score", (25.66, 2.16), (13.43, 6.97)),
    PaperPredictor("SIT-RC", f"{_SIT}, Recognition Total Score", (28.40, 1.74), (18.55, 6.74)),
    PaperPredictor(
        "LM-I", "Logical Memory, Immediate Recall Score (WMS-IV)", (13.03, 3.47), (5.45, 3.54)
    ),
    PaperPredictor(
        "LM-D", "Logical Memory, Delayed Recall Score (WMS-IV)", (11.38, 3.42), (2.96, 3.22)
    ),
    PaperPredictor(
        "TMT-B-errors",
        "Trail Making B, Errors",
        (0.69, 0.98),
        (2.56, 3.56),
        also=("Trial Making B, Errors",),
    ),
    PaperPredictor("heart_rate", "Heart Rate (in beats-per-minute)", (69.72, 8.40), (70.37, 9.44)),
    # The share with a history. Table 1's rows seem swapped, since they give one to 97% of normals.
    PaperPredictor(
        "infarction",
        "History of myocardial infarction",
        (6 / 197, 0),
        (7 / 75, 0),
        also=("myocardial_infarction",),
    ),
)

ADNIMERGE = (
    *("AGE", "PTGENDER", "PTEDUCAT", "APOE4", "CDRSB", "ADAS11", "ADAS13", "ADASQ4", "MMSE"),
    *("RAVLT_immediate", "RAVLT_learning", "RAVLT_forgetting", "LDELTOTAL", "DIGITSCOR"),
    *("TRABSCOR", "FAQ", "MOCA"),
)


def known(heading: str) -> PaperPredictor | None:
    return next((k for k in PAPER if plain(heading) in map(plain, k.names)), None)


def spellings(heading: str) -> tuple[str, ...]:
    """The headings under which a predictor may stand in another table."""
    return (heading, *(found.names if (found := known(heading)) else ()))
