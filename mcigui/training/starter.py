"""Rebuild the starter model from a folder of healthy scans."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy.special import expit

from mcigui.errors import InputError
from mcigui.evaluation.metrics import auc, balanced_accuracy
from mcigui.networks.card import CARD_FILE, Architecture, Card, Preprocessing, software_versions
from mcigui.networks.model import save_model
from mcigui.networks.network import build
from mcigui.options import DEFAULT_BACKEND, VISITS
from mcigui.parallel import each
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.preprocess.preprocessed import VERSION
from mcigui.progress import Progress, silent, span
from mcigui.scans.read import read_scan
from mcigui.training.fit import best_epoch, fit, predict
from mcigui.training.samples import Sample, StoredScan, labels_of
from mcigui.training.schedule import Epoch, Schedule
from mcigui.training.simulated_cohort import SimulatedPair, simulate_cohort

ARCHITECTURE = Architecture(blocks="sequential", visits="twin", width=1 / 8)
EPOCHS = 20
REPEATS = 2
VALIDATION_SHARE, TEST_SHARE = 0.12, 0.2
LEAST_PEOPLE = 5

IXI_CREDIT = "the IXI data set (https://brain-development.org/ixi-dataset/), CC BY-SA 3.0"


def build_starter(
    healthy: Path,
    out: Path,
    work: Path,
    *,
    credit: str = IXI_CREDIT,
    licence: str = "CC BY-SA 3.0",
    repeats: int = REPEATS,
    epochs: int = EPOCHS,
    seed: int = 0,
    progress: Progress = silent,
    on_epoch: Callable[[list[Epoch]], None] = lambda history: None,
) -> Card:
    """Simulate, preprocess, train and test. Run again with the same `work` folder to resume."""
    if (out / CARD_FILE).exists():
        raise InputError(f"{out}: it already holds a model; delete it or choose another folder.")
    pairs = simulate_cohort(healthy, work, repeats, seed, span(progress, 0, 0.25))
    samples = []
    for done, sample in enumerate(each(_sample, pairs), 1):
        progress(f"preprocessing {done} of {len(pairs)} pairs", 0.25 + 0.25 * done / len(pairs))
        samples += sample
    test, validation, training = _split_by_person(samples, seed)

    schedule = Schedule(epochs, epochs, 8, rate_start=1e-3, rate_end=5e-5, l2=1e-4)
    fitted = fit(
        ARCHITECTURE,
        training,
        validation,
        schedule,
        work / f"fit_{seed}_{repeats}_{epochs}_{len(samples)}",
        seed=seed,
        progress=span(progress, 0.5, 1),
        on_epoch=on_epoch,
    )
    network = build(ARCHITECTURE)
    network.set_weights(fitted.weights)
    scores, positive = expit(predict(network, test, VISITS)), labels_of(test)

    def count(part: Sequence[Sample]) -> str:
        return f"{len(part)} pairs from {len({sample.subject for sample in part})} people"

    card = Card(
        name="Starter (simulated atrophy)",
        score_kind="atrophy_pattern",
        architecture=ARCHITECTURE,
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
        metrics={
            "simulated_test_auc": round(auc(positive, scores), 3),
            "simulated_test_balanced_accuracy": round(balanced_accuracy(positive, scores), 3),
            "simulated_pairs_refused": len(pairs) - len(samples),
        },
        settings=asdict(schedule)
        | {"seed": seed, "repeats": repeats, "best_epoch": best_epoch(fitted.history).number},
        software=software_versions(),
    )
    save_model(out, card, [fitted.weights])
    return card


def _sample(pair: SimulatedPair) -> list[Sample]:
    """The pair as a sample, or nothing if either scan fails its checks."""
    scans = {}
    for visit, path in zip(VISITS, (pair.baseline, pair.followup), strict=True):
        aligned = preprocess_scan(read_scan(path))
        if aligned.status == "failed":
            return []
        scans[visit] = StoredScan(path, DEFAULT_BACKEND, aligned.cache_key)
    return [Sample(pair.person, pair.course == "ad", scans)]


def _split_by_person(samples: Sequence[Sample], seed: int) -> list[list[Sample]]:
    """Test, validation and training samples."""
    people = np.random.default_rng(seed).permutation(sorted({s.subject for s in samples}))
    if len(people) < LEAST_PEOPLE:
        raise InputError(f"{len(people)} scans are usable, and a starter needs {LEAST_PEOPLE}.")
    ends = np.cumsum([round(len(people) * share) for share in (TEST_SHARE, VALIDATION_SHARE)])
    return [[s for s in samples if s.subject in part] for part in map(set, np.split(people, ends))]
