"""Score a cohort's people with a model that has not learnt from them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcigui.core.errors import refuse_if_any
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import Member, Refused, too_few
from mcigui.image.volume import Array
from mcigui.models.card import Card, Classes
from mcigui.models.leakage import refuse_known
from mcigui.models.networks.model import Model
from mcigui.models.networks.training.prepare import prepare_for, repeated_scans
from mcigui.models.networks.training.samples import Sample, identities, identity_of, labels_of
from mcigui.models.networks.training.splits import Split
from mcigui.models.volumes.cohort import measure_cohort, with_known
from mcigui.runtime.parallel import each
from mcigui.stats.performance import Scores


def prepare_unseen(
    members: Sequence[Member], card: Card, classes: Classes, min_per_class: int, progress: Progress
) -> tuple[list[Sample], list[Refused]]:
    """A cohort, prepared as the model needs it, of whom the model knows nobody."""
    refuse_known(card.people, [identity_of(member) for member in members])
    samples, refused = prepare_for(card.architecture, members, card.preprocessing.backend, progress)
    refuse_known(card.people, identities(samples))
    if card.formula:
        samples, unknown = with_known(card.formula.names, samples)
        refused += unknown
    labels = [sample.positive for sample in samples]
    if problems := too_few(labels, classes.positive, classes.negative, min_per_class):
        problems += [f"Left out: {person}" for person in refused]
    refuse_if_any(repeated_scans(samples) + problems)
    return samples, refused


def logits_of(model: Model, samples: Sequence[Sample], progress: Progress = silent) -> Array:
    """A row for each network and a column for each person."""
    architecture, columns = model.card.architecture, []
    if formula := model.card.formula:
        return np.transpose(
            list(map(formula.logits, measure_cohort(architecture, samples, progress)))
        )
    for done, volumes in enumerate(each(lambda sample: sample.inputs(architecture), samples)):
        progress(f"scoring {done + 1} of {len(samples)}", done / len(samples))
        columns.append(model.logits(volumes))
    return np.array(columns).T


def score_unseen(model: Model, samples: Sequence[Sample], progress: Progress = silent) -> Scores:
    refuse_known(model.card.people, identities(samples))
    return _scores(model, samples, progress)


def score_split(
    model: Model, split: Split, progress: Progress = silent
) -> tuple[list[Scores], Scores]:
    """Each fold's validation people by that fold's network, and the test set by all."""
    validation = [
        _scores(replace(model, networks=[network]), fold.validation, span(progress, 0, 0))
        for network, fold in zip(model.networks, split.folds, strict=True)
    ]
    return validation, score_unseen(model, split.test, progress)


def _scores(model: Model, samples: Sequence[Sample], progress: Progress) -> Scores:
    logits = logits_of(model, samples, progress)
    return Scores(
        labels_of(samples), model.card.scores(logits), model.card.scores(logits.mean(axis=0))
    )
