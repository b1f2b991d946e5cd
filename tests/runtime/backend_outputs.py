"""What test_backends compares. It runs this module on PyTorch, in a process of its own."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import mcigui
from mcigui.core.bundled import STARTER
from mcigui.image import template
from mcigui.models.card import Architecture, read_card
from mcigui.models.networks.gradcam import GradCam
from mcigui.models.networks.model import load_model
from mcigui.models.networks.network import build
from mcigui.models.networks.training.fit import Trainer
from mcigui.models.networks.training.schedule import Schedule
from mcigui.runtime.backend import keras
from tests.helpers import CHANGE_NETWORK, save_model, with_ball

VISITS = {"sequential": "twin", "wide_residual": "siamese", "bottleneck": "baseline"}


def brains():
    before = template.brain().with_data(template.brain().data / np.float32(255))
    return [before, with_ball(before, (25, -20, -15), 12, before.data / 2)]


def write_models(folder):
    keras.utils.set_random_seed(0)
    for blocks, visits in VISITS.items():
        architecture = Architecture(blocks=blocks, visits=visits, width=1 / 16)
        weights = build(architecture).weights()
        changes = {"architecture": architecture, "mirrored": False}
        save_model(folder / blocks, read_card(STARTER).model_copy(update=changes), [weights])


def compute(folder, pair):
    result = mcigui.score(*pair, months=12)
    outputs = {
        "labels": result.visits["followup"].labels.data,
        "change": [figure.percent for figure in result.change.figures.values()],
        "scores": [result.score, result.single_scan_score],
        "heatmap": result.visits["followup"].heatmap.data,
    }
    for name, path in (
        {name: folder / name for name in VISITS} | {"change": CHANGE_NETWORK}
    ).items():
        model = load_model(path)
        inputs = brains()[: len(model.card.architecture.inputs)]
        outputs[f"{name} logits"] = model.logits(inputs)
        for method in ("voxelwise", "pooled"):
            outputs[f"{name} {method}"] = GradCam(model.networks[0])(
                [v.data for v in inputs], method
            )[1][-1].data
    return outputs


def training_losses(checkpoint, stop_after=None):
    """In telling a brain from a darker one."""
    brain = brains()[0]
    samples = [
        SimpleNamespace(
            positive=gain < 1, inputs=lambda _, g=gain: [brain.with_data(brain.data * g)]
        )
        for gain in (1, 0.5) * 2
    ]

    def stop(history):
        if len(history) == stop_after:
            raise mcigui.Cancelled

    architecture = Architecture(visits="baseline", head="average", width=1 / 32)
    trainer = Trainer(architecture, Schedule(epochs=4, rate_start=3e-3, rate_end=3e-3))
    with suppress(mcigui.Cancelled):
        fitted = trainer.fit(samples, samples[:2], checkpoint, on_epoch=stop)
        return [epoch.loss for epoch in fitted.history]
    return training_losses(checkpoint)


if __name__ == "__main__":
    folder, *pair = map(Path, sys.argv[1:])
    np.savez(folder / "torch.npz", **compute(folder, pair))
    training = {
        "losses": training_losses(folder / "whole.npz"),
        "resumed_losses": training_losses(folder / "stopped.npz", stop_after=2),
    }
    training["imported"] = sorted({"tensorflow", "torch"} & set(sys.modules))
    print(json.dumps(training))
