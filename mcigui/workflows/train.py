"""Train a model on a cohort file."""

from pathlib import Path

from mcigui.core.bundled import PRETRAINED, STARTER
from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.options import (
    DEFAULT_BACKEND,
    TIMEPOINTS,
    Backend,
    Blocks,
    Head,
    Optimiser,
    Preset,
    TrainingOptions,
    Trains,
    Visits,
)
from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import has_followups, read_cohort
from mcigui.io.tables import TableSource, cell_text
from mcigui.models.card import Architecture, Card, Classes
from mcigui.models.networks.folder import model_folder
from mcigui.models.networks.model import load_model
from mcigui.models.networks.training import presets, splits
from mcigui.models.networks.training.prepare import prepare_for
from mcigui.models.networks.training.schedule import OnEpoch, no_curves
from mcigui.results.training import CHECKPOINTS, Report
from mcigui.runtime.backend import on_gpu_or_cpu
from mcigui.stats.predictions import site_parts
from mcigui.workflows.cohort_validation import people_of
from mcigui.workflows.cross_validate import Run, cross_validate
from mcigui.workflows.forecast import OnForecast, forecast, plan_training
from mcigui.workflows.validation import report_folder

MAX_SITE_PARTS = 10  # each takes a network's training


def train(
    cohort: TableSource,
    positive: object,
    negative: object,
    out: PathLike,
    *,
    blocks: Blocks | None = None,
    visits: Visits | None = None,
    start_from: PathLike | None = None,
    fine_tune: Trains | None = None,
    test_share: float | None = None,
    preset: Preset | None = None,
    head: Head | None = None,
    width: float | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    batch_size: int | None = None,
    rate: float | None = None,
    optimiser: Optimiser = "adam",
    folds: int = 4,
    seed: int = 0,
    backend: Backend | None = None,
    scheduler: str | None = None,
    report: PathLike | None = None,
    leave_sites_out: bool = False,
    other_study: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
    on_forecast: OnForecast | None = None,
) -> Report:
    """Cross-validate and test a network, and save its folds as one model. Call it again to resume.

    An option that is `None` is left to the preset.

    Parameters
    ----------
    cohort : path or DataFrame
        A table with `subject`, `baseline`, `label`, and optionally `followup` and `months`.
    positive, negative : any
        The labels of the class that scores high, and of the one that scores low.
    out : path
        A folder for the model.
    blocks : {"sequential", "wide_residual", "bottleneck"}, optional
    visits : {"twin", "siamese", "siamese_subtract", "baseline", "followup", "change"}, optional
        What the network looks at. By default it is a twin or, without follow-ups, the baseline.
    start_from : path or "starter", optional
        The model whose weights to begin with.
    fine_tune : {"head", "last_block", "all"}, optional
        What to train of that model.
    test_share : float, optional
        Of the people, held out of all training: 0.3, or 0.25 when starting from a model of yours.
    preset : {"paper", "quick"}, optional
        By default it is the paper's on a GPU, and otherwise quick.
    head : {"max", "average", "dense"}, optional
        What follows the blocks.
    width : float, optional
        Of each block. 1 is the paper's.
    epochs, patience : int, optional
        The most epochs for a fold, and the most without a lower validation loss.
    batch_size : int, optional
        On each device.
    rate : float, optional
        The first learning rate.
    optimiser : {"adam", "sgd"}
    folds, seed : int
    backend : {"simpleitk", "fsl"}, optional
        What registers each scan to the template.
    scheduler : str, optional
        A Dask scheduler's address, for preprocessing the cohort.
    report : path, optional
        A folder outside `out`, for the validation report and each test person's prediction.
    leave_sites_out : bool
        For the report, train a further network without each of the cohort's sites. More than ten
        sites are left out in ten groups.
    other_study : bool
        These people are of another study than the model's, though they may have the same
        identifiers. Only their scans are then compared with those that the model learnt from.
    overwrite : bool
        Replace a model or an unfinished run in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.
    on_epoch : callable, optional
        Called after each epoch with the fold's name and its curves so far.
    on_forecast : callable, optional
        Called before the work with a sentence on how long it will take, from 30 people up.

    Returns
    -------
    Report

    Raises
    ------
    InputError
        For an option or a folder that cannot be used, or with every problem of the cohort.

    Examples
    --------
    >>> report = mcigui.train("ad_cn.csv", "AD", "CN", "ad_cn", preset="quick")
    >>> print(report.performance.ensemble_test_auc)
    """
    out = Path(out)
    chosen = presets.resolve(
        TrainingOptions(
            preset,
            head,
            width,
            epochs,
            patience,
            batch_size,
            rate,
            optimiser,
            folds,
            seed,
            backend,
            scheduler,
        )
    )
    if fine_tune and not start_from:
        raise InputError("Fine-tuning needs a model to start from.")
    if leave_sites_out and report is None:
        raise InputError("Leaving sites out needs a folder for its report (--report).")
    starter = STARTER if visits == "change" else STARTER / PRETRAINED
    parent = None
    if start_from:
        parent_folder = starter if start_from == "starter" else Path(start_from)
        parent = on_gpu_or_cpu(lambda: load_model(parent_folder))
        if parent.card.formula:
            raise InputError(f"{start_from}: it is no network, so it has no weights to start from.")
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

    least = splits.min_per_class(chosen.folds, test_share)
    members = read_cohort(cohort, positive, negative, architecture.inputs, least, other_study)
    sites = {member.subject.covariates.get("site") for member in members} - {None}
    if leave_sites_out and len(sites) < 2:
        raise InputError("Leaving sites out needs a column `site`, with at least two sites.")
    reports = report_folder(report, out, overwrite, str(out.resolve()))
    with claimed(out):
        # Before the long work. Whether a model there is this run's own shows only afterwards.
        model_folder(out, chosen.folds, overwrite, may_replace_model=(out / CHECKPOINTS).exists())
        networks = chosen.folds + (min(len(sites), MAX_SITE_PARTS) if leave_sites_out else 0)
        planned = plan_training(architecture, chosen, trains, len(members), test_share, networks)
        forecast(on_forecast, members, architecture, backend, chosen.scheduler, [planned])
        part = span(progress, 0, 0.2)
        samples, refused = prepare_for(architecture, members, backend, part, chosen.scheduler)
        classes = Classes(positive=cell_text(positive), negative=cell_text(negative))
        split = splits.split(samples, classes, chosen.folds, test_share, chosen.seed, refused)
        volumes = len(split.folds[0].training) * len(architecture.inputs)
        schedule = presets.schedule_for(chosen, volumes, trains)
        return cross_validate(
            Run(architecture, schedule, split, backend, chosen.seed, parent),
            out,
            refused=refused,
            reports=reports,
            sites=site_parts(people_of(split.everyone), MAX_SITE_PARTS) if leave_sites_out else (),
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
    if parent.architecture.regions and visits not in ("change", *TIMEPOINTS):
        raise InputError(
            "The model to start from reads one visit's regions, so the visits must be baseline or "
            "followup. The paper's networks can start from 'starter'."
        )
    return parent.architecture.model_copy(update={"visits": visits})
