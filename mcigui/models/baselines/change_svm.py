"""An SVM on the measured volumes and rates, which Ocasio and Duong propose as a comparison."""

from collections.abc import Sequence

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mcigui.core.progress import Progress, silent
from mcigui.image.volume import Array
from mcigui.models.baselines.fold_svm import PENALTIES, FoldSvm
from mcigui.models.networks.training.samples import Sample
from mcigui.models.networks.training.splits import Split
from mcigui.morphometry.measured import REGIONS
from mcigui.runtime.parallel import each


class ChangeSvm(FoldSvm):
    """A withheld figure is imputed with the median of the fold's training set."""

    def __init__(self, split: Split, others: Sequence[Sample], progress: Progress = silent) -> None:
        everyone = [*split.development, *split.test, *others]
        self._features = {}
        for done, features in enumerate(each(_features, everyone)):
            progress(f"measuring change: {done + 1} of {len(everyone)}", done / len(everyone))
            self._features[everyone[done]] = features
        super().__init__(split)

    def rows(self, samples: Sequence[Sample], training: Sequence[Sample]) -> Array:
        return np.array([self._features[sample] for sample in samples])

    def candidates(self, training: Array) -> list[object]:
        return [
            make_pipeline(
                SimpleImputer(strategy="median", keep_empty_features=True),
                StandardScaler(),
                SVC(C=c, class_weight="balanced"),
            )
            for c in PENALTIES
        ]


def _features(sample: Sample) -> Array:
    """Each region's volume at baseline, relative to the head's size, and its yearly change.

    Where there is no yearly rate, the total change is used, as it is for the change network.
    """
    figures = sample.change().figures
    head_size = np.linalg.det(sample.scans["baseline"].load().transform)
    pairs: list[tuple[float, float]] = []
    for region in REGIONS:
        if figure := figures.get(region):
            rate = figure.percent if figure.percent_per_year is None else figure.percent_per_year
            pairs.append((figure.baseline_ml / head_size, rate))
        else:
            pairs.append((np.nan, np.nan))
    return np.array(pairs, float).ravel()
