"""What Review shows of each visit, and which subjects stand out from their study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

from mcigui.preprocess.artefacts import ARTEFACT_WORDS
from mcigui.results.result_file import ResultFile

ARTEFACT_COLUMNS = {name: f"worst_{name}" for name in ARTEFACT_WORDS}


@dataclass(frozen=True)
class VisitQuality:
    name: str
    """As in `Result.visits`."""
    months: float | None = None
    left_out: str | None = None
    alignment: float | None = None
    """Its correlation with the template. A scan that could not be read has none."""
    artefacts: Mapping[str, float] = field(default_factory=dict)


def visits_in(saved: ResultFile) -> tuple[VisitQuality, ...]:
    visits = []
    for n, (name, visit) in enumerate(saved.visits.items()):
        figures = visit.measures | (saved.course.visits[n].artefacts if saved.course else {})
        artefacts = {key: figures[key] for key in ARTEFACT_WORDS if key in figures}
        alignment = figures.get("template_correlation", None if visit.left_out else 0)
        visits.append(VisitQuality(name, visit.months, visit.left_out, alignment, artefacts))
    return tuple(visits)


def worst_artefacts(visits: Sequence[VisitQuality]) -> dict[str, float]:
    """Over the visits that are used, since only those can spoil a figure."""
    worst: dict[str, float] = {}
    for visit in visits:
        for name, value in () if visit.left_out else visit.artefacts.items():
            worst[name] = max(value, worst.get(name, value))
    return worst


def excesses(subjects: Sequence[Mapping[str, float]]) -> list[dict[str, float]]:
    """How far each figure lies above the study's median, in mean absolute deviations.

    That puts figures of any unit and scanner on one scale. The median absolute deviation would be
    zero for a figure that most people lack, such as a new lesion.
    """
    scales = {}
    for name in {name for figures in subjects for name in figures}:
        values = [figures[name] for figures in subjects if name in figures]
        middle = median(values)
        scales[name] = middle, fmean(abs(value - middle) for value in values) or 1
    return [
        {name: (value - scales[name][0]) / scales[name][1] for name, value in figures.items()}
        for figures in subjects
    ]
