"""The methods paragraph of a report, with versions and citations."""

from collections.abc import Mapping

from mcigui.networks.card import Card
from mcigui.options import Heatmap

HEATMAPS: dict[Heatmap, str] = {
    "voxelwise": "Grad-CAM (Selvaraju et al. 2017), with each voxel weighted by its own gradient",
    "pooled": "Grad-CAM (Selvaraju et al. 2017)",
    "occlusion": "occlusion (Zeiler and Fergus 2014)",
}


def methods(card: Card, heatmap: Heatmap, software: Mapping[str, str], measured: bool) -> str:
    """`measured` is whether any change was."""
    registered = "FSL FLIRT" if card.preprocessing.backend == "fsl" else "correlation"
    network = (
        "a 3D network that compares the aligned visits from its first layer"
        if card.architecture.sees_change
        else "a 3D network after Ocasio and Duong (2021)"
    )
    sentences = [
        "T1 scans were corrected for bias with N4 (Tustison et al. 2010), stripped of the skull "
        f"with DeepBrain, and registered by {registered} with 9 degrees of freedom to the ICBM152 "
        "2009c symmetric template (Fonov et al. 2011) at 2 mm.",
        "The visits were aligned halfway, with their scale set by the skull where there was one. "
        "Change of volume is the Jacobian of a symmetric registration, over regions of the CerebrA "
        "atlas (Manera et al. 2020) fitted to each person." * measured,
        f"Scores ({card.score_kind}) are from '{card.name}', {network}. Its training data: "
        f"{card.training_data}",
        f"Heatmaps are by {HEATMAPS[heatmap]}.",
        f"Software: {', '.join(f'{name} {version}' for name, version in software.items())}.",
    ]
    return " ".join(filter(None, sentences))
