"""The rows of volumes.csv, and the main volumes as columns of result.json and results.csv."""

from collections.abc import Iterator, Mapping

from mcigui.morphometry.course import Estimate
from mcigui.morphometry.labels.table import INTRACRANIAL, MAIN_REGIONS, REGION_LABELS
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.morphometry.measured import Figure
from mcigui.morphometry.norms import Centiles

HEADINGS = (
    *("subject", "visit", "months", "region", "volume_ml", "centile"),
    *("change_percent", "change_low", "change_high", "source", "note"),
)
REGIONS = tuple(dict.fromkeys([INTRACRANIAL, *MAIN_REGIONS, *REGION_LABELS]))
"""In the table's order: the main regions first."""
ML_COLUMNS = {region: f"{region}_ml" for region in MAIN_REGIONS}
CENTILE_COLUMNS = {region: f"{region}_centile" for region in MAIN_REGIONS if region != INTRACRANIAL}
VOLUME_COLUMNS = (*ML_COLUMNS.values(), *CENTILE_COLUMNS.values())


def visit_rows(
    subject: str,
    visit: str,
    months: float | None,
    volumes: Volumes,
    centiles: Centiles | None = None,
    changes: Mapping[str, Estimate | Figure | str] = {},
) -> Iterator[list[object]]:
    """A row under `HEADINGS` for each region.

    `changes` are from the baseline to this visit, or the reason why one is withheld. Only a
    measured change is given: the difference of two labellings is far noisier.
    """
    for region in REGIONS:
        ml, change = volumes.ml.get(region), changes.get(region)
        centile = centiles.values.get(region) if centiles else None
        notes = [volumes.withheld.get(region, "it was not measured")] if ml is None else []
        if isinstance(change, str):
            if change not in notes:
                notes.append(f"the change is withheld: {change}")
            change = None
        figures = ml, centile, *figures_of(change)
        yield [subject, visit, months, region, *figures, volumes.source, "; ".join(notes)]


def figures_of(change: Estimate | Figure | None) -> tuple[float | None, float | None, float | None]:
    """The percent and the two ends of its interval."""
    return (change.percent, change.low, change.high) if change else (None, None, None)


def empty_rows(subject: str, visit: str, months: float | None, why: str) -> Iterator[list[object]]:
    """For a visit that must not be analysed, so that the table still says who is missing."""
    for region in REGIONS:
        yield [subject, visit, months, region, None, None, None, None, None, "", why]


def volume_columns(volumes: Volumes | None, centiles: Centiles | None) -> dict[str, float | None]:
    """By `VOLUME_COLUMNS`."""
    ml, values = volumes.ml if volumes else {}, centiles.values if centiles else {}
    return {
        **{column: ml.get(region) for region, column in ML_COLUMNS.items()},
        **{column: values.get(region) for region, column in CENTILE_COLUMNS.items()},
    }
