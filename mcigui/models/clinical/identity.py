"""Recognise a model's training people in another table."""

from collections.abc import Sequence

import numpy as np

from mcigui.datasets.identifiers import ADNI_IDENTIFIER
from mcigui.image.volume import Array
from mcigui.models.card import People, Record
from mcigui.models.clinical.source import ClinicalTable
from mcigui.models.leakage import are_known, record_keys

ODDS_AGAINST_CHANCE = 1e6  # that a stranger's row equals a training row, if values are to identify
MAX_MISSING_SHARE = 0.25  # a row with more missing may match by chance,
MIN_TELLING_DIGITS = 10  # unless the values that it has are this detailed
MIN_MATCHING_SHARE, MIN_MATCHING_ROWS = 0.9, 4  # of a table that is taken for the training table
# With this many distinct rows per training person, at least a fifth of the rows are unique. By
# Good and Turing's estimate, chance then matches at most four fifths of another study.
MIN_DISTINCT_SHARE = 0.6


class TrainingPeople(Record):
    """Salted hashes of the people whom a model was trained on."""

    identifiers: People
    rows: People
    """Of the predictors' values, which find a person who has no identifier or a new one."""
    rows_are_telling: bool
    """False where values are so coarse, like age and sex, that two people may well share them."""

    @staticmethod
    def of(source: ClinicalTable, values: Array) -> TrainingPeople:
        columns = (column[~np.isnan(column)] for column in values.T)
        shares = (np.unique(c, return_counts=True)[1] / len(c) for c in columns if len(c))
        # Minus the log of the chance that two people agree in every column, were those independent.
        surprise = sum(-np.log((share**2).sum()) for share in shares)
        return TrainingPeople(
            identifiers=record_keys(spellings[0] for spellings in source.keys if spellings),
            rows=record_keys(key for keys in _row_keys(values) for key in keys),
            rows_are_telling=bool(surprise > np.log(ODDS_AGAINST_CHANCE * len(values))),
        )

    def among(self, source: ClinicalTable, values: Array, other_study: bool = False) -> Array:
        """For each row, whether the model learnt from its person: yes, no or possibly.

        With `other_study`, only ADNI's identifiers are compared, since no other study has those.
        """
        keys = compared_keys = source.keys
        if other_study:
            compared_keys = [
                spellings if ADNI_IDENTIFIER.fullmatch(name) else []
                for name, spellings in zip(source.subjects, keys, strict=True)
            ]
        by_name = np.array(are_known([self.identifiers], compared_keys))
        has_name = np.array(list(map(bool, compared_keys))) & bool(self.identifiers.hashes)
        matches = np.array(are_known([self.rows], _row_keys(values))) & ~np.isnan(values).all(1)

        is_detailed = np.array([_digits(row) >= MIN_TELLING_DIGITS for row in values.tolist()])
        is_complete = np.isnan(values).mean(1) <= MAX_MISSING_SHARE
        by_values = matches & (is_complete | is_detailed) & self.rows_are_telling
        # If some training people are here under a new name, rows with few values that match are
        # likely to be training people too.
        has_lost_names = (by_values & ~by_name).any()
        # Chance explains a few coarse rows that match, but not most of a table that has no names.
        mostly_matches = (
            not has_name.any()
            and len(values) >= MIN_MATCHING_ROWS
            and matches.mean() > MIN_MATCHING_SHARE
        )
        distinct_share = len(self.rows.hashes) / max(len(self.identifiers.hashes), 1)
        if other_study and distinct_share < MIN_DISTINCT_SHARE:
            mostly_matches = False  # with age and sex alone, most of any study would match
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
