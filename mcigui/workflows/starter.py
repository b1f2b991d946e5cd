"""Rebuild the starter model from a folder of healthy scans."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from scipy.stats import norm

from mcigui.core.bundled import SINGLE_SCAN
from mcigui.core.errors import InputError
from mcigui.core.files import PathLike
from mcigui.core.options import DEFAULT_BACKEND, IXI_CREDIT, IXI_LICENCE, STARTER_EPOCHS
from mcigui.core.outputs import claimed
from mcigui.core.progress import Progress, silent, span
from mcigui.models.card import Architecture, Card, Preprocessing, software_versions
from mcigui.models.networks.change_network import CONSTANT_GAIN
from mcigui.models.networks.folder import model_folder
from mcigui.models.networks.model import assemble, model_files
from mcigui.models.networks.network import Weights
from mcigui.models.networks.training.fit import Trainer, best_epoch
from mcigui.models.networks.training.prepare import prepare
from mcigui.models.networks.training.samples import Sample
from mcigui.models.networks.training.schedule import OnEpoch, Schedule, no_curves
from mcigui.models.networks.training.scoring import logits_of, score_unseen
from mcigui.models.networks.training.variations import Worsened
from mcigui.preprocess.preprocessed import VERSION
from mcigui.simulation.cohort import simulate_cohort
from mcigui.stats.metrics import auc, balanced_accuracy

VALIDATION_SHARE, TEST_SHARE = 0.12, 0.25
MIN_PEOPLE = 5
NORMAL_ABOVE_HALF = 0.05  # the share of normal validation cases that may score 0.5 or more


@dataclass(frozen=True)
class Recipe:
    name: str
    architecture: Architecture
    schedule: Schedule
    cases: str


_SCHEDULE = Schedule(STARTER_EPOCHS, STARTER_EPOCHS, 8, 1e-3, 5e-5, l2=1e-4, mirrored=True)
PAIR = Recipe(
    "Starter (simulated atrophy)",
    Architecture(visits="change", head="average"),
    replace(_SCHEDULE, rate_start=6e-3, rate_end=3e-4),
    "pairs",
)
SINGLE = Recipe(
    "Single-scan starter (simulated atrophy)",
    Architecture(visits="baseline", width=1 / 8),
    replace(_SCHEDULE, thickened=0.35),
    "scans",
)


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
        Sets of six simulated pairs a person.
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
        folders = [model_folder(path, 1, overwrite) for path in (out / SINGLE_SCAN, out)]
        pairs, scans = simulated_samples(healthy, work, repeats, seed, span(progress, 0, 0.5))
        made = []
        for n, (recipe, samples) in enumerate(((SINGLE, scans), (PAIR, varied(pairs, seed)))):
            schedule = replace(recipe.schedule, epochs=epochs, patience=epochs)
            recipe, part = (
                replace(recipe, schedule=schedule),
                span(progress, 0.5 + n / 4, 0.75 + n / 4),
            )
            made.append(fit_recipe(recipe, samples, work, credit, seed, part, on_epoch))
        for folder, (card, weights) in zip(folders, made, strict=True):
            card = card.model_copy(update={"licence": licence})
            folder.write(model_files(card, [weights]), replace_all=True)
    return card


def simulated_samples(
    healthy: Path, work: Path, repeats: int, seed: int, progress: Progress = silent
) -> tuple[list[Sample], list[Sample]]:
    """Pairs, labelled by their change, and single scans, labelled by their history."""
    simulated = simulate_cohort(healthy, work, repeats, seed, span(progress, 0, 0.5))
    members = [replace(pair.member, line=n) for n, pair in enumerate(simulated)]
    pairs, _ = prepare(members, DEFAULT_BACKEND, span(progress, 0.5, 1))
    scans = {}
    for sample in pairs:
        pair = simulated[sample.member.line]
        # A follow-up serves too, if it went on as it began.
        went_on = pair.course == ("ad" if pair.ad_history else "normal")
        for scan in list(sample.scans.values())[: 1 + went_on]:
            member = replace(sample.member, positive=pair.ad_history)
            scans[scan.path] = Sample(member, {"baseline": scan})
    return pairs, list(scans.values())


def varied(pairs: Sequence[Sample], seed: int) -> list[Sample]:
    """Each normal pair twice, once as it is and once worsened, and a quarter of the others."""
    normal = [pair for pair in pairs if not pair.positive]
    worse = [
        Worsened(replace(p.member, positive=True), p.scans, p.months, seed=seed + p.member.line)
        for p in normal
    ]
    others = [pair for pair in pairs if pair.positive][::4]
    return [*normal, *worse, *others]


def fit_recipe(
    recipe: Recipe,
    samples: Sequence[Sample],
    work: Path,
    credit: str = IXI_CREDIT,
    seed: int = 0,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
) -> tuple[Card, Weights]:
    test, validation, training = split_by_person(samples, seed)
    architecture, schedule = recipe.architecture, recipe.schedule
    fitted = Trainer(architecture, schedule).fit(
        training,
        validation,
        work / f"{architecture.visits}_{seed}_{schedule.epochs}_{len(samples)}.npz",
        seed=seed,
        progress=progress,
        on_epoch=lambda history: on_epoch(recipe.name, history),
    )

    def count(part: Sequence[Sample]) -> str:
        return f"{len(part)} {recipe.cases} from {len({s.name for s in part})} people"

    card = Card(
        name=recipe.name,
        score_kind="atrophy_pattern",
        architecture=architecture,
        mirrored=schedule.mirrored,
        preprocessing=Preprocessing(backend=DEFAULT_BACKEND, version=VERSION),
        interval_months=12 if len(architecture.inputs) > 1 else None,
        training_data=(
            f"Healthy people's scans from {credit}, each deformed by simulated normal ageing and "
            f"by simulated Alzheimer's disease: {count(training)} for training and "
            f"{count(validation)} to choose the epoch and the midpoint."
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
    weights = _cautious(card, fitted.weights, [s for s in validation if not s.positive])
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


def _cautious(card: Card, weights: Weights, normal: Sequence[Sample]) -> Weights:
    """Lower every logit until few normal cases reach 0.5: most people scanned are not ill."""
    (logits,) = logits_of(assemble(card, lambda _: weights), normal)
    excess = max(logits.mean() + norm.isf(NORMAL_ABOVE_HALF) * logits.std(), 0)
    gain = CONSTANT_GAIN if card.architecture.sees_change else 1
    return weights | {"head_logit/bias": weights["head_logit/bias"] - np.float32(excess / gain)}
