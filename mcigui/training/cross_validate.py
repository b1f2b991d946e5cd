"""Train a network for each fold, and save them as one model with its report."""

import hashlib
import json
import re
import shutil
import statistics
from dataclasses import asdict, astuple, dataclass, fields
from functools import partial
from pathlib import Path

from mcigui.errors import WouldOverwrite
from mcigui.evaluation.evaluate import score_split, write_figures
from mcigui.evaluation.leakage import record, refuse_known
from mcigui.evaluation.performance import Performance, Scores
from mcigui.files import write_atomically, write_json
from mcigui.networks.card import Architecture, Card, Preprocessing, software_versions
from mcigui.networks.model import Model, assemble, refuse_existing_model, save_model
from mcigui.networks.network import Weights
from mcigui.options import Backend
from mcigui.preprocess.preprocessed import VERSION
from mcigui.progress import Progress, silent, span
from mcigui.report.figures import training_curves
from mcigui.tables import write_table
from mcigui.training.fit import Trainer
from mcigui.training.reports import CHECKPOINTS, Report
from mcigui.training.schedule import Epoch, OnEpoch, Schedule, no_curves
from mcigui.training.splits import Split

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
        parts = [*(fold.validation for fold in self.split.folds), self.split.test]
        people = [[(s.positive, [v.cache_key for v in s.scans.values()]) for s in p] for p in parts]
        parent = self.parent and self.parent.card.model_dump_json()
        settings = self.architecture, self.schedule, self.split.classes, self.seed, parent
        return hashlib.sha256(json.dumps([people, repr(settings)]).encode()).hexdigest()[:16]


def cross_validate(
    run: Run,
    out: Path,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
) -> Report:
    """Train or resume. A model already in `out` stays until its successor is whole."""
    split, checkpoints = run.split, out / CHECKPOINTS / run.identity()
    refuse_known(run.parent.card.people if run.parent else [], split.test)
    # A run that was killed after saving its model still has its checkpoints, and may finish.
    refuse_existing_model(out, overwrite or checkpoints.exists())
    others = [other for other in checkpoints.parent.glob("*/") if other != checkpoints]
    if not overwrite and (begun := [path for other in others for path in other.glob("fold_*")]):
        raise WouldOverwrite(
            f"{out}: it holds an unfinished run with other settings or scans, which is kept unless "
            f"you overwrite. Its settings are in {begun[0].with_name(SETTINGS_FILE)}."
        )
    settings = run.architecture.model_dump() | asdict(run.schedule) | split.classes.model_dump()
    write_json(
        checkpoints / SETTINGS_FILE, settings | {"folds": len(split.folds), "seed": run.seed}
    )

    trainer, count, fitted = Trainer(run.architecture, run.schedule), len(split.folds), []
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
    del trainer

    card, members = _card(run), [fold.weights for fold in fitted]
    validation, test = score_split(
        assemble(card, members.__getitem__), split, span(progress, 0.95, 1)
    )
    performance = Performance.of(validation, test)
    card = card.model_copy(update={"metrics": performance.as_dict()})
    save_model(out, card, members)
    write_figures(out, card, performance, test)
    _write_curves(out, [fold.history for fold in fitted])
    _write_predictions(out, split, validation, test)
    shutil.rmtree(checkpoints.parent)
    return Report(out, card, performance)


def _inherited(run: Run, fold: int) -> Weights | None:
    """The parent's weights. Between kinds of merge, the blocks carry over and the head does not."""
    if run.parent is None:
        return None
    weights = run.parent.weights(fold % run.parent.card.members)
    if run.parent.card.architecture.visits == run.architecture.visits:
        return weights
    inputs = run.architecture.inputs
    inherited: Weights = {}
    for branch in inputs if run.architecture.visits == "twin" else ["scan"]:
        source = re.compile(f"^(scan|{inputs[0] if branch == 'scan' else branch})_")
        inherited |= {source.sub(f"{branch}_", n): w for n, w in weights.items() if source.match(n)}
    return inherited


def _card(run: Run) -> Card:
    split, architecture, classes = run.split, run.architecture, run.split.classes
    people, parent = split.development, run.parent and run.parent.card
    months = [sample.months for sample in people if sample.months and len(architecture.inputs) > 1]
    positives = sum(sample.positive for sample in people)
    kind = f"{architecture.blocks} {architecture.visits}".replace("_", " ")
    return Card(
        name=f"{classes.positive} against {classes.negative} ({kind})",
        score_kind="class_probability",
        architecture=architecture,
        members=len(split.folds),
        mirrored=run.schedule.mirrored,
        preprocessing=Preprocessing(backend=run.backend, version=VERSION),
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
        settings=asdict(run.schedule) | {"seed": run.seed, "run": run.identity()},
        software=software_versions(),
        people=[*(parent.people if parent else []), record(people)],
    )


def _write_curves(out: Path, folds: list[list[Epoch]]) -> None:
    rows = [(n, *astuple(epoch)) for n, history in enumerate(folds, 1) for epoch in history]
    write_table(out / "curves.csv", ("fold", "epoch", *(f.name for f in fields(Epoch)[1:])), rows)
    write_atomically(out / "curves.png", training_curves(folds))


def _write_predictions(out: Path, split: Split, validation: list[Scores], test: Scores) -> None:
    """People are named by their line in the cohort file, so that a model can be shared whole."""
    parts = [(f"validation {n}", fold.validation) for n, fold in enumerate(split.folds, 1)]
    rows = [
        (sample.line, name, int(sample.positive), score, spread if name == "test" else None)
        for (name, samples), own in zip(
            [*parts, ("test", split.test)], [*validation, test], strict=True
        )
        for sample, score, spread in zip(samples, own.ensemble, own.spread, strict=True)
    ]
    headings = ("cohort_line", "set", "positive", "score", "score_spread")
    write_table(out / "predictions.csv", headings, sorted(rows))
