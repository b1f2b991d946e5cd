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
            own, held = (
                self.rows(part, fold.training) for part in (fold.training, fold.validation)
            )
            machines = [svm.fit(own, labels_of(fold.training)) for svm in self.candidates(own)]
            merits = [auc(labels_of(fold.validation), m.decision_function(held)) for m in machines]
            self._folds.append((machines[int(np.argmax(merits))], fold.training))

    @abstractmethod
    def rows(self, samples: Sequence[Sample], training: Sequence[Sample]) -> Array:
        """What a machine that learnt from `training` takes for these people."""

    @abstractmethod
    def candidates(self, training: Array) -> list[Any]:
        """Machines that are yet to be fitted."""

    def score_split(self, split: Split) -> tuple[list[Scores], Scores]:
        """As `score_split` does for a network. The SVM's boundary is at 0.5."""
        validation = [self._scores(f.validation, [n]) for n, f in enumerate(split.folds)]
        return validation, self._scores(split.test, range(len(self._folds)))

    def _scores(self, samples: Sequence[Sample], folds: Sequence[int]) -> Scores:
        chosen = (self._folds[n] for n in folds)
        margins = np.array([svm.decision_function(self.rows(samples, own)) for svm, own in chosen])
        return Scores(labels_of(samples), expit(margins), expit(margins.mean(axis=0)))
