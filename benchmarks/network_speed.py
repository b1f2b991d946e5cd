"""Inference and a training step of the twin, beside a plain Keras build with the same weights.

Parts: twins, agreement, change_network. Plain Keras is always in float32. mcigui is in float32,
and also in bfloat16 where the CPU has it.
"""

import argparse
from functools import partial
from unittest import mock

import numpy as np
from scipy.special import expit

from benchmarks.common import cpu_name, ixi_ages, show, timed
from mcigui import read_scan
from mcigui.image import template
from mcigui.models.card import Architecture
from mcigui.models.networks.network import WIDE, build, build_for_scoring
from mcigui.models.networks.training.fit import Trainer
from mcigui.models.networks.training.schedule import Schedule
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime import backend
from mcigui.runtime.backend import keras

layers = keras.layers
STEPS, TESTED = 25, 16
PAIRS_A_STEP = {1: 4, 1 / 8: 8}  # by width


def plain_twin(width: float):
    inputs, features = [keras.Input((91, 109, 91, 1)) for _ in range(2)], []
    for visit, x in zip(("baseline", "followup"), inputs, strict=True):
        for n in range(1, 7):
            name, penalty = f"{visit}_block{n}", keras.regularizers.L2(0.005)
            options = {"padding": "same", "activation": "relu", "kernel_regularizer": penalty}
            x = layers.Conv3D(round(32 * 2**n * width), 3, name=f"{name}_conv", **options)(x)
            x = layers.BatchNormalization(momentum=0, name=f"{name}_norm")(
                layers.MaxPooling3D(2)(x)
            )
        features.append(layers.GlobalMaxPooling3D()(x))
    x = layers.Concatenate()(features)
    x = layers.Rescaling(3 / x.shape[-1] ** 0.5)(x)
    model = keras.Model(inputs, layers.Dense(1, name="head_logit")(x))
    model.compile(keras.optimizers.Adam(1e-4), keras.losses.BinaryCrossentropy(from_logits=True))
    return model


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


def precisions() -> list[str]:
    """What mcigui can compute in here. The first is like for like with plain Keras."""
    return ["float32", "bfloat16"] if backend.has_bfloat16() else ["float32"]


def to_score(architecture: Architecture) -> dict:
    networks = {"float32": build(architecture)}
    if backend.has_bfloat16() and architecture.width >= WIDE:
        networks["bfloat16"] = build_for_scoring(architecture)
    return networks


def to_train(architecture: Architecture) -> dict:
    networks = {}
    for precision in precisions():
        with mock.patch.object(backend.engine, "has_bfloat16", lambda p=precision: p == "bfloat16"):
            networks[precision] = Trainer(architecture, Schedule()).network
    return networks


def compare(width: float, scans: np.ndarray, old: np.ndarray, steps: int) -> list:
    keras.utils.set_random_seed(0)
    architecture, plain, batch = Architecture(width=width), plain_twin(width), PAIRS_A_STEP[width]
    rows = []

    def race(job: str, theirs, ours, networks: dict, repeats: int) -> None:
        for network in networks.values():
            network.set_weights({weight.path: weight.numpy() for weight in plain.weights})
        jobs = [partial(ours, network) for network in networks.values()]
        reference, *times = in_turn(theirs, *jobs, repeats=repeats)
        for precision, seconds in zip(networks, times, strict=True):
            cells = ["{:.3f}, {:.3f}".format(*side) for side in (reference, seconds)]
            ratios = "{:.1f}, {:.1f}".format(*reference / seconds)
            rows.append((f"{width:g}", job, precision, *cells, ratios))

    pair, x, y = [scans[0, ..., 0]] * 2, [scans[:batch]] * 2, old[:batch, None] * 1.0
    race(
        "score a pair",
        lambda: plain.predict_on_batch([scans[:1]] * 2),
        lambda network: network.logit(pair),
        to_score(architecture),
        repeats=7,
    )
    race(
        f"train on {batch} pairs",
        lambda: plain.train_on_batch(x, y),
        lambda network: network.model.train_on_batch(x, y),
        to_train(architecture),
        repeats=steps,
    )
    return rows


def twins(steps: int) -> None:
    scans, old = ixi_brains(max(PAIRS_A_STEP.values()))
    headings = "width", "job", "mcigui in", "plain Keras: s, CPU s", "mcigui: s, CPU s", "ratios"
    for width in PAIRS_A_STEP:
        show(headings, compare(width, scans, old, steps))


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
    twin, plain = build_for_scoring(Architecture()), plain_twin(1)
    change = build(Architecture(visits="change", head="average"))
    batch = [visit[None, ..., None] for visit in pair]
    jobs = (
        lambda: plain.predict_on_batch(batch),
        lambda: twin.logit(pair),
        lambda: change.logit(pair),
    )
    names = "the paper's twin, plain Keras", "the paper's twin, mcigui", "the change network"
    rows = zip(names, (plain, twin.model, change.model), in_turn(*jobs, repeats=9), strict=True)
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
