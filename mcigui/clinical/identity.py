"""Recognise a model's training people in another table."""

from collections.abc import Sequence

import numpy as np

from mcigui.clinical.source import Source
from mcigui.evaluation.leakage import are_known, record_keys
from mcigui.networks.card import People, Record
from mcigui.scans.volume import Array

ODDS_AGAINST_CHANCE = 1e6


class Trained(Record):
    """Salted hashes."""

    identifiers: People
    rows: People
    """Of the predictors' values, which find a person who has no identifier or a new one."""
    rows_are_telling: bool
    """False where values are so coarse, like age and sex, that two people may well share them."""

    @staticmethod
    def of(source: Source, values: Array) -> "Trained":
        shares = (np.unique(column, return_counts=True)[1] / len(column) for column in values.T)
        surprise = sum(-np.log((share**2).sum()) for share in shares)
        return Trained(
            identifiers=record_keys(own[0] for own in source.keys if own),
            rows=record_keys(key for own in _row_keys(values) for key in own),
            rows_are_telling=bool(surprise > np.log(ODDS_AGAINST_CHANCE * len(values))),
        )

    def among(self, source: Source, values: Array) -> Array:
        """For each row, whether the model learnt from its person."""
        keys = source.keys
        by_name = np.array(are_known([self.identifiers], keys))
        by_values = np.array(are_known([self.rows], _row_keys(values)))
        if self.rows_are_telling:
            return by_name | (by_values & (np.isnan(values).mean(1) <= 0.25))
        # Chance explains a few coarse rows that match, but not most of a table that has no names.
        nameless = not (self.identifiers.hashes and any(keys))
        return by_values if nameless and len(values) > 3 and by_values.mean() > 0.9 else by_name


def _row_keys(values: Array) -> list[Sequence[str]]:
    return [[",".join(f"{value + 0:.6g}" for value in row)] for row in values.tolist()]
