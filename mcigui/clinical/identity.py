"""Recognise a model's training people in another table."""

from collections.abc import Sequence

import numpy as np

from mcigui.clinical.source import Source
from mcigui.evaluation.leakage import are_known, record_keys
from mcigui.networks.card import People, Record
from mcigui.scans.volume import Array

ODDS_AGAINST_CHANCE = 1e6
MAX_MISSING_SHARE = 0.25
MIN_TELLING_DIGITS = 10


class Trained(Record):
    """Salted hashes."""

    identifiers: People
    rows: People
    """Of the predictors' values, which find a person who has no identifier or a new one."""
    rows_are_telling: bool
    """False where values are so coarse, like age and sex, that two people may well share them."""

    @staticmethod
    def of(source: Source, values: Array) -> "Trained":
        columns = (column[~np.isnan(column)] for column in values.T)
        shares = (np.unique(c, return_counts=True)[1] / len(c) for c in columns if len(c))
        surprise = sum(-np.log((share**2).sum()) for share in shares)
        return Trained(
            identifiers=record_keys(own[0] for own in source.keys if own),
            rows=record_keys(key for own in _row_keys(values) for key in own),
            rows_are_telling=bool(surprise > np.log(ODDS_AGAINST_CHANCE * len(values))),
        )

    def among(self, source: Source, values: Array) -> Array:
        """For each row, whether the model learnt from its person: yes, no or possibly."""
        keys = source.keys
        by_name = np.array(are_known([self.identifiers], keys))
        has_name = np.array([bool(spellings) for spellings in keys]) & bool(self.identifiers.hashes)
        matches = np.array(are_known([self.rows], _row_keys(values))) & ~np.isnan(values).all(1)

        is_detailed = np.array([_digits(row) >= MIN_TELLING_DIGITS for row in values.tolist()])
        is_complete = np.isnan(values).mean(1) <= MAX_MISSING_SHARE
        by_values = matches & (is_complete | is_detailed) & self.rows_are_telling
        # Where some are here without their old name, the rows with few values that match are too.
        has_lost_names = (by_values & ~by_name).any()
        # Chance explains a few coarse rows that match, but not most of a table that has no names.
        mostly_matches = not has_name.any() and len(values) > 3 and matches.mean() > 0.9
        known = by_name | by_values | (matches & (has_lost_names or mostly_matches))

        people = {keys[row][0] for row in np.flatnonzero(known) if keys[row]}
        known |= np.array([bool(spellings) and spellings[0] in people for spellings in keys])
        is_doubtful = matches & (~has_name | self.rows_are_telling)
        return np.select([known, is_doubtful], ["yes", "possibly"], "no")


def _digits(row: Sequence[float]) -> int:
    """The significant digits of the values that a row has, but for the 0 and 1 of categories."""
    given = (f"{abs(value):.6g}" for value in row if not np.isnan(value) and value not in (0, 1))
    return sum(len(text.replace(".", "").strip("0")) for text in given)


def _row_keys(values: Array) -> list[Sequence[str]]:
    return [[",".join(f"{value + 0:.6g}" for value in row)] for row in values.tolist()]
