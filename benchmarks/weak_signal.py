"""Whether the presets learn from a simulated MCI cohort of the paper's size, with a weak signal.

    python -m benchmarks.weak_signal FOLDER [RUN ...]

The scans are IXI's brains, deformed on the template's grid, so they skip preprocessing. Each run
trains one of the four folds. FOLDER keeps the scans and checkpoints, so a stopped run goes on.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.common import ixi_ages, show
from mcigui.core.bundled import STARTER
from mcigui.core.options import TIMEPOINTS, TrainingOptions
from mcigui.image import template
from mcigui.image.volume import Volume, apply
from mcigui.io.scans.read import read_scan
from mcigui.models.card import read_card
from mcigui.models.clinical.estimates import auc_estimate, auc_gain
from mcigui.models.networks.model import assemble
from mcigui.models.networks.training import presets
from mcigui.models.networks.training.fit import Trainer
from mcigui.models.networks.training.samples import labels_of
from mcigui.models.networks.training.scoring import logits_of
from mcigui.preprocess.pipeline import BRIGHTEST_PERCENTILE, preprocess_scan
from mcigui.runtime.parallel import each
from mcigui.simulation import simulate
from mcigui.simulation.atrophy import Anatomy, Change
from mcigui.simulation.rescan import degrade, random_motion

# How far each group's rates lie from normal ageing's towards AD's. For MCI this gives the
# hippocampal rates of Jack 2000 (PMC2724764): 2.55% a year if stable, and 3.69% if converting.
SEVERITY = {"CN": 0, "sMCI": 0.35, "pMCI": 0.7, "AD": 1}
# One fold of the paper's cohorts. The test set is seven times the paper's, for narrower intervals.
PARTS = {
    "diagnosis_training": {"AD": 124, "CN": 168},
    "diagnosis_validation": {"AD": 42, "CN": 56},
    "mci_training": {"pMCI": 124, "sMCI": 187},
    "mci_validation": {"pMCI": 42, "sMCI": 62},
    "test": {"pMCI": 385, "sMCI": 588},
}
HEADS = {"training": slice(0, 75), "validation": slice(75, 100), "test": slice(100, None)}
# What preprocessing leaves: degrees or mm of misalignment, and the SD of the bias field.
MISALIGNED, BIAS_LEFT = 0.4, 0.02


@dataclass(frozen=True, eq=False)
class Person:
    """Stands in for a `Sample`."""

    file: Path
    label: str
    head: Path
    number: int

    @property
    def positive(self) -> bool:
        return self.label in ("AD", "pMCI")

    def rates(self):
        share, pairs = SEVERITY[self.label], {}
        for region in ("brain", "ventricles", "hippocampus"):
            normal, ad = (
                np.array(getattr(c, region)) for c in (simulate.NORMAL, simulate.ALZHEIMERS)
            )
            pairs[region] = tuple(normal + share * (ad - normal))
        return simulate.draw_rates(
            simulate.Course(**pairs), np.random.default_rng([self.number, 0])
        )

    def inputs(self, architecture) -> list[Volume]:
        scans = dict(zip(TIMEPOINTS, np.load(self.file) / np.float32(255), strict=True))
        return [Volume(scans[visit], template.GRID.affine) for visit in architecture.inputs]


def people_in(folder: Path) -> dict[str, list[Person]]:
    """No head is in two of the training, validation and test sets."""
    rng, parts, number = np.random.default_rng(0), {}, 0
    heads = rng.permutation(sorted(ixi_ages())).tolist()
    for part, sizes in PARTS.items():
        own, parts[part] = heads[HEADS[part.rpartition("_")[2]]], []
        for label, size in sizes.items():
            for _ in range(size):
                number += 1
                parts[part].append(Person(folder / f"{number}.npy", label, rng.choice(own), number))
    return parts


def write_scans(people: list[Person]) -> None:
    """All of one head."""
    aligned = preprocess_scan(read_scan(people[0].head))
    brain = aligned.volume()
    inside = brain.data > 0
    mask = brain.with_data(255 * inside.astype(np.uint8))
    anatomy = Anatomy(brain, replace(aligned, findings=(), transform=np.eye(4), mask=mask))
    splines, voxels = ndimage.spline_filter(brain.data), np.argwhere(inside)
    for person in people:
        rng = np.random.default_rng([person.number, 1])
        years, scanner = rng.uniform(*simulate.YEARS_BEFORE_BASELINE), simulate.draw_scanner(rng)
        state = 100 * person.rates().over(years).fractions()
        state = Change(*np.clip(state, simulate.MAX_LOSS, simulate.MAX_GROWTH))
        moved = anatomy.displacement_mm(state)[:, inside] / brain.grid.spacing_mm[:, None]
        scans = []
        for time_factor in (1, 1 + 1 / years):
            error = random_motion(rng, MISALIGNED, MISALIGNED / 2, voxels.mean(0))
            data = np.zeros_like(brain.data)
            at = apply(error, voxels).T + time_factor * moved
            data[inside] = ndimage.map_coordinates(splines, at, prefilter=False)
            today = replace(simulate.drifted(scanner, rng), bias=BIAS_LEFT)
            scan = degrade(brain.with_data(data), rng, today).data * inside
            scan = np.clip(scan / np.percentile(scan[inside], BRIGHTEST_PERCENTILE), 0, 1)
            scans.append(np.rint(255 * scan).astype(np.uint8))
        np.save(person.file, scans)


def trained(
    folder: Path, name: str, options, visits, training, validation, trains="all", start=None
):
    architecture = presets.architecture_for(options, "sequential", visits)
    schedule = presets.schedule_for(options, len(training) * len(architecture.inputs), trains)
    fitted = Trainer(architecture, schedule).fit(
        training,
        validation,
        folder / f"{name}.npz",
        start=start,
        on_epoch=lambda history: print(name, history[-1], file=sys.stderr),
    )
    card = read_card(STARTER).model_copy(
        update={"architecture": architecture, "mirrored": schedule.mirrored}
    )
    return assemble(card, lambda _: fitted.weights), fitted.history


def runs(folder: Path, parts: dict[str, list[Person]]):
    """By name, what trains the model, and whom it is tested on."""
    quick, test = TrainingOptions("quick"), parts["test"]
    diagnosis, mci = (
        (parts[f"{cohort}_training"], parts[f"{cohort}_validation"])
        for cohort in ("diagnosis", "mci")
    )

    def zero_shot():
        return trained(folder, "zero_shot", quick, "twin", *diagnosis)

    def tuned():
        return trained(folder, "tuned", quick, "twin", *mci, "head", zero_shot()[0].weights(0))

    def paper():
        narrow = TrainingOptions("paper", width=1 / 32)
        return trained(folder, "paper", narrow, "followup", diagnosis[0][::6], diagnosis[1][::4])

    return {
        "mci_alone": (lambda: trained(folder, "mci_alone", quick, "twin", *mci), test),
        "zero_shot": (zero_shot, test),
        "tuned": (tuned, test),
        "paper": (paper, [p for p in diagnosis[1] if p not in diagnosis[1][::4]]),
    }


def figures(name: str, people: list[Person], scores, reference=None) -> list[object]:
    positive, each_alone = labels_of(people), np.arange(len(people))
    gain = "" if reference is None else auc_gain(positive, scores, reference, each_alone)
    return [name, len(people), auc_estimate(positive, scores, each_alone), gain]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    parts, by_head = people_in(folder), {}
    for person in (person for part in parts.values() for person in part):
        if not person.file.exists():
            by_head.setdefault(person.head, []).append(person)
    list(each(write_scans, list(by_head.values())))

    test, available, scores = parts["test"], runs(folder, parts), {}
    true_loss = np.array([-p.rates().left_hippocampus - p.rates().right_hippocampus for p in test])
    darkness = np.array([-np.load(person.file)[1].mean() for person in test])
    rows = [
        [*figures("the true hippocampal rate", test, true_loss), "", ""],
        [*figures("the mean intensity", test, darkness), "", ""],
    ]
    for name in sys.argv[2:] or available:
        train, people = available[name]
        model, history = train()
        reference = scores.get("mci_alone") if people is test else None
        scores[name] = logits_of(model, people)[0]
        minutes = f"{sum(epoch.seconds for epoch in history) / 60:.1f}"
        rows.append([*figures(name, people, scores[name], reference), len(history), minutes])
        print(*rows[-1], file=sys.stderr)
    show(("run", "test people", "AUC (95%)", "gain over mci_alone", "epochs", "minutes"), rows)
