"""Rebuild the starter models from a folder of healthy scans."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean, pstdev

import numpy as np

from mcigui.core.bundled import PRETRAINED, SINGLE_SCAN
from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.options import DEFAULT_BACKEND, IXI_CREDIT, IXI_LICENCE, STARTER_EPOCHS
from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.models.card import (
    Architecture,
    Card,
    NormedRegion,
    Preprocessing,
    RegionNorm,
    read_card,
    software_versions,
)
from mcigui.models.networks.folder import model_folder
from mcigui.models.networks.model import assemble, model_files
from mcigui.models.networks.network import Weights
from mcigui.models.networks.region_maps import IS_LEFT
from mcigui.models.networks.region_network import HEAD_GAIN
from mcigui.models.networks.training.fit import Trainer, best_epoch
from mcigui.models.networks.training.prepare import fit_for, prepare
from mcigui.models.networks.training.samples import Sample
from mcigui.models.networks.training.schedule import OnEpoch, Schedule, no_curves
from mcigui.models.networks.training.scoring import logits_of, score_unseen
from mcigui.preprocess.preprocessed import VERSION
from mcigui.runtime.parallel import each
from mcigui.simulation.cohort import SimulatedCohort, simulate_cohort
from mcigui.stats.metrics import auc, balanced_accuracy

VALIDATION_SHARE, TEST_SHARE = 0.12, 0.25
MIN_PEOPLE = 5
NORMAL_ABOVE_HALF = 0.05  # the share of normal cases that may score 0.5 or more
MIN_SD = 0.1  # percent. The few people of a small cohort may be alike by chance.


@dataclass(frozen=True)
class Recipe:
    name: str
    architecture: Architecture
    schedule: Schedule


def _unnormed(*regions: NormedRegion) -> tuple[RegionNorm, ...]:
    """Their means and SDs are set later, from the normal training cases."""
    return tuple(RegionNorm(region=region, mean=0, sd=1) for region in regions)


# A simulation knows nothing true of where in a region tissue is lost, so only the head is trained.
_OF_REGIONS = Schedule(STARTER_EPOCHS, STARTER_EPOCHS, 8, 6e-3, 3e-4, trains="head")
PAIR = Recipe(
    "Starter (simulated atrophy)",
    Architecture(
        visits="change", head="average", regions=_unnormed("brain", "ventricles", "hippocampus")
    ),
    _OF_REGIONS,
)
SINGLE = Recipe(
    "Single-scan starter (simulated atrophy)",
    Architecture(visits="baseline", head="average", regions=_unnormed("ventricles", "hippocampus")),
    _OF_REGIONS,
)
BLOCKS = Recipe(
    "Pretrained blocks (simulated atrophy)",
    Architecture(visits="baseline", width=1 / 8),
    Schedule(STARTER_EPOCHS, STARTER_EPOCHS, 8, 1e-3, 5e-5, l2=1e-4, mirrored=True, thickened=0.35),
)
RECIPES = {SINGLE_SCAN: SINGLE, "": PAIR, PRETRAINED: BLOCKS}
"""By their folder within the starter's."""


def build_starter(
    healthy: PathLike,
    out: PathLike,
    work: PathLike,
    *,
    credit: str = IXI_CREDIT,
    licence: str = IXI_LICENCE,
    repeats: int = 1,
    epochs: int = STARTER_EPOCHS,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
) -> Card:
    """Train the starter models on simulated atrophy. Call it again to resume.

    Parameters
    ----------
    healthy : path
        A folder with one T1 file for each healthy person.
    out, work : path
        Folders for the models, and for the simulated scans and checkpoints.
    credit, licence : str
        The scans' source and the models' licence, for their cards.
    repeats : int
        Sets of three simulated scans and three pairs a person.
    epochs, seed : int
    overwrite : bool
        Replace a model in `out`, or a file of yours that is in the way.
    progress, on_epoch : callable, optional
        As for `train`.

    Returns
    -------
    Card
        The pair starter's.

    Raises
    ------
    InputError
        For a folder that cannot be used, or too few usable scans.

    Examples
    --------
    >>> card = mcigui.build_starter("healthy/", "starter", "scratch/")
    """
    healthy, out, work = Path(healthy), Path(out), Path(work)
    with claimed(out), nullcontext() if work.resolve() == out.resolve() else claimed(work):
        folders = {name: model_folder(out / name, 1, overwrite) for name in RECIPES}
        cohort = simulate_cohort(healthy, work, repeats, seed, span(progress, 0, 0.25))
        made = {}
        for n, (name, recipe) in enumerate(RECIPES.items(), 1):
            schedule = replace(recipe.schedule, epochs=epochs, patience=epochs)
            part = span(progress, n / 4, (n + 1) / 4)
            made[name] = fit_recipe(
                replace(recipe, schedule=schedule), cohort, work, credit, seed, part, on_epoch
            )
        for name, (card, weights) in made.items():
            licensed = card.model_copy(update={"licence": licence})
            folders[name].write(model_files(licensed, [weights]), replace_all=True)
    return read_card(out)


def fit_recipe(
    recipe: Recipe,
    cohort: SimulatedCohort,
    work: Path,
    credit: str = IXI_CREDIT,
    seed: int = 0,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
) -> tuple[Card, Weights]:
    architecture, schedule = recipe.architecture, recipe.schedule
    cases, members = (
        ("pairs", cohort.pairs) if architecture.sees_change else ("scans", cohort.scans)
    )
    samples, _ = prepare(members, DEFAULT_BACKEND, span(progress, 0, 0.3))
    # The order of simulated visits is known, however their noise falls.
    dated = [replace(sample, is_dated=True) for sample in samples]
    samples, _ = fit_for(architecture, dated, span(progress, 0.3, 0.8))
    test, validation, training = split_by_person(samples, seed)
    if architecture.regions:
        architecture = _with_norms(architecture, [s for s in training if not s.positive])
    fitted = Trainer(architecture, schedule).fit(
        training,
        validation,
        work / f"{architecture.kind.replace(' ', '_')}_{seed}_{schedule.epochs}_{len(samples)}.npz",
        seed=seed,
        progress=span(progress, 0.8, 1),
        on_epoch=lambda history: on_epoch(recipe.name, history),
    )

    def count(part: Sequence[Sample]) -> str:
        return f"{len(part)} {cases} from {len({s.name for s in part})} people"

    card = Card(
        name=recipe.name,
        score_kind="atrophy_pattern",
        architecture=architecture,
        mirrored=schedule.mirrored,
        preprocessing=Preprocessing(backend=DEFAULT_BACKEND, version=VERSION),
        interval_months=12 if len(architecture.inputs) > 1 else None,
        training_data=(
            f"Healthy people's scans from {credit}, each deformed by simulated normal ageing and "
            f"by simulated Alzheimer's disease, some with artefacts: {count(training)} for "
            f"training and {count(validation)} to choose the epoch."
        ),
        tested_on=[f"Simulated atrophy in people it had not seen: {count(test)}."],
        not_tested_on=[
            "Any patient, with MCI, Alzheimer's disease or another dementia.",
            "Real change between real visits, or any clinical outcome.",
            "The accuracy on scans from other scanners or protocols.",
        ],
        settings=asdict(schedule) | {"seed": seed, "best_epoch": best_epoch(fitted.history).number},
        software=software_versions(),
    )
    weights = fitted.weights
    if architecture.regions:
        weights = _cautious(card, weights, [s for s in (*training, *validation) if not s.positive])
    scores = score_unseen(assemble(card, lambda _: weights), test)
    tested = scores.positive, scores.ensemble
    metrics = {
        "simulated_test_auc": round(auc(*tested), 3),
        "simulated_test_balanced_accuracy": round(balanced_accuracy(*tested), 3),
    }
    return card.model_copy(update={"metrics": metrics}), weights


def split_by_person(samples: Sequence[Sample], seed: int) -> list[list[Sample]]:
    """Test, validation and training samples."""
    people = np.random.default_rng(seed).permutation(sorted({s.name for s in samples}))
    if len(people) < MIN_PEOPLE:
        raise InputError(f"{len(people)} scans are usable, and a starter needs {MIN_PEOPLE}.")
    ends = np.cumsum([round(len(people) * share) for share in (TEST_SHARE, VALIDATION_SHARE)])
    return [[s for s in samples if s.name in part] for part in map(set, np.split(people, ends))]


def _with_norms(architecture: Architecture, normal: Sequence[Sample]) -> Architecture:
    maps = list(each(lambda sample: sample.region_maps(architecture), normal))
    norms = []
    for norm in architecture.regions:
        found = [one[norm.region] for one in maps if one[norm.region].weighted is not None]
        measures = [one.mean() for one in found]
        asymmetry = 0.0
        if not architecture.sees_change:  # the sides differ in size, but are taken to age alike
            asymmetry = fmean(one.mean(IS_LEFT) - one.mean(~IS_LEFT) for one in found) / 2
        mean, sd = round(fmean(measures), 3), round(max(pstdev(measures), MIN_SD), 3)
        norms.append(
            RegionNorm(region=norm.region, mean=mean, sd=sd, asymmetry=round(asymmetry, 3))
        )
    return architecture.model_copy(update={"regions": tuple(norms)})


def _cautious(card: Card, weights: Weights, normal: Sequence[Sample]) -> Weights:
    """Lower every logit until few normal cases reach 0.5: most people scanned are not ill."""
    (logits,) = logits_of(assemble(card, lambda _: weights), normal)
    excess = max(np.quantile(logits, 1 - NORMAL_ABOVE_HALF), 0)
    return weights | {
        "head_logit/bias": weights["head_logit/bias"] - np.float32(excess / HEAD_GAIN)
    }
