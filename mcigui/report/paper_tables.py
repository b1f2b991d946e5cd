"""Tables 2 and 3 of Ocasio and Duong (2021), filled with a study's own figures."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcigui.io.tables import aligned_text, encode_table
from mcigui.stats.performance import ENSEMBLE_COLUMNS, FOLD_COLUMNS, Performance

# Mean test balanced accuracy, as far as the paper's text gives it. It does not say which visit its
# single-timepoint figures for Table 2 are for, so they are listed for both.
PAPER = {
    ("sequential", "baseline", ""): "0.860 (visit not stated)",
    ("sequential", "followup", ""): "0.860 (visit not stated)",
    ("wide_residual", "baseline", ""): "0.840 (visit not stated)",
    ("wide_residual", "followup", ""): "0.840 (visit not stated)",
    ("bottleneck", "baseline", ""): "0.727 (visit not stated)",
    ("bottleneck", "followup", ""): "0.727 (visit not stated)",
    ("sequential", "siamese_subtract", ""): "under 0.65",
    ("wide_residual", "siamese_subtract", ""): "under 0.65",
    ("bottleneck", "siamese_subtract", ""): "under 0.65",
    ("sequential", "twin", ""): "0.876",
    ("wide_residual", "twin", ""): "0.887",
    ("bottleneck", "twin", ""): "0.800",
    ("sequential", "twin", "zero-shot"): "0.795",
    ("sequential", "followup", "zero-shot"): "0.774",
}
NOTE = (
    "BA is balanced accuracy at 0.5. Brackets hold the SD over the folds or, for their ensemble, "
    "a 95% BCa bootstrap interval. The last column is the paper's own result on its ADNI "
    "cohort (Ocasio and Duong 2021), not this study's, and is blank where its text gives none."
)


@dataclass(frozen=True)
class TableLine:
    """One row. `transfer` is empty in Table 2."""

    model: str
    visits: str
    transfer: str
    performance: Performance


def paper_table(entries: Sequence[TableLine]) -> tuple[bytes, str]:
    """As CSV, with a number in each cell, and as Markdown."""
    named = 3 if any(entry.transfer for entry in entries) else 2
    names = ("model", "visits", "transfer")[:named]
    keys = [(entry.model, entry.visits, entry.transfer) for entry in entries]
    numbers = [_numbers(entry.performance) for entry in entries]
    table = encode_table(
        (*names, *numbers[0], "paper_test_balanced_accuracy"),
        [
            (*key[:named], *row.values(), PAPER.get(key))
            for key, row in zip(keys, numbers, strict=True)
        ],
    )
    return table, aligned_text(
        (*names, *FOLD_COLUMNS, *ENSEMBLE_COLUMNS, "the paper's test BA"),
        [
            (*key[:named], *entry.performance.cells(), PAPER.get(key, ""))
            for key, entry in zip(keys, entries, strict=True)
        ],
    )


def _numbers(performance: Performance) -> dict[str, float | None]:
    numbers = {}
    for name, figure in performance.as_dict().items():
        if not isinstance(figure, dict):
            numbers[name] = figure
        elif "sd" in figure:
            numbers |= {name: figure["mean"], f"{name}_sd": figure["sd"]}
        else:
            low, high = figure["interval"] or (None, None)
            numbers |= {name: figure["value"], f"{name}_low": low, f"{name}_high": high}
    return numbers
