"""Test a model on people whom it has not learnt from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mcigui.cohorts.cohort_file import read_cohort, too_few
from mcigui.errors import refuse_if_any
from mcigui.evaluation.leakage import refuse_known
from mcigui.evaluation.performance import Performance, Scores
from mcigui.files import make_folder, write_atomically, write_json
from mcigui.networks.card import Card, read_card
from mcigui.networks.model import Model, load_model
from mcigui.parallel import each
from mcigui.progress import Progress, silent, span
from mcigui.report.figures import roc_and_calibration
from mcigui.scans.read import PathLike
from mcigui.scans.volume import Array
from mcigui.tables import write_table
from mcigui.training.prepare import prepare, repeated_scans
from mcigui.training.reports import Refused, Report
from mcigui.training.samples import Sample, labels_of
from mcigui.training.splits import Split

FORMAT_VERSION = 1


def evaluate(
    cohort: PathLike,
    model: PathLike,
    positive: str,
    negative: str,
    out: PathLike,
    *,
    progress: Progress = silent,
) -> Report:
    """Score a cohort and write its figures. A model of AD against CN on MCI is zero-shot transfer.

    Raises `LeakageError` if the model has learnt from anyone in the cohort.
    """
    card = read_card(Path(model))
    make_folder(out := Path(out))
    samples, refused = new_people(Path(cohort), card, positive, negative, 1, span(progress, 0, 0.7))
    scores = score_unseen(load_model(Path(model)), samples, span(progress, 0.7, 1))
    performance = Performance.of([], scores, card.threshold or 0.5)
    columns = samples, scores.ensemble, scores.spread
    write_table(
        out / "predictions.csv",
        ("subject", "label", "score", "score_spread", "score_kind"),
        [
            (sample.subject, positive if sample.positive else negative, *values, card.score_kind)
            for sample, *values in zip(*columns, strict=True)
        ],
    )
    write_left_out(out, refused)
    write_figures(out, card, performance, scores)
    return Report(out, card, performance, refused)


def new_people(
    cohort: Path, card: Card, positive: str, negative: str, least: int, progress: Progress
) -> tuple[list[Sample], list[Refused]]:
    """A cohort, prepared as the model needs it, of whom the model knows nobody."""
    members = read_cohort(cohort, positive, negative, card.architecture.inputs, least)
    refuse_known(card.people, [Sample(member.subject, member.positive, {}) for member in members])
    samples, refused = prepare(members, card.preprocessing.backend, progress)
    refuse_known(card.people, samples)
    shortage = too_few([sample.positive for sample in samples], positive, negative, least)
    refuse_if_any(
        repeated_scans(samples) + shortage + [f"Left out: {p}" for p in refused if shortage]
    )
    return samples, refused


def logits_of(model: Model, samples: Sequence[Sample], progress: Progress = silent) -> Array:
    """A row for each network and a column for each person."""
    architecture, columns = model.card.architecture, []
    for done, volumes in enumerate(each(lambda sample: sample.inputs(architecture), samples)):
        progress(f"scoring {done + 1} of {len(samples)}", done / len(samples))
        columns.append(model.logits(volumes))
    return np.array(columns).T


def score_unseen(model: Model, samples: Sequence[Sample], progress: Progress = silent) -> Scores:
    refuse_known(model.card.people, samples)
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


def write_figures(out: Path, card: Card, performance: Performance, test: Scores) -> None:
    about = {"format_version": FORMAT_VERSION, "model": card.name, "score_kind": card.score_kind}
    write_json(out / "metrics.json", about | performance.as_dict())
    write_atomically(out / "roc_calibration.png", roc_and_calibration(test, card))


def write_left_out(out: Path, refused: Sequence[Refused]) -> None:
    rows = [(person.member.subject, person.reason) for person in refused]
    write_table(out / "left_out.csv", ("subject", "reason"), rows)


def _scores(model: Model, samples: Sequence[Sample], progress: Progress) -> Scores:
    logits = logits_of(model, samples, progress)
    return Scores(labels_of(samples), model.scores(logits), model.scores(logits.mean(axis=0)))
