"""An SVM for each fold of a split, scored as the folds' networks are."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from mcigui.image.volume import Array
from mcigui.models.networks.training.samples import Sample, labels_of
from mcigui.models.networks.training.splits import Split
from mcigui.stats.metrics import auc
from mcigui.stats.performance import Scores

PENALTIES = (1.0, 10.0, 100.0, 0.1)  # in the order in which ties are broken


class FoldSvm(ABC):
    """Each fold keeps the candidate that does best on its validation people."""

    def __init__(self, split: Split) -> None:
        self._folds = []
        for fold in split.folds:
            training = self.rows(fold.training, fold.training)
            validation = self.rows(fold.validation, fold.training)
            svms = [
                svm.fit(training, labels_of(fold.training)) for svm in self.candidates(training)
            ]
            positive = labels_of(fold.validation)
            aucs = [auc(positive, svm.decision_function(validation)) for svm in svms]
            self._folds.append((svms[int(np.argmax(aucs))], fold.training))

    @abstractmethod
    def rows(self, samples: Sequence[Sample], training: Sequence[Sample]) -> Array:
        """The input rows for `samples`, for an SVM that is fitted on `training`."""

    @abstractmethod
    def candidates(self, training: Array) -> list[Any]:
        """The unfitted SVMs among which each fold chooses."""

    def score_split(self, split: Split) -> tuple[list[Scores], Scores]:
        """Each fold's validation scores, and the test scores. The SVM's boundary is at 0.5."""
        validation = [self._scores(f.validation, [n]) for n, f in enumerate(split.folds)]
        return validation, self._scores(split.test, range(len(self._folds)))

    def _scores(self, samples: Sequence[Sample], folds: Sequence[int]) -> Scores:
        chosen = (self._folds[n] for n in folds)
        margins = np.array(
            [svm.decision_function(self.rows(samples, training)) for svm, training in chosen]
        )
        return Scores(labels_of(samples), expit(margins), expit(margins.mean(axis=0)))
