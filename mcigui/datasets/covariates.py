"""A table's further columns, as a subject's or a visit's covariates."""

import re
from collections.abc import Container, Iterable, Mapping

from mcigui.core.options import Sex
from mcigui.core.subjects import Covariates, Outcome
from mcigui.io.tables import Row, plain
from mcigui.io.tables.table import MISSING

# Headings without their letter case, spaces and punctuation. Of several in a table, the first wins.
USUAL_NAMES = {
    "age": (
        *("age", "ageyears", "ageinyears", "ageyrs", "agey", "patientage"),
        *("agebl", "agebaseline", "ageatbaseline", "baselineage"),
        *("ageatscan", "agescan", "scanage", "ageatmri", "agemri"),
    ),
    "sex": ("sex", "sexmf", "sexfm", "sexatbirth", "patientsex", "gender", "gendermf", "ptgender"),
    "site": ("site", "siteid", "centre", "center"),
    "group": ("group",),
    "mmse": ("mmse",),
}
SEXES: dict[str, Sex] = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}
OLDEST_AGES = ("89+", "90+")
"""How BIDS and HIPAA write every age from there on. They count as 89 and 90."""
EVENTS: dict[float | str, bool] = {
    "yes": True,
    "true": True,
    1: True,
    "no": False,
    "false": False,
    0: False,
}
DEATH_WORDS = ("died", "dead", "death", "deceased")
# With a zero in front it is a code, such as site 007.
NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)([.,]\d+)?(e[-+]?\d\d?)?", re.IGNORECASE)
LEVELS_LIKE_MISSING = ("none", "-")
"""In a column of words they are levels, as in `amyloid` with + and -."""


def columns_of_words(rows: Iterable[Row]) -> set[str]:
    """The headings of the further columns that hold something other than numbers."""
    return {
        heading
        for row in rows
        for heading, text in row.others.items()
        if text.casefold() not in MISSING and not NUMBER.fullmatch(text)
    }


def covariates_in(cells: Mapping[str, str], in_words: Container[str] = ()) -> Covariates:
    """`cells` are by their headings. A missing value is left out.

    `in_words` is from `columns_of_words`.
    """
    given = [heading for heading, text in cells.items() if text.casefold() not in MISSING]
    names = _usual_names(given)
    covariates: dict[str, float | str] = {}
    for heading, text in cells.items():
        is_a_level = text.casefold() in LEVELS_LIKE_MISSING and heading in in_words
        if not heading or not (heading in given or (is_a_level and not _usual_names([heading]))):
            continue
        name = names.get(heading, heading)
        if name == "age" and text in OLDEST_AGES:
            text = text.removesuffix("+")
        if name == "sex":
            covariates[name] = SEXES.get(text.casefold(), text)
        else:
            covariates[name] = float(text.replace(",", ".")) if NUMBER.fullmatch(text) else text
    return covariates


def _usual_names(headings: Iterable[str]) -> dict[str, str]:
    """By heading."""
    by_spelling = {plain(heading): heading for heading in headings}
    names = {}
    for name, spellings in USUAL_NAMES.items():
        if found := [by_spelling[spelling] for spelling in spellings if spelling in by_spelling]:
            names[found[0]] = name
    return names


def outcome_in(covariates: Covariates) -> Outcome | None:
    """From `event` and `event_months`. `None` unless both are there and make sense."""
    event, months = covariates.get("event", ""), covariates.get("event_months")
    event = event.casefold() if isinstance(event, str) else event
    died = event in (2, *DEATH_WORDS)
    if not isinstance(months, float) or not (died or event in EVENTS):
        return None
    return Outcome(EVENTS.get(event, False), months, died)
