"""Train a network for each fold, and save them as one model with its report."""

import hashlib
import json
import re
import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mcigui.core.errors import WouldOverwrite
from mcigui.core.files import PARTIAL_FILES, write_atomically
from mcigui.core.options import Backend
from mcigui.core.outputs import OutputFolder, digest_of
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import Refused
from mcigui.image.volume import Array
from mcigui.io.tables import encode_table
from mcigui.models.card import (
    CARD_FILE,
    Architecture,
    Card,
    Formula,
    Preprocessing,
    read_card,
    software_versions,
)
from mcigui.models.clinical.folds import stratified
from mcigui.models.leakage import record, refuse_known
from mcigui.models.networks.folder import model_folder
from mcigui.models.networks.model import Model, assemble, model_files
from mcigui.models.networks.network import Weights
from mcigui.models.networks.training.fit import Trainer
from mcigui.models.networks.training.samples import Sample, identities, labels_of
from mcigui.models.networks.training.schedule import Epoch, OnEpoch, Schedule, no_curves
from mcigui.models.networks.training.scoring import logits_of, score_split
from mcigui.models.networks.training.splits import Split
from mcigui.preprocess.preprocessed import VERSION
from mcigui.report.figures import training_curves
from mcigui.results.training import CHECKPOINTS, Report, RunFile
from mcigui.runtime.backend import on_gpu_or_cpu
from mcigui.stats.performance import Performance
from mcigui.stats.predictions import Predictions, Scored
from mcigui.workflows import cohort_validation
from mcigui.workflows.evaluation_files import held_out_predictions, training_files
from mcigui.workflows.table_validation import HELD_OUT
from mcigui.workflows.validation import Tested, save_validation

SETTINGS_FILE = "settings.json"


@dataclass(frozen=True, eq=False)
class Run:
    """Everything that decides what is trained."""

    architecture: Architecture
    schedule: Schedule
    split: Split
    backend: Backend
    seed: int
    parent: Model | None = None

    def identity(self) -> str:
        """Changes with any setting, label or scan, so that two runs' checkpoints never mix."""
        people = self.split.identity()
        parent = self.parent and self.parent.card.model_dump_json()
        settings = self.architecture, self.schedule, self.split.classes, self.seed, parent
        return hashlib.sha256(json.dumps([people, repr(settings)]).encode()).hexdigest()[:16]


def cross_validate(
    run: Run,
    out: Path,
    *,
    refused: Sequence[Refused] = (),
    reports: OutputFolder | None = None,
    sites: Sequence[Array] = (),
    overwrite: bool = False,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
) -> Report:
    """Train or resume. Hold the lock of `out`. A model in it stays until its successor is whole.

    `sites` are the rows of `Split.everyone` to leave out in turn, for the report.
    """
    split, checkpoints = run.split, out / CHECKPOINTS / run.identity()
    refuse_known(
        run.parent.card.people if run.parent else [],
        identities(split.everyone if sites else split.test),
    )
    # A run that was killed after saving its model still has its checkpoints, and may finish.
    is_finishing = checkpoints.exists() and holds_run(out, run)
    folder = model_folder(out, len(split.folds), overwrite, may_replace_model=is_finishing)
    others = [other for other in checkpoints.parent.glob("*/") if other != checkpoints]
    if not overwrite and (begun := [path for other in others for path in other.glob("fold_*")]):
        raise WouldOverwrite(
            f"{out}: it holds an unfinished run with other settings or scans, which is kept unless "
            f"you overwrite. Its settings are in {begun[0].with_name(SETTINGS_FILE)}."
        )
    settings = RunFile(
        architecture=run.architecture,
        schedule=run.schedule,
        classes=split.classes,
        folds=len(split.folds),
        seed=run.seed,
    )
    write_atomically(checkpoints / SETTINGS_FILE, settings.encode())

    trainer, count, fitted = (
        Trainer(run.architecture, run.schedule),
        len(split.folds) + len(sites),
        [],
    )
    for n, fold in enumerate(split.folds):
        name = f"fold {n + 1}"
        fitted.append(
            trainer.fit(
                fold.training,
                fold.validation,
                checkpoints / f"fold_{n + 1}.npz",
                seed=run.seed + n,
                start=_inherited(run, n),
                progress=span(progress, 0.95 * n / count, 0.95 * (n + 1) / count, f"{name}: "),
                on_epoch=partial(on_epoch, name),
            )
        )
    part = span(progress, 0.95 * len(fitted) / count, 0.95)
    elsewhere = (
        _leave_sites_out(run, trainer, sites, checkpoints, part, on_epoch) if sites else None
    )
    del trainer

    card, members = _card(run), [fold.weights for fold in fitted]
    validation, test = on_gpu_or_cpu(
        lambda: score_split(assemble(card, members.__getitem__), split, span(progress, 0.95, 1))
    )
    performance = Performance.of(validation, test)
    card = card.model_copy(update={"metrics": performance.as_dict()})
    histories = [fold.history for fold in fitted]
    files = model_files(card, members) | training_files(
        card, performance, split, validation, test, refused
    )
    files["curves.csv"] = _curves_table(histories)
    files["curves.png"] = training_curves(histories)
    if reports:  # first, since a run whose model is saved cannot be resumed
        scores = {
            card.architecture.kind: (card, cohort_validation.by_line(split.test, test.ensemble))
        }
        methods = cohort_validation.methods_of(card, split.classes, split.test, HELD_OUT, refused)
        predictions = cohort_validation.predictions_of(split.test, scores)
        save_validation(Tested(methods, predictions, elsewhere), reports)
    folder.write(files, replace_all=True)
    _remove_checkpoints(checkpoints.parent)
    return Report(out, card, performance, refused, held_out_predictions(card, split, test))


def _leave_sites_out(
    run: Run,
    trainer: Trainer,
    parts: Sequence[Array],
    checkpoints: Path,
    progress: Progress,
    on_epoch: OnEpoch,
) -> Predictions:
    """Each part's scores, by one network that was trained and stopped on the other sites."""
    everyone, card = run.split.everyone, _card(run).model_copy(update={"members": 1})
    scores = np.full(len(everyone), np.nan)
    for n, rows in enumerate(parts):
        name, left_out = f"site {n + 1} left out", [everyone[row] for row in rows]
        rest = [sample for sample in everyone if sample not in left_out]
        held = stratified(labels_of(rest), np.arange(len(rest)), len(run.split.folds), run.seed)[0]
        key = digest_of([sample.name for sample in left_out])[:8]
        weights = trainer.fit(
            [sample for row, sample in enumerate(rest) if row not in held],
            [rest[row] for row in held],
            checkpoints / f"fold_without_{key}.npz",
            seed=run.seed,
            start=_inherited(run, 0),
            progress=span(progress, n / len(parts), (n + 1) / len(parts), f"{name}: "),
            on_epoch=partial(on_epoch, name),
        ).weights
        scores[rows] = on_gpu_or_cpu(partial(_scores_by, card, weights, left_out))
    people = cohort_validation.people_of(everyone)
    return Predictions(people, {card.architecture.kind: Scored(scores, card.threshold)}).complete()


def _scores_by(card: Card, weights: Weights, samples: Sequence[Sample]) -> Array:
    return card.scores(logits_of(assemble(card, lambda _: weights), samples)[0])


def holds_run(folder: Path, run: Run) -> bool:
    """Whether the model in this folder is the one that `run` trains."""
    if not (folder / CARD_FILE).exists():
        return False
    card = read_card(folder)
    return card.calibration is None and card.settings.get("run") == run.identity()


def _remove_checkpoints(root: Path) -> None:
    """Those of every run. Any other file stays, and so does its folder."""
    for settings in list(root.glob(f"*/{SETTINGS_FILE}")):
        folder = settings.parent
        for path in (*folder.glob("fold_*.npz"), *folder.glob(PARTIAL_FILES), settings):
            path.unlink()
        with suppress(OSError):
            folder.rmdir()
    with suppress(OSError):
        root.rmdir()


def _inherited(run: Run, fold: int) -> Weights | None:
    """The parent's weights. Between kinds of merge, the blocks carry over and the head does not."""
    if run.parent is None:
        return None
    weights = run.parent.weights(fold % run.parent.card.members)
    if run.architecture.regions or run.parent.card.architecture.visits == run.architecture.visits:
        return weights
    inputs = run.architecture.inputs
    inherited: Weights = {}
    for branch in inputs if run.architecture.visits == "twin" else ["scan"]:
        source = re.compile(f"^(scan|{inputs[0] if branch == 'scan' else branch})_")
        inherited |= {source.sub(f"{branch}_", n): w for n, w in weights.items() if source.match(n)}
    return inherited


def _card(run: Run) -> Card:
    settings = asdict(run.schedule) | {"seed": run.seed, "run": run.identity()}
    parent = run.parent.card if run.parent else None
    card = trained_card(run.architecture, run.split, run.backend, settings, parent)
    return card.model_copy(update={"mirrored": run.schedule.mirrored})


def trained_card(
    architecture: Architecture,
    split: Split,
    backend: Backend,
    settings: dict[str, Any],
    parent: Card | None = None,
    formula: Formula | None = None,
) -> Card:
    people, classes = split.development, split.classes
    months = [sample.months for sample in people if sample.months and len(architecture.inputs) > 1]
    positives = sum(sample.positive for sample in people)
    return Card(
        name=f"{classes.positive} against {classes.negative} ({architecture.kind})",
        score_kind="class_probability",
        architecture=architecture,
        members=len(split.folds),
        formula=formula,
        preprocessing=Preprocessing(backend=backend, version=VERSION),
        interval_months=round(statistics.median(months), 1) if months else None,
        threshold=0.5,
        classes=classes,
        training_data=(
            f"{positives} people labelled {classes.positive} and {len(people) - positives} "
            f"labelled {classes.negative}, in {len(split.folds)} folds."
            + (f" Started from '{parent.name}': {parent.training_data}" if parent else "")
        ),
        licence=parent.licence if parent else "",
        tested_on=[f"{len(split.test)} other people of the same cohort."],
        settings=settings,
        software=software_versions(),
        people=[*(parent.people if parent else []), record(identities(people))],
    )


def _curves_table(folds: list[list[Epoch]]) -> bytes:
    rows = [(n, *astuple(epoch)) for n, history in enumerate(folds, 1) for epoch in history]
    return encode_table(("fold", "epoch", *(f.name for f in fields(Epoch)[1:])), rows)
