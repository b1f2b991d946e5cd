"""The paper's twin as anyone would write it, in Keras and in PyTorch, for `network_speed`.

Each is timed in a process of its own, since mcigui changes TensorFlow's defaults as it loads it.
"""

import json
import sys
from itertools import pairwise

import numpy as np

from benchmarks.common import timed

SHAPE = (91, 109, 91)


def plain_twin(width: float):
    import keras
    from keras import layers

    inputs, features = [keras.Input((*SHAPE, 1)) for _ in range(2)], []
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


def keras_jobs(width: float, x: np.ndarray, y: np.ndarray) -> list:
    twin, x = plain_twin(width), x[..., None]
    return [lambda: twin.predict_on_batch([x[:1]] * 2), lambda: twin.train_on_batch([x] * 2, y)]


def torch_jobs(width: float, x: np.ndarray, y: np.ndarray) -> list:
    import torch
    from torch import nn

    def branch() -> nn.Module:
        blocks = (
            nn.Sequential(
                nn.Conv3d(a, b, 3, padding=1), nn.ReLU(), nn.MaxPool3d(2), nn.BatchNorm3d(b)
            )
            for a, b in pairwise(sizes)
        )
        return nn.Sequential(*blocks, nn.AdaptiveMaxPool3d(1), nn.Flatten())

    sizes = [1, *(round(32 * 2**n * width) for n in range(1, 7))]
    twin = nn.ModuleList([branch(), branch(), nn.Linear(2 * sizes[-1], 1)])
    optimiser = torch.optim.Adam(twin.parameters(), 1e-4, weight_decay=0.01)
    scans, labels = torch.from_numpy(x[:, None]), torch.from_numpy(y)

    def logits(batch):
        return twin[2](torch.cat([twin[0](batch), twin[1](batch)], 1))

    @torch.no_grad()
    def score() -> None:
        twin.eval()
        logits(scans[:1])

    def train() -> None:
        twin.train()
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits(scans), labels).backward()
        optimiser.step()

    return [score, train]


def our_jobs(width: float, x: np.ndarray, y: np.ndarray) -> list:
    from mcigui.models.card import Architecture
    from mcigui.models.networks.network import build_for_scoring
    from mcigui.models.networks.training.fit import Trainer
    from mcigui.models.networks.training.schedule import Schedule

    scoring = build_for_scoring(Architecture(width=width))
    training = Trainer(Architecture(width=width), Schedule()).network.model
    return [
        lambda: scoring.logit([x[0]] * 2),
        lambda: training.train_on_batch([x[..., None]] * 2, y),
    ]


def main(name: str, width: str, pairs: str, steps: str) -> None:
    """Prints the median seconds and CPU seconds of scoring a pair, and of a training step."""
    x = np.random.default_rng(0).random((int(pairs), *SHAPE), np.float32)
    y = np.arange(len(x), dtype=np.float32)[:, None] % 2
    jobs = globals()[f"{name}_jobs"](float(width), x, y)
    times = [
        np.median([timed(job) for _ in range(repeats + 1)][1:], axis=0).tolist()
        for job, repeats in zip(jobs, (5, int(steps)), strict=True)
    ]
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
