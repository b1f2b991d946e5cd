"""Grad-CAM (Selvaraju et al. 2017) in 3D, for each visit.

The paper weights each channel by its gradient averaged over the whole volume (`pooled`). That is
sound at a network's last layer, but in a layer 45 voxels wide it discards the gradient's location,
and highlights every edge of one kind. `voxelwise` weights each voxel by its own gradient instead.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mcigui.core.options import Heatmap
from mcigui.image.volume import Array, Volume
from mcigui.models.networks.network import Network, Stage
from mcigui.runtime.backend import as_array, engine, gradients, keras

PAPER_VOXELS = 40
TIED_WITHIN = 4e-6  # as a share; a few times float32's rounding of a convolution


def paper_stage(network: Network) -> Stage:
    """The stage nearest to 40 voxels an axis, where the paper drew its maps."""
    return min(network.stages, key=lambda stage: abs(np.mean(stage.grid.shape) - PAPER_VOXELS))


class GradCam:
    """A network, cut in two at one stage."""

    def __init__(self, network: Network, stage: Stage | None = None) -> None:
        self.stage = stage or paper_stage(network)
        cut = [*self.stage.tensors, *self.stage.beside]
        self.lower = keras.Model(network.model.inputs, cut)
        upper = keras.Model(cut, network.model.output)
        self.upper = keras.models.clone_model(upper, clone_function=_with_exact_gradient)

    def __call__(self, visits: Sequence[Array], method: Heatmap) -> tuple[float, list[Volume]]:
        """The logit, and each branch's signed map of logit per voxel, on the stage's grid."""
        with engine.without_gradients():
            cut = keras.tree.flatten(self.lower([visit[None, ..., None] for visit in visits]))
        count = len(self.stage.tensors)
        activations, beside = cut[:count], cut[count:]
        logit, slopes = gradients(lambda tensors: self.upper([*tensors, *beside]), activations)
        maps = []
        for activation, slope in zip(_by_visit(activations), _by_visit(slopes), strict=True):
            weights = slope.mean(axis=(0, 1, 2)) if method == "pooled" else slope
            maps.append(Volume(np.vecdot(activation, weights), self.stage.grid.affine))
        return as_array(logit).item(), maps


def _with_exact_gradient(layer: Any) -> Any:
    """Replace a max-pooling layer with an equivalent whose gradient is right at ties.

    TensorFlow's CPU pooling gives its whole gradient to each of several tied maxima. The empty
    space around a brain is all ties, so there the gradient would grow eightfold with each block.
    """
    if not isinstance(layer, keras.layers.MaxPooling3D):
        return layer

    def pool(x: Any) -> Any:
        for axis in (1, 2, 3):
            earlier_axes = (slice(None),) * axis
            end = x.shape[axis] // 2 * 2
            even = x[(*earlier_axes, slice(0, end, 2))]
            odd = x[(*earlier_axes, slice(1, end, 2))]
            # At a tie `maximum` differs by back end, and so does the rounding that could break it.
            x = keras.ops.where(even >= odd - TIED_WITHIN * keras.ops.abs(odd), even, odd)
        return x

    return keras.layers.Lambda(pool)


def _by_visit(tensors: Sequence[Any]) -> list[Array]:
    """A twin has a tensor for each visit, and a Siamese network one tensor with a row for each."""
    return [row for tensor in tensors for row in as_array(tensor).astype(np.float32, copy=False)]
