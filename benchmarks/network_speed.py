"""Inference and a training step of the twin, beside a plain Keras build with the same weights."""

import statistics
import sys
import time

import numpy as np
from scipy.special import expit

from benchmarks.common import ixi_ages, show
from mcigui import read_scan
from mcigui.core.bundled import STARTER
from mcigui.image import template
from mcigui.models.card import Architecture
from mcigui.models.networks.model import load_model
from mcigui.models.networks.network import build_for_scoring
from mcigui.models.networks.training.fit import Trainer
from mcigui.models.networks.training.schedule import Schedule
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime.backend import keras

layers = keras.layers
STEPS, TESTED = 25, 16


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


def in_turn(*jobs, repeats: int) -> list[float]:
    """Each job's median seconds. They alternate, after one untimed call each."""
    times = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, own in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]


def briefly_trained(architecture: Architecture, scans, old):
    """Weights that tell old from young, so that scores are compared after some learning."""
    network, rng = Trainer(architecture, Schedule()).network, np.random.default_rng(0)
    for _ in range(STEPS):
        chosen = np.r_[
            rng.choice(np.flatnonzero(old), 2, False), rng.choice(np.flatnonzero(~old), 2, False)
        ]
        network.model.train_on_batch([scans[chosen]] * 2, old[chosen, None] * 1.0)
    return network


def compare(width: float, batch: int, scans: np.ndarray, old: np.ndarray) -> list[list[str]]:
    keras.utils.set_random_seed(0)
    architecture, plain, unseen = Architecture(width=width), plain_twin(width), scans[:TESTED]
    trained = briefly_trained(architecture, scans[TESTED:], old[TESTED:])
    weights = trained.weights()
    for weight in plain.weights:
        weight.assign(weights[weight.path])
    plain([scans[TESTED : TESTED + 6]] * 2, training=True)  # settles the normalising statistics
    ours = build_for_scoring(architecture)
    ours.set_weights({weight.path: weight.numpy() for weight in plain.weights})

    theirs = expit(plain.predict([unseen] * 2, batch_size=1, verbose=0)[:, 0])
    gap = np.abs(theirs - expit([ours.logit([scan[..., 0]] * 2) for scan in unseen])).max()
    agreement = f"{gap:.4f}, over scores from {theirs.min():.2f} to {theirs.max():.2f}"
    pair, x, y = [unseen[0, ..., 0]] * 2, [scans[:batch]] * 2, old[:batch, None] * 1.0
    scoring = in_turn(
        lambda: plain.predict_on_batch([unseen[:1]] * 2), lambda: ours.logit(pair), repeats=7
    )
    steps = in_turn(
        lambda: plain.train_on_batch(x, y), lambda: trained.model.train_on_batch(x, y), repeats=3
    )
    return [
        [f"{width:g}", job, f"{a:.3f} s", f"{b:.3f} s", f"{a / b:.1f}", difference]
        for job, (a, b), difference in (
            ("score a pair", scoring, agreement),
            (f"train on {batch} pairs", steps, ""),
        )
    ]


def change_network() -> None:
    """One pass of each network, on the same pair."""
    pair = [template.brain().data / 255, template.brain().data / 256]
    twin, change, plain = (
        build_for_scoring(Architecture()),
        load_model(STARTER).networks[0],
        plain_twin(1),
    )
    batch = [visit[None, ..., None] for visit in pair]
    jobs = (
        lambda: plain.predict_on_batch(batch),
        lambda: twin.logit(pair),
        lambda: change.logit(pair),
    )
    names = "the paper's twin, plain Keras", "the paper's twin, mcigui", "the change network"
    rows = zip(names, (plain, twin.model, change.model), in_turn(*jobs, repeats=9), strict=True)
    show(
        ("network", "weights", "ms"), [(n, m.count_params(), f"{s * 1000:.1f}") for n, m, s in rows]
    )


def twins() -> None:
    ages = dict([(path, age) for path, age in ixi_ages().items() if not 40 < age < 55][:50])
    scans = np.stack([preprocess_scan(read_scan(path)).mni.data for path in ages])[..., None]
    old = np.array(list(ages.values())) >= 55
    rows = [*compare(1, 4, scans, old), *compare(1 / 8, 8, scans, old)]
    show(("width", "job", "plain Keras", "mcigui", "ratio", "largest score difference"), rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("twins", "change_network"):
        globals()[part]()
