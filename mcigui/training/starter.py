"""Rebuild the starter model from a folder of healthy scans."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from mcigui.errors import InputError
from mcigui.evaluation.evaluate import score_unseen
from mcigui.evaluation.metrics import auc, balanced_accuracy
from mcigui.networks.card import Architecture, Card, Preprocessing, software_versions
from mcigui.networks.model import assemble, refuse_existing_model, save_model
from mcigui.options import DEFAULT_BACKEND
from mcigui.preprocess.preprocessed import VERSION
from mcigui.progress import Progress, silent, span
from mcigui.scans.read import PathLike
from mcigui.training.fit import Trainer, best_epoch
from mcigui.training.prepare import prepare
from mcigui.training.samples import Sample
from mcigui.training.schedule import OnEpoch, Schedule, no_curves
from mcigui.training.simulated_cohort import simulate_cohort

ARCHITECTURE = Architecture(blocks="sequential", visits="twin", width=1 / 8)
EPOCHS = 20
REPEATS = 2
VALIDATION_SHARE, TEST_SHARE = 0.12, 0.2
LEAST_PEOPLE = 5

IXI_CREDIT = "the IXI data set (https://brain-development.org/ixi-dataset/), CC BY-SA 3.0"


def build_starter(
    healthy: PathLike,
    out: PathLike,
    work: PathLike,
    *,
    credit: str = IXI_CREDIT,
    licence: str = "CC BY-SA 3.0",
    repeats: int = REPEATS,
    epochs: int = EPOCHS,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
    on_epoch: OnEpoch = no_curves,
) -> Card:
    """Simulate, preprocess, train and test. Run again with the same `work` folder to resume."""
    healthy, out, work = Path(healthy), Path(out), Path(work)
    refuse_existing_model(out, overwrite)
    members = simulate_cohort(healthy, work, repeats, seed, span(progress, 0, 0.25))
    samples, refused = prepare(members, DEFAULT_BACKEND, span(progress, 0.25, 0.5))
    test, validation, training = _split_by_person(samples, seed)

    schedule = Schedule(epochs, epochs, 8, rate_start=1e-3, rate_end=5e-5, l2=1e-4, mirrored=True)
    trainer = Trainer(ARCHITECTURE, schedule)
    fitted = trainer.fit(
        training,
        validation,
        work / f"fit_{seed}_{repeats}_{epochs}_{len(samples)}" / "checkpoint.npz",
        seed=seed,
        progress=span(progress, 0.5, 1),
        on_epoch=lambda history: on_epoch("starter", history),
    )

    def count(part: Sequence[Sample]) -> str:
        return f"{len(part)} pairs from {len({sample.subject for sample in part})} people"

    card = Card(
        name="Starter (simulated atrophy)",
        score_kind="atrophy_pattern",
        architecture=ARCHITECTURE,
        mirrored=schedule.mirrored,
        preprocessing=Preprocessing(backend=DEFAULT_BACKEND, version=VERSION),
        interval_months=12,
        training_data=(
            f"Healthy people's scans from {credit}, each deformed by simulated normal ageing and "
            f"by simulated Alzheimer's disease: {count(training)} for training and "
            f"{count(validation)} to choose the epoch."
        ),
        licence=licence,
        tested_on=[f"Simulated atrophy in people it had not seen: {count(test)}."],
        not_tested_on=[
            "Any patient, with MCI, Alzheimer's disease or another dementia.",
            "Real change between real visits, or any clinical outcome.",
            "The accuracy on scans from other scanners or protocols.",
        ],
        settings=asdict(schedule)
        | {"seed": seed, "repeats": repeats, "best_epoch": best_epoch(fitted.history).number},
        software=software_versions(),
    )
    scores = score_unseen(assemble(card, lambda _: fitted.weights), test)
    tested = scores.positive, scores.ensemble
    metrics = {
        "simulated_test_auc": round(auc(*tested), 3),
        "simulated_test_balanced_accuracy": round(balanced_accuracy(*tested), 3),
        "simulated_pairs_refused": len(refused),
    }
    card = card.model_copy(update={"metrics": metrics})
    save_model(out, card, [fitted.weights])
    return card


def _split_by_person(samples: Sequence[Sample], seed: int) -> list[list[Sample]]:
    """Test, validation and training samples."""
    people = np.random.default_rng(seed).permutation(sorted({s.subject for s in samples}))
    if len(people) < LEAST_PEOPLE:
        raise InputError(f"{len(people)} scans are usable, and a starter needs {LEAST_PEOPLE}.")
    ends = np.cumsum([round(len(people) * share) for share in (TEST_SHARE, VALIDATION_SHARE)])
    return [[s for s in samples if s.subject in part] for part in map(set, np.split(people, ends))]
