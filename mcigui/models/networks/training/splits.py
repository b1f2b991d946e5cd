"""Stratified, seeded splits by person."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.model_selection import StratifiedKFold, train_test_split

from mcigui.core.errors import InputError, refuse_if_any
from mcigui.datasets.cohort_file import Refused, too_few
from mcigui.datasets.identifiers import person_key
from mcigui.models.card import Classes
from mcigui.models.networks.training.prepare import repeated_scans
from mcigui.models.networks.training.samples import Sample, labels_of

DIAGNOSIS_TEST_SHARE, PREDICTION_TEST_SHARE = 0.3, 0.25  # the paper's 70/30 and 75/25


@dataclass(frozen=True)
class Fold:
    training: list[Sample]
    validation: list[Sample]


@dataclass(frozen=True)
class Split:
    classes: Classes
    folds: list[Fold]
    test: list[Sample]

    @property
    def development(self) -> list[Sample]:
        """Everyone outside the test set."""
        return [sample for fold in self.folds for sample in fold.validation]

    @property
    def everyone(self) -> list[Sample]:
        return [*self.development, *self.test]

    def identity(self) -> list[list[tuple[bool, list[str]]]]:
        """The labels and scans of each fold's validation people, and of the test set."""
        parts = [*(fold.validation for fold in self.folds), self.test]
        return [[(s.positive, [v.cache_key for v in s.scans.values()]) for s in p] for p in parts]

    def only(self, samples: Sequence[Sample]) -> Split | None:
        """Without everyone else, or `None` if that leaves some part without one of the classes."""
        wanted = set(samples)

        def kept(part: Sequence[Sample]) -> list[Sample]:
            return [sample for sample in part if sample in wanted]

        folds = [Fold(kept(fold.training), kept(fold.validation)) for fold in self.folds]
        parts = [kept(self.test), *(fold.validation for fold in folds)]
        if any(len({sample.positive for sample in part}) < 2 for part in parts):
            return None
        return Split(self.classes, folds, parts[0])


def min_per_class(folds: int, test_share: float) -> int:
    """Enough for one in each fold and one in the test set."""
    if not 0.05 <= test_share <= 0.9:
        raise InputError(f"The test share must be from 0.05 to 0.9, not {test_share:g}.")
    return max(math.ceil(folds / (1 - test_share)), folds + 1)


def split(
    samples: Sequence[Sample],
    classes: Classes,
    folds: int,
    test_share: float,
    seed: int,
    refused: Sequence[Refused] = (),
) -> Split:
    """The order of the cohort's rows has no effect. `refused` explains a shortage."""
    least = min_per_class(folds, test_share)
    shortage = too_few([s.positive for s in samples], classes.positive, classes.negative, least)
    explanation = [f"Left out: {person}" for person in refused] if shortage else []
    refuse_if_any(repeated_scans(samples) + shortage + explanation)

    ordered = sorted(samples, key=lambda s: (person_key(s.name), s.member.subject.study))
    rest, test = [], []
    for positive in (True, False):  # class by class, so that rounding cannot leave one out
        group = [sample for sample in ordered if sample.positive == positive]
        size = min(max(round(len(group) * test_share), 1), len(group) - folds)
        kept, held = train_test_split(group, test_size=size, random_state=seed)
        rest += kept
        test += held
    parts = StratifiedKFold(folds, shuffle=True, random_state=seed).split(rest, labels_of(rest))
    return Split(
        classes, [Fold([rest[n] for n in a], [rest[n] for n in b]) for a, b in parts], test
    )
