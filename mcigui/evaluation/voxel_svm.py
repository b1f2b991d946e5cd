"""A linear SVM on the brain's voxels: the baseline that a network has to beat."""

from collections.abc import Sequence
from tempfile import TemporaryFile

import numpy as np
from scipy.special import expit
from sklearn.svm import SVC

from mcigui.evaluation.metrics import auc
from mcigui.evaluation.performance import Scores
from mcigui.options import Visit
from mcigui.parallel import each
from mcigui.preprocess import template
from mcigui.scans.volume import Array
from mcigui.training.samples import Sample, labels_of
from mcigui.training.splits import Split

PENALTIES = (1.0, 10.0, 100.0, 0.1)  # in the order in which ties are broken
BLOCK = 4096


class VoxelSvm:
    """One SVM for each fold of `split`, able to score `others` as well as the split's people."""

    def __init__(self, split: Split, others: Sequence[Sample], visits: Sequence[Visit]) -> None:
        everyone = [*split.development, *split.test, *others]
        self._index = {sample: n for n, sample in enumerate(everyone)}
        self._products = _inner_products(everyone, visits)
        self._folds = []
        for fold in split.folds:
            own = self._block(fold.training, fold.training)
            variance = np.diag(own).mean() - own.mean()
            labels = labels_of(fold.training)
            machines = [
                SVC(kernel="precomputed", C=c / variance, class_weight="balanced").fit(own, labels)
                for c in PENALTIES
            ]
            held, truth = self._block(fold.validation, fold.training), labels_of(fold.validation)
            merits = [auc(truth, machine.decision_function(held)) for machine in machines]
            self._folds.append((machines[int(np.argmax(merits))], fold.training))

    def score_split(self, split: Split) -> tuple[list[Scores], Scores]:
        """As `score_split` does for a network. The SVM's boundary is at 0.5."""
        validation = [self._scores(f.validation, [n]) for n, f in enumerate(split.folds)]
        return validation, self._scores(split.test, range(len(self._folds)))

    def _scores(self, samples: Sequence[Sample], folds: Sequence[int]) -> Scores:
        chosen = (self._folds[n] for n in folds)
        margins = np.array(
            [svm.decision_function(self._block(samples, own)) for svm, own in chosen]
        )
        return Scores(labels_of(samples), expit(margins), expit(margins.mean(axis=0)))

    def _block(self, rows: Sequence[Sample], columns: Sequence[Sample]) -> Array:
        return self._products[np.ix_(*([self._index[s] for s in part] for part in (rows, columns)))]


def _inner_products(samples: Sequence[Sample], visits: Sequence[Visit]) -> Array:
    """The voxels pass through a scratch file in blocks, so that they are never all in memory."""
    brain, offset = template.mask(), template.brain().data[template.mask()] / 255

    def features(sample: Sample) -> Array:
        # Less the template, which moves no boundary but keeps the sums precise.
        row = np.concatenate([volume.data[brain] - offset for volume in sample.load(visits)])
        return np.pad(row, (0, -len(row) % BLOCK)).reshape(-1, BLOCK)

    products, stride = np.zeros((len(samples),) * 2), len(samples) * BLOCK * 4
    with TemporaryFile() as scratch:
        for person, blocks in enumerate(each(features, samples)):
            for number, block in enumerate(blocks):
                scratch.seek(number * stride + person * block.nbytes)
                scratch.write(block.tobytes())
        scratch.seek(0)
        while content := scratch.read(stride):
            block = np.frombuffer(content, np.float32).reshape(-1, BLOCK)
            products += block @ block.T
    return products
