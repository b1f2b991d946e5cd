"""Train a model on a cohort file."""

from pathlib import Path
from typing import Any

from mcigui.core.bundled import SINGLE_SCAN, STARTER
from mcigui.core.errors import InputError
from mcigui.core.options import DEFAULT_BACKEND, Blocks, TrainingOptions, Trains, Visits
from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import has_followups, read_cohort
from mcigui.io.scans.read import PathLike
from mcigui.models.card import Architecture, Card, Classes
from mcigui.models.networks.folder import model_folder
from mcigui.models.networks.model import load_model
from mcigui.models.networks.training import presets, splits
from mcigui.models.networks.training.prepare import prepare_for
from mcigui.models.networks.training.schedule import OnEpoch, no_curves
from mcigui.results.training import CHECKPOINTS, Report
from mcigui.workflows.cross_validate import Run, cross_validate


def train(
    cohort: PathLike,
    positive: str,
    negative: str,
    out: PathLike,
    *,
    blocks: Blocks | None = None,
    visits: Visits | None = None,
    start_from: PathLike | None = None,
    fine_tune: Trains | None = None,
    test_share: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
    **options: Any,
) -> Report:
    """Cross-validate, test, and save the folds as one model. Call it again to resume.

    `start_from` is a model's folder or "starter". `options` are those of `TrainingOptions`.
    """
    cohort, out, chosen = Path(cohort), Path(out), presets.resolve(options)
    if fine_tune and not start_from:
        raise InputError("Fine-tuning needs a model to start from.")
    starter = STARTER if visits == "change" else STARTER / SINGLE_SCAN
    parent = (
        load_model(starter if start_from == "starter" else Path(start_from)) if start_from else None
    )
    transfer = parent is not None and parent.card.score_kind != "atrophy_pattern"
    trains = fine_tune or ("head" if transfer else "all")
    if test_share is None:
        test_share = splits.PREDICTION_TEST_SHARE if transfer else splits.DIAGNOSIS_TEST_SHARE

    usual: Visits = (
        parent.card.architecture.visits if parent and start_from != "starter" else "twin"
    )
    visits = visits or (usual if has_followups(cohort) else "baseline")
    architecture = presets.architecture_for(chosen, blocks or "sequential", visits)
    backend = chosen.backend or DEFAULT_BACKEND
    if parent:
        architecture = _following(parent.card, chosen, blocks, visits)
        backend = parent.card.preprocessing.backend

    least = splits.least_per_class(chosen.folds, test_share)
    members = read_cohort(cohort, positive, negative, architecture.inputs, least)
    with claimed(out):
        # Before the long work. Whether a model there is this run's own shows only afterwards.
        model_folder(out, chosen.folds, overwrite, may_replace_model=(out / CHECKPOINTS).exists())
        part = span(progress, 0, 0.2)
        samples, refused = prepare_for(architecture, members, backend, part, chosen.scheduler)
        classes = Classes(positive=positive, negative=negative)
        split = splits.split(samples, classes, chosen.folds, test_share, chosen.seed, refused)
        volumes = len(split.folds[0].training) * len(architecture.inputs)
        schedule = presets.schedule_for(chosen, volumes, trains)
        return cross_validate(
            Run(architecture, schedule, split, backend, chosen.seed, parent),
            out,
            refused=refused,
            overwrite=overwrite,
            progress=span(progress, 0.2, 1),
            on_epoch=on_epoch,
        )


def _following(
    parent: Card, options: TrainingOptions, blocks: Blocks | None, visits: Visits
) -> Architecture:
    """The parent's architecture, unless the user asked for something that it is not."""
    has = parent.architecture.model_dump() | {"backend": parent.preprocessing.backend}
    asked = {
        "blocks": blocks,
        "head": options.head,
        "width": options.width,
        "backend": options.backend,
    }
    for name, value in asked.items():
        if value not in (None, has[name]):
            raise InputError(f"The model to start from has {name} {has[name]}, not {value}.")
    if parent.architecture.sees_change != (visits == "change"):
        raise InputError("A change network and the paper's networks cannot start from each other.")
    return parent.architecture.model_copy(update={"visits": visits})
