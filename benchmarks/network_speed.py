"""Inference and a training step of the twin, beside plain builds in Keras and in PyTorch.

Parts: twins, agreement, change_network. The plain builds are always in float32. mcigui uses
bfloat16 where the CPU has it.
"""

import argparse
import os
from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.common import cpu_name, in_own_process, ixi_ages, show, timed
from benchmarks.plain_networks import plain_twin
from mcigui import read_scan
from mcigui.image import template
from mcigui.models.card import Architecture
from mcigui.models.networks.network import WIDE, build, build_for_scoring
from mcigui.models.networks.training.fit import Trainer
from mcigui.models.networks.training.schedule import Schedule
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime import backend
from mcigui.runtime.backend import keras

STEPS, TESTED = 25, 16
PAIRS_A_STEP = {1: 4, 1 / 8: 8}  # by width


def in_turn(*jobs, repeats: int) -> np.ndarray:
    """Each job's median seconds and CPU seconds. They alternate, after one untimed call each."""
    rounds = [[timed(job) for job in jobs] for _ in range(repeats + 1)]
    return np.median(rounds[1:], axis=0)


def briefly_trained(architecture: Architecture, scans, old):
    """Weights that tell old from young, so that scores are compared after some learning."""
    network, rng = Trainer(architecture, Schedule()).network, np.random.default_rng(0)
    for _ in range(STEPS):
        chosen = np.r_[
            rng.choice(np.flatnonzero(old), 2, False), rng.choice(np.flatnonzero(~old), 2, False)
        ]
        network.model.train_on_batch([scans[chosen]] * 2, old[chosen, None] * 1.0)
    return network


def ixi_brains(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Preprocessed scans of old and young people, and which are old."""
    ages = dict([(path, age) for path, age in ixi_ages().items() if not 40 < age < 55][:count])
    scans = np.stack([preprocess_scan(read_scan(path)).mni.data for path in ages])[..., None]
    return scans, np.array(list(ages.values())) >= 55


def to_score(architecture: Architecture) -> dict:
    networks = {"float32": build(architecture)}
    if backend.has_bfloat16() and architecture.width >= WIDE:
        networks["bfloat16"] = build_for_scoring(architecture)
    return networks


def twins(steps: int) -> None:
    rows = []
    os.environ.pop("TF_ENABLE_ONEDNN_OPTS", None)  # which importing mcigui's back end has set
    for width, pairs in PAIRS_A_STEP.items():
        times = [
            in_own_process("plain_networks", name, width, pairs, steps)
            for name in ("our", "keras", "torch")
        ]
        for job, (ours, *theirs) in zip(
            ("score a pair", f"train on {pairs} pairs"), zip(*times, strict=True), strict=True
        ):
            cells = [
                f"{seconds:.2f} ({seconds / ours[0]:.1f} x), {cpu:.2f}" for seconds, cpu in theirs
            ]
            rows.append((f"{width:g}", job, "{:.2f}, {:.2f}".format(*ours), *cells))
    show(("width", "job", "mcigui: s, CPU s", "plain Keras", "plain PyTorch"), rows)


def agreement() -> None:
    """How far the scores are from plain Keras's, on people whom the weights have not seen."""
    (scans, old), rows = ixi_brains(50), []
    for width in PAIRS_A_STEP:
        keras.utils.set_random_seed(0)
        architecture, plain, unseen = Architecture(width=width), plain_twin(width), scans[:TESTED]
        weights = briefly_trained(architecture, scans[TESTED:], old[TESTED:]).weights()
        for weight in plain.weights:
            weight.assign(weights[weight.path])
        plain([scans[TESTED : TESTED + 6]] * 2, training=True)  # settles the normalising statistics
        theirs = expit(plain.predict([unseen] * 2, batch_size=1, verbose=0)[:, 0])
        spread = f"{theirs.min():.2f} to {theirs.max():.2f}"
        for precision, network in to_score(architecture).items():
            network.set_weights({weight.path: weight.numpy() for weight in plain.weights})
            ours = expit([network.logit([scan[..., 0]] * 2) for scan in unseen])
            rows.append((f"{width:g}", precision, spread, f"{np.abs(theirs - ours).max():.4f}"))
    show(("width", "mcigui in", "scores", "largest difference"), rows)


def change_network() -> None:
    """One pass of each network on the same pair, as mcigui would score it on this CPU."""
    pair = [template.brain().data / 255, template.brain().data / 256]
    twin = build_for_scoring(Architecture())
    change = build(Architecture(visits="change", head="average"))
    jobs = lambda: twin.logit(pair), lambda: change.logit(pair)
    names = "the paper's twin", "the change network"
    rows = zip(names, (twin.model, change.model), in_turn(*jobs, repeats=9), strict=True)
    show(
        ("network", "weights", "ms", "CPU ms"),
        [(name, model.count_params(), *np.round(times * 1000, 1)) for name, model, times in rows],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["twins", "agreement", "change_network"])
    parser.add_argument("--steps", type=int, default=3, help="how many training steps are timed")
    options = parser.parse_args()
    parts = {
        "twins": partial(twins, options.steps),
        "agreement": agreement,
        "change_network": change_network,
    }
    print(cpu_name())
    for part in options.parts:
        parts[part]()
