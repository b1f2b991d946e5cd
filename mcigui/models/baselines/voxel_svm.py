"""A linear SVM on the brain's voxels: the baseline that a network has to beat."""

from collections.abc import Sequence
from tempfile import TemporaryFile

import numpy as np
from sklearn.svm import SVC

from mcigui.core.options import Timepoint
from mcigui.image import template
from mcigui.image.volume import Array
from mcigui.models.baselines.fold_svm import PENALTIES, FoldSvm
from mcigui.models.networks.training.samples import Sample
from mcigui.models.networks.training.splits import Split
from mcigui.runtime.parallel import each

BLOCK = 4096


class VoxelSvm(FoldSvm):
    """Its kernel is precomputed for the split's people and `others`, so it can score only those."""

    def __init__(self, split: Split, others: Sequence[Sample], visits: Sequence[Timepoint]) -> None:
        everyone = [*split.development, *split.test, *others]
        self._index = {sample: n for n, sample in enumerate(everyone)}
        self._products = _inner_products(everyone, visits)
        super().__init__(split)

    def rows(self, samples: Sequence[Sample], training: Sequence[Sample]) -> Array:
        rows = [self._index[sample] for sample in samples]
        columns = [self._index[sample] for sample in training]
        return self._products[np.ix_(rows, columns)]

    def candidates(self, training: Array) -> list[object]:
        variance = np.diag(training).mean() - training.mean()
        return [
            SVC(kernel="precomputed", C=c / variance, class_weight="balanced") for c in PENALTIES
        ]


def _inner_products(samples: Sequence[Sample], visits: Sequence[Timepoint]) -> Array:
    """The Gram matrix of the samples' brain voxels.

    The voxels pass through a scratch file in blocks, so that they are never all in memory.
    """
    brain = template.mask()
    offset = template.brain().data[brain] / 255

    def features(sample: Sample) -> Array:
        # Subtracting the template leaves the SVM's decisions alone, and keeps float32 sums precise.
        row = np.concatenate([volume.data[brain] - offset for volume in sample.load(visits)])
        return np.pad(row, (0, -len(row) % BLOCK)).reshape(-1, BLOCK)

    products = np.zeros((len(samples), len(samples)))
    stride = len(samples) * BLOCK * 4  # the bytes in one float32 block from each person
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
