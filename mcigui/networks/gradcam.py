"""Grad-CAM (Selvaraju et al. 2017) in 3D, for each visit."""

from collections.abc import Sequence

import numpy as np

from mcigui.networks.backend import gradients, keras
from mcigui.networks.network import Network, Stage
from mcigui.scans.volume import Array, Volume

PAPER_VOXELS = 40


def paper_stage(network: Network) -> Stage:
    """The stage nearest to 40 voxels an axis, where the paper drew its maps."""
    return min(network.stages, key=lambda stage: abs(np.mean(stage.grid.shape) - PAPER_VOXELS))


class GradCam:
    """A network, cut in two at one stage."""

    def __init__(self, network: Network, stage: Stage | None = None) -> None:
        self.stage = stage or paper_stage(network)
        self.lower = keras.Model(network.model.inputs, self.stage.tensors)
        self.upper = keras.Model(self.stage.tensors, network.model.output)

    def __call__(self, visits: Sequence[Array]) -> tuple[float, list[Volume]]:
        """The logit, and each visit's map on the stage's grid, before its negative part is cut."""
        activations = keras.tree.flatten(self.lower([visit[None, ..., None] for visit in visits]))
        logit, slopes = gradients(self.upper, activations)
        maps = []
        for activation, slope in zip(activations, slopes, strict=True):
            importance = np.asarray(slope)[0].mean(axis=(0, 1, 2))
            maps.append(Volume(np.asarray(activation)[0] @ importance, self.stage.grid.affine))
        return np.asarray(logit).item(), maps


def heatmap(signed: Volume, brain: Volume) -> Volume:
    """A map's positive part inside the brain, on the brain's grid, with its peak at 1.

    A map with no positive part stays zero, and rounding error is not stretched into a pattern.
    """
    inside = signed.resampled(brain.grid, extend=True).data * (brain.data > 0)
    peak = inside.max()
    if peak <= 1e-5 * np.abs(signed.data).max():
        return brain.with_data(np.zeros_like(inside))
    return brain.with_data(np.maximum(inside, 0) / peak)
