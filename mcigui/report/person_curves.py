"""The centile curves of a result."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from mcigui.morphometry.labels.volumes import Volumes
from mcigui.report.centiles import DEFAULT_REGIONS, centile_figure
from mcigui.results.result import Result


def has_centiles(result: Result) -> bool:
    visits = result.visits.values()
    return any(visit.centiles and visit.centiles.values for visit in visits if not visit.left_out)


def visits_on_curves(
    result: Result, regions: Sequence[str] = DEFAULT_REGIONS
) -> list[tuple[float, Volumes]]:
    """The age and the volumes of each visit that is used and has a centile of these regions."""
    return [
        (age, visit.volumes)
        for timepoint, visit in result.visits.items()
        if not visit.left_out
        if visit.volumes and visit.centiles and visit.centiles.values.keys() & set(regions)
        if (age := result.age_at(timepoint)) is not None
    ]


def person_curves(
    result: Result,
    regions: Sequence[str] = DEFAULT_REGIONS,
    *,
    dark: bool = False,
    columns: int = 3,
) -> Figure | None:
    """With each visit on them, or `None` if no visit has a centile of these regions."""
    visits = visits_on_curves(result, regions)
    if not (visits and result.norms and result.sex):
        return None
    return centile_figure(result.norms, result.sex, visits, regions, dark=dark, columns=columns)
