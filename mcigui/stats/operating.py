"""What happens at each threshold: the ROC curve and its operating points."""

from dataclasses import dataclass

import numpy as np

from mcigui.image.volume import Array


@dataclass(frozen=True)
class OperatingPoint:
    """The confusion matrix when a score at or above `threshold` counts as positive."""

    threshold: float
    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int

    @property
    def sensitivity(self) -> float:
        return self.true_positives / (self.true_positives + self.false_negatives)

    @property
    def specificity(self) -> float:
        return self.true_negatives / (self.true_negatives + self.false_positives)

    @property
    def balanced_accuracy(self) -> float:
        return (self.sensitivity + self.specificity) / 2


class Roc:
    def __init__(self, positive: Array, scores: Array) -> None:
        self._positives, self._negatives = np.sort(scores[positive]), np.sort(scores[~positive])
        levels = np.unique(scores)
        # Halfway between scores, a threshold leaves the most room for people not yet seen.
        halfway = np.maximum((levels[1:] + levels[:-1]) / 2, np.nextafter(levels[:-1], np.inf))
        self.points = [self.at(threshold) for threshold in (levels[0], *halfway)]
        """By rising threshold, so by falling sensitivity."""

    def at(self, threshold: float) -> OperatingPoint:
        false_negatives = int(np.searchsorted(self._positives, threshold))
        true_negatives = int(np.searchsorted(self._negatives, threshold))
        return OperatingPoint(
            float(threshold),
            true_positives=len(self._positives) - false_negatives,
            false_negatives=false_negatives,
            false_positives=len(self._negatives) - true_negatives,
            true_negatives=true_negatives,
        )

    def best(self) -> OperatingPoint:
        """The highest balanced accuracy and, among equals, the highest sensitivity."""
        return max(self.points, key=lambda point: round(point.balanced_accuracy, 12))

    def at_sensitivity(self, wanted: float) -> OperatingPoint:
        """The most specific point whose sensitivity is at least `wanted`."""
        reaching = [point for point in self.points if point.sensitivity >= wanted]
        return max(reaching, key=lambda point: point.specificity)
