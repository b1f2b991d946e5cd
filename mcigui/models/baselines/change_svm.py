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
    """A figure that is withheld takes the median of the fold's training people."""

    def __init__(self, split: Split, others: Sequence[Sample], progress: Progress = silent) -> None:
        everyone, self._features = [*split.development, *split.test, *others], {}
        for done, (sample, own) in enumerate(zip(everyone, each(_features, everyone), strict=True)):
            progress(f"measuring change: {done + 1} of {len(everyone)}", done / len(everyone))
            self._features[sample] = own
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

    Without a yearly rate it is the whole change, as the change network takes it.
    """
    figures = sample.change().figures
    head = np.linalg.det(sample.scans["baseline"].load().transform)
    pairs = [
        (f.baseline_ml / head, f.percent if f.percent_per_year is None else f.percent_per_year)
        if (f := figures.get(r))
        else (None, None)
        for r in REGIONS
    ]
    return np.array(pairs, float).ravel()
