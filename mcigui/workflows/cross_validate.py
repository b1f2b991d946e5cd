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

from mcigui.core.errors import WouldOverwrite
from mcigui.core.files import PARTIAL_FILES, write_atomically
from mcigui.core.options import Backend
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import Refused
from mcigui.io.tables import encode_table
from mcigui.models.card import (
    CARD_FILE,
    Architecture,
    Card,
    Preprocessing,
    read_card,
    software_versions,
)
from mcigui.models.leakage import record, refuse_known
from mcigui.models.networks.folder import model_folder
from mcigui.models.networks.model import Model, assemble, model_files
from mcigui.models.networks.network import Weights
from mcigui.models.networks.training.fit import Trainer
from mcigui.models.networks.training.samples import identities
from mcigui.models.networks.training.schedule import Epoch, OnEpoch, Schedule, no_curves
from mcigui.models.networks.training.scoring import score_split
from mcigui.models.networks.training.splits import Split
from mcigui.preprocess.preprocessed import VERSION
from mcigui.report.figures import training_curves
from mcigui.results.training import CHECKPOINTS, Report, RunFile
from mcigui.runtime.backend import on_gpu_or_cpu
from mcigui.stats.performance import Performance, Scores
from mcigui.workflows.evaluation_files import figure_files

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
    overwrite: bool = False,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
) -> Report:
    """Train or resume. Hold the lock of `out`. A model in it stays until its successor is whole."""
    split, checkpoints = run.split, out / CHECKPOINTS / run.identity()
    refuse_known(run.parent.card.people if run.parent else [], identities(split.test))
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
    validation, test = on_gpu_or_cpu(
        lambda: score_split(assemble(card, members.__getitem__), split, span(progress, 0.95, 1))
    )
    performance = Performance.of(validation, test)
    card = card.model_copy(update={"metrics": performance.as_dict()})
    histories = [fold.history for fold in fitted]
    left_out = [(p.member.line, f.code) for p in refused for f in p.findings if f.level == "failed"]
    files = model_files(card, members) | figure_files(card, performance, test)
    files["curves.csv"] = _curves_table(histories)
    files["curves.png"] = training_curves(histories)
    files["predictions.csv"] = _predictions_table(split, validation, test)
    files["left_out_lines.csv"] = encode_table(("cohort_line", "failed_check"), left_out)
    folder.write(files, replace_all=True)
    _remove_checkpoints(checkpoints.parent)
    labels = {True: split.classes.positive, False: split.classes.negative}
    predictions = [
        (sample.name, labels[sample.positive], score, spread, card.score_kind)
        for sample, score, spread in zip(split.test, test.ensemble, test.spread, strict=True)
    ]
    return Report(out, card, performance, refused, predictions)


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
    split, architecture, classes = run.split, run.architecture, run.split.classes
    people, parent = split.development, run.parent and run.parent.card
    months = [sample.months for sample in people if sample.months and len(architecture.inputs) > 1]
    positives = sum(sample.positive for sample in people)
    return Card(
        name=f"{classes.positive} against {classes.negative} ({architecture.kind})",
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
        people=[*(parent.people if parent else []), record(identities(people))],
    )


def _curves_table(folds: list[list[Epoch]]) -> bytes:
    rows = [(n, *astuple(epoch)) for n, history in enumerate(folds, 1) for epoch in history]
    return encode_table(("fold", "epoch", *(f.name for f in fields(Epoch)[1:])), rows)


def _predictions_table(split: Split, validation: list[Scores], test: Scores) -> bytes:
    """People are named by their line in the cohort file, so that a model can be shared whole."""
    parts = [(f"validation {n}", fold.validation) for n, fold in enumerate(split.folds, 1)]
    rows = [
        (sample.member.line, name, int(sample.positive), score, spread if name == "test" else None)
        for (name, samples), scores in zip(
            [*parts, ("test", split.test)], [*validation, test], strict=True
        )
        for sample, score, spread in zip(samples, scores.ensemble, scores.spread, strict=True)
    ]
    headings = ("cohort_line", "set", "positive", "score", "score_spread")
    return encode_table(headings, sorted(rows))
