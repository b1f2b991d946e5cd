"""One subject's report."""

from pathlib import Path
from typing import Any

from mcigui.change.measured import CAUTION, PUBLISHED_SOURCES, TABLE_HEADINGS
from mcigui.options import DISCLAIMER, VISIT_WORDS
from mcigui.report.maps import CHANGE, HEAT, map_picture
from mcigui.report.methods import methods
from mcigui.report.pages import render, write_page
from mcigui.scans.read import PathLike
from mcigui.scoring.result import Result

TEMPLATE = "subject.html"


def subject_page(result: Result) -> str:
    return render(TEMPLATE, **_values(result))


def save_report(result: Result, path: PathLike) -> None:
    """Write the report as one HTML file, or as a PDF if the name ends in .pdf."""
    write_page(Path(path), TEMPLATE, **_values(result))


def _values(result: Result) -> dict[str, Any]:
    brain = next((part.aligned for part in result.visits.values() if part.aligned), None)
    shown = list(result.visits.items())
    heatmaps = [
        (VISIT_WORDS[visit], map_picture(part.mni, part.heatmap, HEAT), part.regions[:5])
        for visit, part in (shown[-1:] if result.card.architecture.sees_change else shown)
        if part.mni and part.heatmap
    ]
    return {
        "title": result.subject,
        "result": result,
        "headings": TABLE_HEADINGS,
        "caution": f"{CAUTION} {PUBLISHED_SOURCES}",
        "change_map": brain and result.change_map and map_picture(brain, result.change_map, CHANGE),
        "heatmaps": heatmaps,
        "checks": [(VISIT_WORDS[visit], part) for visit, part in shown],
        "methods": methods(result.card, result.heatmap, result.software, bool(result.change_map)),
        "disclaimer": DISCLAIMER,
    }
