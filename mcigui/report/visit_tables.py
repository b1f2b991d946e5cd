"""Tables of all of a person's visits, as text, for the report and the printed summary."""

from mcigui.core.options import VISIT_WORDS
from mcigui.morphometry.labels.table import MAIN_REGIONS
from mcigui.morphometry.measured import REGION_WORDS, Region, percent_text
from mcigui.preprocess.artefacts import ARTEFACT_WORDS
from mcigui.results.result import Result
from mcigui.results.volume_rows import figures_of

Table = tuple[tuple[str, ...], list[tuple[str, ...]]]
"""The headings and the rows."""
SHOWN: tuple[Region, ...] = ("brain", "ventricles", "hippocampus")
MAX_VISITS_ACROSS = 4  # more do not fit a page or a terminal


def volume_tables(result: Result) -> list[Table]:
    """The visits side by side, in as many tables as they need. Empty without labels."""
    if not result.is_series:
        return [(result.volume_headings, rows)] if (rows := result.volume_table()) else []
    names, tables = [name for name, visit in result.visits.items() if visit.volumes], []
    for start in range(0, len(names), MAX_VISITS_ACROSS):
        shown = names[start : start + MAX_VISITS_ACROSS]
        rows = [
            (words, *(_volume_text(*result.visits[name].volume_cells(region)) for name in shown))
            for region, words in MAIN_REGIONS.items()
        ]
        tables.append((("ml (centile)", *(VISIT_WORDS[name] for name in shown)), rows))
    return tables


def changes_table(result: Result) -> Table:
    """Each visit's change from the baseline. A pair has no rows, since its change says it all."""
    rows: list[tuple[str, ...]] = []
    if (course := result.course) and result.is_series:
        baseline = list(result.visits).index("baseline")
        for index, (name, visit) in enumerate(result.visits.items()):
            cells = ["left out" if visit.left_out else ""] * len(SHOWN)
            if index != baseline and not visit.left_out:
                changes = (course.between(region, baseline, index) for region in SHOWN)
                cells = [percent_text(*figures_of(change)) or "withheld" for change in changes]
            months = "unknown" if visit.months is None else f"{visit.months:.1f}"
            rows.append((VISIT_WORDS[name], months, *cells))
    return ("from baseline", "months", *(REGION_WORDS[region] for region in SHOWN)), rows


def artefacts_table(result: Result) -> Table:
    """It has a column for each figure that any visit has."""
    figures = {name: dict(visit.measures) for name, visit in result.visits.items()}
    if result.course:
        for name, compared in zip(result.visits, result.course.visits, strict=True):
            figures[name] |= compared.artefacts
    kinds = [kind for kind in ARTEFACT_WORDS if any(kind in found for found in figures.values())]
    rows = [
        (VISIT_WORDS[name], *(f"{found[kind]:.3f}" if kind in found else "" for kind in kinds))
        for name, found in figures.items()
        if found.keys() & set(kinds)
    ]
    return ("", *(ARTEFACT_WORDS[kind] for kind in kinds)), rows


def _volume_text(ml: str, centile: str) -> str:
    return f"{ml} ({centile})" if centile else ml
