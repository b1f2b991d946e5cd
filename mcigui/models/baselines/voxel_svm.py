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
    """It can score `others` as well as the split's people."""

    def __init__(self, split: Split, others: Sequence[Sample], visits: Sequence[Timepoint]) -> None:
        everyone = [*split.development, *split.test, *others]
        self._index = {sample: n for n, sample in enumerate(everyone)}
        self._products = _inner_products(everyone, visits)
        super().__init__(split)

    def rows(self, samples: Sequence[Sample], training: Sequence[Sample]) -> Array:
        places = ([self._index[sample] for sample in part] for part in (samples, training))
        return self._products[np.ix_(*places)]

    def candidates(self, training: Array) -> list[object]:
        variance = np.diag(training).mean() - training.mean()
        return [
            SVC(kernel="precomputed", C=c / variance, class_weight="balanced") for c in PENALTIES
        ]


def _inner_products(samples: Sequence[Sample], visits: Sequence[Timepoint]) -> Array:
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
