"""What the model reads of a person. Training and scoring both take it from here."""

import math
from collections.abc import Iterable

from mcigui.core.findings import Finding
from mcigui.datasets.demographics import Demographics
from mcigui.morphometry.labels.table import INTRACRANIAL
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.morphometry.measured import MIN_MONTHS, MeasuredChange, Region

# Each region's volume is taken over another's, so that the size of the head cancels.
VOLUMES = {
    **dict.fromkeys(("hippocampus", "amygdala", "entorhinal", "middle_temporal"), "brain"),
    **dict.fromkeys(("inferior_horn", "ventricles"), "brain"),
    "brain": INTRACRANIAL,
}
RATES: tuple[Region, ...] = ("brain", "ventricles", "hippocampus")
NEEDED_VOLUMES = ("hippocampus", "brain")
AGE, MALE = "age", "male"
PERSON_NEEDED = "age_or_sex_needed"

REGION_OF = {f"{region}_volume": region for region in VOLUMES} | {
    f"{region}_rate": region for region in RATES
}
"""By the measure's name."""

type Measures = dict[str, float]
"""Volumes and rates are 100 times a logarithm, and so close to percent. One unknown is left out."""


def measures_of(
    baseline: Volumes, change: MeasuredChange | None, months: float | None, person: Demographics
) -> Measures:
    """An interval under 6 months counts as 6, to keep noise down."""
    ml = baseline.ml
    found = {
        f"{region}_volume": 100 * math.log(ml[region] / ml[whole])
        for region, whole in VOLUMES.items()
        if ml.get(region) and ml.get(whole)
    }
    if change and months is not None:
        years = max(months, MIN_MONTHS) / 12
        for region in RATES:
            if figure := change.figures.get(region):
                found[f"{region}_rate"] = 100 * math.log1p(figure.percent / 100) / years
    if person.age is not None:
        found[AGE] = person.age
    if person.sex:
        found[MALE] = float(person.sex == "M")
    return found


def reason_for_no_measures(baseline: Volumes) -> Finding | None:
    """Any other volume that is withheld is taken to be the training people's median."""
    for region in NEEDED_VOLUMES:
        if reason := baseline.withheld.get(region):
            message = f"There is no score: the baseline's {region} has no volume, since {reason}."
            return Finding("warning", "scan_unreliable", message)
    return None


def reason_for_unknown_person(used: Iterable[str], measures: Measures) -> Finding | None:
    names = {AGE: "age", MALE: "sex"}
    if not (unknown := [names[name] for name in used if name in names and name not in measures]):
        return None
    message = f"There is no score: this model needs the person's {' and '.join(unknown)}."
    return Finding("warning", PERSON_NEEDED, message)
