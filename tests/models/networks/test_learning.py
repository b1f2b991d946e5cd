"""Training makes a network tell two classes apart in people whom it has not seen."""

from dataclasses import dataclass

import numpy as np

from mcigui.core.subjects import Subject
from mcigui.datasets.cohort_file import Member
from mcigui.image import template
from mcigui.image.volume import Volume
from mcigui.models.card import Architecture, Card, Classes, Preprocessing
from mcigui.models.networks.model import assemble
from mcigui.models.networks.training.fit import Trainer
from mcigui.models.networks.training.samples import Sample
from mcigui.models.networks.training.schedule import Schedule
from mcigui.models.networks.training.scoring import score_unseen
from tests.helpers import with_ball


@dataclass(frozen=True, eq=False)
class Invented(Sample):
    brain: Volume | None = None

    def inputs(self, architecture):
        return [self.brain]


def people(count, rng):
    """The template, of which every other one has a cavity near the ventricles."""
    plain = template.brain().with_data(template.brain().data / template.brain().data.max())
    for number in range(count):
        brain, is_ill = (
            plain.with_data(plain.data * np.float32(rng.uniform(0.9, 1))),
            number % 2 == 1,
        )
        if is_ill:
            brain = with_ball(brain, rng.normal((0, -15, 15), 3), rng.uniform(28, 34), 0.05)
        yield Invented(Member(Subject(str(number)), is_ill, ("baseline",)), {}, brain=brain)


def test_a_trained_network_is_right_and_confident_on_new_people(tmp_path):
    """An untrained one may rank such plain classes rightly by chance, but not confidently."""
    rng, architecture = np.random.default_rng(0), Architecture(visits="baseline", width=1 / 32)
    training, validation, test = (list(people(count, rng)) for count in (8, 4, 8))
    schedule = Schedule(epochs=3, batch_size=4, rate_start=3e-3, rate_end=1e-3, l2=1e-4)
    fitted = Trainer(architecture, schedule).fit(
        training, validation, tmp_path / "fold.npz", seed=0
    )
    card = Card(
        name="test",
        score_kind="class_probability",
        architecture=architecture,
        preprocessing=Preprocessing(backend="simpleitk", version=1),
        classes=Classes(positive="ill", negative="well"),
        training_data="",
    )
    scores = score_unseen(assemble(card, lambda _: fitted.weights), test)
    assert scores.ensemble[~scores.positive].max() < 0.3
    assert scores.ensemble[scores.positive].min() > 0.7
