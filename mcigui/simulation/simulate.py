"""Pairs of visits that age normally or as in Alzheimer's disease, made from one healthy scan."""

from dataclasses import dataclass, replace

import numpy as np

from mcigui.image.volume import Volume
from mcigui.simulation.atrophy import Anatomy, Change
from mcigui.simulation.rescan import Scanner, rescan


@dataclass(frozen=True)
class Course:
    """Yearly change in percent, as mean and standard deviation between people."""

    brain: tuple[float, float]
    ventricles: tuple[float, float]
    hippocampus: tuple[float, float]
    asymmetry: float = 0.15
    """The standard deviation of each hippocampus's rate, as a share of their mean."""


# Brain: Sluimer 2008 (PMID 18574133). Hippocampal means: Barnes's meta-analysis (PMC2773132).
# Ventricular means: Bradley 2002 (Br J Radiol 75:506) gives 4.3 and 15.6 for the ventricle-to-brain
# ratio, from which the brain's loss is taken. The other deviations and the cortex are our choice.
NORMAL = Course((-0.5, 0.5), (3.8, 2.5), (-1.41, 1.0))
ALZHEIMERS = Course((-1.9, 0.9), (13.4, 6.0), (-4.66, 2.0))
# Ours too: disease that has not yet spread beyond the medial temporal lobes.
LIMBIC = replace(NORMAL, hippocampus=(-7.0, 2.0), asymmetry=0.6)

# The cortex's rate over the brain's. Every course shares it, or the ratio would give them away.
CORTEX_OVER_BRAIN = (1.0, 3.0)
SHARED_SPREAD = 0.6  # the correlation between one person's rates
YEARS_BEFORE_BASELINE = (4.0, 9.0)
# Limits on the change before baseline, in percent. Past these the deformation folds over itself.
MAX_LOSS, MAX_GROWTH = -40.0, 110.0


def draw_rates(course: Course, rng: np.random.Generator) -> Change:
    """One person's yearly change."""
    pace = np.sqrt(SHARED_SPREAD) * rng.normal() + np.sqrt(1 - SHARED_SPREAD) * rng.normal(size=3)
    pairs = (course.brain, course.ventricles, course.hippocampus)
    brain, ventricles, hippocampus = (
        mean + np.sign(mean) * sd * z for (mean, sd), z in zip(pairs, pace, strict=True)
    )
    asymmetry = np.clip(rng.normal(0, course.asymmetry), -1, 1)
    left = hippocampus * (1 + asymmetry)
    right = hippocampus * (1 - asymmetry)
    return Change(brain, ventricles, left, right, brain * rng.uniform(*CORTEX_OVER_BRAIN))


def mean_rates(course: Course) -> Change:
    brain, hippocampus = course.brain[0], course.hippocampus[0]
    cortex = brain * sum(CORTEX_OVER_BRAIN) / 2
    return Change(brain, course.ventricles[0], hippocampus, hippocampus, cortex)


def draw_history(rates: Change, rng: np.random.Generator) -> Change:
    """The state at baseline: some years of the person's own rates."""
    change = rates.over(rng.uniform(*YEARS_BEFORE_BASELINE))
    return Change(*np.clip(change.fractions() * 100, MAX_LOSS, MAX_GROWTH))


def draw_scanner(rng: np.random.Generator) -> Scanner:
    """Random scanner settings. They ignore the course, so no artefact tells the classes apart."""
    return Scanner(gamma=np.exp(rng.uniform(-0.6, 0.45)), noise=rng.uniform(0.005, 0.04))


def drifted(scanner: Scanner, rng: np.random.Generator) -> Scanner:
    """The same scanner on another day."""
    return replace(
        scanner,
        gamma=scanner.gamma * np.exp(rng.normal(0, 0.04)),
        noise=scanner.noise * np.exp(rng.normal(0, 0.15)),
        scale=rng.normal(1, 0.004),
        blur_mm=float(rng.choice([0, rng.uniform(0.6, 1)], p=[0.7, 0.3])),
    )


def simulate_pair(
    head: Volume,
    anatomy: Anatomy,
    state: Change,
    change: Change,
    scanner: Scanner,
    rng: np.random.Generator,
) -> tuple[Volume, Volume]:
    """A baseline in `state` and a follow-up after `change`, each scanned afresh."""
    baseline, followup = (
        rescan(head, rng, scanner, anatomy.displacement_mm(visit))
        for visit in (state, state.then(change))
    )
    return baseline, followup
