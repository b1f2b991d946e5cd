"""Check a model and the options that go with it, before any work is done."""

from pathlib import Path
from typing import get_args

from mcigui.core.errors import InputError
from mcigui.core.options import DEFAULT_HEATMAP, Heatmap
from mcigui.models.card import Card, read_card
from mcigui.preprocess.fsl import require_flirt


def check_options(model: Path, heatmap: Heatmap, layer: int | None) -> Card:
    card = read_card(model)
    if card.preprocessing.backend == "fsl":
        require_flirt()
    if heatmap not in get_args(Heatmap):
        raise InputError(f"The heatmap must be voxelwise, pooled or occlusion, not '{heatmap}'.")
    if card.formula and (layer is not None or heatmap != DEFAULT_HEATMAP):
        raise InputError(
            f"'{card.name}' is no network, so it has one kind of heatmap and no layers."
        )
    if layer is not None and heatmap == "occlusion":
        raise InputError("Occlusion works on the input, so it takes no layer.")
    if layer is not None and layer not in range(1, card.architecture.layers + 1):
        raise InputError(f"'{card.name}' has layers 1 to {card.architecture.layers}, not {layer}.")
    return card
