"""The paper's whole study: train on AD against CN, transfer to MCI, and write Tables 2 and 3."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, get_args

from mcigui.cohorts.build import AD_CN_FILE, MCI_FILE, SETTINGS_FILE
from mcigui.cohorts.cohort_file import read_cohort
from mcigui.errors import InputError, refuse_if_any
from mcigui.evaluation.calibrate import NotCalibrated, save_calibrated
from mcigui.evaluation.change_svm import ChangeSvm
from mcigui.evaluation.evaluate import score_split, score_unseen, write_figures, write_left_out
from mcigui.evaluation.fold_svm import FoldSvm
from mcigui.evaluation.group_maps import write_group_maps
from mcigui.evaluation.leakage import record, refuse_known
from mcigui.evaluation.performance import Performance
from mcigui.evaluation.voxel_svm import VoxelSvm
from mcigui.files import make_folder, write_atomically
from mcigui.networks.card import CARD_FILE, Architecture, Classes, read_card
from mcigui.networks.model import Model, load_model
from mcigui.options import DEFAULT_BACKEND, VISITS, Blocks, TrainingOptions, Trains, Visit, Visits
from mcigui.progress import Progress, silent, span
from mcigui.report.paper_tables import NOTE, Entry, write_paper_table
from mcigui.scans.read import PathLike
from mcigui.training import presets, splits
from mcigui.training.cross_validate import Run, cross_validate
from mcigui.training.prepare import prepare
from mcigui.training.reports import CHECKPOINTS, STUDY_MODELS, Refused, Study
from mcigui.training.schedule import OnEpoch, no_curves
from mcigui.training.splits import Split

COHORTS = (
    (AD_CN_FILE, Classes(positive="AD", negative="CN"), splits.DIAGNOSIS_TEST_SHARE),
    (MCI_FILE, Classes(positive="pMCI", negative="sMCI"), splits.PREDICTION_TEST_SHARE),
)
# The paper carried only these on to prediction.
TRANSFERRED = set(product(("sequential", "wide_residual"), ("baseline", "followup", "twin")))
TRANSFERRED.add(CHANGE := ("sequential", "change"))
GRID = [n for n in product(get_args(Blocks), get_args(Visits)) if n[1] != "change" or n == CHANGE]
FINE_TUNING: tuple[Trains, ...] = ("head", "last_block")
SVM_VISITS: dict[str, tuple[Visit, ...]] = {
    "baseline": VISITS[:1],
    "followup": VISITS[1:],
    "both": VISITS,
}
CONVERSION = "conversion_model"


def study(
    cohorts: PathLike,
    out: PathLike,
    *,
    networks: Sequence[tuple[Blocks, Visits]] = (),
    overwrite: bool = False,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
    **options: Any,
) -> Study:
    """Run the grid, or only `networks` of it, on the folder that `build_cohorts` wrote.

    Call it again to resume. `options` are those of `TrainingOptions`.
    """
    cohorts, out, chosen = Path(cohorts), Path(out), presets.resolve(options)
    refuse_if_any([f"There is no network {'/'.join(n)}." for n in networks if tuple(n) not in GRID])
    grid = [network for network in GRID if not networks or network in map(tuple, networks)]
    horizon = _horizon(cohorts / SETTINGS_FILE)
    make_folder(out)
    diagnosis, prediction, refused = _splits(cohorts, chosen, span(progress, 0, 0.1))
    write_left_out(out, refused)

    work = _Work(out, chosen, diagnosis, prediction, overwrite, on_epoch)
    for n, (blocks, visits) in enumerate(grid):
        part = span(progress, 0.1 + 0.8 * n / len(grid), 0.1 + 0.8 * (n + 1) / len(grid))
        work.network(
            presets.architecture_for(
                replace(chosen, head=None) if visits == "change" else chosen, blocks, visits
            ),
            part,
        )
    others = [*prediction.development, *prediction.test]
    for name, seen in SVM_VISITS.items():
        progress(f"voxel SVM, {name}", 0.9)
        work.svm("voxel_svm", name, VoxelSvm(diagnosis, others, seen))
    work.svm(
        "volumes_and_rates_svm", "both", ChangeSvm(diagnosis, others, span(progress, 0.9, 0.97))
    )
    conversion, verdict = work.calibrate(horizon, span(progress, 0.97, 1, "calibrating: "))

    sections = (
        f"# Study with the {chosen.preset} preset\n\n{NOTE}",
        "## Table 2: AD against CN",
        write_paper_table(out / "table2.csv", work.table2),
        f"## Table 3: progressive against stable MCI at {horizon:g} years",
        write_paper_table(out / "table3.csv", work.table3),
        f"## Probability of conversion\n\n{verdict}\n",
    )
    write_atomically(out / "tables.md", (text := "\n\n".join(sections)).encode())
    return Study(out, text, conversion, refused)


@dataclass
class _Work:
    out: Path
    options: TrainingOptions
    diagnosis: Split
    prediction: Split
    overwrite: bool
    on_epoch: OnEpoch
    table2: list[Entry] = field(default_factory=list)
    table3: list[Entry] = field(default_factory=list)
    zero_shot_auc: dict[Path, float] = field(default_factory=dict)

    def network(self, architecture: Architecture, progress: Progress) -> None:
        """One network's row of Table 2 and, where the paper has them, its rows of Table 3."""
        key = architecture.blocks, architecture.visits
        name = "_".join(key)
        model, performance = self._trained(name, architecture, None, "all", span(progress, 0, 0.5))
        self.table2.append(Entry(*key, "", performance))
        if key not in TRANSFERRED:
            return

        part = span(progress, 0.5, 0.6, f"{name}, zero-shot: ")
        validation, test = score_split(model, self.prediction, part)
        performance, folder = Performance.of(validation, test), self.out / "zero_shot" / name
        self.table3.append(Entry(*key, "zero-shot", performance))
        if performance.validation_auc:
            self.zero_shot_auc[self.out / STUDY_MODELS / name] = performance.validation_auc.mean
        write_figures(folder, model.card, performance, test)
        write_group_maps(folder, model, self.prediction.test, self.prediction.classes, part)
        for n, trains in enumerate(FINE_TUNING):
            part = span(progress, 0.6 + 0.2 * n, 0.8 + 0.2 * n)
            _, performance = self._trained(f"{name}_{trains}", architecture, model, trains, part)
            self.table3.append(Entry(*key, f"fine-tuned {trains}", performance))

    def svm(self, model: str, visits: str, machines: FoldSvm) -> None:
        for table, transfer, split in (
            (self.table2, "", self.diagnosis),
            (self.table3, "zero-shot", self.prediction),
        ):
            table.append(
                Entry(model, visits, transfer, Performance.of(*machines.score_split(split)))
            )

    def calibrate(self, horizon: float, progress: Progress) -> tuple[Path | None, str]:
        """Of the zero-shot models, the best on the MCI training people, calibrated on them too."""
        if not self.zero_shot_auc:
            return None, "None of these networks is one that the paper transfers."
        best, out = (
            max(self.zero_shot_auc, key=self.zero_shot_auc.__getitem__),
            self.out / CONVERSION,
        )
        model, split = load_model(best), self.prediction
        other = (out / CARD_FILE).exists() and read_card(out).settings != model.card.settings
        if other and not self.overwrite:
            return None, f"{best.name} is now the best; {CONVERSION}/ is kept unless you overwrite."
        try:
            card = save_calibrated(model, split.development, split.classes, horizon, out, progress)
        except NotCalibrated as reason:
            return None, f"No model was calibrated. {reason}"
        test = score_unseen(replace(model, card=card), split.test, progress)
        performance = Performance.of([], test, card.threshold or 0.5)
        write_figures(out, card, performance, test)
        return out, (
            f"{CONVERSION}/ is {best.name}, chosen and calibrated on the MCI training people. "
            f"{card.meaning} Its BA is at its threshold of {card.threshold:.2f}.\n\n{performance}"
        )

    def _trained(
        self,
        name: str,
        architecture: Architecture,
        parent: Model | None,
        trains: Trains,
        progress: Progress,
    ) -> tuple[Model, Performance]:
        split, folder = (
            self.prediction if parent else self.diagnosis,
            self.out / STUDY_MODELS / name,
        )
        volumes = len(split.folds[0].training) * len(architecture.inputs)
        schedule = presets.schedule_for(self.options, volumes, trains)
        backend = self.options.backend or DEFAULT_BACKEND
        run = Run(architecture, schedule, split, backend, self.options.seed, parent)
        saved = (folder / CARD_FILE).exists() and read_card(folder).settings.get("run")
        if saved != run.identity() or (folder / CHECKPOINTS / run.identity()).exists():
            cross_validate(
                run,
                folder,
                overwrite=self.overwrite,
                progress=span(progress, 0, 1, f"{name}, "),
                on_epoch=lambda fold, history: self.on_epoch(f"{name}, {fold}", history),
            )
        model = load_model(folder)
        return model, Performance.from_dict(model.card.metrics)


def _splits(
    folder: Path, options: TrainingOptions, progress: Progress
) -> tuple[Split, Split, list[Refused]]:
    cohorts, problems = [], []
    for name, classes, share in COHORTS:
        least = splits.least_per_class(options.folds, share)
        try:
            cohorts.append(
                read_cohort(folder / name, classes.positive, classes.negative, VISITS, least)
            )
        except InputError as error:
            problems.append(str(error))
    refuse_if_any(problems)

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
        [record([*diagnosis.development, *diagnosis.test])],
        [*prediction.development, *prediction.test],
    )
    return diagnosis, prediction, all_refused


def _horizon(path: Path) -> float:
    try:
        return float(json.loads(path.read_bytes())["horizon_years"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: it is missing or has no horizon_years; `mcigui cohort` writes this folder."
        ) from error
