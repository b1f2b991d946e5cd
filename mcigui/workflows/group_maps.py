"""Each class's mean heatmap, not weighted by the scores."""

from collections.abc import Sequence

import numpy as np

from mcigui.core.options import Heatmap
from mcigui.core.progress import Progress
from mcigui.image import template
from mcigui.image.volume import Volume
from mcigui.io.scans.nifti import encode_volume
from mcigui.models.card import Classes
from mcigui.models.networks.heatmaps import unweighted, weight_of_logit
from mcigui.models.networks.model import Model
from mcigui.models.networks.training.samples import Sample
from mcigui.report.figures import group_heatmaps

GRADIENT_METHODS: tuple[Heatmap, ...] = ("voxelwise", "pooled")


def group_map_files(
    model: Model, samples: Sequence[Sample], classes: Classes, progress: Progress
) -> dict[str, bytes]:
    """By each method, a NIfTI file for each class and visit, and one picture of them all."""
    return {
        f"gradcam_{method}/{name}": content
        for method in GRADIENT_METHODS
        for name, content in _files(model, samples, classes, method, progress).items()
    }


def _files(
    model: Model, samples: Sequence[Sample], classes: Classes, method: Heatmap, progress: Progress
) -> dict[str, bytes]:
    files = {}
    visits, means = model.card.architecture.inputs, {}
    for label, positive in ((classes.positive, True), (classes.negative, False)):
        group = [sample for sample in samples if sample.positive == positive]
        totals = np.zeros((len(visits), *template.GRID.shape), np.float32)
        for sample in group:
            progress(f"heatmaps of {label}", 1)
            inputs = sample.inputs(model.card.architecture)
            logits, heatmaps = model.explain(inputs, method)
            weight = weight_of_logit(model.card, float(logits.mean()))
            totals += [unweighted(heatmap, weight).data for heatmap in heatmaps]
        for visit, total in zip(visits, totals, strict=True):
            mean = Volume(total / len(group), template.GRID.affine)
            files[f"{label}_{visit}.nii.gz"] = encode_volume(mean, standard_space=True)
            means[f"{label}, {visit} (n = {len(group)})"] = mean
    return files | {"heatmaps.png": group_heatmaps(means, template.brain())}
