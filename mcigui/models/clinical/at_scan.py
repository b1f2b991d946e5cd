"""The clinical values that were known by the follow-up scan, so that MRI has no head start."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from mcigui.datasets.cohort_rules import SAME_VISIT
from mcigui.io.tables import Table
from mcigui.models.clinical import cells, headings, timepoints
from mcigui.models.clinical.classes import LabelledRows
from mcigui.models.clinical.codes import value_of
from mcigui.models.clinical.onset_columns import months_since_first_visit
from mcigui.models.clinical.predictors import Predictor
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.clinical.visits import AGE, numbers, order_visits

# Values that differ from the first visit's in fewer people are corrections, not a second visit's.
MIN_SHARE_CHANGED = 0.1

type Dated = list[tuple[float, str]]
"""A person's cells of one predictor, each with its months since the first visit."""


def with_values_at_scan(
    chosen: LabelledRows,
    whole: ClinicalTable,
    predictors: Sequence[Predictor],
    scan_months: Mapping[int, float],
) -> tuple[LabelledRows, list[str]]:
    """With a new column for each predictor that was measured again, and those columns' headings.

    It holds the latest value by the scan's visit, from a later row of `whole` or from a column such
    as MMSE_m12. `scan_months` are by line.
    """
    source, added = chosen.source, {}
    visits = order_visits(replace(whole, table=whole.all_visits or whole.table))
    table, keys = visits.source.table, visits.source.keys
    elapsed = _elapsed_months(table, visits.people)
    rows_of = {keys[rows[0]][0]: rows for rows in visits.people if keys[rows[0]]}
    limits = [scan_months.get(line, np.inf) + SAME_VISIT for line in source.table.lines]
    for predictor in predictors:
        if predictor.levels or AGE.fullmatch(headings.words(predictor.name)):
            continue
        first, every = source.table.column(predictor.name), table.column(predictor.name)
        wide, latest = _later_columns(source.table, predictor.name), []
        for number, (key, limit) in enumerate(zip(source.keys, limits, strict=True)):
            dated: Dated = [(elapsed[row], every[row]) for row in rows_of[key[0]]]
            dated += [(months, texts[number]) for months, texts in wide]
            known = [
                (m, text) for m, text in dated if 0 < m <= limit and _is_given(predictor, text)
            ]
            latest.append(
                max(known, key=itemgetter(0))[1] if known and limit < np.inf else first[number]
            )
        if np.mean(np.not_equal(latest, first)) >= MIN_SHARE_CHANGED:
            added[f"{predictor.name} at the scan"] = latest
    source = replace(source, table=source.table.with_columns(added))
    return replace(chosen, source=source), list(added)


def _elapsed_months(table: Table, people: list[list[int]]) -> list[float]:
    """By the visits' names or dates, or else by the ages, unless those are only whole years."""
    elapsed = months_since_first_visit(table, people)
    if np.isnan(elapsed).all():
        age = next((h for h in table.headings if AGE.fullmatch(headings.words(h))), None)
        ages = numbers(table, age)
        elapsed = 12 * ages if (ages % 1 > 0).any() else elapsed
        for rows in people:
            elapsed[rows] -= elapsed[rows[0]]
    return list(elapsed)


def _later_columns(table: Table, name: str) -> list[tuple[float, list[str]]]:
    measure = timepoints.read_marker(name).measure
    markers = {heading: timepoints.read_marker(heading) for heading in filter(None, table.headings)}
    return [
        (marker.number, table.column(heading))
        for heading, marker in markers.items()
        if marker.kind == "months" and marker.measure == measure and heading != name
    ]


def _is_given(predictor: Predictor, text: str) -> bool:
    codes = (*predictor.missing_codes, *(cells.ADNI_CODES if predictor.codes_missing else ()))
    return not cells.is_missing(text) and value_of(text) not in codes
