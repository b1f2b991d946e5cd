"""One subject's report."""

from typing import Any

from mcigui.core.options import DISCLAIMER, TIMEPOINTS, VISIT_WORDS
from mcigui.morphometry.measured import PUBLISHED_SOURCES, TABLE_HEADINGS
from mcigui.report.maps import CHANGE, HEAT, map_picture
from mcigui.report.methods import methods
from mcigui.report.pages import render_page
from mcigui.report.person_curves import person_curves
from mcigui.report.png import as_png
from mcigui.report.summary import person_line, what_it_shows
from mcigui.report.trajectory import trajectory_figure
from mcigui.report.visit_tables import SHOWN, artefacts_table, changes_table, volume_tables
from mcigui.results.result import RATE_HEADINGS, TOO_FAINT, Result
from mcigui.results.withheld import shown_change

TEMPLATE = "subject.html"
NO_LABELS = (
    "This result was saved without labels, so it has no volumes, and its regions' names and "
    "outlines come from the template. Score the scans again for the person's own."
)
LABELS_MISSING = "A visit's label file is missing, so its regions in the viewer are the template's."


def subject_page(result: Result, file_name: str) -> bytes:
    """As one page of PDF if the name ends in .pdf, and otherwise as HTML."""
    if file_name.casefold().endswith(".pdf"):
        from mcigui.report.subject_pdf import subject_pdf  # the PDF back end is slow to import

        return subject_pdf(result, volume_notes(result))
    return render_page(file_name, TEMPLATE, **_values(result))


def volume_notes(result: Result) -> list[str]:
    """What stands under the volumes, or in their place."""
    visits = result.visits.values()
    if any(visit.mni and not visit.labels for visit in visits):
        has_volumes = any(visit.volumes for visit in visits)
        return [*result.volume_notes, LABELS_MISSING if has_volumes else NO_LABELS]
    return result.volume_notes


def _values(result: Result) -> dict[str, Any]:
    change_map = shown_change(result)[0]
    brain = result.visits["baseline"].aligned if change_map else None
    scored = [(name, part) for name, part in result.visits.items() if name in TIMEPOINTS]
    one_map = result.card and result.card.architecture.sees_change and result.score is not None
    heatmaps = [
        (VISIT_WORDS[visit], map_picture(part.mni, part.heatmap, HEAT), part.ranking)
        for visit, part in (scored[-1:] if one_map else scored)
        if part.mni and part.heatmap
    ]
    curves, steps = person_curves(result), result.stored().steps()
    has_trajectory = result.is_series and any(map(result.trajectory, SHOWN))
    return {
        "title": result.subject,
        "result": result,
        "person": person_line(result),
        "summary": what_it_shows(result),
        "volume_notes": volume_notes(result),
        "curves": as_png(curves) if curves else None,
        "headings": TABLE_HEADINGS,
        "caution": f"{result.caution} {PUBLISHED_SOURCES}",
        "volumes": volume_tables(result),
        "changes": changes_table(result),
        "rate_headings": RATE_HEADINGS,
        "trajectory": as_png(trajectory_figure(result)) if has_trajectory else None,
        "artefacts": artefacts_table(result),
        "change_map": brain and change_map and map_picture(brain, change_map, CHANGE),
        "heatmaps": heatmaps,
        "too_faint": TOO_FAINT.format(heatmap="heatmap"),
        "checks": [
            (VISIT_WORDS[visit], part) for visit, part in result.visits.items() if part.picture_png
        ],
        "methods": methods(result.card, result.heatmap, result.software, steps, result.norms),
        "disclaimer": DISCLAIMER,
    }
