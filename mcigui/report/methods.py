"""The methods paragraph of a report, which names only the steps that were run."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from mcigui.core.options import Heatmap
from mcigui.models.card import Card

HEATMAPS: dict[Heatmap, str] = {
    "voxelwise": "Grad-CAM (Selvaraju et al. 2017), with each voxel weighted by its own gradient",
    "pooled": "Grad-CAM (Selvaraju et al. 2017)",
    "occlusion": "occlusion (Zeiler and Fergus 2014)",
}


def steps_in(summary: Mapping[str, Any]) -> Counter[str]:
    """How many scans or pairs of a result.json went through each step."""
    codes = Counter(finding["code"] for finding in summary["findings"])
    preprocessed = sum("mask_ml" in visit for visit in summary["visits"].values())
    change = summary["change"] or {}
    is_measured = bool(change.get("figures"))
    has_single_scan_score = summary.get("single_scan_score") not in (None, summary["score"])
    return Counter(
        preprocessed=preprocessed,
        stripped=preprocessed - codes["already_stripped"],
        registered=preprocessed - codes["already_aligned"],
        measured=int(is_measured),
        scaled=int(is_measured and change["scanner_scale_percent"] is not None),
        scored=int(summary["score"] is not None),
        scored_alone=int(has_single_scan_score),
    )


def methods(card: Card, heatmap: Heatmap, software: Mapping[str, str], steps: Counter[str]) -> str:
    """`steps` is from `steps_in`, summed over a study's subjects."""
    sentences = _preprocessing(card, steps) + _change(steps)
    if steps["scored"]:
        network = (
            "a 3D network that compares the aligned visits from its first layer"
            if card.architecture.sees_change
            else "a 3D network after Ocasio and Duong (2021)"
        )
        sentences.append(
            f"Scores ({card.score_kind}) are from '{card.name}', {network}. Its training data: "
            f"{card.training_data}"
        )
    if steps["scored_alone"]:
        sentences.append(
            "Single-scan scores (atrophy_pattern) are from the single-scan starter, a 3D network "
            "after Ocasio and Duong (2021) trained on healthy scans with simulated atrophy."
        )
    if steps["scored"] or steps["scored_alone"]:
        sentences.append(f"Heatmaps are by {HEATMAPS[heatmap]}.")
    versions = ", ".join(f"{name} {version}" for name, version in software.items())
    return " ".join([*sentences, f"Software: {versions}."])


def _preprocessing(card: Card, steps: Counter[str]) -> list[str]:
    if not (total := steps["preprocessed"]):
        return ["No scan was preprocessed to the end."]
    sentences = ["T1 scans were corrected for bias with N4 (Tustison et al. 2010)."]
    if not steps["stripped"]:
        sentences.append("They came without the skull, and kept their own masks.")
    else:
        exceptions = _except(total - steps["stripped"], total, "scans, which came without it")
        sentences.append(f"The skull was removed with DeepBrain{exceptions}.")
    if not steps["registered"]:
        sentences.append("They came in MNI space, and were only resampled to 2 mm.")
    else:
        means = "FSL FLIRT" if card.preprocessing.backend == "fsl" else "correlation"
        exceptions = _except(total - steps["registered"], total, "scans, which came in MNI space")
        sentences.append(
            f"They were registered by {means} with 9 degrees of freedom to the ICBM152 2009c "
            f"symmetric template (Fonov et al. 2011) at 2 mm{exceptions}."
        )
    return sentences


def _change(steps: Counter[str]) -> list[str]:
    if not (total := steps["measured"]):
        return []
    scale = "with no correction of the scanner's scale"
    if steps["scaled"]:
        exceptions = _except(total - steps["scaled"], total, "pairs, which showed too little of it")
        scale = f"with their scale set by the skull{exceptions}"
    return [
        f"The visits were aligned halfway, {scale}.",
        "Change of volume is the Jacobian of a symmetric registration, over regions of the CerebrA "
        "atlas (Manera et al. 2020) fitted to each person.",
    ]


def _except(skipped: int, total: int, which: str) -> str:
    return f", except in {skipped} of {total} {which}" if skipped else ""
