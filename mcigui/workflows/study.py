"""The paper's whole study: train on AD against CN, transfer to MCI, and write Tables 2 and 3."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import get_args

from mcigui.core.errors import InputError, refuse_if_any
from mcigui.core.files import PathLike
from mcigui.core.options import (
    DEFAULT_BACKEND,
    TIMEPOINTS,
    Backend,
    Blocks,
    Head,
    Optimiser,
    Preset,
    Timepoint,
    TrainingOptions,
    Trains,
    Visits,
)
from mcigui.core.outputs import OutputFolder, claimed, digest_of
from mcigui.core.progress import Progress, silent, span
from mcigui.datasets.cohort_file import HORIZON_COLUMN, Member, Refused, read_cohort
from mcigui.models.baselines.change_svm import ChangeSvm
from mcigui.models.baselines.fold_svm import FoldSvm
from mcigui.models.baselines.voxel_svm import VoxelSvm
from mcigui.models.card import CARD_FILE, Architecture, Classes, read_card
from mcigui.models.leakage import record, refuse_known
from mcigui.models.networks.folder import METRICS, ROC_PLOT, model_folder
from mcigui.models.networks.model import Model, load_model
from mcigui.models.networks.training import presets, splits
from mcigui.models.networks.training.prepare import fit_for, prepare
from mcigui.models.networks.training.samples import identities
from mcigui.models.networks.training.schedule import OnEpoch, no_curves
from mcigui.models.networks.training.scoring import score_split
from mcigui.models.networks.training.splits import Split
from mcigui.models.volumes.cohort import known_of_most, with_known
from mcigui.report.paper_tables import NOTE, TableLine, paper_table
from mcigui.results.cohorts import AD_CN_FILE, MCI_FILE, SETTINGS_FILE, CohortsFile
from mcigui.results.training import CHECKPOINTS, STUDY_MODELS, PaperStudy
from mcigui.results.validation import FOLDER
from mcigui.runtime.backend import on_gpu_or_cpu
from mcigui.stats.performance import Performance
from mcigui.workflows.cross_validate import Run, cross_validate, holds_run
from mcigui.workflows.evaluation_files import LEFT_OUT, figure_files, left_out_table
from mcigui.workflows.forecast import OnForecast, Training, forecast, plan_training
from mcigui.workflows.group_maps import group_map_files
from mcigui.workflows.study_conversion import Candidate, calibrate_best, validation_files
from mcigui.workflows.train_volumes import BASELINE_ALONE, BOTH_VISITS, fit_volumes

COHORTS = (
    (AD_CN_FILE, Classes(positive="AD", negative="CN"), splits.DIAGNOSIS_TEST_SHARE),
    (MCI_FILE, Classes(positive="pMCI", negative="sMCI"), splits.PREDICTION_TEST_SHARE),
)
# The paper carried only these on to prediction.
TRANSFERRED = set(product(("sequential", "wide_residual"), ("baseline", "followup", "twin")))
TRANSFERRED.add(CHANGE := ("sequential", "change"))
GRID = [n for n in product(get_args(Blocks), get_args(Visits)) if n[1] != "change" or n == CHANGE]
FINE_TUNING: tuple[Trains, ...] = ("head", "last_block")
SVM_VISITS: dict[str, tuple[Timepoint, ...]] = {
    "baseline": TIMEPOINTS[:1],
    "followup": TIMEPOINTS[1:],
    "both": TIMEPOINTS,
}
ZERO_SHOT = "zero_shot"
FILES = ("tables.md", "table2.csv", "table3.csv", LEFT_OUT)


def study(
    cohorts: PathLike,
    out: PathLike,
    *,
    networks: Sequence[tuple[Blocks, Visits]] = (),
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
    overwrite: bool = False,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
    on_forecast: OnForecast | None = None,
) -> PaperStudy:
    """Run the study of Ocasio and Duong, and write its Tables 2 and 3. Call it again to resume.

    Parameters
    ----------
    cohorts : path
        The folder that `build_cohorts` wrote.
    out : path
        A folder for the models and the tables.
    networks : sequence of (blocks, visits), optional
        Only these of the paper's grid, such as ``[("sequential", "twin")]``.
    preset, head, width, epochs, patience, batch_size, rate, optimiser, folds, seed : optional
        As for `train`.
    backend, scheduler, on_epoch, on_forecast : optional
        As for `train`.
    overwrite : bool
        Replace another study in `out`, or a file of yours that is in the way.
    progress : callable, optional
        Called with the stage and the fraction done. It may raise `Cancelled`.

    Returns
    -------
    PaperStudy

    Raises
    ------
    InputError
        For an option or a folder that cannot be used, or with every problem of the cohorts.

    Examples
    --------
    >>> print(mcigui.study("cohorts", "study", preset="paper"))
    """
    cohorts, out = Path(cohorts), Path(out)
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
    refuse_if_any([f"There is no network {'/'.join(n)}." for n in networks if tuple(n) not in GRID])
    grid = [network for network in GRID if not networks or network in map(tuple, networks)]
    horizon = CohortsFile.read(cohorts / SETTINGS_FILE).horizon_years
    if horizon == 1:
        raise InputError(
            "At a horizon of 1 year, the follow-up scan comes too late to predict from. Train and "
            "calibrate a model of the baseline on the single-scan cohorts."
        )
    with claimed(out):
        _check_folder(out, overwrite)
        members, backend = _members(cohorts, chosen), chosen.backend or DEFAULT_BACKEND
        architectures = [
            presets.architecture_for(
                replace(chosen, head=None) if visits == "change" else chosen, blocks, visits
            )
            for blocks, visits in grid
        ]
        planned = _plan(architectures, chosen, members)
        forecast(on_forecast, [*members[0], *members[1]], BOTH_VISITS, backend, scheduler, planned)
        diagnosis, prediction, refused = _splits(members, chosen, span(progress, 0, 0.1))
        owner = f"study:{digest_of(diagnosis.identity(), prediction.identity(), horizon)}"
        folder = OutputFolder(out, owner, overwrite, _unlisted_files(out))
        folder.check(FILES)
        folder.write({LEFT_OUT: left_out_table(refused)})

        work = _Work(folder, chosen, diagnosis, prediction, on_epoch, refused)
        for n, architecture in enumerate(architectures):
            part = span(progress, 0.1 + 0.8 * n / len(grid), 0.1 + 0.8 * (n + 1) / len(grid))
            work.network(architecture, part)
        others = prediction.everyone
        for name, seen in SVM_VISITS.items():
            progress(f"voxel SVM, {name}", 0.9)
            work.svm("voxel_svm", name, VoxelSvm(diagnosis, others, seen))
        part = span(progress, 0.9, 0.97)
        work.svm("volumes_and_rates_svm", "both", ChangeSvm(diagnosis, others, part))
        for architecture in (BOTH_VISITS, BASELINE_ALONE):
            work.volumes(architecture, span(progress, 0.97, 0.97))
        part = span(progress, 0.97, 1, "calibrating: ")
        conversion, verdict = calibrate_best(work.candidates, folder, horizon, part)
        folder.remove([name for name in folder.own_files() if name.startswith(f"{FOLDER}/")])
        of_mci = [
            person for person in work.refused if HORIZON_COLUMN in person.member.subject.covariates
        ]
        folder.write(validation_files(conversion, work.candidates, of_mci))

        (table2, text2), (table3, text3) = paper_table(work.table2), paper_table(work.table3)
        sections = (
            f"# Study with the {chosen.preset} preset\n\n{NOTE}",
            *work.remarks,
            "## Table 2: AD against CN",
            text2,
            f"## Table 3: progressive against stable MCI at {horizon:g} years",
            text3,
            f"## Probability of conversion\n\n{verdict}\n",
        )
        text = "\n\n".join(sections)
        contents = text.encode(), table2, table3, left_out_table(work.refused)
        folder.write(dict(zip(FILES, contents, strict=True)))
    return PaperStudy(out, text, conversion.folder if conversion else None, work.refused)


def _check_folder(out: Path, overwrite: bool) -> None:
    """Refuse someone's files before the long work. Whose study it is shows only afterwards."""
    unlisted = _unlisted_files(out)
    folder = OutputFolder(out, "study", overwrite, unlisted)
    folder.check(name for name in FILES if not folder.owner_of(name).startswith("study"))


def _unlisted_files(out: Path) -> list[str]:
    if not any(out.glob(f"{STUDY_MODELS}/*/")):
        return []
    patterns = (METRICS, ROC_PLOT, "gradcam_*/heatmaps.png", "gradcam_*/[ps]MCI_*.nii.gz")
    found = [path for pattern in patterns for path in out.glob(f"{ZERO_SHOT}/*/{pattern}")]
    return [*reversed(FILES), *(path.relative_to(out).as_posix() for path in found)]


@dataclass
class _Work:
    folder: OutputFolder
    options: TrainingOptions
    diagnosis: Split
    prediction: Split
    on_epoch: OnEpoch
    refused: list[Refused]
    table2: list[TableLine] = field(default_factory=list)
    table3: list[TableLine] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)

    def network(self, architecture: Architecture, progress: Progress) -> None:
        """One network's row of Table 2 and, where the paper has them, its rows of Table 3."""
        key = architecture.blocks, architecture.visits
        name = "_".join(key)
        if not (split := self._fit_for(architecture, self.diagnosis, span(progress, 0, 0))):
            return
        part = span(progress, 0, 0.5)
        model, performance = self._trained(name, architecture, split, None, "all", part)
        self.table2.append(TableLine(*key, "", performance))
        part = span(progress, 0.5, 0.6, f"{name}, zero-shot: ")
        if key not in TRANSFERRED:
            return
        if not (split := self._fit_for(architecture, self.prediction, span(progress, 0.5, 0.5))):
            return

        folder = self.folder.path / STUDY_MODELS / name
        validation, test = on_gpu_or_cpu(lambda: score_split(load_model(folder), split, part))
        performance = Performance.of(validation, test)
        self.table3.append(TableLine(*key, "zero-shot", performance))
        if auc := performance.validation_auc:
            self.candidates.append(Candidate(folder, model.card, split, auc.mean, test))
        files = figure_files(model.card, performance, test)
        files |= on_gpu_or_cpu(
            lambda: group_map_files(load_model(folder), split.test, split.classes, part)
        )
        self.folder.write({f"{ZERO_SHOT}/{name}/{file}": data for file, data in files.items()})
        for n, trains in enumerate(FINE_TUNING):
            part, tuned = span(progress, 0.6 + 0.2 * n, 0.8 + 0.2 * n), f"{name}_{trains}"
            _, performance = self._trained(tuned, architecture, split, model, trains, part)
            self.table3.append(TableLine(*key, f"fine-tuned {trains}", performance))

    def svm(self, model: str, visits: str, machines: FoldSvm) -> None:
        for table, transfer, split in (
            (self.table2, "", self.diagnosis),
            (self.table3, "zero-shot", self.prediction),
        ):
            table.append(
                TableLine(model, visits, transfer, Performance.of(*machines.score_split(split)))
            )

    def volumes(self, architecture: Architecture, progress: Progress) -> None:
        """It learns from the MCI training people, and competes by its folds' validation."""
        if not (split := self._fit_for(architecture, self.prediction, progress)):
            return
        fitted = fit_volumes(architecture, split, self.options.backend or DEFAULT_BACKEND, progress)
        visits = "both" if architecture.sees_change else "baseline"
        out = self.folder.path / STUDY_MODELS / f"volumes_{visits}"
        report, files = fitted.report(out, ())
        if not (out / CARD_FILE).exists() or read_card(out).settings != report.card.settings:
            with claimed(out):
                model_folder(out, 0, self.folder.overwrite).write(files, replace_all=True)
        self.table3.append(TableLine("volumes", visits, "trained on MCI", report.performance))
        auc = report.performance.validation_auc
        assert auc
        self.candidates.append(
            Candidate(out, fitted.card, split, auc.mean, fitted.scores()[1], fitted)
        )

    def _fit_for(
        self, architecture: Architecture, split: Split, progress: Progress
    ) -> Split | None:
        """The split without the pairs that this network would not score, if enough are left."""
        kept, unfit = fit_for(architecture, split.everyone, progress)
        if architecture.reads_measures:
            kept, unknown = with_known(known_of_most(kept), kept)
            unfit += unknown
        self.refused += [person for person in unfit if person not in self.refused]
        smaller = split.only(kept)
        if unfit:
            outcome = (
                "so its figures are from fewer people" if smaller else "and too few are left to run"
            )
            self.remarks.append(
                f"{architecture.kind} cannot score {len(unfit)} of the "
                f"{split.classes.positive} and {split.classes.negative} pairs ({LEFT_OUT} says "
                f"why), {outcome}."
            )
        return smaller

    def _trained(
        self,
        name: str,
        architecture: Architecture,
        split: Split,
        parent: Model | None,
        trains: Trains,
        progress: Progress,
    ) -> tuple[Model, Performance]:
        folder = self.folder.path / STUDY_MODELS / name
        volumes = len(split.folds[0].training) * len(architecture.inputs)
        schedule = presets.schedule_for(self.options, volumes, trains)
        backend = self.options.backend or DEFAULT_BACKEND
        run = Run(architecture, schedule, split, backend, self.options.seed, parent)
        if not holds_run(folder, run) or (folder / CHECKPOINTS / run.identity()).exists():
            with claimed(folder):
                cross_validate(
                    run,
                    folder,
                    overwrite=self.folder.overwrite,
                    progress=span(progress, 0, 1, f"{name}, "),
                    on_epoch=lambda fold, history: self.on_epoch(f"{name}, {fold}", history),
                )
        model = on_gpu_or_cpu(lambda: load_model(folder))
        return model, Performance.from_dict(model.card.metrics)


def _plan(
    architectures: Sequence[Architecture],
    options: TrainingOptions,
    cohorts: Sequence[Sequence[Member]],
) -> list[Training]:
    diagnosis, prediction = (
        (len(members), share, options.folds)
        for members, (_, _, share) in zip(cohorts, COHORTS, strict=True)
    )
    planned = [plan_training(a, options, "all", *diagnosis) for a in architectures]
    transferred = [a for a in architectures if (a.blocks, a.visits) in TRANSFERRED]
    return planned + [
        plan_training(a, options, trains, *prediction)
        for a in transferred
        for trains in FINE_TUNING
    ]


def _members(folder: Path, options: TrainingOptions) -> list[list[Member]]:
    cohorts, problems = [], []
    for name, classes, share in COHORTS:
        least = splits.min_per_class(options.folds, share)
        try:
            cohorts.append(
                read_cohort(folder / name, classes.positive, classes.negative, TIMEPOINTS, least)
            )
        except InputError as error:
            problems.append(str(error))
    refuse_if_any(problems)
    return cohorts


def _splits(
    cohorts: Sequence[Sequence[Member]], options: TrainingOptions, progress: Progress
) -> tuple[Split, Split, list[Refused]]:
    made, all_refused = [], []
    for n, (members, (name, classes, share)) in enumerate(zip(cohorts, COHORTS, strict=True)):
        part = span(progress, n / 2, (n + 1) / 2, f"{name}: ")
        samples, refused = prepare(
            members, options.backend or DEFAULT_BACKEND, part, options.scheduler
        )
        made.append(splits.split(samples, classes, options.folds, share, options.seed, refused))
        all_refused += refused
    diagnosis, prediction = made
    refuse_known(
        [record(identities(diagnosis.everyone))],
        identities(prediction.everyone),
    )
    return diagnosis, prediction, all_refused
