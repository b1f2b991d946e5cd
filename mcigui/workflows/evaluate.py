"""Test a model on people whom it has not learnt from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mcigui.core.errors import InputError, refuse_if_any
from mcigui.core.files import encode_json
from mcigui.core.outputs import OutputFolder, claimed, digest_of
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import person_key, read_cohort, too_few
from mcigui.image.volume import Array
from mcigui.io.scans.read import PathLike
from mcigui.io.tables import encode_table
from mcigui.models.card import CARD_FILE, Card, model_key, read_card
from mcigui.models.leakage import refuse_known
from mcigui.models.networks.folder import METRICS, ROC_PLOT
from mcigui.models.networks.model import Model, load_model
from mcigui.models.networks.training.prepare import prepare_for, repeated_scans
from mcigui.models.networks.training.samples import Sample, labels_of
from mcigui.models.networks.training.splits import Split
from mcigui.report.figures import roc_and_calibration
from mcigui.results.training import Refused, Report
from mcigui.runtime.parallel import each
from mcigui.stats.performance import Performance, Scores

FORMAT_VERSION = 1
PREDICTIONS, LEFT_OUT = "predictions.csv", "left_out.csv"
FILES = (METRICS, ROC_PLOT, PREDICTIONS, LEFT_OUT)


def evaluate(
    cohort: PathLike,
    model: PathLike,
    positive: str,
    negative: str,
    out: PathLike,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Report:
    """Score a cohort and write its figures. A model of AD against CN on MCI is zero-shot transfer.

    Raises `LeakageError` if the model has learnt from anyone in the cohort.
    """
    card, out = read_card(Path(model)), Path(out)
    if (out / CARD_FILE).exists():
        raise InputError(
            f"{out}: it is a model's folder, which has its own figures and must name nobody. "
            "Choose another folder for the evaluation."
        )
    members = read_cohort(Path(cohort), positive, negative, card.architecture.inputs)
    people = sorted((person_key(member.subject), member.positive) for member in members)
    folder = OutputFolder(out, f"evaluation:{digest_of(model_key(Path(model)), people)}", overwrite)
    with claimed(out):
        folder.check(FILES)
        samples, refused = new_people(
            Path(cohort), card, positive, negative, 1, span(progress, 0, 0.7)
        )
        scores = score_unseen(load_model(Path(model)), samples, span(progress, 0.7, 1))
        performance = Performance.of([], scores, card.threshold or 0.5)
        rows = [
            (sample.subject, positive if sample.positive else negative, *values, card.score_kind)
            for sample, *values in zip(samples, scores.ensemble, scores.spread, strict=True)
        ]
        files = figure_files(card, performance, scores)
        headings = ("subject", "label", "score", "score_spread", "score_kind")
        files[PREDICTIONS], files[LEFT_OUT] = encode_table(headings, rows), left_out_table(refused)
        folder.write(files, replace_all=True)
    return Report(out, card, performance, refused)


def new_people(
    cohort: Path, card: Card, positive: str, negative: str, least: int, progress: Progress
) -> tuple[list[Sample], list[Refused]]:
    """A cohort, prepared as the model needs it, of whom the model knows nobody."""
    members = read_cohort(cohort, positive, negative, card.architecture.inputs, least)
    refuse_known(card.people, [Sample(member.subject, member.positive, {}) for member in members])
    samples, refused = prepare_for(card.architecture, members, card.preprocessing.backend, progress)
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


def figure_files(card: Card, performance: Performance, test: Scores) -> dict[str, bytes]:
    about = {"format_version": FORMAT_VERSION, "model": card.name, "score_kind": card.score_kind}
    return {
        METRICS: encode_json(about | performance.as_dict()),
        ROC_PLOT: roc_and_calibration(test, card),
    }


def left_out_table(refused: Sequence[Refused]) -> bytes:
    rows = [(person.member.subject, person.reason) for person in refused]
    return encode_table(("subject", "reason"), rows)


def _scores(model: Model, samples: Sequence[Sample], progress: Progress) -> Scores:
    logits = logits_of(model, samples, progress)
    return Scores(labels_of(samples), model.scores(logits), model.scores(logits.mean(axis=0)))
