"""The methods paragraph of a report, which names only the steps that were run."""

from collections import Counter
from collections.abc import Mapping

from mcigui.core.options import Heatmap
from mcigui.models.card import Architecture, Card
from mcigui.morphometry.norms import Norms

HEATMAPS: dict[Heatmap, str] = {
    "voxelwise": "Grad-CAM (Selvaraju et al. 2017), with each voxel weighted by its own gradient",
    "pooled": "Grad-CAM (Selvaraju et al. 2017)",
    "occlusion": "occlusion (Zeiler and Fergus 2014)",
}


def methods(
    card: Card | None,
    heatmap: Heatmap,
    software: Mapping[str, str],
    steps: Counter[str],
    norms: Norms | None = None,
) -> str:
    """`steps` is from `ResultFile.steps`, summed over a study's subjects."""
    sentences = _preprocessing(steps) + _anatomy(steps, norms) + _change(steps)
    if card and steps["scored"]:
        network = network_words(card.architecture)
        sentences.append(
            f"Scores ({card.score_kind}) are from '{card.name}', {network}. Its training data: "
            f"{card.training_data}"
        )
    if steps["scored_alone"]:
        sentences.append(
            "Single-scan scores (atrophy_pattern) are from the single-scan starter, a network "
            "trained on healthy scans with simulated atrophy."
        )
    if card and card.formula and steps["scored"]:
        sentences.append("Its heatmaps show what each region adds to the log odds.")
    elif steps["scored"] or steps["scored_alone"]:
        sentences.append(f"Heatmaps are by {HEATMAPS[heatmap]}.")
    versions = ", ".join(f"{name} {version}" for name, version in software.items())
    return " ".join([*sentences, f"Software: {versions}."])


def network_words(architecture: Architecture) -> str:
    if architecture.reads_measures:
        return f"a logistic regression with a ridge penalty, on the measured {architecture.kind}"
    if architecture.regions:
        measures = "maps of measured yearly change" if architecture.sees_change else "volumes"
        return f"a network that reads the {measures} of: {', '.join(architecture.region_names)}"
    if architecture.sees_change:
        return "a 3D network that compares the aligned visits from its first layer"
    return "a 3D network after Ocasio and Duong (2021)"


def _preprocessing(steps: Counter[str]) -> list[str]:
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
        means = "FSL FLIRT" if steps["flirt"] else "correlation"
        exceptions = _except(total - steps["registered"], total, "scans, which came in MNI space")
        sentences.append(
            f"They were registered by {means} with 9 degrees of freedom to the ICBM152 2009c "
            f"symmetric template (Fonov et al. 2011) at 2 mm{exceptions}."
        )
    return sentences


def _anatomy(steps: Counter[str], norms: Norms | None) -> list[str]:
    if not (total := steps["labelled"]):
        return []
    sentences = [
        "Anatomy was labelled on each scan's own grid, with FreeSurfer's label numbers, by a small "
        "3D network taught by MindSnap's labels of IXI scans."
    ]
    if steps["corrected"]:
        sentences.append(
            f"For {steps['corrected']} of {total} scans, the user's corrected labels took their "
            "place."
        )
    sentences.append(
        "Volumes are counts of labelled voxels, and intracranial volume is the network's estimate."
    )
    if steps["centiles"]:
        sentences.append("Centiles allow for age, sex and intracranial volume.")
        if norms:
            sentences.append(norms.description)
    return sentences


def _change(steps: Counter[str]) -> list[str]:
    if not (total := steps["measured"]):
        return []
    if not steps["templated"]:
        return _change_before_0_4_0(steps, total)
    correction = "The scans showed too little of the skull to correct the scanner's scale."
    if steps["scaled"]:
        exceptions = _except(total - steps["scaled"], total, "people, who showed too little of it")
        correction = (
            "Scale was set by the skull, and gradient distortion was corrected by solid harmonics "
            f"fitted to it{exceptions}."
        )
    rescans = "the lab's own rescans" if steps["own_errors"] else "simulated rescans"
    sentences = [
        "All of a person's visits were aligned to one template of their own, and treated alike.",
        correction,
        "Change of volume is the Jacobian of each visit's registration to that template, over "
        "each person's labels.",
        f"Its 95% intervals are estimated from that person's scans, and calibrated on {rescans}.",
    ]
    if steps["rated"]:
        sentences.append(
            "Yearly rates are weighted least-squares fits to the logarithm of volume over all "
            "visits."
        )
    return sentences


def _change_before_0_4_0(steps: Counter[str], total: int) -> list[str]:
    scale = "with no correction of the scanner's scale"
    if steps["scaled"]:
        exceptions = _except(total - steps["scaled"], total, "pairs, which showed too little of it")
        scale = f"with their scale set by the skull{exceptions}"
    regions = "each person's labels"
    if not steps["labelled"]:  # a result of release 0.1.0
        regions = "regions of the CerebrA atlas (Manera et al. 2020) fitted to each person"
    return [
        f"The visits were aligned halfway, {scale}.",
        f"Change of volume is the Jacobian of a symmetric registration, over {regions}.",
    ]


def _except(skipped: int, total: int, which: str) -> str:
    return f", except in {skipped} of {total} {which}" if skipped else ""
