"""The label and the predictors that are offered until the user chooses others."""

from itertools import pairwise

import numpy as np

from mcigui.core.errors import InputError
from mcigui.io.tables import plain
from mcigui.io.tables.numbers import read_number
from mcigui.models.clinical import (
    adnimerge,
    cells,
    codes,
    headings,
    identifiers,
    mri,
    personal,
    presets,
)
from mcigui.models.clinical.classes import LabelledRows, label_counts
from mcigui.models.clinical.predictors import found_codes, is_numeric
from mcigui.models.clinical.source import ClinicalTable

LIKELY_LABELS = (adnimerge.DIAGNOSIS, "diagnosis", "DX", "label", "group", "conversion", "outcome")
LIKELY_POSITIVE = ("ad", "dementia", "pmci", "converter", "1", "d+", "a")
LIKELY_NEGATIVE = ("cn", "control", "normal", "hc", "smci", "stable", "0", "d-", "c")
PERSONAL = "a personal detail or a date"
OTHER_PRESET = "not in the preset"


def likely_label(source: ClinicalTable) -> str | None:
    table = source.table
    outcomes = (h for h in table.headings if headings.why_not_a_predictor(h) == "an outcome")
    likely = (h for name in LIKELY_LABELS for h in table.headings if plain(h) == plain(name))
    named = (*likely, *outcomes)
    return next(
        (h for h in named if 2 <= len(label_counts(source, h)) <= headings.MAX_LEVELS), None
    )


def likely_classes(labels: list[str]) -> tuple[str, str]:
    """Of at least two."""
    negative = min(labels, key=lambda text: cells.label(text) not in LIKELY_NEGATIVE)
    others = [text for text in labels if text != negative]
    return min(others, key=lambda text: cells.label(text) not in LIKELY_POSITIVE), negative


def objections(chosen: LabelledRows) -> dict[str, str]:
    """For each column, why it is no predictor by default. The empty string makes it one."""
    source = chosen.source
    table, preset = source.table, None
    if source.preset == "paper":
        found = {known.heading: table.find(*known.names) for known in presets.PAPER}
        if absent := [name for name, heading in found.items() if not heading]:
            raise InputError(f"{table.name}: it lacks the paper's predictors {', '.join(absent)}.")
        preset = set(found.values())
    elif source.preset == "adnimerge":
        preset = set(map(table.find, presets.ADNIMERGE))

    def objection(heading: str) -> str:
        if heading in (chosen.label, source.subject):
            return "the label" if heading == chosen.label else "an identifier"
        if source.joined and heading in mri.COLUMNS:
            return "" if heading in source.joined.usual else "another measure of the same scans"
        if from_a_batch := mri.why_not_a_predictor(heading):
            return from_a_batch
        if preset is not None and heading not in preset:
            return headings.why_not_a_predictor(heading) or OTHER_PRESET
        if source.preset == "paper":
            return ""
        if presets.known(heading):
            return _by_content(chosen, heading)
        texts = table.column(heading)
        if personal.is_personal(heading, texts) or personal.may_be_personal(heading, texts):
            return PERSONAL
        if reason := headings.why_not_a_predictor(heading) or chosen.later.get(heading):
            return reason
        if heading in chosen.elsewhere:
            return only_at(chosen.elsewhere[heading])
        return _by_content(chosen, heading)

    return {heading: objection(heading) for heading in table.headings if heading}


def only_at(visit: str) -> str:
    return f"only at {visit}"


def _by_content(chosen: LabelledRows, heading: str) -> str:
    texts = chosen.source.table.column(heading)
    if missing_codes := found_codes(chosen.source, heading):
        texts = ["" if codes.value_of(text) in missing_codes else text for text in texts]
    spelt = {text: cells.level(text) for text in set(texts)}
    levels = np.array([spelt[text] for text in texts])
    present = levels != ""
    distinct = set(spelt.values()) - {""}
    classes = chosen.positive, ~chosen.positive
    if any(present[rows].mean() < 0.5 for rows in classes if rows.any()):
        return "mostly missing in a class"
    if len(distinct) < 2:
        return "the same for everyone"
    if headings.is_form_status(heading, distinct):
        return "bookkeeping"
    # In a small table, names would pass for a category with a level for each person.
    max_levels = min(headings.MAX_LEVELS, max(4, 0.7 * present.sum()))
    if len(distinct) > max_levels and not is_numeric(texts):
        if identifiers.looks_like_id_codes(distinct):
            return "an identifier"
        return "free text or dates"
    if identifiers.looks_like_identifiers(heading, texts) or _counts_rows(texts):
        return "an identifier"
    of_positives, of_negatives = (set(levels[rows & present]) for rows in classes)
    if not of_positives & of_negatives and len(distinct) <= 3 and len(texts) > 2 * len(distinct):
        return "the label under another name"
    return ""


def _counts_rows(texts: list[str]) -> bool:
    """Whether these are row numbers, which give the label away in a table sorted by it."""
    numbers = [read_number(text) for text in texts if text.isdecimal()]
    values = [number.value for number in numbers if number]
    rising = all(a < b for a, b in pairwise(values))
    return len(values) == len(texts) > 2 * headings.MAX_LEVELS and rising
